version: 1
name: scale-xl
description: The operations of git on the XL tiers. Needs --allow-xl.
include: [builtin:tiers, builtin:subjects, builtin:operations, builtin:policies]
vars:
  # The lock also pins xl-combined: --set tiers=xl-combined --allow-xl --allow-xl-combined runs it. To keep that pin,
  # give `engine pin` --set tiers=xl-history,xl-tree,xl-deep,xl-refs,xl-bigblob,xl-combined.
  tiers: [xl-history, xl-tree, xl-deep, xl-refs, xl-bigblob]
  subjects: [git]
  runs: 3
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
