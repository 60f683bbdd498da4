version: 1
name: cbst-timing
description: The operations of CBST stores, timed side by side and checked against the host model.
include: [builtin:policies]
vars:
  stores: [model, cpu]        # on a GPU: --set stores=cpu,cuda --set rows=2500000 --set batch=50000
  policy: dyng_default
  rows: 20000
  batch: 1000
  budget: 2s
steps:
  operations:
    stage: time
    kind: cbst
    subjects: $stores
    policy: $policy
    rows: $rows
    batch: $batch
    budget: $budget
  gate: {stage: publish-gate, of: [operations]}
