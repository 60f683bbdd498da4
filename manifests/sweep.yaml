version: 1
name: sweep
description: The time of two gzip levels over a range of sizes, plotted once the gate has passed.
vars:
  sizes: [10000, 30000, 100000, 300000]
steps:
  corpus:
    stage: generate
    each: {lines: $sizes}
    run: seq $lines > $text
    outputs: [text]
  speed:
    stage: time
    inputs: {text: corpus.text}
    subjects: {fast: gzip -1 -c $text, best: gzip -9 -c $text}
    runs: 10
  gate: {stage: publish-gate, of: [speed]}
  plot:
    stage: generate
    inputs: {script: ./scripts/plot_sweep.py, verdict: gate.verdict}
    gather: {summaries: speed.summary}
    run: python3 $script lines $summaries/* > $chart
    outputs: {chart: sweep.svg}
    publish: [chart]
