version: 1
name: functions
description: C functions timed in process, with their variants compared.
vars: {cflags: -O2}                           # engine run builtin:functions --set cflags=-O3
steps:
  search:
    stage: time
    kind: function
    inputs: {source: ./functions/search.c}    # a file, or a folder of them
    cflags: $cflags
    counters: [instructions, page-faults]     # one that this host lacks is null, with the reason
    budget: 1s
  gate: {stage: publish-gate, of: [search]}
