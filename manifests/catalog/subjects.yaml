description: The tools that time/vcs can time. Their commands for each operation are in builtin:operations.
subjects:
  git:
    description: Git, from PATH, syncing through git http-backend.
    program: git
    family: git
    helpers: {variable: GIT_EXEC_PATH, folders: [../libexec/git-core, ../lib/git-core, .], file: git-http-backend}
    metadata: .git
    store: .git
    isolation: &git-isolation
      GIT_CONFIG_NOSYSTEM: "1"
      GIT_ATTR_NOSYSTEM: "1"
      GIT_CONFIG_GLOBAL: $home/.gitconfig
      GIT_TERMINAL_PROMPT: "0"
      GIT_PAGER: cat
      GIT_EDITOR: "false"
      GIT_LITERAL_PATHSPECS: "1"
      # After a failed clone, git must not find a repository further up.
      GIT_CEILING_DIRECTORIES: $arm/..
      GIT_PROJECT_ROOT: $server
      GIT_HTTP_EXPORT_ALL: "1"
    home: &git-home
      # Maintenance is off: it would run during the next timing, and change those after it.
      .gitconfig: |
        [user]
        name = Bench
        email = bench@example.invalid
        [init]
        defaultBranch = main
        templateDir = ~/template
        [gc]
        auto = 0
        autoDetach = false
        [maintenance]
        auto = false
        autoDetach = false
        [receive]
        autogc = false
        [core]
        fsmonitor = false
        [http]
        receivepack = true
        extraHeader = Engine-Secret: $secret
      # Outranks the repository's .gitattributes, so that every subject writes, shows and merges the same bytes.
      template/info/attributes: |
        * -text -ident !eol !crlf !filter !diff !working-tree-encoding !merge !conflict-marker-size
    server: &git-server
      cgi: [$program, http-backend]
      headers: {Git-Protocol: GIT_PROTOCOL, Content-Encoding: HTTP_CONTENT_ENCODING}
      secret_header: Engine-Secret
    macros:
      branch-here: [[$program, switch, -q, -c, $tmp]]
      branch-off: [[$program, switch, -q, -c, $1, refs/heads/$2]]
      commit-all: [[$program, add, -A], [$program, commit, -q, -m, $run]]
      commit-modified: [edit modified, [$program, commit, -q, -a, -m, $run]]
      drop: [[$program, switch, -q, $main], [$program, branch, -q, -D, $tmp]]
      # Pushing to a path needs no HTTP and leaves no tracking branch.
      publish: [branch-here, commit-modified, [$program, push, -q, $server, $tmp], drop]
      unpublish:
        - {run: [$program, --git-dir=$server, update-ref, -d, refs/heads/$tmp], in: arm}
        - [$program, update-ref, -d, refs/remotes/origin/$tmp]
    prepare:
      - copy $fixture $server
      - {run: [$program, clone, -q, $url, $workspace], in: arm}
      - {run: [$program, clone, -q, $url, $peer], in: arm}
      - [$program, fetch, -q, --update-head-ok, origin, "refs/heads/*:refs/heads/*"]
      - branch-off $side $main
      - edit side
      - commit-all
      - branch-off $base $main
      - edit base
      - edit conflict
      - commit-all
      - branch-off $rival $main
      - edit conflict rival
      - commit-all
      - [$program, switch, -q, $main]
      - copy .git $saved/.git
    settle:
      - [$program, status, --porcelain]
      - {run: [$program, status, --porcelain], in: peer}

  jj:
    description: Jujutsu, from PATH, with its git backend and no colocation, syncing through git http-backend.
    program: jj
    family: jj
    requires:
      - {run: [git, --version], version: "2.41", reason: jj_requires_git_2_41}
      - {without: non-utf8-names, reason: jj_requires_utf8_file_names}
    metadata: .jj
    store: .jj/repo/store/git
    isolation: {<<: *git-isolation, JJ_CONFIG: $home/jj.toml}
    home:
      <<: *git-home
      # By default a new file above 1 MiB is left out, with only a warning.
      jj.toml: |
        user.name = "Bench"
        user.email = "bench@example.invalid"
        ui.paginate = "never"
        ui.color = "never"
        ui.editor = "false"
        fsmonitor.backend = "none"
        git.colocate = false
        snapshot.max-new-file-size = 0
    server: {<<: *git-server, cgi: [git, http-backend]}
    # Every command first snapshots the files, so none may run between `dirty` and the timed one.
    macros:
      commit-as: [[$program, commit, -m, $run], [$program, bookmark, create, $1, -r, "@-"]]
      to-main: [[$program, new, "bookmarks(exact:$quoted_main)"]]
      # Bookmarks reach the git store, which the oracles read, only by an export.
      show-as-tmp: [[$program, bookmark, create, $tmp, -r, $1], [$program, git, export]]
      restore: [[$program, op, restore, $kept], [$program, git, export]]
      # The peer is a plain git clone.
      publish:
        - [git, switch, -q, -c, $tmp]
        - edit modified
        - [git, commit, -q, -a, -m, $run]
        - [git, push, -q, $server, $tmp]
        - [git, switch, -q, $main]
        - [git, branch, -q, -D, $tmp]
      unpublish: [{run: [git, --git-dir=$server, update-ref, -d, refs/heads/$tmp], in: arm}]
    prepare:
      - copy $fixture $server
      - {run: [$program, git, clone, --no-colocate, $url, $workspace], in: arm}
      - {run: [git, clone, -q, $url, $peer], in: arm}
      - [$program, bookmark, track, "glob:*", --remote, origin]
      - edit side
      - commit-as $side
      - to-main
      - edit base
      - edit conflict
      - commit-as $base
      - to-main
      - edit conflict rival
      - commit-as $rival
      - to-main
      - [$program, git, export]
      - {run: [$program, op, log, -n, "1", --no-graph, -T, id], keep: true}
      - copy $workspace $saved
    settle:
      - [$program, status]
      - {run: [git, status, --porcelain], in: peer}

  hg:
    description: Mercurial, from PATH, on a converted copy of the fixture, syncing through hg serve.
    program: hg
    family: hg
    requires:
      - {without: line-breaks-in-names, reason: hg_forbids_line_breaks_in_file_names}
      - {without: dot-hg-paths, reason: hg_forbids_dot_hg_in_paths}
      - {without: hgignored-new-files, reason: hgignore_matches_the_new_files}
      - {without: hg-reserved-main, reason: hg_reserves_the_branch_name}
    metadata: .hg
    isolation: {<<: *git-isolation, HGRCPATH: $home/hgrc, HGPLAIN: "1", HGENCODING: utf-8}
    home:
      <<: *git-home
      ignore: |
        syntax: glob
        $ignore_rules
      # Commands name the server `bench`, which keeps its token off their command lines.
      hgrc: |
        [ui]
        username = Bench <bench@example.invalid>
        interactive = false
        paginate = false
        ignore = $home/ignore
        [paths]
        bench = $url
        [web]
        prefix = $secret
        push_ssl = false
        allow-push = *
        [subrepos]
        allowed = false
        [convert]
        skiptags = true
        git.similarity = 0
        git.skipsubmodules = true
    server:
      daemon: [$program, serve, -R, $server, -a, 127.0.0.1, -p, $port, -A, /dev/null]
      path: $secret
    export:
      - [$program, log, -r, $branch, -T, '{node} {p1.node} {ifeq(p2.rev, -1, "", p2.node)}']
      - [$program, cat, -r, $branch, -o, $export/%p, "listfile0:$paths"]
    macros:
      to-main: [[$program, update, -q, -C, -r, $main]]
      branch-here: [[$program, bookmark, $1]]
      commit-all: [[$program, commit, -q, -A, -m, $run]]
      strip:
        - [$program, debugstrip, -q, --no-backup, -r, 'only("$tmp", bookmark() - "$tmp")']
        - [$program, bookmark, -d, $tmp]
      drop: [to-main, strip]
      publish: [branch-here $tmp, edit modified, commit-all, [$program, push, -q, -B, $tmp], drop]
      unpublish: [{do: strip, in: server}]
    import: [[$program, --config, extensions.convert=, convert, -q, -s, git, $fixture, $import]]
    prepare:
      - copy $import $server
      - serve
      - {run: [$program, clone, -q, -u, $main, bench, $workspace], in: arm}
      - {run: [$program, clone, -q, -u, $main, bench, $peer], in: arm}
      - branch-here $side
      - edit side
      - commit-all
      - to-main
      - branch-here $base
      - edit base
      - edit conflict
      - commit-all
      - to-main
      - branch-here $rival
      - edit conflict rival
      - commit-all
      - to-main
    settle:
      - [$program, status]
      - {run: [$program, status], in: peer}

  oak:
    description: Oak, from PATH, syncing through oak serve. NOT RUN against the real program.
    untested: The recipes for oak follow its documentation and have not been run against oak itself.
    program: oak
    family: oak
    metadata: .oak
    # Without these it asks the internet for updates, and its default remote is the public service.
    isolation:
      <<: *git-isolation
      OAK_NO_UPDATE_CHECK: "1"
      OAK_REMOTE: $url
      OAK_AUTHOR: bench
      OAK_PROGRESS: never
    home: *git-home
    server:
      daemon: [$program, serve, -d, $server, -p, $port]
    export: [[$program, export, --tree-only, --at, HEAD, $export]]
    # The main branch lives on the server; $kept, the branch that a checkout starts on, stands for it. Branches are
    # closed, never deleted, so each run names its own.
    macros:
      go-home: [[$program, switch, $kept]]
      branch-here: [[$program, switch, -c, $1]]
      commit-all: [[$program, commit]]
      drop: [go-home, [$program, close, $tmp-$run]]
      publish:
        - branch-here $tmp-$run
        - [$program, push]
        - {do: follow, in: peer}
        - {do: edit modified, in: peer}
        - {run: [$program, commit, --push], in: peer}
      follow: [[$program, switch, $tmp-$run]]
      unfollow: [{run: [$program, switch, $tmp-peer], in: peer}]
      seed: [[$program, push, -r, $url, --repo, $1]]
      seed-snapshot:
        - copy $import $scratch
        - remove $scratch/.oak
        - {run: [$program, init], in: scratch}
        - {do: commit-all, in: scratch}
        - {do: seed $1, in: scratch}
        - {run: [$program, merge], in: scratch}
        - remove $scratch
      seed-history: [copy $import $scratch, {do: seed $1, in: scratch}, remove $scratch]
      make-branches:
        - {run: [$program, branch, --show-current], keep: true}
        - branch-here $side
        - edit side
        - commit-all
        - branch-here $rival
        - edit conflict rival
        - commit-all
        - branch-here $base
        - edit base
        - edit conflict
        - commit-all
      # A merge can only be previewed against main, so $spare has a repository whose main has taken $base.
      clone-all:
        - {run: [$program, clone, $url/bench/preview, $spare], in: arm}
        - {do: make-branches, in: spare}
        - {run: [$program, push], in: spare}
        - {run: [$program, merge], in: spare}
        - {run: [$program, clone, $url/bench/repo, $peer], in: arm}
        - {do: branch-here $tmp-peer, in: peer}
        - {run: [$program, clone, $url/bench/repo, $workspace], in: arm}
        - make-branches
    import:
      # Only a path that ends in .git is taken for a git repository.
      - copy $fixture fixture.git
      - [$program, clone, $arm/fixture.git, $import]
      - remove $import/.git
    # $saved always has the whole history, so the operations that read history run there.
    prepare: [copy $import $saved, serve, seed-history bench/repo, seed-history bench/preview, clone-all]
    fallbacks:
      - prepare: [copy $import $saved, serve, seed-snapshot bench/repo, seed-snapshot bench/preview, clone-all]
        stamps: {oak_server_seed: snapshot_1_commit}
        not_comparable: oak_server_seed_snapshot_1_commit
        operations: &oak-served
          [clone.full, push.branch, pull.ff, pull.diverged, merge.preview, merge.preview.conflict, branch.create]
      - prepare: [copy $import $saved, copy $import $workspace, make-branches]
        stamps: {oak_server_seed: none}
        not_comparable: oak_has_no_server
        operations: *oak-served
    # The import takes only the main branch.
    each_branch: [branch-here $branch, edit modified $branch, commit-all, go-home]
    settle: [go-home, [$program, status, --porcelain]]
