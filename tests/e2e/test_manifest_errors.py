"""In each manifest here, ^ marks the place that the message must name."""

import pytest
from project import Project

HEAD = "version: 1\nname: m\n"
GOOD = "  first: {stage: generate, each: {n: [1, 2]}, run: x, outputs: [text]}\n"


def step(fields: str) -> str:
    return f"{HEAD}vars: {{lines: 3, table: {{a: b}}}}\nsteps:\n{GOOD}  s: {{stage: generate, {fields}}}\n"


CASES = [
    ("^", "the file is empty"),
    ("^- a\n", "must hold a YAML map"),
    ("version: ^2\nname: m\nsteps:\n" + GOOD, "'version' takes"),
    ("^version: 1\nsteps:\n" + GOOD, "'name' is missing"),
    ("version: 1\nname: ^../m\nsteps:\n" + GOOD, "cannot name a campaign"),
    (HEAD + "^setps:\n" + GOOD, "did you mean 'steps'?"),
    (HEAD + "steps: ^{}\n", "at least one named step"),
    (HEAD + "^name: n\n", "repeated; it is also at line 2"),
    (HEAD + "steps:\n" + GOOD + "---\n^a: b\n", "a second YAML document"),
    (HEAD + "steps:\n^\ts: {}\n", "a tab"),
    ("version:^\u00a01\nname: m\n", "no-break space"),
    ("^```yaml\n" + HEAD, "Markdown fence"),
    (HEAD + "steps: ^*nothing\n", "no anchor"),
    (HEAD + "steps: &self {a: ^*self}\n", "no anchor"),
    (HEAD + "steps:\n  s:\n    run: echo a^: b\n", "put quotes round"),
    (HEAD + "steps:\n  s:\n    run: [ -e x ] |^| y\n", "run: |"),
    (HEAD + "steps:\n  s:\n    run: ^! grep x\n", "YAML tag"),
    (HEAD + 'steps:\n  s:\n    run: ^"a\\0b"\n', "NUL"),
    (HEAD + "steps:\n  s: {stage: ^generat}\n", "did you mean 'generate'?"),
    (HEAD + "steps:\n  s: {^stgae: generate}\n", "did you mean 'stage'?"),
    (HEAD + "steps:\n  ^s: {run: x}\n", "has no 'stage'"),
    (HEAD + "steps:\n  s: ^{stage: generate}\n", "'run' is missing"),
    (HEAD + "steps:\n  ^a/b: {stage: generate}\n", "cannot name a step"),
    (HEAD + "include: [^./none.yaml]\nsteps:\n" + GOOD, "cannot include"),
    (HEAD + "include: [^builtin:none]\nsteps:\n" + GOOD, "nothing is shipped as 'none'"),
    (HEAD + "vars: {^a-b: 1}\nsteps:\n" + GOOD, "cannot name a var"),
    (HEAD + "vars: {^PATH: 1}\nsteps:\n" + GOOD, "a meaning of its own"),
    (step("kind: ^comand"), "did you mean 'command'?"),
    (step("run: x, ^ouputs: [a]"), "did you mean 'outputs'?"),
    (step("run: echo $^{a}"), "put quotes round"),
    (step("run: x, inputs: {a: ^frist.text}"), "did you mean 'first'?"),
    (step("run: x, inputs: {a: ^first.txet}"), "step 'first' has no output 'txet'; did you mean 'text'?"),
    (step("run: x, inputs: {a: ^./none}"), "No such file"),
    (step("run: x, inputs: {a: ^m.yaml}"), "write ./m.yaml"),
    (step("run: x, inputs: {^n: first.text}"), "already names an axis"),
    (step("run: x, timeout: ^0s"), "'timeout' takes at least 1 ns"),
    (step("run: x, gather: {a: ^./m.yaml}"), "takes STEP.OUTPUT"),
    (step("run: x, inputs: {a: first.text}, each: {n: [^3]}"), "no such instance"),
    (step("run: x, each: {a: [1, ^1]}"), "twice"),
    (step("run: x, each: {a: ^[]}"), "has no values"),
    (step("run: x, each: {a: ^{from: 2, to: 1}}"), "has no values"),
    (step("run: x, each: {a: {from: 1, ^too: 2}}"), "did you mean 'to'?"),
    (step("run: x, each: {a: ^{from: 0, to: 1000000}}"), "limit of 1,000,000 steps"),
    (step("run: x, outputs: [a, ^a]"), "already names"),
    (step("run: x, outputs: {a: ^../b}"), "without a slash"),
    (step("run: x, outputs: [out], publish: ^[otu]"), "did you mean 'out'?"),
    (step("run: x, timeout: ^5"), "a duration such as"),
    (step("run: x, threads: ^0"), "from 1 to 4096"),
    (step("run: x, threads: ^$line"), "did you mean 'lines'?"),
    (step("run: x, cache: ^maybe"), "true or false"),
    (step("run: ^echo $table"), "holds more"),
    (step("run: x, each: {a: {from: 1, to: 2000}, b: {from: 1, to: 2000}}").replace("  s:", "  ^s:"), "the limit"),
    (step("run: x, outputs: [o], inputs: {a: s.o}").replace("  s:", "  ^s:"), "cycle: s -> s"),
    (HEAD + "vars: " + "[" * 64 + "^" + "[" * 100000, "limit of 64 levels"),
]


