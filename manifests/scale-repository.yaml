version: 1
name: scale-repository
description: Every version-control operation of git, on a repository of yours. Give it with --set repository=PATH.
include: [builtin:subjects, builtin:operations, builtin:policies]
vars:
  repository: give-it-with--set-repository=PATH
  subjects: [git]
  runs: 5
  policy: quiet-host
steps:
  fixture:
    stage: ingest
    kind: git-repo
    repository: $repository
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
