# engine run builtin:scale-builds --set old=PREFIX --set new=PREFIX
# Each PREFIX is an installation with bin/git, as `make install prefix=PREFIX` leaves it. For another tool, copy this
# file and change `like` and `program`.
version: 1
name: scale-builds
description: Two builds of git side by side.
include: [builtin:tiers, builtin:subjects, builtin:operations, builtin:policies]
vars:
  old: ./system-git
  new: ./system-git
  tiers: [default]
  operations: [clone.full, status.clean, status.dirty, diff.dirty, commit.dirty, push.branch, pull.ff, pull.diverged,
               merge.preview, merge.preview.conflict, merge.local, merge.conflict, log.full, log.n, log.path, blame,
               switch.existing, switch.back, branch.create, branch.list, gc, review.branch_diff, file.show]
  runs: 20
  policy: shared-host
steps:
  fixture: {stage: generate, kind: git-repo, each: {tier: $tiers}, tier: $tier}
  size: {stage: ingest, kind: git-size, inputs: {repo: fixture.repo}}
  calibration: {stage: calibrate, of: ops, policy: $policy}
  ops:
    stage: time
    kind: vcs
    inputs: {repo: fixture.repo, stats: size.stats, old_build: $old, new_build: $new}
    subjects:
      old: {like: git, program: $old_build/bin/git}
      new: {like: git, program: $new_build/bin/git}
    operations: $operations
    runs: $runs
  gate: {stage: publish-gate, of: [ops]}
