"""What the benchmarks share: the built engine, a scratch folder, and the timing of commands side by side."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable

ROOT = Path(__file__).resolve().parents[2]
ENGINE = Path(os.environ.get("ENGINE_BUILD", ROOT / "build")).resolve() / "bin" / "engine"

TIERS = {
    "default": "default",
    "wide": "{files: 100000, depth: 6, commits: 3}",
    "long": "{files: 10000, depth: 5, commits: 20000}",
    "xl-tree": "{files: 1000000, depth: 6, commits: 3}",
    "xl-history": "{files: 10000, depth: 5, commits: 100000}",
}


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

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"{command} failed:\n{done.stderr}")
        return done.stdout

    def seconds(self, *command: str | Path) -> float:
        start = time.perf_counter()
        self.run(*command)
        return time.perf_counter() - start

    def remove(self, *names: str) -> None:
        for name in names:
            if (self.folder / name).is_dir():
                shutil.rmtree(self.folder / name)
            (self.folder / name).unlink(missing_ok=True)

    def manifest(self, name: str, step: str) -> None:
        """Writes NAME.yaml with one step of that name."""
        text = f"version: 1\nname: {name}\ninclude: [builtin:tiers]\nsteps:\n  {name}: {step}\n"
        (self.folder / f"{name}.yaml").write_text(text)


def medians(runs: int, *contenders: Callable[[], float]) -> list[float]:
    """Lets the contenders take turns, and returns the median seconds of each."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds)]
