#!/usr/bin/python3
"""What time/vcs spends round git's timed commands, and how long the default campaign takes."""

import argparse
import json

from figures import duration, heading, marked, ratio, row
from harness import ENGINE, Scratch, scratch_folder

PARTS = ("setup", "oracle", "teardown")
MOST_UNTIMED = 1.5
MOST_SECONDS = 300


def measure(scratch: Scratch, tier: str) -> None:
    (scratch.folder / "m.yaml").write_text(f"""
version: 1
name: m
include: [builtin:tiers, builtin:subjects, builtin:operations]
steps:
  fixture: {{stage: generate, kind: git-repo, tier: "{tier}"}}
  ops: {{stage: time, kind: vcs, inputs: {{repo: fixture.repo}}, subjects: [git], runs: 1, warmup: 0}}
""")
    scratch.run(ENGINE, "run", "m.yaml")
    scratch.run(ENGINE, "get", "m", "ops.rows", "-o", "rows.zst")
    runs = [one for one in map(json.loads, scratch.run("zstd", "-dc", "rows.zst").splitlines()) if one["row"] == "run"]
    timed = sum(run["wall_ns"] for run in runs) / 1e9
    untimed = [sum(run["totals"][part] for run in runs) / 1e9 for part in PARTS]
    row(f"`{tier}`", *map(duration, [timed, *untimed]), ratio(sum(untimed) / timed, most=MOST_UNTIMED))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiers", nargs="*", default=["default", "large"])
    heading("tier", "timed", "set-up", "oracles", "teardown", "untimed over timed")
    for tier in parser.parse_args().tiers:
        with scratch_folder() as scratch:
            measure(scratch, tier)
    with scratch_folder() as scratch:
        seconds = scratch.seconds(ENGINE, "run", "builtin:scale-default", "--locked")
    print(f"\nFrom nothing, the default campaign takes {marked(duration(seconds), seconds < MOST_SECONDS)}.")


if __name__ == "__main__":
    main()
