version: 1
name: cbst-parity
description: CBST stores against traces, op by op. They are generated, or a folder given with --set traces=./FOLDER.
include: [builtin:policies, builtin:field_sets]
vars:
  traces: workload.trace
  stores: [model, cpu]
  fields: exact
  policies: [escher_gpu, mosp_escher, dyng_default]
  seeds: [1, 2]
  ops: 2000
steps:
  workload:
    stage: generate
    kind: cbst-trace
    each: {policy: $policies, seed: $seeds}
    policy: $policy
    seed: $seed
    ops: $ops
  replay:
    stage: replay
    kind: cbst
    each: {store: $stores}
    inputs: {traces: $traces}
    store: $store
    fields: $fields
  gate:
    stage: publish-gate
    of: [replay]
