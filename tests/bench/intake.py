"""Measures a run whose one step takes a new source: a large file beside `dvc add`, or a folder of many small ones.

usage: intake.py [--mib N] [--files N] [--runs N]
"""

import argparse
import functools
import os
import shutil

from figures import duration, heading, ratio, row
from harness import ENGINE, Scratch, medians, scratch_folder

LEAST_SPEED_UP = 2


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


def measure(scratch: Scratch, source: str, runs: int, peer: bool) -> dict[str, float]:
    scratch.manifest("m", f"{{stage: ingest, run: ':', inputs: {{x: ./{source}}}}}")
    plan = (str(ENGINE), "plan", "m.yaml")
    contenders = {
        "hashed on one core": functools.partial(afresh, scratch, "taskset", "-c", "0", *plan),
        "hashed": functools.partial(afresh, scratch, *plan),
        "a whole first run": functools.partial(afresh, scratch, str(ENGINE), "run", "m.yaml"),
        "taken in": functools.partial(only_taken_in, scratch),
    }
    if peer:
        contenders["dvc"] = functools.partial(afresh, scratch, "dvc", "add", "-q", source)
    return dict(zip(contenders, medians(runs, *contenders.values())))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--mib", type=int, default=1024)
    parser.add_argument("--files", type=int, default=100000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with scratch_folder() as scratch:
        write_sources(scratch, arguments.mib, arguments.files)
        file = measure(scratch, "file", arguments.runs, peer=bool(shutil.which("dvc")))
        folder = measure(scratch, "folder", arguments.runs, peer=False)
    heading("", f"{arguments.files:,} files of 4 KB", f"a file of {arguments.mib:,} MiB", "`dvc add` of it", "faster")
    for job in "hashed on one core", "hashed", "taken in", "a whole first run":
        compared = "dvc" in file and not job.startswith("hashed")
        peer = (duration(file["dvc"]), ratio(file["dvc"] / file[job], least=LEAST_SPEED_UP)) if compared else ("", "")
        row(job, duration(folder[job]), duration(file[job]), *peer)


if __name__ == "__main__":
    main()
