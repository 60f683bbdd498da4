description: The operations of time/vcs. Each starts and ends with a clean workspace on the main branch.
operations:
  clone.full:
    description: Clone the whole repository over HTTP and check it out.
    tperf: [p5302-pack-index, p5601-clone-reference]
    oracle: full-checkout
    recipes:
      git:
        timed: [{run: [$program, clone, -q, $url, $scratch], in: arm}]

  status.clean:
    description: List the changes in a workspace that has none.
    tperf: [p0005-status, p7519-fsmonitor]
    oracle: no-paths
    recipes:
      git:
        setup: [[$program, status, --porcelain]]
        timed: &git-status [[$program, status, --porcelain=v1, -uall, --no-renames]]
        parser: status-lines

  status.dirty:
    description: List modified, added and deleted files.
    tperf: [p0005-status]
    oracle: dirty-paths
    recipes:
      git: {setup: [dirty], timed: *git-status, parser: status-lines, teardown: [undirty]}

  diff.dirty:
    description: Show the changes to modified, added and deleted files.
    tperf: [p4000-diff-algorithms]
    oracle: dirty-paths
    recipes:
      git:
        setup: [dirty, [$program, add, -N, --ignore-removal, .]]
        timed: [[$program, diff, --no-renames, HEAD, --]]
        parser: diff-headers
        teardown: [undirty, [$program, reset, -q]]

  commit.dirty:
    description: Commit modified, added and deleted files.
    tperf: [p0007-write-cache, p0008-odb-fsync]
    oracle: dirty-commit
    recipes:
      git: {setup: [branch-here, dirty], timed: [commit-all], teardown: [drop]}

  push.branch:
    description: Push a new branch of one commit.
    tperf: [p5313-pack-objects]
    oracle: pushed
    recipes:
      git:
        setup: [branch-here, commit-modified]
        timed: [[$program, push, -q, origin, $tmp]]
        teardown: [drop, unpublish]

  pull.ff:
    description: Pull one commit, fast-forward.
    tperf: [p5551-fetch-rescan]
    oracle: fast-forwarded
    recipes:
      git:
        setup: [{do: publish, in: peer}, branch-here]
        timed: [[$program, pull, -q, --ff-only, origin, $tmp]]
        teardown: [drop, unpublish]

  pull.diverged:
    description: Pull one commit and merge it with a local one.
    tperf: [p5551-fetch-rescan]
    oracle: pulled-merge
    recipes:
      git:
        setup: [{do: publish, in: peer}, branch-here, edit side, commit-all]
        timed: [[$program, pull, -q, --no-rebase, --no-edit, origin, $tmp]]
        teardown: [drop, unpublish]

  merge.preview:
    description: Find out that two branches merge cleanly, without touching the workspace.
    tperf: [p6010-merge-base]
    oracle: clean-preview
    recipes:
      git:
        requires: &git-merge-tree {version: "2.38", reason: git_merge_tree_write_tree_requires_2_38}
        timed: [[$program, merge-tree, --write-tree, --name-only, --no-messages, $base, $side]]
        parser: tree-then-paths

  merge.preview.conflict:
    description: Find the files in which two branches conflict, without touching the workspace.
    tperf: [p6010-merge-base]
    oracle: conflict-preview
    recipes:
      git:
        requires: *git-merge-tree
        timed: [{run: [$program, merge-tree, --write-tree, --name-only, --no-messages, $base, $rival], exit: 1}]
        parser: tree-then-paths

  merge.local:
    description: Merge a branch cleanly.
    tperf: [p3400-rebase]
    oracle: merged
    recipes:
      git:
        setup: [branch-off $tmp $base]
        timed: [[$program, merge, -q, --no-ff, --no-edit, $side]]
        teardown: [drop]

  merge.conflict:
    description: Merge a branch up to its conflicts.
    tperf: [p3400-rebase]
    oracle: conflict-markers
    recipes:
      git:
        setup: [branch-off $tmp $base]
        timed: [{run: [$program, merge, -q, --no-ff, --no-edit, $rival], exit: 1}]
        teardown: [[$program, merge, --abort], drop]

  log.full:
    description: List every commit of the main branch.
    tperf: [p0001-rev-list, p4205-log-pretty-formats]
    oracle: all-commits
    recipes:
      git:
        timed: [[$program, log, "--format=%H %s", $main, --]]

  log.n:
    description: List the last 20 commits.
    tperf: [p4205-log-pretty-formats]
    oracle: twenty-commits
    recipes:
      git:
        timed: [[$program, log, "--format=%H %s", -n, "20", $main, --]]

  log.path:
    description: List the commits that touch the most changed file.
    tperf: [p0001-rev-list]
    oracle: hot-commits
    recipes:
      git:
        timed: [[$program, log, "--format=%H %s", $main, --, $hot]]

  blame:
    description: Find the commit behind each line of the most changed file.
    tperf: [p4211-line-log]
    oracle: hot-lines
    recipes:
      git:
        timed: [[$program, blame, $main, --, $hot]]

  switch.existing:
    description: Switch to a branch that differs in a few files.
    tperf: [p0006-read-tree-checkout]
    oracle: on-side
    recipes:
      git:
        timed: &git-to-side [[$program, switch, -q, $side]]
        teardown: &git-to-main [[$program, switch, -q, $main]]

  switch.back:
    description: Switch from that branch back to the main one.
    tperf: [p0006-read-tree-checkout]
    oracle: on-main
    recipes:
      git: {setup: *git-to-side, timed: *git-to-main}

  branch.create:
    description: Make a branch and switch to it.
    tperf: [p1400-update-ref]
    oracle: new-branch
    recipes:
      git: {timed: [branch-here], teardown: [drop]}

  branch.list:
    description: List the local branches.
    tperf: [p6300-for-each-ref]
    oracle: all-branches
    recipes:
      git:
        timed: [[$program, branch, --list, "--format=%(refname:lstrip=2)"]]

  gc:
    description: Compact a copy of the repository as it was before the first run.
    tperf: [p5304-prune, p5303-many-packs]
    oracle: store-intact
    recipes:
      git:
        setup: [copy $saved $scratch]
        timed: [{run: [$program, gc, -q], in: scratch}]

  review.branch_diff:
    description: Show what a branch changed since it forked from another.
    tperf: [p4000-diff-algorithms]
    oracle: side-paths
    recipes:
      git:
        timed: [[$program, diff, --no-renames, $base...$side, --]]
        parser: diff-headers

  file.show:
    description: Print the most changed file as the main branch has it.
    tperf: [p1006-cat-file]
    oracle: hot-bytes
    recipes:
      git:
        timed: [[$program, show, "$main:$hot", --]]
