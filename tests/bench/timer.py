#!/usr/bin/python3
"""Compares `engine time` with `hyperfine -N`: under a drifting load, and on a program that does nothing."""

import argparse
import json
import os
import statistics
import subprocess
from typing import Any

from figures import duration, heading, marked, ratio, row
from harness import ENGINE, Scratch, scratch_folder

ROUNDS = 30
WORK = 4_000_000
TRUE_SLOWDOWN = 0.05
LOADS = ["neighbours", "preemption"]

SOURCES = {
    "empty": "int main(void) { return 0; }",
    # A chain of multiplications, as long as its argument says.
    "work": """
        #include <stdlib.h>
        int main(int argc, char **argv) {
            unsigned long x = 1;
            for (long n = atol(argv[1]); n > 0; n--) { x *= x + 2; __asm__ volatile("" : "+r"(x)); }
            return 0;
        }""",
    # Streams through memory for 0.2 to 1 s, rests as long, and so on: other jobs that come and go.
    "neighbours": """
        #include <stdlib.h>
        #include <string.h>
        #include <time.h>
        #include <unistd.h>
        static double now(void) {
            struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9;
        }
        int main(int argc, char **argv) {
            srand48(atoi(argv[1]));
            for (char *memory = malloc(64 << 20);; usleep(2e5 + 8e5 * drand48()))
                for (double end = now() + 0.2 + 0.8 * drand48(); now() < end;) {
                    memset(memory + (lrand48() % 64 << 20), 1, 1 << 20);
                    __asm__ volatile("" : : "r"(memory) : "memory");
                }
        }""",
    # Wakes every 0.2 ms and is busy for a share of that, which wanders between none and most of it.
    "preemption": """
        #include <math.h>
        #include <sys/prctl.h>
        #include <time.h>
        static double now(void) {
            struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9;
        }
        int main(void) {
            prctl(PR_SET_TIMERSLACK, 1);
            for (;;) {
                double start = now(), busy = 0.0002 * (0.3 + 0.15 * sin(start * 5.1) + 0.15 * sin(start * 1.9));
                while (now() < start + busy) {}
                nanosleep(&(struct timespec){ 0, (0.0002 - busy) * 1e9 }, 0);
            }
        }""",
}


def engine(scratch: Scratch, rounds: int, *commands: str) -> Any:
    return json.loads(scratch.run(ENGINE, "time", "--json", "--warmup", "3", "--runs", str(rounds), "--", *commands))


def hyperfine(scratch: Scratch, rounds: int, *commands: str) -> Any:
    scratch.run("hyperfine", "-N", "--warmup", "3", "--runs", str(rounds), "--export-json", "h.json", "--", *commands)
    return json.loads((scratch.folder / "h.json").read_text())["results"]


def percentile_95(errors: list[float]) -> float:
    return statistics.quantiles(errors, n=20, method="inclusive")[-1]


def identical_commands(scratch: Scratch, trials: int) -> list[str]:
    command = f"./work {WORK}"
    false_verdicts, ours, their_means, their_medians = 0, [], [], []
    for _ in range(trials):
        (comparison,) = engine(scratch, ROUNDS, command, command)["comparisons"]
        false_verdicts += comparison["verdict"] in ("faster", "slower")
        ours.append(abs(comparison["ratio"] - 1))
        first, second = hyperfine(scratch, ROUNDS, command, command)
        their_means.append(abs(second["mean"] / first["mean"] - 1))
        their_medians.append(abs(second["median"] / first["median"] - 1))
    error, of_means, of_medians = (percentile_95(errors) for errors in (ours, their_means, their_medians))
    return [
        marked(f"{false_verdicts} of {trials}", false_verdicts == 0), f"{error:.2%}", f"{of_means:.1%}",
        f"{of_medians:.1%}", ratio(error / of_means, most=0.25),
    ]


def slower_work(scratch: Scratch) -> int:
    """The argument that makes the whole process, start-up included, 5% slower on the idle host."""
    (doubled,) = engine(scratch, 200, f"./work {WORK}", f"./work {2 * WORK}")["comparisons"]
    return round(WORK * (1 + TRUE_SLOWDOWN / float(doubled["ratio"] - 1)))


def true_slowdown(scratch: Scratch, trials: int, slower: int) -> str:
    comparisons = [
        engine(scratch, ROUNDS, f"./work {WORK}", f"./work {slower}")["comparisons"][0] for _ in range(trials)
    ]
    found = sum(comparison["verdict"] == "slower" for comparison in comparisons)
    return marked(f"{found} of {trials}", found >= 0.9 * trials)


def empty_program(scratch: Scratch) -> str:
    pairs = [
        (
            engine(scratch, 200, "./empty")["cells"][0]["median_ns"],
            1e9 * hyperfine(scratch, 400, "./empty")[0]["median"],
        )
        for _ in range(15)
    ]
    ours, theirs = (statistics.median(times) for times in zip(*pairs))
    memory = engine(scratch, 10, "dd if=/dev/zero of=/dev/null bs=256M count=1", "./empty")["cells"][1]["max_rss_bytes"]
    return (
        f"A static empty program reads {duration(ours / 1e9)} against {duration(theirs / 1e9)} under hyperfine "
        f"{scratch.version('hyperfine')}: {ratio(ours / theirs, most=0.85)}.\nIts peak memory beside a command that "
        f"takes 256 MiB is {marked(f'{memory // 1024} KiB', memory < 1 << 20)}."
    )


def under_load(scratch: Scratch, load: str, trials: int, slower: int) -> None:
    """One load process for each processor. Preemption is bound to it, or the scheduler would keep one free."""
    loads = [subprocess.Popen([scratch.folder / load, str(cpu)]) for cpu in os.sched_getaffinity(0)]
    try:
        for cpu, process in zip(os.sched_getaffinity(0), loads if load == "preemption" else []):
            os.sched_setaffinity(process.pid, {cpu})
        row(f"`{load}`", *identical_commands(scratch, trials), true_slowdown(scratch, trials // 2, slower))
    finally:
        for process in loads:
            process.kill()
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--loads", nargs="*", choices=LOADS, default=LOADS)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        for name, source in SOURCES.items():
            (scratch.folder / f"{name}.c").write_text(source)
            scratch.run("cc", "-O2", "-static", "-o", name, f"{name}.c", "-lm")
        print(empty_program(scratch))
        slower = slower_work(scratch)
        heading("load", "false verdicts", "error", "hyperfine's", "by its medians", "ours over hyperfine's", "5% found")
        for load in options.loads:
            under_load(scratch, load, options.trials, slower)


if __name__ == "__main__":
    main()
