import copy
import json
import random
import shutil
from typing import Iterator
from xml.etree import ElementTree

import pytest
from project import Json, Project

Place = tuple[str | int, ...]


def write_manifest(project: Project, run: str = "cat", **fields: Json) -> None:
    step = {"stage": "replay", "inputs": {"cases": "./cases"}, "run": run, **fields}
    project.manifest("steps: " + json.dumps({"check": step, "gate": {"stage": "publish-gate", "of": ["check"]}}))


def write_case(project: Project, name: str, **files: str) -> None:
    (project.folder / "cases" / name).mkdir(parents=True)
    for file, text in files.items():
        (project.folder / "cases" / name / file).write_bytes(text.encode())


def divergences(project: Project, code: int = 3) -> Json:
    project.run(code=code)
    return {case["name"]: case["divergence"] for case in project.document("check.report", "replay-command")["cases"]}


def places(project: Project, pairs: list[tuple[str, str]], fields: Json) -> list[str | None]:
    """Where each output diverges from its golden."""
    write_manifest(project, fields=fields)
    for index, (golden, output) in enumerate(pairs):
        write_case(project, f"{index:03}", golden=golden, input=output)
    return [divergence and divergence["where"] for divergence in divergences(project).values()]


def test_whole_outputs(project: Project) -> None:
    write_manifest(project)
    write_case(project, "same", golden="a\0b", input="a\0b")
    write_case(project, "no input", golden="")
    write_case(project, "line", golden="a\nbé\nc\n", input="a\nbx\nd\n")
    write_case(project, "cut", golden="a\nb\n", input="a\n")
    write_case(project, "crlf", golden="a\r\n", input="a\n")
    write_case(project, "new", input="")
    project.write("cases/README", "no case")
    found = divergences(project)
    assert found.pop("new")["where"] == "golden"
    assert found == {
        "same": None,
        "no input": None,
        "line": {"where": "line 2, byte 2", "expected": "bé\\n", "actual": "bx\\n"},
        "cut": {"where": "line 2, byte 1", "expected": "b\\n", "actual": None},
        "crlf": {"where": "line 1, byte 2", "expected": "a\\r\\n", "actual": "a\\n",
                 "note": "the golden has CRLF line ends"},
    }
    assert (project.folder / "results/m/latest/steps/check/diverged/line/output").read_text() == "a\nbx\nd\n"
    assert "2 of 6 cases matched" in project.engine("report", "m").stdout
    junit = ElementTree.fromstring(project.engine("report", "m", "--format=junit").stdout)
    failed = {case.get("name"): case.find("failure") is not None for case in junit.iter("testcase")}
    assert (failed["cut"], failed["same"]) == (True, False)
    assert len(project.document("gate.verdict", "verdict")["refusals"]) == 4
    refused = project.engine("report", "m", "--format=md").stdout.partition("Refused:")[2]
    assert refused.count("- check: ") == 1 and "and 3 more" in refused
    project.run("--only=check", code=1)


def test_a_space_that_differs_is_spelt_out(project: Project) -> None:
    write_manifest(project)
    write_case(project, "indent", golden="  a b\n", input="    a b\n")
    assert divergences(project) == {"indent": {"where": "line 1, byte 3", "expected": "a b\\n",
                                               "actual": "\\x20 a b\\n"}}


def test_how_a_case_ends(project: Project) -> None:
    write_manifest(project, ". $case/script")
    write_case(project, "expected", script="exit 4", status="4\r\n", golden="")
    write_case(project, "failing", script="echo oh no >&2; exit 1", golden="")
    write_case(project, "killed", script="kill -KILL $$", golden="")
    write_case(project, "rewriting", script="echo new | tee $case/golden", golden="old\n")
    found = divergences(project)
    assert found["expected"] is None and found["rewriting"]["expected"] == "old\\n"
    assert found["failing"]["note"].endswith("oh no") and found["killed"]["actual"] == "killed by SIGKILL"
    write_manifest(project, "sleep 100", case_timeout="20ms")
    assert {divergence["actual"] for divergence in divergences(project).values()} == {"timed out"}


@pytest.mark.parametrize("threads", [1, 2])
def test_cases_start_clean_and_run_side_by_side(project: Project, threads: int) -> None:
    meet = f"touch $case/here; until [ $(ls $cases/*/here | wc -l) -ge {threads} ]; do sleep 0.01; done"
    write_manifest(project, f"find . $HOME $TMPDIR -type f; touch x $HOME/x $TMPDIR/x; {meet}", threads=threads)
    for name in "abcd":
        write_case(project, name, golden="")
    project.run("-j2")


def test_recording_and_replaying(project: Project) -> None:
    write_case(project, "a", input="one\n", golden="stale", status="3")
    write_case(project, "b", input="two\n")
    write_manifest(project, "grep one", record=True)
    assert "cannot be judged" in project.run(code=3)["steps"][-1]["message"]
    project.engine("get", "m", "check.recorded", "-o", "new")
    shutil.copytree(project.folder / "new", project.folder / "cases", dirs_exist_ok=True)
    assert (project.folder / "cases/b/status").read_text() == "1\n"
    write_manifest(project, "grep one")
    assert divergences(project, code=0) == {"a": None, "b": None}


