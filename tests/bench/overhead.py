"""Measures the engine's own cost on a fan of small steps with a gather, beside Ninja, Snakemake and DVC.

usage: overhead.py [STEPS...] [--peers ninja,snakemake,dvc]

A peer that is not on PATH is left out, and so are the slow ones above the size that they finish in minutes.
"""

import argparse
import functools
import json
import shutil
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from typing import Callable

from figures import duration, heading, marked, mebibytes, ratio, row
from harness import ENGINE, Scratch, medians, scratch_folder

GATHER = "find {} -type f -exec cat {{}} + | sort > {}"
RERUNS = 5
MOST_BYTES = 300 << 20


@dataclass
class Tool:
    command: list[str]
    file: str
    text: str
    state: list[str]
    most_steps: int = 10**6
    setup: list[str] = field(default_factory=list)


def tools(count: int) -> dict[str, Tool]:
    numbers = range(1, count + 1)
    common = {"stage": "generate", "outputs": ["out"]}
    steps = {
        "part": {**common, "run": "echo $i > $out", "each": {"i": {"from": 1, "to": count}}},
        "all": {**common, "run": GATHER.format("$parts", "$out"), "gather": {"parts": "part.out"}},
        "copy": {**common, "run": "cp $note $out", "inputs": {"note": "./note"}},
    }
    ninja = f"rule part\n  command = echo $i > $out\nrule all\n  command = {GATHER.format('parts', '$out')}\n"
    ninja += "".join(f"build parts/{i}: part\n  i = {i}\n" for i in numbers)
    ninja += "build all: all " + " ".join(f"parts/{i}" for i in numbers) + "\n"
    ninja += "rule copy\n  command = cp $in $out\nbuild copy: copy note\n"
    snakemake = (
        "rule both:\n  input: 'all', 'copy'\n"
        "rule copy:\n  input: 'note'\n  output: 'copy'\n  shell: 'cp {input} {output}'\n"
        f"rule all:\n  input: expand('parts/{{i}}', i=range(1, {count + 1}))\n  output: 'all'\n"
        "  shell: 'find parts -type f -exec cat {{}} + | sort > all'\n"
        "rule part:\n  output: 'parts/{i}'\n  shell: 'echo {wildcards.i} > {output}'\n"
    )
    part = {"cmd": "mkdir -p parts; echo ${item} > parts/${item}", "outs": ["parts/${item}"]}
    stages = {
        "part": {"foreach": list(numbers), "do": part},
        "all": {"cmd": GATHER.format("parts", "all"), "deps": ["parts"], "outs": ["all"]},
        "copy": {"cmd": "cp note copy", "deps": ["note"], "outs": ["copy"]},
    }
    manifest = json.dumps({"version": 1, "name": "m", "steps": steps})
    outputs = ["parts", "all", "copy"]
    return {
        "engine": Tool([str(ENGINE), "run", "m.yaml"], "m.yaml", manifest, [".engine", "results"]),
        "ninja": Tool(["ninja", "-j2", "--quiet"], "build.ninja", ninja, [*outputs, ".ninja_log"]),
        "snakemake": Tool(
            ["snakemake", "-c2", "--scheduler", "greedy", "-q"], "Snakefile", snakemake, [*outputs, ".snakemake"],
            most_steps=10000,
        ),
        "dvc": Tool(
            ["dvc", "repro", "-q"], "dvc.yaml", json.dumps({"stages": stages}), [*outputs, ".dvc", "dvc.lock"],
            most_steps=100, setup=["dvc", "init", "--no-scm", "-q"],
        ),
    }


def change_note(scratch: Scratch) -> None:
    (scratch.folder / "note").write_text(f"{time.time_ns()}\n")


def cold(peaks: list[float], tool: Tool, scratch: Scratch) -> float:
    scratch.remove(*tool.state)
    (scratch.folder / tool.file).write_text(tool.text)
    change_note(scratch)
    if tool.setup:
        scratch.run(*tool.setup)
    scratch.run("sync", "-f", ".")
    usage = scratch.usage(*tool.command)
    if tool.command[0] == str(ENGINE):
        peaks.append(usage.peak_bytes)
    return usage.wall


def unchanged(tool: Tool, scratch: Scratch) -> float:
    return scratch.seconds(*tool.command)


def one_changed(tool: Tool, scratch: Scratch) -> float:
    change_note(scratch)
    return scratch.seconds(*tool.command)


def first_json(tool: Tool, scratch: Scratch) -> float:
    one_changed(tool, scratch)
    return scratch.seconds(*tool.command, *(["--json"] if tool.command[0] == str(ENGINE) else []))


def against(peer: str, count: int, run: str, ours: float, theirs: float) -> str:
    """Ninja is the quicker, so its ratio is ours over theirs. The other peers' is theirs over ours."""
    if peer == "ninja":
        most = 2.5 if run == "cold" and count >= 100 else 2 if run.startswith("unchanged") and count >= 5000 else 1e9
        return f"{duration(theirs)}, {ratio(ours / theirs, most=most)}"
    least = 0 if count < 100 or run == "one changed" else 5 if (run, peer) == ("cold", "snakemake") else 50
    return f"{duration(theirs)}, {ratio(theirs / ours, least=least)}"


def compare(count: int, peers: list[str], folder: str) -> str:
    """Prints the rows of one size, and returns a note on memory."""
    chosen = {
        name: (tool, Scratch(tempfile.mkdtemp(dir=folder)))
        for name, tool in tools(count).items()
        if name == "engine" or (name in peers and count <= tool.most_steps)
    }
    peaks: list[float] = []
    runs: list[tuple[str, int, Callable[[Tool, Scratch], float]]] = [
        ("cold", 3 if count <= 1000 else 1, functools.partial(cold, peaks)),
        ("unchanged", RERUNS, unchanged),
        ("one changed", RERUNS, one_changed),
        ("unchanged, first `--json`", RERUNS, first_json),
    ]
    for run, repeats, measure in runs:
        seconds = dict(zip(chosen, medians(repeats, *(functools.partial(measure, *at) for at in chosen.values()))))
        ours = seconds["engine"]
        theirs = (against(peer, count, run, ours, seconds[peer]) if peer in seconds else "" for peer in peers)
        row(f"{count:,}", run, duration(ours), *theirs)
    peak = statistics.median(peaks)
    return f"A cold run of {count:,} steps peaks at {marked(mebibytes(peak), peak < MOST_BYTES)}."


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("steps", nargs="*", type=int, default=[100, 1000, 10000, 100000])
    parser.add_argument("--peers", default="ninja,snakemake,dvc")
    arguments = parser.parse_args()
    peers = [peer for peer in arguments.peers.split(",") if shutil.which(peer)]
    with scratch_folder() as scratch:
        heading("steps", "run", "engine", *(f"{peer} {scratch.version(peer)}" for peer in peers), labels=2)
        for count in arguments.steps:
            with tempfile.TemporaryDirectory() as folder:
                memory = compare(count, peers, folder)
        small = tools(1)["engine"]
        cold([], small, scratch)
        ours, empty = medians(50, lambda: unchanged(small, scratch), lambda: scratch.seconds("true"))
    print(f"\n{memory} An unchanged run of three steps takes {duration(ours)}: {ratio(ours / empty, most=20)} `true`.")


if __name__ == "__main__":
    main()
