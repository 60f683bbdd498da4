#!/usr/bin/python3
"""Whether the host model's operations cost what they touch: one batch size, on trees ten times apart."""

import json
import tempfile

from harness import ENGINE, Scratch

OPERATIONS = ["construct", "insert", "fill", "erase", "unfill"]


def medians_ns(scratch: Scratch, rows: int) -> dict[str, float]:
    (scratch.folder / "m.yaml").write_text(f"""
        version: 1
        name: m
        include: [builtin:policies]
        steps:
          t: {{stage: time, kind: cbst, subjects: [model], policy: dyng_default, operations: {OPERATIONS},
              rows: {rows}, batch: 100, runs: 3, warmup: 0}}
    """)
    scratch.run(ENGINE, "run", "m.yaml")
    summary = json.loads(scratch.run(ENGINE, "get", "m", "t.summary"))
    return {cell["cell"]: cell["median_ns"] for cell in summary["cells"]}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (medians_ns(Scratch(folder), rows) for rows in (100_000, 1_000_000))
    for name in OPERATIONS[1:]:
        print(f"{name} of 100 items: {small[name] / 1e3:.1f} us on 100,000 rows, {large[name] / 1e3:.1f} us on "
              f"1,000,000: {large[name] / small[name]:.1f}x, 1/{large['construct'] / large[name]:.0f} of a construct")


if __name__ == "__main__":
    main()
