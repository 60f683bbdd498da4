#!/usr/bin/python3
"""Times complete searches of the commit stack: commit_stack.py [ITS FOLDER]. They must end clean in under 10 s."""

import json
import sys
from pathlib import Path

from figures import duration, heading, marked, ratio, row
from harness import ENGINE, ROOT, Scratch, medians, scratch_folder

LIMIT_SECONDS = 10
CASTS = ["writer signer", "writer writer", "writer writer:2"]


def search(cast: str, *options: str) -> list[str]:
    return [str(ENGINE), "explore", "--json", *options, "--", "./stack", "race", *cast.split(), "elector"]


def compare(scratch: Scratch, cast: str) -> None:
    result = json.loads(scratch.run(*search(cast)))
    size = json.loads(scratch.run(*search(cast, "--strategy=estimate")))["estimate"]["schedules"]
    (fibers,) = medians(3, lambda: scratch.seconds(*search(cast)))
    threads = scratch.seconds(*search(cast, "--backend=threads"))
    row(f"`{cast}`", f"{result['schedules']:,}", f"10^{len(str(round(size))) - 1}",
        marked(duration(fibers), result["complete"] and fibers < LIMIT_SECONDS), ratio(threads / fibers))


def main() -> None:
    sources = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "fixtures/commit-stack"
    with scratch_folder() as scratch:
        scratch.run(ENGINE, "cc", "-O2", *sorted(sources.glob("*.c")), "-o", "stack")
        heading("actors besides the elector", "classes", "schedules, roughly", "time", "faster than real threads")
        for cast in CASTS:
            compare(scratch, cast)


if __name__ == "__main__":
    main()
