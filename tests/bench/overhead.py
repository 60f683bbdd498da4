"""Measures the engine's own cost on a fan of small steps with a gather, beside Ninja, Snakemake and DVC.

usage: overhead.py [STEPS...] [--peers ninja,snakemake,dvc] [--runs N]

A peer that is not on PATH is left out, and so are the slow ones above the size that they finish in minutes.
"""

import argparse
import functools
import json
import shutil
import tempfile
from dataclasses import dataclass, field

from harness import ENGINE, Scratch, medians

GATHER = "find {} -type f -exec cat {{}} + | sort > {}"
UNCHANGED_RUNS = 5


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
    }
    ninja = f"rule part\n  command = echo $i > $out\nrule all\n  command = {GATHER.format('parts', '$out')}\n"
    ninja += "".join(f"build parts/{i}: part\n  i = {i}\n" for i in numbers)
    ninja += "build all: all " + " ".join(f"parts/{i}" for i in numbers) + "\n"
    snakemake = (
        f"rule all:\n  input: expand('parts/{{i}}', i=range(1, {count + 1}))\n  output: 'all'\n"
        "  shell: 'find parts -type f -exec cat {{}} + | sort > all'\n"
        "rule part:\n  output: 'parts/{i}'\n  shell: 'echo {wildcards.i} > {output}'\n"
    )
    part = {"cmd": "mkdir -p parts; echo ${item} > parts/${item}", "outs": ["parts/${item}"]}
    stages = {
        "part": {"foreach": list(numbers), "do": part},
        "all": {"cmd": GATHER.format("parts", "all"), "deps": ["parts"], "outs": ["all"]},
    }
    manifest = json.dumps({"version": 1, "name": "m", "steps": steps})
    return {
        "engine": Tool([str(ENGINE), "run", "m.yaml"], "m.yaml", manifest, [".engine", "results"]),
        "engine --json": Tool([str(ENGINE), "run", "m.yaml", "--json"], "m.yaml", manifest, [".engine", "results"]),
        "ninja": Tool(["ninja", "-j2", "--quiet"], "build.ninja", ninja, ["parts", "all", ".ninja_log"]),
        "snakemake": Tool(
            ["snakemake", "-c2", "--scheduler", "greedy", "-q"], "Snakefile", snakemake, ["parts", "all", ".snakemake"],
            most_steps=10000,
        ),
        "dvc": Tool(
            ["dvc", "repro", "-q"], "dvc.yaml", json.dumps({"stages": stages}), ["parts", "all", ".dvc", "dvc.lock"],
            most_steps=100, setup=["dvc", "init", "--no-scm", "-q"],
        ),
    }


def cold(tool: Tool, scratch: Scratch) -> float:
    scratch.remove(*tool.state)
    (scratch.folder / tool.file).write_text(tool.text)
    if tool.setup:
        scratch.run(*tool.setup)
    scratch.run("sync", "-f", ".")
    return scratch.seconds(*tool.command)


def compare(count: int, peers: list[str], runs: int, folder: str) -> None:
    chosen = {
        name: (tool, Scratch(tempfile.mkdtemp(dir=folder)))
        for name, tool in tools(count).items()
        if name == "engine" or (name in peers and shutil.which(tool.command[0]) and count <= tool.most_steps)
    }
    first = medians(runs, *(functools.partial(cold, *pair) for pair in chosen.values()))
    again = medians(UNCHANGED_RUNS, *(functools.partial(at.seconds, *tool.command) for tool, at in chosen.values()))
    for name, cold_s, again_s in zip(chosen, first, again):
        ratios = f"{cold_s / first[0]:.2f} | {again_s * 1000:.1f} ms | {again_s / again[0]:.2f}"
        print(f"| {count:,} | {name} | {cold_s:.3f} s | {ratios} |", flush=True)
    tool, scratch = chosen["engine"]
    (scratch.folder / "results/m/latest").unlink()
    peak = scratch.run("/usr/bin/time", "-f", "%M", "-o", "/dev/stdout", *tool.command).split()[-1]
    empty = medians(50, lambda: scratch.seconds("true"))[0]
    print(f"| {count:,} | (peak memory {int(peak) / 1024:.0f} MiB; an empty program takes {empty * 1000:.2f} ms) |")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("steps", nargs="*", type=int, default=[1, 100, 1000, 10000, 100000])
    parser.add_argument("--peers", default="engine --json,ninja,snakemake,dvc")
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    print("| steps | tool | cold | over engine | nothing changed | over engine |\n|--:|---|--:|--:|--:|--:|")
    for count in arguments.steps:
        with tempfile.TemporaryDirectory() as folder:
            compare(count, arguments.peers.split(","), arguments.runs, folder)


if __name__ == "__main__":
    main()
