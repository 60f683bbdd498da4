"""`engine compare`. tests/unit/measure/report/test_contrast.c has the rules for measured figures."""

import json

from project import Json, Project, validate

MANIFEST = """
    vars: {level: 1, cost: 100}
    steps:
      made:
        stage: generate
        inputs: {source: ./source}
        tools: [./tool]
        run: cp -r $source $tree; echo $level > $tree/level; echo same > $note
        outputs: [tree, note]
      noise: {stage: generate, deterministic: false, cache: false, run: date +%N > $out, outputs: [out]}
      speed:
        stage: time
        subjects: {old: echo 100, new: echo $cost}
        metrics: {cost: {pattern: "([0-9]+)", better: lower}}
        judge: cost
        runs: 6
        warmup: 0
      gate: {stage: publish-gate, of: [speed]}
"""


def start(project: Project) -> str:
    project.manifest(MANIFEST)
    project.write("tool", "one")
    for name in ("kept", "edited", "removed"):
        project.write(f"source/{name}", name)
    return str(project.run()["campaign"])


def compare(project: Project, first: str) -> Json:
    difference = json.loads(project.engine("compare", first, "m", "--json").stdout)
    validate("difference", difference)
    return difference


def changes(difference: Json, step_id: str) -> set[tuple[str, str, bool]]:
    step = next(step for step in difference["steps"] if step["id"] == step_id)
    return {(change["part"], change["name"], change["disagrees"]) for change in step["changes"]}


def test_a_campaign_agrees_with_itself(project: Project) -> None:
    difference = compare(project, start(project))
    assert (difference["agree"], difference["same_host"], difference["equal_outputs"]) == (True, True, 2)
    assert {result["outcome"] for result in difference["steps"][0]["results"]} == {"agrees"}
    assert project.engine("compare", "m", "m", "--exit-code").stdout.startswith("The campaigns agree\n")


def test_each_change_is_named_down_to_the_file(project: Project) -> None:
    first = start(project)
    project.write("source/edited", "otherwise")
    (project.folder / "source/removed").unlink()
    project.write("tool", "two")
    project.run("--set", "level=2", "--set", "cost=130")
    difference = compare(project, first)
    assert [step["id"] for step in difference["steps"]] == ["made", "speed"]
    assert changes(difference, "made") == {
        ("var", "level", False), ("program", "./tool", False), ("input", "source", False), ("file", "edited", False),
        ("file", "removed", False), ("output", "tree", True), ("file", "edited", True), ("file", "removed", True),
        ("file", "level", True)}
    ratio = difference["steps"][1]["results"][0]
    assert (ratio["name"], ratio["outcome"], round(ratio["after"]["value"], 6)) == ("new / old, cost", "differs", 1.3)
    text = project.engine("compare", first, "m", "--exit-code", code=1).stdout
    assert "program './tool' changed from 7692c3ad3540 to 3fc4ccfe7458" in text  # sha256sum of "one" and "two"
    assert "'removed' in output 'tree' is gone" in text and "+30.0%  differs (no claim)" in text
    for form in ("md", "html"):
        assert "differs (no claim)" in project.engine("compare", first, "m", "--format", form).stdout


def test_another_program_alone_is_no_disagreement_but_another_ending_is(project: Project) -> None:
    project.manifest("steps:\n  a: {stage: generate, tools: [./tool], run: echo > $out, outputs: [out]}")
    project.write("tool", "one")
    first = project.run()["campaign"]
    project.write("tool", "two")
    project.run()
    difference = compare(project, first)
    assert (difference["agree"], difference["same_host"]) == (True, None)
    assert changes(difference, "a") == {("program", "./tool", False)}
    project.manifest("steps:\n  a: {stage: generate, run: exit 4}\n  b: {stage: generate, run: 'true'}")
    project.run("-k", code=1)
    text = project.engine("compare", first, "m").stdout
    assert "differ in 2 of 2 steps" in text and "from passed to failed: exit status 4" in text
    assert "field 'run' changed from \"echo > $out\" to \"exit 4\"" in text and "only in the second" in text
