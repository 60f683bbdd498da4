# engine run builtin:nightly --set repository=PATH, or copy this file into a project. See docs/nightly.md.
version: 1
name: nightly
description: Tonight's commit against the last one that passed, and against a fixed reference.
include: [builtin:policies]
vars:
  repository: .
  before: engine:last-passed
  after: HEAD
  reference: engine:first-passed
  build: cc -O2 -o program main.c # shell text, run at the top of the commit's files
  program: program                # the file that it makes there
  arguments: ""
  data: ""                        # files and folders of the commit under test that the program reads
  max_regression: 5%
  budget: 30s
  policy: shared-host
steps:
  before-source: {stage: ingest, kind: git-revision, repository: $repository, revision: $before}
  after-source: {stage: ingest, kind: git-revision, repository: $repository, revision: $after}
  reference-source: {stage: ingest, kind: git-revision, repository: $repository, revision: $reference}
  before-build: &build
    stage: generate
    inputs: {source: before-source.tree}
    run: |
      (cd $source; eval "$build")
      mkdir $built
      cp "$source/$program" $built/program
      find $source -regex '.*/lib[^/]*\.so[.0-9]*' -xtype f | sort | xargs -rd '\n' -I{} cp -f {} $built
    outputs: [built]
  after-build: {<<: *build, inputs: {source: after-source.tree}}
  reference-build: {<<: *build, inputs: {source: reference-source.tree}}
  data:
    stage: generate
    inputs: {source: after-source.tree}
    run: |
      mkdir $files
      to=$(realpath $files)
      cd $source
      for path in $data; do cp -RL --parents -- "$path" "$to"; done
    outputs: [files]

  speed: &speed
    stage: time
    inputs: {old: before-build.built, new: after-build.built, files: data.files}
    subjects: {last-passed: $old/program $arguments, tonight: $new/program $arguments}
    setup: cp -R $files/. .
    # Each program loads the libraries of its own commit, which lie beside it, and not a copy that the system has.
    env: {LD_LIBRARY_PATH: "${ORIGIN}"}
    budget: $budget
  calibration: {stage: calibrate, of: speed, policy: $policy}
  gate: {stage: publish-gate, of: [speed], require: {max_regression: $max_regression}}

  # For `engine history`. It has a gate of its own, so that max_regression does not apply to it.
  trend:
    <<: *speed
    inputs: {old: reference-build.built, new: after-build.built, files: data.files}
    subjects: {reference: $old/program $arguments, tonight: $new/program $arguments}
  trend-calibration: {stage: calibrate, of: trend, policy: $policy}
  trend-gate: {stage: publish-gate, of: [trend]}
