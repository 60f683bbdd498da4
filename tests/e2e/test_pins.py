import hashlib
import json

import pytest
from project import Json, Project, ran, step_of, validate
from steps import command, put_on_path, write_steps


def pin(project: Project, *options: str) -> Json:
    project.engine("pin", "m.yaml", *options)
    lock = json.loads((project.folder / "m.lock").read_text())
    validate("lock", lock)
    return lock


def test_only_deterministic_steps_are_pinned(project: Project) -> None:
    write_steps(
        project,
        {"n": 1},
        fixed=command("echo $n > $out"),
        noisy=command("date +%N > $out", deterministic=False),
        follower=command("cat $x > $out", inputs={"x": "noisy.out"}),
    )
    pins = pin(project, "--set", "n=2")["steps"]
    assert list(pins) == ["fixed"] and pins["fixed"]["outputs"] == {"out": hashlib.sha256(b"2\n").hexdigest()}
    assert step_of(project.run("--locked", "--set", "n=2"), "fixed")["pin"] == "applies"
    assert ran(project.run("--locked", "--set", "n=2")) == []

    assert step_of(project.run(), "fixed")["pin"] == "out_of_date"
    assert "out of date" in step_of(project.run("--locked", code=1), "fixed")["message"]


@pytest.mark.parametrize("run", ["date +%s > $out", "pwd > $out"])
def test_what_differs_between_two_runs_is_not_pinned(project: Project, run: str) -> None:
    write_steps(project, s=command(run))
    project.run()
    lock = project.write("m.lock", '{"version": 1, "steps": {}}')
    assert "differs between two runs" in project.engine("pin", "m.yaml", code=1).stderr
    assert lock.read_text() == '{"version": 1, "steps": {}}'


def test_a_pin_outlasts_a_new_program_and_catches_another_output(project: Project) -> None:
    project.write("bin/greet", "#!/bin/sh\necho one\n", executable=True)
    put_on_path(project, "bin")
    write_steps(project, s=command("greet > $out"))
    pin(project)
    project.write("bin/greet", "#!/bin/sh\necho  one\n")
    assert ran(project.run("--locked")) == ["s"]
    project.write("bin/greet", "#!/bin/sh\necho two\n")
    assert "is pinned to" in step_of(project.run(code=1), "s")["message"]
    pin(project)
    project.run("--locked")


def test_a_cached_result_must_meet_its_pin_too(project: Project) -> None:
    write_steps(project, s=command("echo one > $out"))
    lock = pin(project)
    lock["steps"]["s"]["outputs"]["out"] = "0" * 64
    project.write("m.lock", json.dumps(lock))
    assert "is pinned to 0000" in step_of(project.run(code=1), "s")["message"]

    lock["steps"]["s"]["outputs"] = {}
    project.write("m.lock", json.dumps(lock))
    assert "out of date" in step_of(project.run("--locked", code=1), "s")["message"]


def test_locked_needs_a_lock_with_every_step(project: Project) -> None:
    write_steps(project, s=command(": > $out"))
    assert "there is no 'm.lock'" in project.engine("run", "m.yaml", "--locked", code=1).stderr
    project.write("m.lock", '{"version": 1, "steps": {}}')
    assert "no pin" in step_of(project.run("--locked", code=1), "s")["message"]
    project.run()


def test_the_lock_is_no_part_of_a_source_folder(project: Project) -> None:
    write_steps(project, s=command("ls -A $x > $out", inputs={"x": "./"}))
    pin(project)
    project.run("--locked")
    assert project.get("s.out") == "m.yaml\n"


@pytest.mark.parametrize(
    "text, expected",
    [
        ("<<<<<<< HEAD\n", "m.lock:1:1: "),
        ('{"version": 2, "steps": {}}', "format version 2"),
        ('{"version": 1, "steps": {"s": {"key": "abc", "outputs": {}}}}', "steps: s: key: expected 64 hex digits"),
    ],
)
def test_a_broken_lock_is_refused(project: Project, text: str, expected: str) -> None:
    write_steps(project, s=command(": > $out"))
    project.write("m.lock", text)
    assert expected in project.engine("run", "m.yaml", code=2).stderr
