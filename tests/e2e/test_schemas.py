import json
from pathlib import Path

import pytest
import yaml
from project import ROOT, Project, validate, validator

MANIFESTS = ROOT / "manifests"
SHIPPED = sorted(path for path in MANIFESTS.rglob("*") if path.suffix in (".yaml", ".lock"))


def contents(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_committed_schemas_are_the_generated_ones(project: Project) -> None:
    project.engine("schema", "-o", "schemas")
    assert contents(project.folder / "schemas") == contents(ROOT / "schemas"), "run: engine schema -o schemas"


@pytest.mark.parametrize("path", sorted((ROOT / "schemas").iterdir()), ids=lambda path: str(path.name))
def test_each_schema_is_a_valid_one(path: Path) -> None:
    checker = validator(path.name.removesuffix(".schema.json"))
    checker.check_schema(checker.schema)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: str(path.relative_to(MANIFESTS)))
def test_both_validators_accept_each_shipped_file(project: Project, path: Path) -> None:
    if path.suffix == ".lock":
        validate("lock", json.loads(path.read_text()))
        assert path.with_suffix(".yaml").exists()
    elif path.parent.name == "catalog":
        validate("catalog", yaml.safe_load(path.read_text()))
        project.manifest(f"include: [builtin:{path.stem}]\nsteps: {{s: {{stage: generate, run: x}}}}")
        project.engine("check", "m.yaml")
    else:
        validate("manifest", yaml.safe_load(path.read_text()))
        project.engine("check", path)


GOOD = [
    "outputs: [a, b]",
    "outputs: {a: b.txt}",
    "outputs: a",
    "kind: command",
    "each: {a: [1, no, 1.10], b: {from: -1, to: $n}}",
    "each: {a: $n}",
    "inputs: {a: ./m.yaml}",
    "inputs: ",
    "env: {A: 1, B: true}",
    "tools: sed",
    "tools: []",
    "timeout: 1.5m",
    "threads: $n",
    "threads: '2'",
    "cache: false, deterministic: True",
]
BAD = [
    "output: [a]",
    "outputs: [[a]]",
    "kind: nothing",
    "each: [a]",
    "each: {a: {from: 1}}",
    "each: {a: {from: 1, to: x}}",
    "each: {a: [{b: c}]}",
    "inputs: [./m.yaml]",
    "env: {A: [1]}",
    "tools: {a: b}",
    "timeout: 5",
    "timeout: 5 minutes",
    "threads: 0",
    "threads: 1.5",
    "cache: 0",
]


@pytest.mark.parametrize("fields", GOOD + BAD)
def test_the_schema_and_the_engine_agree(project: Project, fields: str) -> None:
    path = project.manifest(f"vars: {{n: 2}}\nsteps:\n  s: {{stage: generate, run: x, {fields}}}\n")
    project.engine("check", "m.yaml", code=0 if fields in GOOD else 2)
    assert validator("manifest").is_valid(yaml.safe_load(path.read_text())) == (fields in GOOD)
