#!/usr/bin/python3
"""Schedules a second of a random search with race detection: fibers against real threads, and against Relacy.

usage: explore.py [RELACY]    RELACY is a program that has Relacy run explore_scenario.c's threads under its random
                              scheduler, as many times as its one argument says
"""

import functools
import os
import sys
from pathlib import Path

from figures import heading, ratio, row
from harness import ENGINE, medians, scratch_folder

HERE = Path(__file__).resolve().parent
RUNS = 3
FAST, SLOW = 2_000_000, 3_000
THREADS, RELACY = "real threads, one core", "Relacy, one core"
LEAST_RATIOS = {("fibers, one core", THREADS): 300, ("fibers, two cores", RELACY): 2}


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    one, two = ["taskset", "-c", str(cores[0])], ["taskset", "-c", ",".join(map(str, cores[:2]))]
    search = [str(ENGINE), "explore", "--strategy", "random"]
    contenders = {
        THREADS: (SLOW, [*one, *search, "--backend", "threads", f"--limit={SLOW}", "scenario"]),
        "fibers, one core": (FAST, [*one, *search, f"--limit={FAST}", "scenario"]),
        "fibers, two cores": (FAST, [*two, *search, f"--limit={FAST}", "scenario"]),
    }
    with scratch_folder() as scratch:
        scratch.run(ENGINE, "cc", "-O2", "-o", "scenario", HERE / "explore_scenario.c")
        if len(sys.argv) > 1:
            contenders[RELACY] = (FAST, [*one, os.path.abspath(sys.argv[1]), str(FAST)])
        seconds = medians(RUNS, *(functools.partial(scratch.seconds, *command) for _, command in contenders.values()))
    rates = {name: contenders[name][0] / spent for name, spent in zip(contenders, seconds)}
    peers = [peer for peer in (THREADS, RELACY) if peer in rates]
    heading("search", "schedules a second", *(f"over {peer.split(',')[0]}" for peer in peers))
    for name, rate in rates.items():
        ratios = (ratio(rate / rates[peer], least=LEAST_RATIOS.get((name, peer), 0)) for peer in peers)
        row(name, f"{round(rate, -2):,.0f}", *("" if name in peers else text for text in ratios))


if __name__ == "__main__":
    main()
