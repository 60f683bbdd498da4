#!/usr/bin/python3
"""Schedules a second of a random search with race detection: fibers against real threads, and against Relacy.

usage: explore.py [RELACY]    RELACY is a program that has Relacy run explore_scenario.c's threads under its random
                              scheduler, as many times as its one argument says
"""

import functools
import os
import sys
import tempfile
from pathlib import Path

from harness import ENGINE, Scratch, medians

HERE = Path(__file__).resolve().parent
RUNS = 3
FAST, SLOW = 2_000_000, 3_000


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    one, two = ["taskset", "-c", str(cores[0])], ["taskset", "-c", ",".join(map(str, cores[:2]))]
    search = [str(ENGINE), "explore", "--strategy", "random"]
    contenders = {
        "real threads, one core": (SLOW, [*one, *search, "--backend", "threads", f"--limit={SLOW}", "scenario"]),
        "fibers, one core": (FAST, [*one, *search, f"--limit={FAST}", "scenario"]),
        "fibers, two cores": (FAST, [*two, *search, f"--limit={FAST}", "scenario"]),
    }
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(folder)
        scratch.run(ENGINE, "cc", "-O2", "-o", "scenario", HERE / "explore_scenario.c")
        if len(sys.argv) > 1:
            contenders["Relacy, one core"] = (FAST, [*one, os.path.abspath(sys.argv[1]), str(FAST)])
        seconds = medians(RUNS, *(functools.partial(scratch.seconds, *command) for _, command in contenders.values()))
    rates = {name: contenders[name][0] / spent for name, spent in zip(contenders, seconds)}
    for name, rate in rates.items():
        print(f"{name:24}{rate:12,.0f} schedules/s")
    print(f"fibers / real threads, one core: {rates['fibers, one core'] / rates['real threads, one core']:.0f}x")
    if "Relacy, one core" in rates:
        for name in ("fibers, one core", "fibers, two cores"):
            print(f"{name} / Relacy: {rates[name] / rates['Relacy, one core']:.2f}x")


if __name__ == "__main__":
    main()
