version: 1
name: steps
description: Shell commands over a matrix, gathered into one table.
vars: {lines: 100000}            # engine run steps.yaml --set lines=500
steps:
  numbers:
    stage: generate
    run: seq $lines > $text      # vars, axes, inputs and outputs are environment variables
    outputs: [text]
  packed:
    stage: generate
    each: {level: [1, 6, 9]}     # one instance for each value
    inputs: {text: numbers.text} # STEP.OUTPUT, or a path that starts with ./
    run: echo "gzip -$level $(gzip -$level < $text | wc -c) bytes" > $size
    outputs: [size]
  table:
    stage: generate
    gather: {sizes: packed.size} # a folder with an entry for each instance
    run: cat $sizes/* > $report
    outputs: {report: sizes.txt} # engine get steps table.report
    publish: [report]
