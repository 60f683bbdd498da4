import json

from project import Project, validate
from steps import command, put_on_path, stored, write_steps


def plan(project: Project, *options: str) -> dict[str, str]:
    value = json.loads(project.engine("plan", "m.yaml", "--json", *options).stdout)
    validate("plan", value)
    return {step["id"]: "; ".join([step["action"], *step["reasons"]]) for step in value["steps"]}


def write_pair(project: Project, run: str = "greet $n | cat - $x > $out", env: str = "1") -> None:
    write_steps(
        project,
        {"n": 1},
        a=command(run, inputs={"x": "./in.txt"}, env={"E": env}),
        b=command("cat $x > $out", inputs={"x": "a.out"}),
    )


def prepare(project: Project) -> None:
    project.write("in.txt", "text")
    project.write("bin/greet", "#!/bin/sh\n", executable=True)
    put_on_path(project, "bin")
    write_pair(project)


def test_planning_writes_nothing(project: Project) -> None:
    prepare(project)
    before = set(project.folder.iterdir())
    assert plan(project) == {"a": "run; it has not run yet", "b": "run; it has not run yet"}
    assert project.engine("run", "m.yaml", "--dry-run").stdout == project.engine("plan", "m.yaml").stdout
    assert set(project.folder.iterdir()) == before


def test_each_change_is_named(project: Project) -> None:
    prepare(project)
    project.run()
    assert plan(project) == {"a": "cached", "b": "cached"}
    assert plan(project, "--set", "n=2") == {
        "a": 'run; var \'n\' changed from "1" to "2"',
        "b": "depends; runs if a gives another output",
    }
    write_pair(project, run="greet $n | cat $x - > $out", env="2")
    project.write("in.txt", "other")
    project.write("bin/greet", "#!/bin/sh\n:\n")
    reasons = plan(project)["a"]
    for change in ("field 'run'", "env 'E'", "program 'greet'", "input 'x' (in.txt)"):
        assert f"{change} changed" in reasons


def test_a_change_is_named_against_the_last_run_even_if_that_was_cached(project: Project) -> None:
    prepare(project)
    for value in (1, 2, 1):
        project.run("--set", f"n={value}")
    assert plan(project, "--set", "n=3")["a"] == 'run; var \'n\' changed from "1" to "3"'


def test_planned_keys_are_those_of_the_run(project: Project) -> None:
    prepare(project)
    planned = json.loads(project.engine("plan", "m.yaml", "--json").stdout)["steps"]
    assert [step["key"] for step in planned] == [project.run()["steps"][0]["key"], None]


def test_a_lost_output_and_an_uncached_step_are_explained(project: Project) -> None:
    write_steps(project, a=command("echo a > $out"), b=command("echo b > $out", cache=False))
    stored(project, project.run(), "a").unlink()
    reasons = plan(project)
    assert "damaged, gone" in reasons["a"] and reasons["b"] == "run; it has 'cache: false'"
