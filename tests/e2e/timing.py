"""What the tests of time/vcs share."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from project import ROOT, Json, Project

OPERATIONS = list(yaml.safe_load((ROOT / "manifests/catalog/operations.yaml").read_text())["operations"])
SMALL: Json = {"files": 40, "depth": 3, "commits": 30, "branches": 3, "tags": 2}
GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


def write_manifest(project: Project, step: Json, tier: Json = SMALL, **more_steps: Json) -> None:
    ops = {"stage": "time", "kind": "vcs", "inputs": {"repo": "fixture.repo"}, "subjects": ["git"], "runs": 1,
           "warmup": 0, **step}
    steps = {"fixture": {"stage": "generate", "kind": "git-repo", "tier": tier}, "ops": ops, **more_steps}
    include = ["builtin:tiers", "builtin:subjects", "builtin:operations"]
    project.manifest(yaml.safe_dump({"include": include, "steps": steps}))


def measure(project: Project, step: Json, tier: Json = SMALL, code: int = 0, **more_steps: Json) -> list[Json]:
    """The run and skip rows of a time/vcs step."""
    write_manifest(project, step, tier, **more_steps)
    project.run(code=code)
    return [row for row in project.rows("ops.rows") if row["row"] in ("run", "skip")]


def git_with(recipes: Json, **fields: Json) -> Json:
    return {"subjects": [{"like": "git", "recipes": recipes, **fields}]}


def timed(*lines: str | Json) -> Json:
    return {"timed": [line.split() if isinstance(line, str) else line for line in lines]}


def passed(rows: list[Json]) -> list[str]:
    """The cells in which every run passed, in order."""
    cells = dict.fromkeys(row["cell"] for row in rows)
    return [cell for cell in cells if all(row.get("oracle_ok") is True for row in rows if row["cell"] == cell)]


def git(folder: Path, *arguments: str) -> str:
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.invalid", *arguments]
    return subprocess.run(command, cwd=folder, env=GIT_ENV, check=True, capture_output=True, text=True).stdout


def ends(rows: list[Json], subject: str | None = None) -> Json:
    """For each cell: its skip reason, how it failed, or else its oracle_ok."""
    def end(row: Json) -> Json:
        failure = row.get("error") or (row.get("oracle_ok") is False and row["oracle_note"])
        return row.get("skip_reason") or failure or row["oracle_ok"]
    return {row["cell"]: end(row) for row in rows if subject in (None, row["subject"])}


def needs(program: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")
