#!/usr/bin/python3
"""Times `engine replay` on the model against `zstd -dc` of the same trace, and gives its peak memory."""

import json
import statistics

from figures import duration, heading, mebibytes, ratio, row
from harness import ENGINE, Scratch, Usage, scratch_folder

RUNS = 7
MOST_RATIO = 3
# Keys, operations and more fields. A tree of at most 4096 values has a full digest after every operation, a larger
# one a delta. The target is for small operations.
TRACES = [(600, 4000, ""), (4000, 400, ""), (4000, 4000, ""), (2_500_000, 6, "batch: 50000")]


def median(usages: tuple[Usage, ...]) -> Usage:
    return Usage(*(float(statistics.median(column)) for column in zip(*usages)))


def compare(scratch: Scratch, keys: int, ops: int, more: str) -> None:
    fields = f"policy: dyng_default, workload: churn, keys: {keys}, ops: {ops}, {more}"
    scratch.manifest("m", f"{{stage: generate, kind: cbst-trace, {fields}}}")
    scratch.run(ENGINE, "run", "m.yaml")
    scratch.run(ENGINE, "get", "m", "m.trace", "-o", "t.cbt.zst")
    states = json.loads(scratch.run(ENGINE, "replay", "--json", "t.cbt.zst"))["totals"]["keys_compared"]
    commands = (str(ENGINE), "replay", "t.cbt.zst"), ("zstd", "-dcq", "t.cbt.zst")
    ours, theirs = map(median, zip(*([scratch.usage(*command) for command in commands] for _ in range(RUNS))))
    row(f"{keys:,}", f"{ops:,}", duration(ours.wall), ratio(ours.wall / theirs.wall, most=1e9 if more else MOST_RATIO),
        ratio(ours.cpu / theirs.cpu), f"{states / ours.wall / 1e6:.0f} million", mebibytes(ours.peak_bytes))


def main() -> None:
    heading("keys", "operations", "time", "over `zstd -dc`", "in CPU time", "key states a second", "memory", labels=0)
    for trace in TRACES:
        with scratch_folder() as scratch:
            compare(scratch, *trace)


if __name__ == "__main__":
    main()
