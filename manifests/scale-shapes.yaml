# Not calibrated, which would take four times as long again; scale-default.yaml shows the step to add.
version: 1
name: scale-shapes
description: Every version-control operation of git, on each of the 14 shapes. --set scale=0.05 makes it quick.
include: [builtin:tiers, builtin:subjects, builtin:operations]
vars:
  tiers: [shapes]
  scale: 1
  subjects: [git]
  runs: 5
steps:
  fixture:
    stage: generate
    kind: git-repo
    each: {tier: $tiers}
    tier: $tier
    scale: $scale
  size:
    stage: ingest
    kind: git-size
    inputs: {repo: fixture.repo}
  ops:
    stage: time
    kind: vcs
    inputs: {repo: fixture.repo, stats: size.stats}
    subjects: $subjects
    runs: $runs
  gate:
    stage: publish-gate
    of: [ops]
