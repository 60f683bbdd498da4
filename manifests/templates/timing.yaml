version: 1
name: timing
description: Two commands compared on a generated input, calibrated and gated.
include: [builtin:policies]
vars: {lines: 100000}            # engine run timing.yaml --set lines=500000
steps:
  corpus:
    stage: generate
    run: seq $lines > $text      # vars, inputs and outputs are environment variables
    outputs: [text]
  speed:
    stage: time
    inputs: {text: corpus.text}  # STEP.OUTPUT, or a path that starts with ./
    subjects:                    # the first is the baseline
      usual: gzip -c $text
      fast: gzip -1 -c $text
    check: gzip -d | cmp - $text # reads each run's output; a wrong result is never a sample
  calibration: {stage: calibrate, of: speed, policy: shared-host}
  gate:
    stage: publish-gate
    of: [speed]
    require: {max_regression: 5%}
