#!/usr/bin/python3
"""Estimates a 1 ns and a 100 ns function with Google Benchmark's defaults, by hand, and through `engine run`.

The three take turns. Exits with 1 unless both of ours repeat within 1% and are at least 20 times sooner. An estimate
repeats within x if nine in ten lie that close to the median of all.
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
        x *= x;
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

Estimates = dict[str, float]


def build(scratch: Scratch) -> None:
    scratch.env["PKG_CONFIG_PATH"] = str(ENGINE.parents[1] / "lib/pkgconfig")
    flags = scratch.run("pkg-config", "--cflags", "--libs", "engine-bench").split()
    for name, source in ("ours", OURS), ("theirs", THEIRS):
        (scratch.folder / f"{name}.cc").write_text(BODY + source)
        scratch.run("c++", "-O2", f"{name}.cc", "-o", name, *flags, "-Wl,--as-needed", "-lbenchmark")
    scratch.manifest("speed", "{stage: time, kind: function, inputs: {ours: ./ours}, subjects: {ours: $ours}}")
    scratch.run(ENGINE, "run", "speed.yaml")  # takes the snapshot of the program


def read_google(text: str) -> Estimates:
    return {case["name"]: case["real_time"] for case in json.loads(text)["benchmarks"]}


def read_table(text: str) -> Estimates:
    rows = [line.split() for line in text.splitlines()]
    return {row[0]: float(row[1]) * {"ns": 1, "us": 1000}[row[2]] for row in rows if row[0] in CASES}


def read_summary(scratch: Scratch) -> Estimates:
    summary = json.loads(scratch.run(ENGINE, "get", "speed", "speed.summary"))
    return {cell["cell"]: cell["median_ns"] for cell in summary["cells"]}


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
        series = [[estimate[case] for estimate in estimates[name]] for case in CASES]
        figures = ", ".join(f"{statistics.median(values):.4g} ns within {spread(values):.2%}" for values in series)
        print(f"{name}: {taken * 1000:.0f} ms, {speed_up:.1f}x; {figures}")
        met &= name == "Google Benchmark" or (speed_up >= LEAST_SPEED_UP and max(map(spread, series)) <= MOST_SPREAD)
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
