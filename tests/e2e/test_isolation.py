import os
import stat

import pytest
from project import Project, ran, step_of
from steps import command, is_alive, write_steps


def test_the_environment_is_only_what_the_manifest_gives(project: Project) -> None:
    project.env.update(SECRET="x", BASH_ENV="/dev/null", LC_ALL="de_DE", TZ="Asia/Tokyo")
    write_steps(project, {"unused": 1}, s=command("env > $out", env={"MINE": "a b"}))
    project.run()
    seen = dict(line.split("=", 1) for line in project.get("s.out").splitlines())
    private = {"HOME", "TMPDIR", "ENGINE_LOCK_PATH", "PWD"}
    assert all(seen[name].startswith(f"{project.folder}/.engine/scratch/") for name in private)
    rest = {name: value for name, value in seen.items() if name not in private | {"SHLVL", "_"}}
    assert rest == {"PATH": project.env["PATH"], "LC_ALL": "C", "TZ": "UTC", "MINE": "a b", "out": "../out/out/out"}


def test_a_step_inherits_no_input_descriptor_mask_or_umask(project: Project) -> None:
    write_steps(project, s=command("{ cat; umask; ls /proc/self/fd; grep SigBlk /proc/self/status; } > $out"))
    with project.start("run", "m.yaml", umask=0o077) as process:
        process.communicate()
    assert project.get("s.out").split() == ["0022", "0", "1", "2", "3", "SigBlk:", "0" * 16]


@pytest.mark.parametrize(
    "mess",
    [
        "touch a .b ../c $HOME/d $TMPDIR/e ../in/f ../out/g $x.h $out.i; mkdir -p j/k ../in/l; chmod 0 j",
        "chmod 700 . $HOME ../in/x; chmod 1777 $TMPDIR; chmod 711 ..",
        "rmdir $HOME $TMPDIR; ln -s $p $HOME; touch $TMPDIR; rm -r ../in; ln -s $p ../in",
    ],
)
def test_a_step_finds_nothing_of_the_one_before(project: Project, mess: str) -> None:
    project.write("in.txt", "text")
    look = "seen=$(cd ..; find . -printf '%p %y %m\\n' | sort); echo \"$seen\" > $out"
    write_steps(
        project,
        before=command(look, inputs={"x": "./in.txt"}),
        mess=command(f"p={project.folder}; : > $out; {mess}", inputs={"x": "./in.txt", "y": "before.out"}),
        after=command(f"{look} ", inputs={"x": "./in.txt"}),
    )
    project.run("-j1", "--only", "before")
    fresh = project.get("before.out")
    assert "./work d 755\n" in fresh and "./out/out/out" not in fresh
    project.run("-j1")
    assert project.get("after.out") == fresh and (project.folder / "in.txt").exists()


@pytest.mark.parametrize("source", ["./data", "made.out"])
def test_a_step_that_writes_to_its_input_harms_nobody(project: Project, source: str) -> None:
    path = project.write("data/file", "kept")
    write_steps(
        project,
        made=command("mkdir $out; printf kept > $out/file"),
        vandal=command("echo x >> $x/file; chmod +x $x/file; touch $x/new $out", inputs={"x": source}),
        reader=command("ls -F $x | cat - $x/file > $out", inputs={"x": source, "after": "vandal.out"}),
    )
    project.run()
    assert project.get("reader.out") == "file\nkept" and path.read_text() == "kept"
    assert ran(project.run()) == []


def test_an_absolute_link_back_into_the_project_is_refused(project: Project) -> None:
    (project.folder / "data").mkdir()
    (project.folder / "data/link").symlink_to(project.write("real", "kept"))
    write_steps(project, s=command("echo x > $x/link; : > $out", inputs={"x": "./data"}))
    assert "is an absolute link" in project.engine("run", "m.yaml", code=1).stderr


@pytest.mark.parametrize("link", ["ln", "ln -s"])
def test_an_output_that_links_to_a_users_file_is_a_copy(project: Project, link: str) -> None:
    path = project.write("mine", "old")
    before = path.stat()
    write_steps(project, s=command(f"p={project.folder}; {link} $p/mine $out"))
    project.run()
    assert (path.stat().st_mode, path.stat().st_mtime) == (before.st_mode, before.st_mtime)
    path.write_text("new")
    assert project.get("s.out") == "old"


@pytest.mark.parametrize(
    "run, message",
    [
        ("false | cat > $out", "exit status 1"),
        ("echo part > $out; (exit 7); echo rest >> $out", "exit status 7"),
        ("echo $misspelt > $out", "exit status 1"),
        ("echo part > $out; kill -9 $$", "killed by SIGKILL"),
        ("echo part > $out; kill 0", "killed by SIGTERM"),
        ("echo part > elsewhere", "the output 'out' is missing"),
        ("ln -s nowhere $out", "the output 'out' is missing"),
        ("mkfifo $out", "pipe, socket or device"),
    ],
)
def test_a_failed_step_stores_only_its_log(project: Project, run: str, message: str) -> None:
    write_steps(project, s=command(f"echo said; echo good > $other; {run}", outputs=["other", "out"]))
    for _ in range(2):
        step = step_of(project.run(code=1), "s")
        assert step["state"] == "failed" and message in step["message"] and step["outputs"] == {}
    assert [path.name for path in project.folder.glob(".engine/objects/*/*")] == [step["log"]["sha256"]]
    assert project.get("s.log").startswith("said\n")


def test_no_process_outlives_its_step(project: Project) -> None:
    write_steps(project, s=command("sleep 60 & echo $! > $out; (setsid sleep 60 & echo $! >> $out)"))
    project.run()
    assert [is_alive(int(pid)) for pid in project.get("s.out").split()] == [False, False]


@pytest.mark.parametrize("name", ["a b", "line\nbreak", "-rf", "*", "é'\"$x\\", "n" * 255])
def test_odd_names_of_inputs_and_outputs_are_kept(project: Project, name: str) -> None:
    project.write(name, "text", executable=True)
    write_steps(
        project,
        a=command('cp "$x" "$out"', inputs={"x": f"./{name}"}, outputs={"out": name}, publish=["out"]),
        b=command('test -x "$x"; printf %s "${x##*/}" > $out', inputs={"x": "a.out"}),
    )
    published = os.path.join(project.run()["campaign"], "files", "a", name)
    assert project.get("b.out") == name and os.stat(published).st_mode & stat.S_IXUSR
