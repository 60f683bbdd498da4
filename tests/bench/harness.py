"""What the benchmarks share: the built engine, a scratch folder, and the timing of commands side by side."""

import contextlib
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
ENGINE = Path(os.environ.get("ENGINE_BUILD", ROOT / "build")).resolve() / "bin" / "engine"


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: float


class Scratch:
    """A folder in which commands run without the user's git configuration."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "GIT_CONFIG_NOSYSTEM": "1",
            "DVC_NO_ANALYTICS": "1",
            "DVC_SITE_CACHE_DIR": f"{folder}/site",
            "ENGINE_LOCK_PATH": f"{folder}/lock",
            "ENGINE_KEY": f"{folder}/key",
        }

    def run(self, *command: str | Path, stdout: int = subprocess.PIPE) -> str:
        done = subprocess.run(command, cwd=self.folder, env=self.env, stdout=stdout, stderr=subprocess.PIPE, text=True)
        if done.returncode != 0:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        return done.stdout

    def version(self, program: str) -> str:
        return str(re.findall(r"\d+(?:\.\d+)+", self.run(program, "--version"))[0])

    def seconds(self, *command: str | Path) -> float:
        start = time.perf_counter()
        self.run(*command, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def usage(self, *command: str | Path) -> Usage:
        """Through GNU time, since a child of Python would start with Python's own peak of memory."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        wall = self.seconds("/usr/bin/time", "-f", "%M", "-o", ".peak", *command)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return Usage(wall, cpu, int((self.folder / ".peak").read_text()) * 1024)

    def remove(self, *names: str) -> None:
        for name in names:
            if (self.folder / name).is_dir():
                shutil.rmtree(self.folder / name)
            (self.folder / name).unlink(missing_ok=True)

    def manifest(self, name: str, step: str) -> None:
        """Writes NAME.yaml with one step of that name."""
        text = f"version: 1\nname: {name}\ninclude: [builtin:tiers, builtin:policies]\nsteps:\n  {name}: {step}\n"
        (self.folder / f"{name}.yaml").write_text(text)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder:
        yield Scratch(folder)


def medians(runs: int, *contenders: Callable[[], float]) -> list[float]:
    """Lets the contenders take turns, and returns the median seconds of each."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds)]
