#!/usr/bin/python3
"""Shows on real timings that a manifest passes a harmless commit, refuses a 10% slowdown, and that bisect finds the
slowdown among 64 commits. The manifest has the vars repository, before and after, and builds main.c."""

import argparse
import json
import subprocess
import time
from pathlib import Path
from typing import Any

from figures import duration, heading, marked, row
from harness import ENGINE, Scratch, scratch_folder

SLOW_FROM, BROKEN = 41, (32, 33)
SOURCE = """
const char *commit = "%d";
int main(void)
{
    unsigned long state = 1;
    for (long i = 0; i < %d; i++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        __asm__ volatile("" : "+r"(state));
    }
    return state == 0%s
}
"""


def make_history(scratch: Scratch) -> list[str]:
    scratch.run("git", "init", "-q", "repo")
    git = ["git", "-C", "repo", "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    for number in range(65):
        turns = 5_500_000 if number >= SLOW_FROM else 5_000_000
        (scratch.folder / "repo/main.c").write_text(SOURCE % (number, turns, "" if number in BROKEN else ";"))
        scratch.run(*git, "add", "main.c")
        scratch.run(*git, "commit", "-qm", f"Commit {number}")
    return scratch.run(*git, "rev-list", "--reverse", "HEAD").split()


def engine(scratch: Scratch, *arguments: str | Path) -> tuple[int, Any, float]:
    start = time.perf_counter()
    done = subprocess.run([ENGINE, *arguments, "--set=repository=repo", "--json"], cwd=scratch.folder, env=scratch.env,
                          capture_output=True, text=True)
    if not done.stdout:
        raise SystemExit(done.stderr)
    return done.returncode, json.loads(done.stdout), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", nargs="?", type=lambda path: Path(path).resolve(), default=None,
                        help="by default builtin:nightly")
    manifest = parser.parse_args().manifest or "builtin:nightly"
    with scratch_folder() as scratch:
        commits = make_history(scratch)
        heading("case", "result", "time", labels=2)
        for label, number, wanted in [("a harmless commit", SLOW_FROM - 1, 0), ("a 10% slowdown", SLOW_FROM, 3)]:
            code, _, seconds = engine(scratch, "run", manifest, "--only=gate", f"--set=after={commits[number]}",
                                      f"--set=before={commits[number - 1]}")
            row(label, marked(f"exit {code}", code == wanted), duration(seconds))
        code, result, seconds = engine(scratch, "bisect", manifest, "--only=gate", "--var=after", "--good", commits[0],
                                       "--bad=HEAD", f"--set=before={commits[0]}")
        found = result["first_bad"] == commits[SLOW_FROM]
        named = "that commit" if found else "another commit" if result["first_bad"] else "several suspects"
        outcome = f"{named}, after {len(result['probes'])} campaigns"
        row(f"`bisect` of {result['commits']} commits", marked(outcome, found), duration(seconds))


if __name__ == "__main__":
    main()
