version: 1
name: scale-subjects
description: Git against Jujutsu and Mercurial, with enough rounds for verdicts.
include: [builtin:tiers, builtin:subjects, builtin:operations, builtin:policies]
vars:
  tiers: [fresh, default]
  subjects: [git, jj, hg]
  # The 43 comparisons of a tier take 11 rounds; the rest let an interval leave out an outlier.
  runs: 15
  policy: shared-host
steps:
  fixture: {stage: generate, kind: git-repo, each: {tier: $tiers}, tier: $tier}
  size: {stage: ingest, kind: git-size, inputs: {repo: fixture.repo}}
  import: {stage: ingest, kind: vcs, inputs: {repo: fixture.repo}, subjects: $subjects}
  calibration: {stage: calibrate, of: ops, policy: $policy}
  ops:
    stage: time
    kind: vcs
    inputs: {repo: fixture.repo, stats: size.stats, imports: import.imports}
    subjects: $subjects
    runs: $runs
  gate: {stage: publish-gate, of: [ops]}
