#!/usr/bin/python3
"""Times `engine replay` on the model against `zstd -dc` of the same trace, and gives its peak memory."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import ENGINE, Scratch

RUNS = 7
# Keys and operations. A tree of at most 4096 values has a full digest after every operation, a larger one a delta.
TRACES = [(600, 4000), (4000, 400), (4000, 4000)]


def generate(scratch: Scratch, keys: int, ops: int) -> str:
    step = f"{{stage: generate, kind: cbst-trace, policy: dyng_default, workload: churn, keys: {keys}, ops: {ops}}}"
    (scratch.folder / "m.yaml").write_text(f"version: 1\nname: m\ninclude: [builtin:policies]\nsteps: {{s: {step}}}\n")
    name = f"{keys}-{ops}.cbt.zst"
    scratch.run(ENGINE, "run", "m.yaml")
    scratch.run(ENGINE, "get", "m", "s.trace", "-o", name)
    return name


def measure(scratch: Scratch, *command: str | Path) -> tuple[float, float]:
    """Wall and CPU seconds."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=scratch.folder, env=scratch.env, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def peak_mib(scratch: Scratch, trace: str) -> float:
    """Through `engine time`, since a child of Python would start with Python's own peak."""
    summary = json.loads(scratch.run(ENGINE, "time", "--json", "--runs", "1", "--", f"'{ENGINE}' replay {trace}"))
    return float(summary["cells"][0]["max_rss_bytes"]) / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(folder)
        for keys, ops in TRACES:
            trace = generate(scratch, keys, ops)
            states = json.loads(scratch.run(ENGINE, "replay", "--json", trace))["totals"]["keys_compared"]
            rounds = [
                (*measure(scratch, "zstd", "-dcq", trace), *measure(scratch, ENGINE, "replay", trace))
                for _ in range(RUNS)
            ]
            zstd_wall, zstd_cpu, wall, cpu = [float(statistics.median(column)) for column in zip(*rounds)]
            print(
                f"{keys} keys, {ops} ops: {wall * 1000:.0f} ms, {wall / zstd_wall:.2f}x zstd -dc "
                f"({cpu / zstd_cpu:.2f}x in CPU time), {states / wall / 1e6:.0f} million key states a second, "
                f"{peak_mib(scratch, trace):.1f} MiB"
            )


if __name__ == "__main__":
    main()