def test_numbers_are_compared_by_their_exact_value(project: Project) -> None:
    table = [
        ("9007199254740993", "9007199254740992", "$"),
        ("1" * 90, "1" * 89 + "2", "$"),
        ("0.1", "0.10000000000000000000001", "$"),
        ("[100, -0, 1.50]", "[1e2, 0.0, 15E-1]", None),
        ("1e999999", "2e999999", "$"),
        ("1", '"1"', "$"),
        ('{"near": 1.0}', '{"near": 1.3}', None),
        ('{"near": 1.0}', '{"near": 1.301}', "$.near"),
        ('{"near": 100000000000000000000000}', '{"near": 100000000000000000000001}', "$.near"),
        ('{"share": [-200]}', '{"share": [-202]}', None),
        ('{"share": [-200]}', '{"share": [-202.1]}', "$.share[0]"),
        ('{"share": {"id": 200}}', '{"share": {"id": 201}}', "$.share.id"),
    ]
    compare = ["share.id", {"path": "near", "absolute": 0.3}, {"path": "$.share", "relative": "1%"}, "$"]
    assert places(project, [row[:2] for row in table], {"compare": compare}) == [row[2] for row in table]


def test_the_shapes_of_json_outputs(project: Project) -> None:
    table = [
        ('\ufeff{"a": "\\u00e9",\r\n"b": [], "time": 1}\r\n', '{"b":[],"a":"é"}', None),
        ('{"a": 1}\n{"a": 2}\n', '{"a": 1}\n{"a": 3}\n', "value 2, $.a"),
        ('{"a": 1}\n{"a": 2}\n', '{"a": 1}\n', "value 2, $"),
        ('{"a.b": null}', "{}", '$["a.b"]'),
        ("{}", '{"more": false}', "$.more"),
        ("[]", "{}", "$"),
        ("[true]", "[false]", "$[0]"),
        ("[1]", "[1, 2]", "$[1]"),
        ('{"a": 1}', '{"a": 1, "a": 2}', "line 1, byte 8"),
        ('{"a": 1}', '{"a": 1} done', "line 1, byte 9"),
        ('{"a": 1}', '{"a": 01}', "line 1, byte 7"),
        ('{"a": 1}', "", "line 1, byte 1"),
        ('{"a": "b\\', '{"a": "b\\', None),
        ("usage: x", "usage: y", "line 1, byte 8"),
    ]
    assert places(project, [row[:2] for row in table], {"ignore": ["$..time"]}) == [row[2] for row in table]


def random_value(rng: random.Random, depth: int) -> Json:
    if depth == 0:
        return rng.choice([rng.getrandbits(70), "x", None])
    if rng.random() < 0.3:
        return [random_value(rng, rng.randrange(depth)) for _ in range(2)]
    return {key: random_value(rng, depth - 1) for key in rng.sample("abc", 3)}


def leaves(value: Json, place: Place = ()) -> Iterator[Place]:
    if not isinstance(value, (dict, list)):
        yield place
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        yield from leaves(value[key], (*place, key))


def covers(pattern: Place, place: Place) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(covers(pattern[1:], place[skipped:]) for skipped in range(len(place) + 1))
    return bool(place) and pattern[0] in ("*", place[0]) and covers(pattern[1:], place[1:])


def spell(place: Place) -> str:
    return "$" + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)


@pytest.mark.parametrize("seed", range(3))
def test_a_change_is_found_just_where_the_paths_select(project: Project, seed: int) -> None:
    rng = random.Random(seed)
    parts: list[str | int] = ["a", "b", "c", 1, "*", "**"]
    patterns = [(*rng.choices(parts, k=rng.randint(1, 2)), rng.choice("abc")) for _ in range(6)]
    compare, ignore = [("a",), *patterns[:4]], [(*path, rng.choice("abc")) for path in patterns[4:]]
    pairs, expected = [], []
    for _ in range(40):
        golden = random_value(rng, 4)
        place = rng.choice(list(leaves(golden)))
        parent = output = copy.deepcopy(golden)
        for key in place[:-1]:
            parent = parent[key]
        parent[place[-1]] = parent[place[-1]] + 1 if isinstance(parent[place[-1]], int) else 0
        pairs.append((json.dumps(golden), json.dumps(output, sort_keys=True, indent=1)))
        selected = any(covers(path, place) for path in compare) and not any(covers(path, place) for path in ignore)
        expected.append(spell(place) if selected else None)
    assert any(expected) and not all(expected)
    assert places(project, pairs, {"compare": [*map(spell, compare)], "ignore": [*map(spell, ignore)]}) == expected


def test_what_would_compare_nothing_does_not_pass(project: Project) -> None:
    write_manifest(project, fields={"compare": ["total", "totl"]})
    project.write("cases/golden", "1")
    assert "holds no case" in project.engine("run", "m.yaml", code=1).stderr
    write_case(project, "a", golden='{"total": 1}', input='{"total": 1}')
    assert "'totl' selects nothing" in project.engine("run", "m.yaml", code=3).stderr
    for path in ["a[", "a[-1]", "a*", "", "a..", "[0]b"]:
        write_manifest(project, fields={"compare": [path]})
        assert f"the path '{path}' cannot be read" in project.engine("check", "m.yaml", code=2).stderr


def test_the_shipped_example_passes_and_is_reproduced_though_its_output_varies(project: Project) -> None:
    project.run(manifest="builtin:parity")
    project.engine("export", "parity", "-o", "parity.tar.zst")
    project.engine("audit", "parity.tar.zst")
    project.engine("reproduce", "parity.tar.zst")


def test_what_follows_a_broken_escape_is_compared_too(project: Project) -> None:
    project.write("cases/a/golden", r'{"home": "C:\users\bob"}')
    project.write("cases/a/input", r'{"home": "C:\users\fred"}')
    project.manifest("steps: {a: {stage: replay, inputs: {cases: ./cases}, run: cat, fields: {compare: home}}}")
    assert "four hex digits" in project.run(code=1)["steps"][0]["message"]
