# engine run builtin:scale-versions --set repository=PATH --set old=PROGRAM --set new=PROGRAM
# Each PROGRAM is an installed git: a path, or a name on PATH. It runs where it is, with its own helpers.
version: 1
name: scale-versions
description: Two installed versions of git side by side, on a repository of yours.
include: [builtin:subjects, builtin:operations, builtin:policies]
vars:
  repository: give-it-with--set-repository=PATH
  old: git
  new: git
  operations: [clone.full, status.clean, status.dirty, diff.dirty, commit.dirty, push.branch, pull.ff, pull.diverged,
               merge.preview, merge.preview.conflict, merge.local, merge.conflict, log.full, log.n, log.path, blame,
               switch.existing, switch.back, branch.create, branch.list, gc, review.branch_diff, file.show]
  runs: 20
  policy: shared-host
steps:
  fixture: {stage: ingest, kind: git-repo, repository: $repository}
  size: {stage: ingest, kind: git-size, inputs: {repo: fixture.repo}}
  calibration: {stage: calibrate, of: ops, policy: $policy}
  ops:
    stage: time
    kind: vcs
    inputs: {repo: fixture.repo, stats: size.stats}
    subjects:
      old: {like: git, program: $old}
      new: {like: git, program: $new}
    operations: $operations
    runs: $runs
  gate: {stage: publish-gate, of: [ops]}
