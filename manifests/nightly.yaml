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
      cp "$source/$program" $built
    outputs: {built: program}
  after-build: {<<: *build, inputs: {source: after-source.tree}}
  reference-build: {<<: *build, inputs: {source: reference-source.tree}}

  speed:
    stage: time
    inputs: {old: before-build.built, new: after-build.built}
    subjects: {last-passed: $old $arguments, tonight: $new $arguments}
    budget: $budget
  calibration: {stage: calibrate, of: speed, policy: $policy}
  gate: {stage: publish-gate, of: [speed], require: {max_regression: $max_regression}}

  # For `engine history`. It has a gate of its own, so that max_regression does not apply to it.
  trend:
    stage: time
    inputs: {old: reference-build.built, new: after-build.built}
    subjects: {reference: $old $arguments, tonight: $new $arguments}
    budget: $budget
  trend-calibration: {stage: calibrate, of: trend, policy: $policy}
  trend-gate: {stage: publish-gate, of: [trend]}
