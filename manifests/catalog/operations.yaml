# The recipes for oak follow its documentation and have not been run against oak itself.
description: The operations of time/vcs. Each starts and ends with a clean workspace on the main branch.
operations:
  clone.full:
    description: Clone the whole repository over HTTP and check it out.
    tperf: [p5302-pack-index, p5601-clone-reference]
    oracle: full-checkout
    recipes:
      git:
        timed: [{run: [$program, clone, -q, $url, $scratch], in: arm}]
      jj:
        timed: [{run: [$program, git, clone, --no-colocate, $url, $scratch], in: arm}]
      hg:
        requires: [{without: submodules, reason: hg_convert_leaves_out_submodules}]
        timed: [{run: [$program, clone, -q, -u, $main, bench, $scratch], in: arm}]
      oak:
        requires: &oak-server
          - {run: [$program, serve, --help], reason: oak_cli_has_no_serve_command}
          - {max_files: 50000, reason: oak_push_admission_cap}
        timed: [{run: [$program, clone, $url/bench/repo, $scratch], in: arm}]

  status.clean:
    description: List the changes in a workspace that has none.
    tperf: [p0005-status, p7519-fsmonitor]
    oracle: no-paths
    recipes:
      git:
        setup: [[$program, status, --porcelain]]
        timed: &git-status [[$program, status, --porcelain=v1, -uall, --no-renames]]
        parser: status-lines
      jj:
        setup: [[$program, status]]
        # The path list of `jj status`, with both names of a renamed file.
        timed: &jj-status
          - [$program, diff, -T, 'json(path) ++ "\n" ++ if(status == "renamed", json(source.path()) ++ "\n")']
        parser: json-lines
      hg: {setup: &hg-status [[$program, status]], timed: *hg-status, parser: status-lines}
      oak: {setup: &oak-status [[$program, status, --porcelain]], timed: *oak-status, parser: status-lines}

  status.dirty:
    description: List modified, added and deleted files.
    tperf: [p0005-status]
    oracle: dirty-paths
    recipes:
      git: {setup: [dirty], timed: *git-status, parser: status-lines, teardown: [undirty]}
      jj: {setup: [dirty], timed: *jj-status, parser: json-lines, teardown: [restore]}
      hg: {setup: [dirty], timed: *hg-status, parser: status-lines, teardown: [undirty]}
      oak: {setup: [dirty], timed: *oak-status, parser: status-lines, teardown: &oak-reset [[$program, reset, -f], undirty]}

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
      jj: {setup: [dirty], timed: [[$program, diff, --git]], parser: diff-headers, teardown: [restore]}
      hg:
        setup: [dirty, [$program, addremove, -q, -s, "0"]]
        timed: [[$program, diff, --git, --no-binary]]
        parser: diff-headers
        teardown: [to-main, undirty]
      oak: {setup: [dirty], timed: [[$program, diff, --print]], parser: diff-headers, teardown: *oak-reset}

  commit.dirty:
    description: Commit modified, added and deleted files.
    tperf: [p0007-write-cache, p0008-odb-fsync]
    oracle: dirty-commit
    recipes:
      git: {setup: [branch-here, dirty], timed: [commit-all], teardown: [drop]}
      jj: {setup: [dirty], timed: [[$program, commit, -m, $run]], inspect: [show-as-tmp @-], teardown: [restore]}
      hg: {setup: [branch-here $tmp, dirty], timed: [commit-all], teardown: [drop]}
      oak: {setup: [branch-here $tmp-$run, dirty], timed: [[$program, commit, --json, --quiet]], teardown: [drop]}

  push.branch:
    description: Push a new branch of one commit.
    tperf: [p5313-pack-objects]
    oracle: pushed
    recipes:
      git:
        setup: [branch-here, commit-modified]
        timed: [[$program, push, -q, origin, $tmp]]
        teardown: [drop, unpublish]
      jj:
        setup: [edit modified, commit-as $tmp]
        timed: [[$program, git, push, -b, $tmp]]
        teardown: [unpublish, restore]
      hg:
        setup: [branch-here $tmp, edit modified, commit-all]
        timed: [[$program, push, -q, -B, $tmp]]
        teardown: [drop, unpublish]
      oak:
        requires: *oak-server
        setup: [branch-here $tmp-$run, edit modified, commit-all]
        timed: [[$program, push, --json]]
        inspect: [{do: follow, in: peer}]
        oracle: pushed-to-peer
        teardown: [unfollow, drop]

  pull.ff:
    description: Pull one commit, fast-forward.
    tperf: [p5551-fetch-rescan]
    oracle: fast-forwarded
    recipes:
      git:
        setup: [{do: publish, in: peer}, branch-here]
        timed: [[$program, pull, -q, --ff-only, origin, $tmp]]
        teardown: [drop, unpublish]
      jj:
        setup: [{do: publish, in: peer}]
        timed: [[$program, git, fetch, -b, $tmp], [$program, new, $tmp@origin]]
        inspect: [show-as-tmp @-]
        teardown: [unpublish, restore]
      hg:
        setup: [{do: publish, in: peer}, branch-here $tmp]
        timed: [[$program, pull, -q, -u, -r, $tmp]]
        teardown: [drop, unpublish]
      oak:
        requires: *oak-server
        setup: [publish]
        timed: [[$program, pull]]
        oracle: pulled-files
        teardown: [unfollow, drop]

  pull.diverged:
    description: Pull one commit and merge it with a local one.
    tperf: [p5551-fetch-rescan]
    oracle: pulled-merge
    recipes:
      git:
        setup: [{do: publish, in: peer}, branch-here, edit side, commit-all]
        timed: [[$program, pull, -q, --no-rebase, --no-edit, origin, $tmp]]
        teardown: [drop, unpublish]
      jj:
        setup: [{do: publish, in: peer}, edit side, [$program, commit, -m, $run]]
        timed: [[$program, git, fetch, -b, $tmp], [$program, new, -m, $run, "@-", $tmp@origin]]
        inspect: [show-as-tmp @]
        teardown: [unpublish, restore]
      hg:
        setup: [{do: publish, in: peer}, branch-here $tmp, edit side, commit-all]
        timed:
          - [$program, pull, -q, -r, $tmp]
          - [$program, merge, -q, --tool, ":merge", -r, tip]
          - [$program, commit, -q, -m, $run]
        teardown: [drop, unpublish]
      oak:
        requires: *oak-server
        setup: [publish, edit side, commit-all]
        timed: [[$program, pull]]
        oracle: merged-files
        teardown: [unfollow, drop]

  merge.preview:
    description: Find out that two branches merge cleanly, without touching the workspace.
    tperf: [p6010-merge-base]
    oracle: clean-preview
    recipes:
      git:
        requires: &git-merge-tree [{version: "2.38", reason: git_merge_tree_write_tree_requires_2_38}]
        timed: [[$program, merge-tree, --write-tree, --name-only, --no-messages, $base, $side]]
        parser: tree-then-paths
      # jj has no dry run: this records a merge commit and touches no file.
      jj:
        timed: [[$program, new, --no-edit, -m, $run, $base, $side]]
        inspect:
          - [$program, log, --no-graph, -r, "exactly($base+ & $side+, 1)", -T, &jj-conflicts
             'conflicted_files.map(|file| json(file.path()) ++ "\n").join("")']
        parser: json-lines
        teardown: [restore]
      hg: &hg-preview {skip: hg_merge_preview_lists_changesets_only}
      oak: &oak-preview
        requires: *oak-server
        setup: [{run: [$program, switch, $side], in: spare}]
        timed: [{run: [$program, merge, --dry-run, --json], in: spare}]
        parser: json-preview

  merge.preview.conflict:
    description: Find the files in which two branches conflict, without touching the workspace.
    tperf: [p6010-merge-base]
    oracle: conflict-preview
    recipes:
      git:
        requires: *git-merge-tree
        timed: [{run: [$program, merge-tree, --write-tree, --name-only, --no-messages, $base, $rival], exit: 1}]
        parser: tree-then-paths
      jj:
        timed: [[$program, new, --no-edit, -m, $run, $base, $rival]]
        inspect: [[$program, log, --no-graph, -r, "exactly($base+ & $rival+, 1)", -T, *jj-conflicts]]
        parser: json-lines
        teardown: [restore]
      hg: *hg-preview
      oak: {<<: *oak-preview, setup: [{run: [$program, switch, $rival], in: spare}]}

  merge.local:
    description: Merge a branch cleanly.
    tperf: [p3400-rebase]
    oracle: merged
    recipes:
      git:
        setup: [branch-off $tmp $base]
        timed: [[$program, merge, -q, --no-ff, --no-edit, $side]]
        teardown: [drop]
      jj:
        setup: &jj-to-base [[$program, new, $base]]
        timed: [[$program, new, -m, $run, $base, $side]]
        inspect: [show-as-tmp @]
        teardown: [restore]
      hg:
        setup: &hg-off-base [[$program, update, -q, $base], branch-here $tmp]
        timed: [[$program, merge, -q, --tool, ":merge", -r, $side], [$program, commit, -q, -m, $run]]
        teardown: [drop]
      oak: &oak-merge {skip: oak_merge_is_server_side_only}

  merge.conflict:
    description: Merge a branch up to its conflicts.
    tperf: [p3400-rebase]
    oracle: conflict-markers
    recipes:
      git:
        setup: [branch-off $tmp $base]
        timed: [{run: [$program, merge, -q, --no-ff, --no-edit, $rival], exit: 1}]
        teardown: [[$program, merge, --abort], drop]
      jj: {setup: *jj-to-base, timed: [[$program, new, -m, $run, $base, $rival]], teardown: [restore]}
      hg:
        setup: *hg-off-base
        timed:
          - run: [$program, merge, -q, --tool, ":merge", --config, ui.origbackuppath=.hg/backups, -r, $rival]
            exit: 1
        teardown: [to-main, [$program, bookmark, -d, $tmp], remove .hg/backups]
      oak: *oak-merge

  log.full:
    description: List every commit of the main branch.
    tperf: [p0001-rev-list, p4205-log-pretty-formats]
    oracle: all-commits
    recipes:
      git:
        timed: [[$program, log, "--format=%H %s", refs/heads/$main, --]]
        parser: commit-ids
      jj:
        timed:
          - [$program, log, --no-graph, -r, &jj-history "::bookmarks(exact:$quoted_main) ~ root()",
             -T, &jj-line 'commit_id ++ " " ++ description.first_line() ++ "\n"']
        parser: commit-ids
      hg:
        requires: &hg-history [{without: octopus-merges, reason: hg_convert_splits_octopus_merges}]
        # The conversion keeps git's id in each changeset.
        timed:
          - [$program, log, -f, -r, $quoted_main, -T, &hg-line '{get(extras, "convert_revision")} {desc|firstline}\n']
        parser: commit-ids
      oak:
        requires: &oak-history [{without: octopus-merges, reason: oak_import_drops_third_parents}]
        timed: [{run: [$program, log, --oneline, -n, $log_limit], in: saved}]

  log.n:
    description: List the last 20 commits.
    tperf: [p4205-log-pretty-formats]
    oracle: twenty-commits
    recipes:
      git:
        timed: [[$program, log, "--format=%H %s", -n, "20", refs/heads/$main, --]]
        parser: commit-ids
      jj: {timed: [[$program, log, --no-graph, -r, *jj-history, -T, *jj-line, -n, "20"]], parser: commit-ids}
      hg:
        requires: *hg-history
        timed: [[$program, log, -f, -r, $quoted_main, -T, *hg-line, -l, "20"]]
        parser: commit-ids
      oak: {requires: *oak-history, timed: [{run: [$program, log, --oneline, -n, "20"], in: saved}]}

  log.path:
    description: List the commits that touch the most changed file.
    tperf: [p0001-rev-list]
    oracle: hot-commits
    recipes:
      git:
        timed: [[$program, log, "--format=%H %s", refs/heads/$main, --, $hot]]
        parser: commit-ids
      jj:
        timed: [[$program, log, --no-graph, -r, *jj-history, -T, *jj-line, "root-file:$quoted_hot"]]
        parser: commit-ids
        oracle: hot-commits-if-plain
      hg:
        timed: [[$program, log, -f, -r, $quoted_main, -T, *hg-line, "path:$hot"]]
        parser: commit-ids
        oracle: hot-commits-if-plain
      oak:
        timed: [{run: [$program, log, --oneline, -n, $log_limit, --, $hot], in: saved}]
        oracle: hot-commits-if-plain

  blame:
    description: Find the commit behind each line of the most changed file.
    tperf: [p4211-line-log]
    oracle: hot-lines
    recipes:
      git:
        timed: [[$program, blame, refs/heads/$main, --, $hot]]
      jj:
        timed: [[$program, file, annotate, -r, &jj-main "bookmarks(exact:$quoted_main)", --, $hot]]
      hg:
        timed: [[$program, annotate, -r, $quoted_main, "path:$hot"]]
      oak: {skip: oak_cli_has_no_blame_or_annotate_command}

  switch.existing:
    description: Switch to a branch that differs in a few files.
    tperf: [p0006-read-tree-checkout]
    oracle: on-side
    recipes:
      git:
        timed: &git-to-side [[$program, switch, -q, $side]]
        teardown: &git-to-main [[$program, switch, -q, $main]]
      jj: {timed: &jj-to-side [[$program, new, $side]], teardown: [restore]}
      hg: {timed: &hg-to-side [[$program, update, -q, $side]], teardown: [to-main]}
      oak: {timed: &oak-to-side [[$program, switch, $side]], teardown: [go-home]}

  switch.back:
    description: Switch from that branch back to the main one.
    tperf: [p0006-read-tree-checkout]
    oracle: on-main
    recipes:
      git: {setup: *git-to-side, timed: *git-to-main}
      jj: {setup: *jj-to-side, timed: [to-main], teardown: [restore]}
      hg: {setup: *hg-to-side, timed: [[$program, update, -q, -r, $main]]}
      oak: {setup: *oak-to-side, timed: [go-home]}

  branch.create:
    description: Make a branch and switch to it.
    tperf: [p1400-update-ref]
    oracle: new-branch
    recipes:
      git: {timed: [branch-here], teardown: [drop]}
      jj:
        timed: [[$program, bookmark, create, $tmp, -r, *jj-main]]
        inspect: [[$program, git, export]]
        teardown: [restore]
      hg: {timed: [branch-here $tmp], teardown: [to-main, [$program, bookmark, -d, $tmp]]}
      oak: {timed: [branch-here $tmp-$run], teardown: [drop]}

  branch.list:
    description: List the local branches.
    tperf: [p6300-for-each-ref]
    oracle: all-branches
    recipes:
      git:
        timed: [[$program, branch, --list, "--format=%(refname:lstrip=2)"]]
      jj: {timed: [[$program, bookmark, list, -T, 'json(name) ++ "\n"']], parser: json-lines}
      hg:
        requires: [{without: hg-reserved-branches, reason: hg_reserves_the_branch_name}]
        timed: [[$program, bookmarks, -q]]
      oak: {timed: [[$program, branch, list, --json]], parser: json-branches, oracle: branch-count}

  gc:
    description: Compact a copy of the repository as it was before the first run.
    tperf: [p5304-prune, p5303-many-packs]
    oracle: store-intact
    recipes:
      git:
        setup: [copy $saved $scratch]
        timed: [{run: [$program, gc, -q], in: scratch}]
        oracle: store-packed
      jj:
        setup: [copy $saved $scratch, {run: [$program, status], in: scratch}]
        timed: [{run: [$program, util, gc], in: scratch}]
      hg: {skip: hg_has_no_gc_command}
      oak:
        requires: [{run: [$program, doctor, compact, --help], reason: oak_cli_has_no_compact_command}]
        setup: [copy $saved $scratch]
        timed: [{run: [$program, doctor, compact], in: scratch}]
        older:
          if: [$program, maintenance, compact, --help]
          timed: [{run: [$program, maintenance, compact], in: scratch}]

  review.branch_diff:
    description: Show what a branch changed since it forked from another.
    tperf: [p4000-diff-algorithms]
    oracle: side-paths
    recipes:
      git:
        timed: [[$program, diff, --no-renames, $base...$side, --]]
        parser: diff-headers
      jj: {timed: [[$program, diff, --git, --from, "fork_point($base | $side)", --to, $side]], parser: diff-headers}
      hg: {timed: [[$program, diff, --git, --from, 'ancestor("$base", "$side")', --to, $side]], parser: diff-headers}
      oak: {timed: [[$program, diff, $side, --print]], parser: diff-headers}

  file.show:
    description: Print the most changed file as the main branch has it.
    tperf: [p1006-cat-file]
    oracle: hot-bytes
    recipes:
      git:
        timed: [[$program, show, "refs/heads/$main:$hot", --]]
      jj: {timed: [[$program, file, show, -r, *jj-main, "root-file:$quoted_hot"]]}
      hg: {timed: [[$program, cat, -r, $quoted_main, "path:$hot"]]}
      oak:
        requires: [{run: [$program, doctor, file, --help], reason: oak_cli_has_no_file_command}]
        timed: [[$program, doctor, file, --at, HEAD, --json, --output, $scratch, --, $hot]]
        older:
          if: [$program, file, inspect, --help]
          timed: [[$program, file, inspect, --at, HEAD, --json, --output, $scratch, --, $hot]]
        oracle: hot-copy
