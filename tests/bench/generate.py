#!/usr/bin/python3
"""Times `engine run` of one generate/git-repo step against `git fast-import` fed the same history from a file."""

import argparse

from figures import duration, heading, marked, mebibytes, ratio, row
from harness import ENGINE, Scratch, medians, scratch_folder

LEAST_SPEED_UP = 5
GREATEST_SIZE_RATIO = 1.1
MOST_BYTES = 2 << 30
TIERS = {
    "default": "default",
    "wide": "{files: 100000, depth: 6, commits: 3}",
    "long": "{files: 10000, depth: 5, commits: 20000}",
    "xl-history": "xl-history",
    "xl-tree": "xl-tree",
}


def pack_bytes(scratch: Scratch, repository: str) -> int:
    (pack,) = (scratch.folder / repository / "objects" / "pack").glob("*.pack")
    return pack.stat().st_size


def compare(scratch: Scratch, tier: str, runs: int) -> None:
    run = (ENGINE, "run", "fixture.yaml", "--allow-xl")
    scratch.manifest("fixture", f"{{stage: generate, kind: git-repo, tier: {TIERS[tier]}}}")
    peak_bytes = scratch.usage(*run).peak_bytes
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
    row(f"`{tier}`", duration(ours), duration(theirs), ratio(theirs / ours, least=LEAST_SPEED_UP), mebibytes(size),
        ratio(size / their_size, most=GREATEST_SIZE_RATIO), mebibytes(peak_bytes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiers", nargs="+", choices=TIERS, default=TIERS)
    heading("recipe", "engine", "`git fast-import`", "faster", "pack", "of fast-import's", "memory")
    for tier in parser.parse_args().tiers:
        with scratch_folder() as scratch:
            compare(scratch, tier, runs=1 if tier.startswith("xl-") else 3)
    with scratch_folder() as scratch:
        scratch.manifest("m", "{stage: generate, kind: git-repo, tier: xl-combined}")
        wall, _, peak = scratch.usage(ENGINE, "run", "m.yaml", "--allow-xl", "--allow-xl-combined")
    print(f"\n`xl-combined` takes {duration(wall)} and {marked(mebibytes(peak), peak < MOST_BYTES)} of memory.")


if __name__ == "__main__":
    main()
