#!/usr/bin/python3
"""Times `engine run` of one generate/git-repo step against `git fast-import` fed the same history from a file.

Exits with 1 unless it is at least 5 times faster on every tier, with a pack at most 1.1 times the size.
"""

import argparse
import sys
import tempfile

from harness import ENGINE, TIERS, Scratch, medians

LEAST_SPEED_UP = 5
GREATEST_SIZE_RATIO = 1.1


def pack_bytes(scratch: Scratch, repository: str) -> int:
    (pack,) = (scratch.folder / repository / "objects" / "pack").glob("*.pack")
    return pack.stat().st_size


def compare(scratch: Scratch, tier: str, runs: int) -> bool:
    run = (ENGINE, "run", "fixture.yaml", "--allow-xl")
    scratch.manifest("fixture", f"{{stage: generate, kind: git-repo, tier: {TIERS[tier]}}}")
    scratch.run(*run)
    scratch.run(ENGINE, "get", "fixture", "fixture.repo", "-o", "repo.git")
    scratch.run("sh", "-c", "git -C repo.git fast-export --all > stream")

    def engine() -> float:
        scratch.remove(".engine", "results")
        return scratch.seconds(*run)

    def fast_import() -> float:
        scratch.remove("imported.git")
        scratch.run("git", "init", "--bare", "imported.git")
        return scratch.seconds("sh", "-c", "exec git -C imported.git fast-import --quiet < stream")

    ours, theirs = medians(runs, engine, fast_import)
    if scratch.run("git", "-C", "repo.git", "show-ref") != scratch.run("git", "-C", "imported.git", "show-ref"):
        raise SystemExit(f"{tier}: git fast-import gave other ids")
    size, their_size = pack_bytes(scratch, "repo.git"), pack_bytes(scratch, "imported.git")
    print(
        f"{tier}: engine {ours:.3f} s, fast-import {theirs:.3f} s, {theirs / ours:.1f}x faster; "
        f"pack {size / 2**20:.1f} MiB against {their_size / 2**20:.1f} MiB, {size / their_size:.2f}x",
        flush=True,
    )
    return theirs / ours >= LEAST_SPEED_UP and size / their_size <= GREATEST_SIZE_RATIO


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=["default", "wide", "long"])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    met = True
    for tier in options.tiers:
        with tempfile.TemporaryDirectory() as folder:
            met &= compare(Scratch(folder), tier, options.runs)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
