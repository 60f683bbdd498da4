#!/usr/bin/python3
"""Estimates a 1 ns and a 100 ns function with Google Benchmark's defaults, by hand, and through `engine run`.

The three take turns. An estimate repeats within x if nine in ten lie that close to the median of all. Where the
processor's speed wanders, so do everyone's nanoseconds; the figures in cycles show how much of the spread that is.
"""

import argparse
import json
import math
import statistics
import time
from typing import Callable

from figures import duration, heading, marked, ratio, row
from harness import ENGINE, Scratch, scratch_folder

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
    for words in (line.split() for line in text.splitlines() if line.split()[0] in CASES):
        estimates[words[0], "ns"] = float(words[1]) * {"ns": 1, "us": 1000}[words[2]]
        estimates[words[0], "cycles"] = float(words[7])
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


def repeatability(estimates: list[Estimates], case: str, unit: str, judged: bool) -> str:
    if (case, unit) not in estimates[0]:
        return ""
    values = [estimate[case, unit] for estimate in estimates]
    within = spread(values)
    return f"{statistics.median(values):.4g} ± {marked(f'{within:.2%}', within <= MOST_SPREAD or not judged)}"


def compare(scratch: Scratch, runs: int) -> None:
    contenders: dict[str, tuple[list[str], Callable[[str], Estimates]]] = {
        "Google Benchmark": (["./theirs", "--benchmark_format=json"], read_google),
        "by hand": (["./ours"], read_table),
        "`engine run`": ([str(ENGINE), "run", "speed.yaml"], lambda _: read_summary(scratch)),
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    estimates: dict[str, list[Estimates]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, (command, read) in contenders.items():
            start = time.perf_counter()
            text = scratch.run(*command)
            seconds[name].append(time.perf_counter() - start)
            estimates[name].append(read(text))
    columns = [(case, unit) for unit in ("ns", "cycles") for case in CASES]
    heading("", "time for both", "sooner", *(f"{case}, {unit}" for case, unit in columns))
    for name in contenders:
        taken = statistics.median(seconds[name])
        ours = name != "Google Benchmark"
        sooner = ratio(statistics.median(seconds["Google Benchmark"]) / taken, least=LEAST_SPEED_UP) if ours else ""
        row(name, duration(taken), sooner, *(repeatability(estimates[name], *column, ours) for column in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        build(scratch)
        compare(scratch, options.runs)


if __name__ == "__main__":
    main()
