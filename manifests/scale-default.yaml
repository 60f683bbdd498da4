version: 1
name: scale-default
description: Every version-control operation of git and, where it is installed, oak, on a fresh repository and on one of everyday size.
include: [builtin:tiers, builtin:subjects, builtin:operations, builtin:policies]
vars:
  tiers: [fresh, default]
  subjects: [git, oak]
  runs: 5
  policy: quiet-host
steps:
  fixture:
    stage: generate
    kind: git-repo
    each: {tier: $tiers}
    tier: $tier
  size:
    stage: ingest
    kind: git-size
    inputs: {repo: fixture.repo}
  import:
    stage: ingest
    kind: vcs
    inputs: {repo: fixture.repo}
    subjects: $subjects
  calibration:
    stage: calibrate
    of: ops
    policy: $policy
  ops:
    stage: time
    kind: vcs
    inputs: {repo: fixture.repo, stats: size.stats, imports: import.imports}
    subjects: $subjects
    runs: $runs
  gate:
    stage: publish-gate
    of: [ops]
