version: 1
name: commit-concurrency
description: A store, its history and Raft, with commits racing elections. Without guards the bugs must be found.
vars:
  guards: ABC                                 # under test; --set guards=AB turns the campaign red
  seed: 1
  samples: 2000
  rivals: [writer, signer, "writer:2"]        # each races a writer and an elector in a complete search
steps:
  build: {stage: ingest, kind: cc, inputs: {source: ../fixtures/commit-stack}, cflags: -O2}
  size:                                       # how many schedules there are, of which dpor needs one a class
    stage: generate
    kind: schedules
    inputs: {program: build.program}
    arguments: [race, --guards, $guards, writer, writer, elector]
    strategy: estimate
    limit: $samples
    expect: anything

  # 1. Search widely.
  stall:
    stage: generate
    kind: schedules
    inputs: {program: build.program}
    arguments: [race, --guards, none, writer, elector]
    strategy: random
    seed: $seed
    limit: $samples
    keep_going: true
    expect: assertion
    containing: no commit stalls
  hole:                                       # too rare for a random walk
    stage: generate
    kind: schedules
    inputs: {program: build.program}
    arguments: [race, --guards, AB, writer, "writer:2", elector]
    expect: assertion
    containing: ghost entry

  # 2. Pin each violation: it replays exactly, and the guards close it.
  pinned:
    stage: replay
    kind: schedule
    inputs: {program: build.program, schedules: stall.schedules}
  committed:                                  # pinned from an earlier build
    stage: replay
    kind: schedule
    inputs: {program: build.program, schedules: ../fixtures/commit-stack/schedules}
    exact: false
  stall-closed:
    stage: replay
    kind: schedule
    inputs: {program: build.program, schedules: stall.schedules}
    arguments: [race, --guards, $guards, writer, elector]
    exact: false
    expect: pass
  hole-closed:
    stage: replay
    kind: schedule
    inputs: {program: build.program, schedules: hole.schedules}
    arguments: [race, --guards, $guards, writer, "writer:2", elector]
    exact: false
    expect: pass

  # 3. Fuzz near it, leaving the schedule only at the locks that matter.
  nearby:
    stage: generate
    kind: schedules
    inputs: {program: build.program, near: hole.schedules}
    arguments: [race, --guards, $guards, writer, "writer:2", elector]
    filter: [version, commit, raft]
    seed: $seed
    limit: $samples

  # 4. Finish the search.
  proof:
    stage: generate
    kind: schedules
    each: {rival: $rivals}
    inputs: {program: build.program}
    arguments: [race, --guards, $guards, writer, $rival, elector]
    expect: complete

  threads:                                    # the same code on real threads, at the machine's own timing
    stage: generate
    inputs: {program: build.program}
    run: |
      $program pinned --guards $guards | tee $log
      for nodes in 1 3; do $program fuzz --guards $guards --seed $seed --nodes $nodes | tee -a $log; done
    outputs: {log: threads.txt}
    deterministic: false
  gate: {stage: publish-gate, of: [size, stall, hole, pinned, committed, stall-closed, hole-closed, nearby, proof]}
