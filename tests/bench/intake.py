"""Measures a run whose one step takes a new source: a large file beside `dvc add`, or a folder of many small ones.

usage: intake.py [--mib N] [--files N] [--runs N]
"""

import argparse
import functools
import os
import shutil
import tempfile

from harness import ENGINE, Scratch, medians


def write_sources(scratch: Scratch, mebibytes: int, files: int) -> None:
    block = os.urandom(1 << 20)
    with (scratch.folder / "file").open("wb") as file:
        for _ in range(mebibytes):
            file.write(block)
    for i in range(files):
        path = scratch.folder / "folder" / str(i // 1000) / str(i)
        if i % 1000 == 0:
            path.parent.mkdir(parents=True)
        path.write_bytes(b"%d" % i + block[:4000])


def afresh(scratch: Scratch, *command: str) -> float:
    scratch.remove(".engine", "results", ".dvc", "site", "file.dvc", "folder.dvc")
    if command[0] == "dvc":
        scratch.run("dvc", "init", "--no-scm", "-q")
    scratch.run("sync", "-f", ".")
    return scratch.seconds(*command)


def only_taken_in(scratch: Scratch) -> float:
    """After a run: the step stays cached, but its source has to be hashed, stored and flushed again."""
    scratch.remove(".engine/objects", ".engine/index.sqlite")
    scratch.run("sync", "-f", ".")
    return scratch.seconds(ENGINE, "run", "m.yaml")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--files", type=int, default=100000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(folder)
        write_sources(scratch, arguments.mib, arguments.files)
        for source in ("file", "folder")[: 2 if arguments.files else 1]:
            scratch.manifest("m", f"{{stage: ingest, run: ':', inputs: {{x: ./{source}}}}}")
            plan = (str(ENGINE), "plan", "m.yaml")
            contenders = {
                "hashed": functools.partial(afresh, scratch, *plan),
                "hashed on one core": functools.partial(afresh, scratch, "taskset", "-c", "0", *plan),
                "taken in and copied to a step": functools.partial(afresh, scratch, str(ENGINE), "run", "m.yaml"),
                "taken in": functools.partial(only_taken_in, scratch),
            }
            if shutil.which("dvc") and source == "file":
                contenders["dvc add"] = functools.partial(afresh, scratch, "dvc", "add", "-q", source)
            for name, seconds in zip(contenders, medians(arguments.runs, *contenders.values())):
                print(f"| {source} | {name} | {seconds:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
