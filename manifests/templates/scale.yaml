version: 1
name: scale
description: A few git operations on a generated repository of your own size.
include: [builtin:subjects, builtin:operations]
tiers:
  mine: {files: 1000, depth: 4, commits: 200, branches: 5, tags: 2} # engine help tiers
steps:
  fixture: {stage: generate, kind: git-repo, tier: mine}
  size: {stage: ingest, kind: git-size, inputs: {repo: fixture.repo}}
  ops:
    stage: time
    kind: vcs
    inputs: {repo: fixture.repo, stats: size.stats}
    subjects: [git]
    operations: [status.dirty, log.full, merge.local] # engine list operations; leave it out for all
    runs: 10
  gate: {stage: publish-gate, of: [ops]}
