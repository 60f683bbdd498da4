#!/usr/bin/python3
"""Times complete searches of the commit stack. Those with two writers must end clean in under 10 s."""

import json
import sys
import tempfile

from harness import ENGINE, ROOT, Scratch, medians

LIMIT_SECONDS = 10
CASTS = ["writer writer", "writer signer", "writer writer:2"]


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(folder)
        scratch.run(ENGINE, "cc", "-O2", *sorted((ROOT / "fixtures/commit-stack").glob("*.c")), "-o", "stack")

        def command(cast: str, *options: str) -> list[str]:
            return [str(ENGINE), "explore", "--json", *options, "--", "./stack", "race", *cast.split(), "elector"]

        met = True
        for cast in CASTS:
            result = json.loads(scratch.run(*command(cast)))
            size = json.loads(scratch.run(*command(cast, "--strategy=estimate")))["estimate"]["schedules"]
            (seconds,) = medians(3, lambda: scratch.seconds(*command(cast)))
            met &= result["complete"] and seconds < LIMIT_SECONDS
            print(
                f"{cast} elector: {result['schedules']:,} classes of about {size:.1e} schedules, "
                f"{'complete' if result['complete'] else 'NOT complete'} in {seconds:.2f} s", flush=True,
            )
        fibers, threads = medians(
            3,
            lambda: scratch.seconds(*command(CASTS[0])),
            lambda: scratch.seconds(*command(CASTS[0], "--backend=threads")),
        )
        print(f"{CASTS[0]} elector: fibers {fibers:.2f} s, real threads {threads:.2f} s, {threads / fibers:.1f}x")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
