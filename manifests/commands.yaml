version: 1
name: commands
description: Three ways to sort a file, each checked, on a calibrated host.
include: [builtin:policies]
vars: {lines: 100000, policy: shared-host}
steps:
  corpus:
    stage: generate
    run: seq $lines | rev > $text; sort $text > $expected
    outputs: [text, expected]
  speed:
    stage: time
    inputs: {text: corpus.text, expected: corpus.expected}
    subjects:
      plain: sort --parallel=1 $text
      stable: sort --parallel=1 --stable $text
      small-buffer: sort --parallel=1 --buffer-size=256K $text
    check: cmp $expected
    page_cache: warm
    budget: 5s
  calibration: {stage: calibrate, of: speed, policy: $policy}
  gate: {stage: publish-gate, of: [speed]}