@pytest.mark.parametrize("marked, expected", CASES, ids=[expected for _, expected in CASES])
def test_the_message_names_place_and_cause(project: Project, marked: str, expected: str) -> None:
    lines_before = marked[: marked.index("^")].split("\n")
    (project.folder / "m.yaml").write_text(marked.replace("^", ""))
    result = project.engine("run", "m.yaml", code=2)
    assert result.stderr.startswith(f"m.yaml:{len(lines_before)}:{len(lines_before[-1]) + 1}: ")
    assert expected in result.stderr
    assert result.stdout == "" and [path.name for path in project.folder.iterdir()] == ["m.yaml"]


def test_aliases_cannot_multiply_without_limit(project: Project) -> None:
    levels = "".join(f"  a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(20))
    project.manifest(f"vars:\n  a0: &a0 x\n{levels}steps:\n{GOOD}")
    assert "limit of 4,000,000 values" in project.engine("check", "m.yaml", code=2).stderr


def test_vars_cannot_multiply_without_limit(project: Project) -> None:
    values, uses = ", ".join(["x"] * 5000), ", ".join(["$v"] * 5000)
    project.manifest(f"vars: {{v: [{values}]}}\nsteps:\n  s: {{stage: generate, run: x, tools: [{uses}]}}\n")
    assert "limit of 4,000,000 values" in project.engine("check", "m.yaml", code=2).stderr


def test_a_fault_in_an_included_file_names_that_file(project: Project) -> None:
    project.write("lib/a.yaml", "include: [b.yaml]\n")
    project.write("lib/b.yaml", "version: 1\ninclude: [a.yaml]\n")
    project.manifest("include: [lib/a.yaml]\nsteps:\n" + GOOD)
    message = project.engine("check", "m.yaml", code=2).stderr
    assert message.startswith("lib/b.yaml:2:11: ") and "cycle" in message


def test_a_legacy_encoding_is_refused_at_its_line(project: Project) -> None:
    (project.folder / "m.yaml").write_bytes(f"{HEAD}description: café x\n".encode("latin-1"))
    message = project.engine("check", "m.yaml", code=2).stderr
    assert message.startswith("m.yaml:3:") and "UTF-8" in message


def test_an_unknown_setting_is_refused(project: Project) -> None:
    project.write("m.yaml", step("run: x"))
    assert "did you mean 'lines'?" in project.engine("check", "m.yaml", "--set", "line=1", code=2).stderr
    assert "NAME=VALUE" in project.engine("check", "m.yaml", "--set", "lines", code=2).stderr


def test_a_message_cannot_steer_the_terminal(project: Project) -> None:
    project.write("m.yaml", step('"\\e[2J": x'))
    assert "\\x1b[2J" in project.engine("check", "m.yaml", code=2).stderr
