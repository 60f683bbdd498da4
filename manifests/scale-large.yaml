version: 1
name: scale-large
description: Every version-control operation of git, on a repository with 100,000 files and 10,000 commits.
include: [builtin:tiers, builtin:subjects, builtin:operations, builtin:policies]
vars:
  tiers: [large]
  subjects: [git]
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
  calibration:
    stage: calibrate
    of: ops
    policy: $policy
  ops:
    stage: time
    kind: vcs
    inputs: {repo: fixture.repo, stats: size.stats}
    subjects: $subjects
    runs: $runs
  gate:
    stage: publish-gate
    of: [ops]
