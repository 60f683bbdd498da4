"""A run in which nothing changed writes no campaign, and any change ends that."""

import os
import shutil
from collections.abc import Callable

import pytest
from project import Project, ran
from steps import command, put_on_path, write_steps


def campaigns(project: Project) -> int:
    return len(list(project.folder.glob("results/m/[0-9]*")))


def write_project(project: Project) -> None:
    project.write("in.txt", "one\n")
    project.write("notes.txt", "notes\n")
    project.write("bin/tool", "#!/bin/sh\necho tool\n", executable=True)
    project.write("bin/by-axis", "#!/bin/sh\necho axis\n", executable=True)
    put_on_path(project, "first", "bin")
    project.manifest(
        """
        vars: {word: a}
        steps:
          s:
            stage: generate
            each: {program: [true, by-axis]}
            inputs: {x: ./in.txt}
            run: "echo log; { cat $x; echo $word; tool; $program; } > $out"
            tools: [./notes.txt]
            outputs: [out]
            publish: [out]
        """
    )


def replace_in(project: Project, name: str, old: str, new: str) -> None:
    path = project.folder / name
    path.write_text(path.read_text().replace(old, new))


def remove_object(project: Project, content: str) -> None:
    next(path for path in project.folder.glob(".engine/objects/*/*") if path.read_text().endswith(content)).unlink()


CHANGES: dict[str, Callable[[Project], object]] = {
    "source": lambda project: project.write("in.txt", "two\n"),
    "var": lambda project: replace_in(project, "m.yaml", "word: a", "word: b"),
    "command": lambda project: replace_in(project, "m.yaml", "echo log", "echo other"),
    "publish": lambda project: replace_in(project, "m.yaml", "publish: [out]", ""),
    "program": lambda project: replace_in(project, "bin/tool", "echo tool", "echo else"),
    "program of an axis": lambda project: replace_in(project, "bin/by-axis", "echo axis", "echo else"),
    "hiding program": lambda project: project.write("first/tool", "#!/bin/sh\n", executable=True),
    "output": lambda project: remove_object(project, "axis\n"),
    "log": lambda project: remove_object(project, "log\n"),
    "stored tool": lambda project: remove_object(project, "notes\n"),
    "published file": lambda project: shutil.rmtree(project.folder / "results/m/latest/files"),
    "latest": lambda project: os.unlink(project.folder / "results/m/latest"),
    "lock": lambda project: project.engine("pin", "m.yaml"),
    "key": lambda project: project.env.update(ENGINE_KEY=str(project.folder.parent / "other-key")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_a_change_brings_a_new_campaign(project: Project, change: str) -> None:
    write_project(project)
    report = project.engine("run", "m.yaml").stdout
    again = project.engine("run", "m.yaml").stdout
    assert again.startswith("Nothing changed: 2 steps cached.") and again.endswith(report) and campaigns(project) == 1
    CHANGES[change](project)
    assert "Nothing changed" not in project.engine("run", "m.yaml").stdout and campaigns(project) == 2


@pytest.mark.parametrize("options", [["--set", "word=b"], ["--only", "s[program=true]"], ["--results", "other"]])
def test_other_options_are_another_run(project: Project, options: list[str]) -> None:
    write_project(project)
    project.engine("run", "m.yaml")
    assert "Nothing changed" not in project.engine("run", "m.yaml", *options).stdout


def test_the_record_always_tells_what_this_run_did(project: Project) -> None:
    write_project(project)
    first, second, third = project.run(), project.run(), project.run()
    assert len(ran(first)) == 2 and ran(second) == [] and third == second and campaigns(project) == 2


def test_a_step_that_is_not_cached_runs_every_time(project: Project) -> None:
    write_steps(project, s=command(": > $out", cache=False))
    assert all("ran " in project.engine("run", "m.yaml").stderr for _ in range(2))
