#!/usr/bin/python3
"""Times `engine size` against the git-sizer on PATH, and fails if one of their figures differs."""

import argparse
import functools
import json
import shutil
from pathlib import Path

from figures import duration, heading, ratio, row
from harness import ENGINE, Scratch, medians, scratch_folder

LEAST_SPEED_UP = 3
TIERS = ["large", "xl-history", "xl-tree", "xl-deep", "xl-refs", "xl-bigblob"]


def statistics_of(text: str) -> dict[str, list[object]]:
    members = ["value", "unit", "prefixes", "referenceValue", "levelOfConcern"]
    return {key: [item[name] for name in members] + ["objectName" in item] for key, item in json.loads(text).items()}


def compare(scratch: Scratch, name: str, repository: Path, runs: int) -> None:
    commands: list[list[str | Path]] = [
        [ENGINE, "size", "--json", repository],
        ["env", "-C", repository, "git-sizer", "--json", "--json-version=2", "--no-progress"],
    ]
    found, expected = (statistics_of(scratch.run(*command)) for command in commands)
    if differing := [key for key in found | expected if found.get(key) != expected.get(key)]:
        raise SystemExit(f"{name}: git-sizer gives other figures for {differing}")
    ours, theirs = medians(runs, *(functools.partial(scratch.seconds, *command) for command in commands))
    row(name, f"{found['uniqueCommitCount'][0]:,}", duration(ours), duration(theirs),
        ratio(theirs / ours, least=LEAST_SPEED_UP))


def generate(scratch: Scratch, tier: str) -> Path:
    scratch.manifest("fixture", f"{{stage: generate, kind: git-repo, tier: '{tier}'}}")
    scratch.run(ENGINE, "run", "fixture.yaml", "--allow-xl", "--allow-xl-combined")
    scratch.run(ENGINE, "get", "fixture", "fixture.repo", "-o", "repo.git")
    return scratch.folder / "repo.git"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path)
    parser.add_argument("--tiers", nargs="*", default=TIERS)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not shutil.which("git-sizer"):
        print("Not measured: git-sizer is not on `PATH`.")
        return
    heading("repository", "commits", "`engine size`", "git-sizer", "faster")
    for path in options.repositories:
        with scratch_folder() as scratch:
            compare(scratch, path.name.removesuffix(".git"), path.resolve(), options.runs)
    for tier in options.tiers:
        with scratch_folder() as scratch:
            compare(scratch, f"`{tier}`", generate(scratch, tier), options.runs)


if __name__ == "__main__":
    main()
