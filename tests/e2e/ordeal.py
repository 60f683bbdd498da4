"""A small campaign that writes in every way the store can, and what must be true after any fault in it."""

import json
import os
import re
import shutil
from pathlib import Path

from project import Project, states
from steps import command, write_steps

EXPECTED = "source\n1\nsource\n2\nnested\n"


def write_ordeal(project: Project) -> None:
    project.write("in.txt", "source\n")
    write_steps(
        project,
        part=command("echo said $n; { cat $x; echo $n; } > $out", each={"n": [1, 2]}, inputs={"x": "./in.txt"}),
        tree=command("mkdir -p $out/a; echo nested > $out/a/f"),
        all=command("cat $p/* $t/a/f > $out", gather={"p": "part.out"}, inputs={"t": "tree.out"}, publish=["out"]),
    )


def forget_all(project: Project) -> None:
    for name in (".engine", "results"):
        shutil.rmtree(project.folder / name, ignore_errors=True)


def assert_whole_campaigns(project: Project) -> None:
    for record in project.folder.glob("results/m/[0-9]*/campaign.json"):
        if json.loads(record.read_text())["status"] == "ok":
            assert (record.parent / "files/all/out").read_text() == EXPECTED
        project.engine("audit", record.parent)


def assert_recovers(project: Project, told: str, *options: str) -> None:
    """`told` is what the troubled run printed on standard error."""
    assert "Sanitizer" not in told and "runtime error" not in told, told
    assert_whole_campaigns(project)
    record = json.loads(project.engine("run", "m.yaml", "--json", *options).stdout)
    assert Path(record["campaign"], "files/all/out").read_text() == EXPECTED
    finished = [] if "may have to repeat" in told else re.findall(r"^ran +(\S+)", told, re.MULTILINE)
    assert [step for step in finished if states(record)[step] != "cached"] == [], told
    assert list(project.folder.glob("results/m/.draft*")) == []
    assert os.listdir(project.folder / ".engine/scratch") == os.listdir(project.folder / ".engine/unfinished/m") == []
