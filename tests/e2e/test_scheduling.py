"""--keep-going, --only, -j, timeout, threads and publish."""

from pathlib import Path

from project import Project, ran, states, step_of
from steps import command, is_alive, write_steps


def test_a_failure_stops_the_run_unless_it_is_to_keep_going(project: Project) -> None:
    write_steps(
        project,
        bad=command("exit 3"),
        after=command("cp $x $out", inputs={"x": "bad.out"}),
        apart=command(": > $out"),
    )
    assert states(project.run("-j1", code=1)) == {"bad": "failed", "after": "skipped", "apart": "skipped"}
    record = project.run("-j1", "--keep-going", code=1)
    assert states(record) == {"bad": "failed", "after": "skipped", "apart": "ran"}
    assert record["status"] == "failed" and step_of(record, "after")["message"] == "it needs bad, which failed"


def test_a_failure_shows_command_status_and_the_end_of_the_log(project: Project) -> None:
    write_steps(project, s=command("seq -f line%g 500 >&2; exit $n", each={"n": [3]}))
    told = project.engine("run", "m.yaml", code=1).stderr
    for part in ("s[n=3]: exit status 3", "seq -f line%g 500 >&2; exit $n", "line500\n"):
        assert part in told
    assert "line400" not in told and len(project.get("s.log").splitlines()) == 500


def test_only_takes_a_step_or_an_instance_with_what_it_needs(project: Project) -> None:
    write_steps(
        project,
        a=command("echo $n > $out", each={"n": [1, 2]}),
        b=command("cp $x $out", inputs={"x": "a.out"}),
        c=command("exit 1"),
    )
    assert list(states(project.run("--only", "b[n=2]"))) == ["a[n=2]", "b[n=2]"]
    assert ran(project.run("--only", "b")) == ["a[n=1]", "b[n=1]"]


def test_a_timeout_ends_the_step_and_its_children(project: Project) -> None:
    write_steps(project, s=command("trap '' TERM; setsid sleep 60 & echo $!; wait", timeout="500ms"))
    assert step_of(project.run(code=1), "s")["message"] == "timed out after 500 ms"
    assert not is_alive(int(project.get("s.log")))


def test_steps_run_side_by_side(project: Project) -> None:
    meet = f"p={project.folder}; touch $p/here$n $out; until [ $(ls $p/here* | wc -l) = 3 ]; do sleep 0.01; done"
    write_steps(project, s=command(meet, each={"n": [1, 2, 3]}, timeout="30s"))
    assert len(ran(project.run("-j3"))) == 3


def test_a_step_takes_as_many_slots_as_it_has_threads(project: Project) -> None:
    alone = f"p={project.folder}; mkdir $p/busy; sleep 0.05; rmdir $p/busy; echo $threads > $out"
    write_steps(project, s=command(alone, each={"n": [2, 3, 9]}, threads="$n"))
    project.run("-j3")
    assert project.get("s[n=9].out") == "9\n"


def test_published_outputs_keep_apart_and_come_from_the_cache_too(project: Project) -> None:
    outputs = {"a": "same.txt", "b": "same.txt", "c": "private.txt"}
    run = "echo a$n > $a; echo b$n > $b; : > $c"
    write_steps(project, s=command(run, each={"n": [1, 2]}, outputs=outputs, publish=["a", "b"]))
    project.run()
    files = Path(project.run()["campaign"], "files")
    found = {str(path.relative_to(files)): path.read_text() for path in files.rglob("*.txt")}
    assert found == {f"s/n={n}/{name}-same.txt": f"{name}{n}\n" for n in (1, 2) for name in "ab"}
