#!/usr/bin/python3
"""Whether the host model's operations cost what they touch: one batch size, on trees ten times apart."""

import json

from figures import duration, heading, row
from harness import ENGINE, Scratch, scratch_folder

OPERATIONS = ["construct", "insert", "fill", "erase", "unfill"]


def median_seconds(scratch: Scratch, rows: int) -> dict[str, float]:
    fields = f"policy: dyng_default, operations: {OPERATIONS}, rows: {rows}, batch: 100, runs: 3, warmup: 0"
    scratch.manifest("m", f"{{stage: time, kind: cbst, subjects: [model], {fields}}}")
    scratch.run(ENGINE, "run", "m.yaml")
    summary = json.loads(scratch.run(ENGINE, "get", "m", "m.summary"))
    return {cell["cell"]: cell["median_ns"] / 1e9 for cell in summary["cells"]}


def main() -> None:
    with scratch_folder() as scratch:
        small, large = (median_seconds(scratch, rows) for rows in (100_000, 1_000_000))
    heading("100 items", "100,000 rows", "1,000,000 rows", "share of that tree's construct")
    for name in OPERATIONS[1:]:
        row(name, duration(small[name]), duration(large[name]), f"1/{large['construct'] / large[name]:.0f}")


if __name__ == "__main__":
    main()
