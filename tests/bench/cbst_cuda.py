"""Device time of the CUDA store beside what dynG reports on an RTX A5000. The target is at most half of that.

usage: cbst_cuda.py [STORE]    With `cpu`, which has no device, only the wall times and the checks mean anything.

`first` is the round that loads the kernels and allocates. `cold` is the second, in which each operation follows a read
of the whole tree and a pause. The other rounds run back to back.
"""

import json
import statistics
import subprocess
import sys

from harness import ENGINE

DYNG_MS = {"insert": 3.2, "unfill": 0.85, "erase": 0.10, "fill": 0.10}
ROWS = 2_500_000
ROUNDS = 20
# Rows erased and inserted, and rows unfilled and filled. dynG's batch of 50,000 is half deletions, half insertions.
BATCHES = {"50,000 items each": (50_000, 50_000), "dynG's item counts": (25_000, 69_000)}


def measure(store: str, changed_rows: int, changed_items: int) -> list[dict[str, float | str]]:
    numbers = map(str, (ROWS, changed_rows, changed_items, 2 + ROUNDS))
    done = subprocess.run([ENGINE.parents[1] / "tests/bench_cbst_store", store, *numbers], stdout=subprocess.PIPE)
    if done.returncode != 0:
        raise SystemExit(done.returncode)
    return [json.loads(line) for line in done.stdout.splitlines()]


def main(store: str = "cuda") -> None:
    for title, batch in BATCHES.items():
        lines = measure(store, *batch)
        print(f"{title}, {ROWS:,} rows, median of {ROUNDS} rounds in ms; the results equal the model's")
        print("  op        device   least    most  whole call   first    cold    dynG   ratio")
        for op, theirs in DYNG_MS.items():
            first, cold, *device = (float(line["device_ns"]) / 1e6 for line in lines if line["op"] == op)
            wall = statistics.median(float(line["wall_ns"]) / 1e6 for line in lines if line["op"] == op)
            ours = statistics.median(device)
            print(f"  {op:8}{ours:8.3f}{min(device):8.3f}{max(device):8.3f}{wall:12.3f}{first:8.3f}{cold:8.3f}", end="")
            print(f"{theirs:8.2f}{ours / theirs:8.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
