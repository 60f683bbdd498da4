version: 1
name: functions
description: C functions timed in process, with their variants compared.
vars: {cflags: -O2}                           # engine run builtin:functions --set cflags=-O3
steps:
  search:
    stage: time
    kind: function
    inputs: {source: ./functions/cases.c}     # a file, or a folder of them
    cflags: $cflags
    cases: [find/*]
    counters: [instructions, page-faults]     # one that this host lacks is null, with the reason
    budget: 1s
  read:
    stage: time
    kind: function
    inputs: {source: ./functions/cases.c}
    cflags: $cflags
    cases: [read]
    facts: {storage: unknown}                 # recorded as declared, not measured
  gate: {stage: publish-gate, of: [search, read]}
