#!/usr/bin/python3
"""Times `engine run` of one ingest/git-size step against the git-sizer on PATH, and compares their figures.

Exits with 1 unless it is at least 3 times faster on every tier.
"""

import argparse
import json
import sys
import tempfile

from harness import ENGINE, TIERS, Scratch, medians

LEAST_SPEED_UP = 3
GIT_SIZER = ["env", "-C", "repo.git", "git-sizer", "--json", "--json-version=2", "--no-progress"]


def figures(text: str) -> dict[str, list[object]]:
    members = ["value", "unit", "prefixes", "referenceValue", "levelOfConcern"]
    return {key: [item[name] for name in members] + ["objectName" in item] for key, item in json.loads(text).items()}


def compare(scratch: Scratch, tier: str, runs: int, repack: bool) -> bool:
    scratch.generate(tier)
    if repack:
        scratch.run("git", "-C", "repo.git", "repack", "-adfq", "--no-write-bitmap-index")
    scratch.manifest("size", "{stage: ingest, kind: git-size, inputs: {repo: ./repo.git}, cache: false}")
    scratch.run(ENGINE, "run", "size.yaml")  # takes the snapshot of the source
    if figures(scratch.run(ENGINE, "get", "size", "size.stats")) != figures(scratch.run(*GIT_SIZER)):
        raise SystemExit(f"{tier}: git-sizer gave other figures")
    ours, theirs = medians(
        runs, lambda: scratch.seconds(ENGINE, "run", "size.yaml"), lambda: scratch.seconds(*GIT_SIZER)
    )
    print(f"{tier}: engine {ours:.3f} s, git-sizer {theirs:.3f} s, {theirs / ours:.1f}x faster", flush=True)
    return theirs / ours >= LEAST_SPEED_UP


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=["wide", "long"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--repack", action="store_true", help="let git pack the repository anew first")
    options = parser.parse_args()
    met = True
    for tier in options.tiers:
        with tempfile.TemporaryDirectory() as folder:
            met &= compare(Scratch(folder), tier, options.runs, options.repack)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
