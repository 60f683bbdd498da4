# scripts/benchmarks runs this. It publishes docs/performance.md with new figures.
version: 1
name: benchmarks
description: Each command and kind at its usual size and at ten times that, and each job beside its peers.
vars:
  runs: 3
  jobs:
    - check fan.yaml
    - plan fan.yaml
    - run fan.yaml --work new --results new
    - run fan.yaml
    - pin fan.yaml --work new
    - get fan all.o
    - report fan --format html
    - report calibrate --format html
    - report calibrate --format csv
    - compare fan fan
    - history nights
    - audit fan
    - audit calibrate
    - audit fan.tar.zst
    - export fan -o new
    - reproduce fan.tar.zst
    - gc --dry-run
    - list campaigns
    - bisect costs.yaml --var after --good first --bad HEAD --work new
    - time --runs $rounds -- true
    - size repo
    - replay set/trace.cbt.zst
    - cc -O1 -o new threads.c
    - explore --strategy random --limit $schedules -- ./threads
    - explore --strategy dpor --limit $schedules -- ./threads
    - doctor
  kinds: [generate-git-repo, generate-cbst-trace, ingest-git-revision, ingest-git-repo, ingest-git-size, ingest-vcs,
          ingest-cbst-traces, calibrate, time-command, time-function, time-vcs, time-cbst, replay-command, replay-cbst,
          ingest-cc, generate-schedules, replay-schedule]
  scripts: [overhead, intake, audit, timer, functions, generate, size, untimed, nightly, cbst_replay, cbst_model,
            explore, commit_stack]
  repositories: []  # real ones for size.py, by absolute paths
  relacy: []        # the peer of explore.py, likewise
steps:
  usual: &workspace
    stage: generate
    inputs: {bench: .}
    env: {scale: 1}
    tools: [engine]
    run: python3 -B $bench/workspace.py $scale $folder
    outputs: [folder]
    deterministic: false
  tenfold: {<<: *workspace, env: {scale: 10}}

  commands: &timed
    stage: time
    each: {job: $jobs}
    inputs: {usual: usual.folder, tenfold: tenfold.folder}
    env: {ENGINE_KEY: key}
    subjects:
      usual: cd $usual; . ./sizes; eval engine "$job"
      tenfold: cd $tenfold; . ./sizes; eval engine "$job"
    prepare: rm -rf $usual/new $tenfold/new
    runs: $runs
  kinds:
    <<: *timed
    each: {job: $kinds}
    subjects:
      usual: cd $usual; engine run $job.yaml --work new --results new
      tenfold: cd $tenfold; engine run $job.yaml --work new --results new
    warmup: 0
  gate: {stage: publish-gate, of: [commands, kinds]}
  table:
    stage: generate
    gather: {commands: commands.summary, kinds: kinds.summary}
    inputs: {bench: ., passed: gate.verdict}
    run: python3 -B $bench/table.py $commands $kinds > $table
    outputs: {table: table.md}
    publish: [table]

  # Each script times its own job, so it takes every slot.
  peers:
    stage: generate
    each: {script: $scripts}
    inputs: {bench: ., stack: ../../fixtures/commit-stack}
    threads: 4096
    cache: false
    run: |
      case $script in
        size) set -- $repositories ;;
        explore) set -- $relacy ;;
        commit_stack) set -- $stack ;;
      esac
      ENGINE_BUILD=$(dirname "$(command -v engine)")/.. python3 -B $bench/$script.py "$@" > $figures
    outputs: {figures: figures.md}
    publish: [figures]

  page:
    stage: generate
    gather: {figures: peers.figures}
    inputs: {bench: ., old: ../../docs/performance.md, table: table.table}
    run: python3 -B $bench/page.py $old $table $figures/* > $page
    outputs: {page: performance.md}
    publish: [page]
