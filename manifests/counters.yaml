version: 1
name: counters
description: Why a small block size makes a copy slow, by counts that hold on a noisy host.
vars: {kib: 1024}
steps:
  data:
    stage: generate
    run: head -c ${kib}K /dev/zero > $blob
    outputs: [blob]
  copy:
    stage: time
    inputs: {blob: data.blob}
    subjects:
      small-blocks: dd if=$blob of=/dev/null bs=512 status=none
      large-blocks: dd if=$blob of=/dev/null bs=64K status=none
    # What this host lacks is named in the report, with the reason; `engine doctor` says how to get it.
    counters: [instructions, cycles, ipc, branch-misses, page-faults, "sysc[rw]", rchar, "sc:read", io-stall]
    judge: [wall, syscr]
    runs: 10
