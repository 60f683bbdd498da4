description: The tools that time/vcs can time. Their commands for each operation are in builtin:operations.
subjects:
  git:
    description: Git, from PATH, syncing through git http-backend.
    program: git
    family: git
    helpers: {variable: GIT_EXEC_PATH, folders: [../libexec/git-core, ../lib/git-core, .], file: git-http-backend}
    metadata: .git
    store: .git
    isolation:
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
    home:
      # Maintenance is off: it would run during the next timing, and change those after it.
      .gitconfig: |
        [user]
        name = Bench
        email = bench@example.invalid
        [init]
        defaultBranch = main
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
    server:
      cgi: [$program, http-backend]
      headers: {Git-Protocol: GIT_PROTOCOL, Content-Encoding: HTTP_CONTENT_ENCODING}
      secret_header: Engine-Secret
    macros:
      branch-here: [[$program, switch, -q, -c, $tmp]]
      branch-off: [[$program, switch, -q, -c, $1, $2]]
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
