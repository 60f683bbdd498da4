"""What is in a key, what is not, and that no edit goes unseen."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
from project import Json, Project, ran, states, step_of
from steps import Pause, command, put_on_path, write_steps


def overwrite_unseen(path: Path, text: str) -> None:
    """Changes the bytes, but not the inode, the size or the modification time."""
    before = path.stat()
    assert len(text) == before.st_size
    with path.open("r+") as file:
        file.write(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def script(word: str) -> str:
    return f"#!/bin/sh\necho {word}\n"


def test_the_key_is_the_hash_of_the_recorded_identity(project: Project) -> None:
    write_steps(project, s=command("echo é $n > $out", each={"n": [1]}))
    step = project.run()["steps"][0]
    canonical = json.dumps(step["identity"], sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert step["key"] == hashlib.sha256(canonical.encode()).hexdigest()
    assert step["outputs"]["out"]["sha256"] == hashlib.sha256("é 1\n".encode()).hexdigest()


@pytest.mark.parametrize(
    "change, reruns",
    [
        ({"run": "echo $used  > $out"}, True),
        ({"env": {"A": "1"}}, True),
        ({"outputs": {"out": "other.txt"}}, True),
        ({"tools": ["sed"]}, True),
        ({"stage": "ingest"}, True),
        ({"cache": False}, True),
        ({"timeout": "1h"}, False),
        ({"threads": 2}, False),
        ({"publish": ["out"]}, False),
        ({"kind": "command"}, False),
    ],
)
def test_which_fields_count(project: Project, change: Json, reruns: bool) -> None:
    step = command("echo $used > $out")
    write_steps(project, {"used": 1}, s=step)
    project.run()
    write_steps(project, {"used": 1}, s=dict(reversed({**step, **change}.items())))
    assert ran(project.run()) == (["s"] if reruns else [])


def test_only_the_vars_that_a_step_mentions_count(project: Project) -> None:
    write_steps(project, {"a": 1, "b": 1}, a=command("echo $((a + 1)) > $out"), b=command("echo ${b} > $out"))
    project.run()
    assert ran(project.run("--set", "a=2")) == ["a"]
    assert project.get("a.out") == "3\n"
    assert ran(project.run()) == []


def test_an_unchanged_output_cuts_the_rebuild_short(project: Project) -> None:
    project.write("in.txt", "a\n")
    write_steps(
        project,
        clean=command("grep -v '^#' $x > $out", inputs={"x": "./in.txt"}),
        count=command("wc -l < $x > $out", inputs={"x": "clean.out"}),
    )
    project.run()
    project.write("in.txt", "a\n# remark\n")
    assert states(project.run()) == {"clean": "ran", "count": "cached"}


def test_steps_with_one_key_run_once(project: Project) -> None:
    write_steps(project, a=command("date +%N > $out"), b=command("date +%N > $out"))
    assert sorted(states(project.run("-j2")).values()) == ["cached", "ran"]


@pytest.mark.parametrize("source", ["./data/file", "./data"])
def test_an_edit_that_keeps_size_and_time_is_seen(project: Project, source: str) -> None:
    path = project.write("data/file", "0")
    write_steps(project, s=command("find $x -type f -exec cat {} + > $out", inputs={"x": source}))
    for text in "12341":
        overwrite_unseen(path, text)
        project.run()
        assert project.get("s.out") == text


def test_an_inputs_name_and_executable_bit_count_but_not_its_time(project: Project) -> None:
    path = project.write("a", "text")
    write_steps(project, {"file": "./a"}, s=command("ls -F $x > $out", inputs={"x": "$file"}))
    project.run()
    path.touch()
    assert ran(project.run()) == []
    path.chmod(0o755)
    project.run()
    assert project.get("s.out") == "../in/x/a*\n"
    path.rename(project.folder / "b")
    assert ran(project.run("--set", "file=./b")) == ["s"]


def test_a_gathers_entry_names_count(project: Project) -> None:
    write_steps(
        project,
        {"values": [1, 2]},
        part=command(": > $out", each={"n": "$values"}),
        all=command("ls $parts > $out", gather={"parts": "part.out"}),
    )
    project.run()
    assert ran(project.run("--set", "values=2,1")) == []
    project.run("--set", "values=1,3")
    assert project.get("all.out") == "n=1\nn=3\n"


def test_an_edit_during_the_step_belongs_to_the_next_run(project: Project) -> None:
    pause, path = Pause(project), project.write("in.txt", "old")
    write_steps(project, s=command(f"{pause.shell}; cat $x > $out", inputs={"x": "./in.txt"}))
    with project.start("run", "m.yaml") as process:
        pause.await_step()
        overwrite_unseen(path, "new")
        pause.release()
        process.communicate()
    assert process.returncode == 0 and project.get("s.out") == "old"
    project.run()
    assert project.get("s.out") == "new"
    overwrite_unseen(path, "old")
    assert ran(project.run()) == [] and project.get("s.out") == "old"


@pytest.mark.parametrize(
    "step",
    [
        command("greet > $out"),
        command("BIN/greet > $out"),
        command("sh < BIN/greet > $out"),
        command('echo "$(sh -c \'true|greet\')" > $out'),
        command("cat <<END\nit's\nEND\ngreet > $out"),
        command("${unset:-greet} > $out"),
        command("$program > $out", each={"program": ["greet"]}),
        command("$P > $out", env={"P": "greet"}),
        command("$(echo teerg | rev) > $out", tools=["greet"]),
        command("$(echo teerg | rev) > $out", tools=["./bin"]),
    ],
    ids=lambda step: str(step["run"]),
)
def test_a_new_version_of_a_program_is_seen(project: Project, step: Json) -> None:
    path = project.write("bin/greet", script("old"), executable=True)
    put_on_path(project, "bin")
    write_steps(project, s={**step, "run": step["run"].replace("BIN", str(path.parent))})
    project.run()
    overwrite_unseen(path, script("new"))
    project.run()
    assert project.get("s.out") == "new\n"


def test_a_program_that_a_step_installs_is_in_the_next_steps_key(project: Project) -> None:
    project.write("late/greet", script("old"), executable=True)
    project.write("new.sh", script("new"), executable=True)
    (project.folder / "early").mkdir()
    put_on_path(project, "early", "late")
    use = command("greet > $out", inputs={"after": "install.out"})
    install = f"p={project.folder}; greet; [ ! -e $p/new.sh ] || mv $p/new.sh $p/early/greet; : > $out"
    write_steps(project, install=command(install), use=use)
    project.run()
    assert project.get("use.out") == "new\n"
    (project.folder / "early/greet").unlink()
    project.run()
    assert project.get("use.out") == "old\n"


@pytest.mark.parametrize("tools, code", [([], 0), (["greet"], 1)])
def test_a_program_that_changes_during_the_step_leaves_no_result(project: Project, tools: list[str], code: int) -> None:
    pause, path = Pause(project), project.write("bin/greet", script("old"), executable=True)
    put_on_path(project, "bin")
    write_steps(project, s=command(f"{pause.shell}; greet > $out", tools=tools))
    with project.start("run", "m.yaml") as process:
        pause.await_step()
        overwrite_unseen(path, script("new"))
        pause.release()
        assert "changed while the step ran" in process.communicate()[1]
    assert process.returncode == code
    overwrite_unseen(path, script("old"))
    project.run()
    assert project.get("s.out") == "old\n"


def test_a_program_that_changes_while_steps_are_queued_is_in_their_keys(project: Project) -> None:
    pause, path = Pause(project), project.write("bin/greet", script("old"), executable=True)
    put_on_path(project, "bin")
    write_steps(project, first=command(f"{pause.shell}; : > $out"), s=command("greet > $out", each={"i": [1, 2]}))
    with project.start("run", "m.yaml", "-j1") as process:
        pause.await_step()
        overwrite_unseen(path, script("new"))
        pause.release()
        process.communicate()
    assert ran(project.run()) == []
    overwrite_unseen(path, script("old"))
    assert ran(project.run()) == ["s[i=1]", "s[i=2]"]


def test_a_source_that_the_kernel_makes_up_is_read_on_every_run(project: Project) -> None:
    write_steps(project, s=command("cp $x $out", inputs={"x": "/proc/sys/kernel/random/uuid"}))
    assert [ran(project.run()) for _ in range(2)] == [["s"], ["s"]]


def test_a_missing_tool_fails_the_step(project: Project) -> None:
    write_steps(project, s=command(": > $out", tools=["no-such-tool"]))
    assert "'no-such-tool' is not on PATH" in step_of(project.run(code=1), "s")["message"]


@pytest.mark.parametrize("copies", [False, True])
def test_a_moved_or_copied_project_reruns_nothing(project: Project, copies: bool) -> None:
    project.write("tools/helper", "x")
    write_steps(
        project,
        a=command("cp -r $x $out", inputs={"x": "./"}, tools=["./tools"]),
        b=command("ls $x > $out", inputs={"x": "a.out"}),
    )
    project.run()
    assert project.get("b.out") == "m.yaml\ntools\n"
    elsewhere = project.folder.with_name("else where")
    if copies:
        shutil.copytree(project.folder, elsewhere, symlinks=True, copy_function=shutil.copy)
    else:
        project.folder.rename(elsewhere)
    assert ran(Project(elsewhere).run()) == []


def bytes_read_by_run(project: Project) -> int:
    """The kernel adds what a process and its children read to the count of whoever reaps it."""

    def count() -> int:
        return int(Path("/proc/self/io").read_text().split()[1])

    before = count()
    project.engine("run", "m.yaml")
    return count() - before


def test_an_unchanged_large_source_is_not_read_again(project: Project) -> None:
    size = 32 << 20
    (project.folder / "large").write_bytes(bytes(size))
    write_steps(project, s=command("cp $x $out", inputs={"x": "./large"}))
    assert bytes_read_by_run(project) > size
    assert bytes_read_by_run(project) < size / 8
