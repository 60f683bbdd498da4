"""Measures the engine's own cost: time and peak memory of a cold run, and of a run with nothing changed.

usage: overhead.py ENGINE [CASE...]

A case is fan:STEPS, chain:STEPS, file:MIB or folder:FILES. The work is done below TMPDIR.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

DEFAULT_CASES = ["fan:1", "fan:1000", "fan:10000", "fan:100000", "chain:10000", "file:1024", "folder:100000"]
UNCHANGED_RUNS = 3

Steps = dict[str, Any]


def command(run: str, **fields: Any) -> Any:
    return {"stage": "generate", "run": run, "outputs": ["out"], **fields}


def fan(folder: Path, count: int) -> Steps:
    return {
        "part": command("echo $i > $out", each={"i": {"from": 1, "to": count}}),
        "all": command("find $parts -type f -exec cat {} + | sort > $out", gather={"parts": "part.out"}),
    }


def chain(folder: Path, count: int) -> Steps:
    count_on = "read n < $x; echo $((n + 1)) > $out"
    links = {f"s{i}": command(count_on, inputs={"x": f"s{i - 1}.out"}) for i in range(1, count)}
    return {**links, "s0": command("echo 0 > $out")}


def large_file(folder: Path, mebibytes: int) -> Steps:
    block = os.urandom(1 << 20)
    with (folder / "source").open("wb") as file:
        for _ in range(mebibytes):
            file.write(block)
    return {"use": command(": > $out", inputs={"x": "./source"})}


def large_folder(folder: Path, count: int) -> Steps:
    for i in range(count):
        path = folder / "source" / str(i // 1000) / str(i)
        if i % 1000 == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"{i}\n")
    return {"use": command(": > $out", inputs={"x": "./source"})}


def measure(engine: Path, folder: Path) -> tuple[float, float]:
    """Seconds, and the MiB of the largest process, which is at least this script's own size when it forked."""
    start = time.perf_counter()
    process = subprocess.Popen([engine, "run", "m.yaml"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    told = process.stderr.read() if process.stderr else b""
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(told.decode())
    return seconds, usage.ru_maxrss / 1024


def run_case(engine: Path, case: str) -> str:
    shape, size = case.split(":")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        steps = {"fan": fan, "chain": chain, "file": large_file, "folder": large_folder}[shape](folder, int(size))
        (folder / "m.yaml").write_text(json.dumps({"version": 1, "name": "m", "steps": steps}))
        cold_seconds, cold_mib = measure(engine, folder)
        seconds, mib = map(statistics.median, zip(*(measure(engine, folder) for _ in range(UNCHANGED_RUNS))))
    return f"| `{case}` | {cold_seconds:.3f} s | {cold_mib:.0f} MiB | {seconds:.3f} s | {mib:.0f} MiB |"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| case | cold | peak memory | nothing changed | peak memory |\n|---|--:|--:|--:|--:|")
    for case in sys.argv[2:] or DEFAULT_CASES:
        print(run_case(Path(sys.argv[1]).resolve(), case), flush=True)


if __name__ == "__main__":
    main()
