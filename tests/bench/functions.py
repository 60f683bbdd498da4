#!/usr/bin/python3
"""Estimates a 1 ns and a 100 ns function with Google Benchmark's defaults, by hand, and through `engine run`.

The three take turns. Exits with 1 unless both of ours repeat within 1% and are at least 20 times sooner. An estimate
repeats within x if nine in ten lie that close to the median of all. Where the processor's speed wanders, so do
everyone's nanoseconds; the figures in cycles show how much of the spread that is.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
import time
from typing import Callable

from harness import ENGINE, Scratch

LEAST_SPEED_UP = 20
MOST_SPREAD = 0.01
CASES = {"short": 1, "long": 100}

# Each step waits for the one before, so that its time is the processor's latency: about 1 ns.
BODY = """
#include <stdint.h>
static inline uint64_t mix(uint64_t x, int steps)
{
    for (int i = 0; i < steps; i++) {
        x = x * x + 1;
        __asm__ __volatile__("" : "+r"(x));
    }
    return x;
}
"""
OURS = """
#include <engine/bench.h>
template <int steps> void body(BenchRun *run)
{
    uint64_t x = 3;
    BENCH_LOOP (run)
        x = mix(x, steps);
}
BENCH_MAIN(suite)
{
""" + "".join(f'bench_add(suite, {{.name = "{name}", .run = body<{n}>}});' for name, n in CASES.items()) + "}"
THEIRS = """
#include <benchmark/benchmark.h>
template <int steps> void body(benchmark::State &state)
{
    uint64_t x = 3;
    for (auto _ : state)
        x = mix(x, steps);
}
BENCHMARK_MAIN();
""" + "".join(f'BENCHMARK(body<{n}>)->Name("{name}");\n' for name, n in CASES.items())

Estimates = dict[tuple[str, str], float]  # by case and unit


def build(scratch: Scratch) -> None:
    scratch.env["PKG_CONFIG_PATH"] = str(ENGINE.parents[1] / "lib/pkgconfig")
    flags = scratch.run("pkg-config", "--cflags", "--libs", "engine-bench").split()
    for name, source in ("ours", OURS), ("theirs", THEIRS):
        (scratch.folder / f"{name}.cc").write_text(BODY + source)
        scratch.run("c++", "-O2", f"{name}.cc", "-o", name, *flags, "-Wl,--as-needed", "-lbenchmark")
    scratch.manifest("speed", "{stage: time, kind: function, inputs: {ours: ./ours}, subjects: {ours: $ours}}")
    scratch.run(ENGINE, "run", "speed.yaml")  # takes the snapshot of the program


def read_google(text: str) -> Estimates:
    return {(case["name"], "ns"): case["real_time"] for case in json.loads(text)["benchmarks"]}


def read_table(text: str) -> Estimates:
    estimates = {}
    for row in (line.split() for line in text.splitlines() if line.split()[0] in CASES):
        estimates[row[0], "ns"] = float(row[1]) * {"ns": 1, "us": 1000}[row[2]]
        estimates[row[0], "cycles"] = float(row[7])
    return estimates


def read_summary(scratch: Scratch) -> Estimates:
    estimates = {}
    for cell in json.loads(scratch.run(ENGINE, "get", "speed", "speed.summary"))["cells"]:
        estimates[cell["cell"], "ns"] = cell["median_ns"]
        estimates[cell["cell"], "cycles"] = cell["metrics"]["wall_cycles"]["median"]
    return estimates


def spread(values: list[float]) -> float:
    middle = statistics.median(values)
    return sorted(abs(value / middle - 1) for value in values)[math.ceil(0.9 * len(values)) - 1]


def compare(scratch: Scratch, runs: int) -> bool:
    contenders: dict[str, tuple[list[str], Callable[[str], Estimates]]] = {
        "Google Benchmark": (["./theirs", "--benchmark_format=json"], read_google),
        "by hand": (["./ours"], read_table),
        "engine run": ([str(ENGINE), "run", "speed.yaml"], lambda _: read_summary(scratch)),
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    estimates: dict[str, list[Estimates]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, (command, read) in contenders.items():
            start = time.perf_counter()
            text = scratch.run(*command)
            seconds[name].append(time.perf_counter() - start)
            estimates[name].append(read(text))
    met = True
    for name in contenders:
        taken = statistics.median(seconds[name])
        speed_up = statistics.median(seconds["Google Benchmark"]) / taken
        print(f"{name}: {taken * 1000:.0f} ms, {speed_up:.1f}x sooner")
        ours = name != "Google Benchmark"
        met &= not ours or speed_up >= LEAST_SPEED_UP
        for case, unit in estimates[name][0]:
            values = [estimate[case, unit] for estimate in estimates[name]]
            print(f"  {case}: {statistics.median(values):.4g} {unit}, repeats within {spread(values):.2%}")
            met &= not ours or unit != "ns" or spread(values) <= MOST_SPREAD
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(folder)
        build(scratch)
        return 0 if compare(scratch, options.runs) else 1


if __name__ == "__main__":
    sys.exit(main())
