#!/usr/bin/python3
"""Times `engine size` against the git-sizer on PATH, and compares their figures.

Exits with 1 if a figure differs, or if it is less than 3 times faster where git-sizer takes a second or more.
"""

import argparse
import json
import resource
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import ENGINE, Scratch

LEAST_SPEED_UP = 3
LARGE_SECONDS = 1


class Times(NamedTuple):
    wall: float
    cpu: float


def figures(text: str) -> dict[str, list[object]]:
    members = ["value", "unit", "prefixes", "referenceValue", "levelOfConcern"]
    return {key: [item[name] for name in members] + ["objectName" in item] for key, item in json.loads(text).items()}


def time_once(scratch: Scratch, command: list[str | Path]) -> Times:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wall = scratch.seconds(*command)
    return Times(wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def median(times: list[Times]) -> Times:
    return Times(statistics.median(one.wall for one in times), statistics.median(one.cpu for one in times))


def compare(scratch: Scratch, name: str, repository: Path, runs: int) -> bool:
    commands: list[list[str | Path]] = [
        [ENGINE, "size", "--json", repository],
        ["env", "-C", repository, "git-sizer", "--json", "--json-version=2", "--no-progress"],
    ]
    found, expected = (figures(scratch.run(*command)) for command in commands)
    if found != expected:
        print(f"{name}: OTHER FIGURES in {[key for key in found | expected if found.get(key) != expected.get(key)]}")
        return False
    if runs == 0:
        print(f"{name}: equal", flush=True)
        return True
    rounds = [[time_once(scratch, command) for command in commands] for _ in range(runs)]
    ours, theirs = (median([times[side] for times in rounds]) for side in (0, 1))
    print(
        f"{name}: equal; engine {ours.wall:.3f} s (processor {ours.cpu:.2f} s), git-sizer {theirs.wall:.3f} s "
        f"({theirs.cpu:.2f} s), {theirs.wall / ours.wall:.1f}x faster", flush=True,
    )
    return theirs.wall < LARGE_SECONDS or theirs.wall / ours.wall >= LEAST_SPEED_UP


def generate(scratch: Scratch, tier: str) -> Path:
    scratch.manifest("fixture", f"{{stage: generate, kind: git-repo, tier: '{tier}'}}")
    scratch.run(ENGINE, "run", "fixture.yaml", "--allow-xl", "--allow-xl-combined")
    scratch.run(ENGINE, "get", "fixture", "fixture.repo", "-o", "repo.git")
    return scratch.folder / "repo.git"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["large", "xl-tree", "xl-history"], metavar="SOURCE",
                        help="a built-in tier, or a repository's path with a slash in it")
    parser.add_argument("--runs", type=int, default=3, help="0 only compares the figures")
    options = parser.parse_args()
    met = True
    for source in options.sources:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Scratch(folder)
            repository = Path(source).resolve() if "/" in source else generate(scratch, source)
            met &= compare(scratch, source, repository, options.runs)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
