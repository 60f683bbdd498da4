version: 1
name: parity
description: A program's JSON output on recorded cases, against their goldens.
vars: {program: ./parity/word-stats, cases: ./parity/cases, record: false}
field_sets:
  stable:
    for: replay/command
    compare: [$, {path: "words[*].share", absolute: 0.0001}]
    ignore: [pid]
steps:
  check:
    stage: replay
    inputs: {cases: $cases, tool: $program}
    run: $tool
    fields: stable
    record: $record
  gate: {stage: publish-gate, of: [check]}
