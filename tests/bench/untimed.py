"""What time/vcs spends round the timed commands: untimed.py [TIER [RUNS [WARMUP]]].

It adds up setup, oracle and teardown over git's rows, and compares them with the timed commands."""

import json
import sys
import tempfile

from harness import ENGINE, Scratch

PARTS = ("setup", "oracle", "teardown")


def measure(scratch: Scratch, tier: str = "default", runs: str = "5", warmup: str = "1") -> None:
    (scratch.folder / "m.yaml").write_text(f"""
version: 1
name: m
include: [builtin:tiers, builtin:subjects, builtin:operations]
steps:
  fixture: {{stage: generate, kind: git-repo, tier: "{tier}"}}
  ops: {{stage: time, kind: vcs, inputs: {{repo: fixture.repo}}, subjects: [git], runs: {runs}, warmup: {warmup}}}
""")
    seconds = scratch.seconds(ENGINE, "run", "m.yaml")
    scratch.run(ENGINE, "get", "m", "ops.rows", "-o", "rows.zst")
    table: dict[str, list[float]] = {}
    for row in map(json.loads, scratch.run("zstd", "-dc", "rows.zst").splitlines()):
        if row["row"] == "run":
            figures = [row["wall_ns"], *(row["totals"][part] for part in PARTS)]
            table[row["cell"]] = [sum(pair) for pair in zip(figures, table.get(row["cell"], [0] * 4))]
    timed, *untimed = table["all"] = [sum(column) for column in zip(*table.values())]
    print(f"{'ms, all runs':24}", *(f"{title:>10}" for title in ("timed", *PARTS)))
    for name, figures in table.items():
        print(f"{name:24}", *(f"{figure / 1e6:10.1f}" for figure in figures))
    print(f"{tier}: untimed / timed = {sum(untimed) / timed:.2f}")
    print(f"The whole campaign, with generating the fixture and preparing and removing two arms: {seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Scratch(folder), *sys.argv[1:])
