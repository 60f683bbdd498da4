"""A folder in which a test uses the built engine as a user would."""

import functools
import json
import os
import subprocess
import textwrap
from pathlib import Path
from typing import Any

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ENGINE_BUILD", ROOT / "build"))
ENGINE = BUILD / "bin" / "engine"
SANITIZED = "ENGINE_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()

Json = Any
Result = subprocess.CompletedProcess[str]


@functools.cache
def validator(schema_name: str) -> Any:
    return jsonschema.Draft202012Validator(json.loads((ROOT / "schemas" / f"{schema_name}.schema.json").read_text()))


def validate(schema_name: str, value: Json) -> None:
    """Checks a value against the committed schema, with a validator that shares no code with the engine."""
    validator(schema_name).validate(value)


def states(record: Json) -> dict[str, str]:
    return {step["id"]: step["state"] for step in record["steps"]}


def ran(record: Json) -> list[str]:
    return sorted(step["id"] for step in record["steps"] if step["state"] == "ran")


def step_of(record: Json, step_id: str) -> Json:
    return next(step for step in record["steps"] if step["id"] == step_id)


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        # A lock of its own, so that tests wait neither for each other nor for a real campaign.
        self.env = {**os.environ, "ENGINE_LOCK_PATH": f"{folder}.lock", "G_SLICE": "always-malloc"}
        self.key = Path(f"{folder}.key")
        self.env["ENGINE_KEY"] = str(self.key)

    def write(self, name: str, text: str, executable: bool = False) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        if executable:
            path.chmod(0o755)
        return path

    def manifest(self, body: str) -> Path:
        """Writes m.yaml, a manifest named m with `body` after its version and name."""
        return self.write("m.yaml", "version: 1\nname: m\n" + textwrap.dedent(body).lstrip("\n"))

    def start(self, *arguments: str | Path, **options: Any) -> subprocess.Popen[str]:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(
            [ENGINE, *arguments], cwd=self.folder, env=self.env, text=True, errors="surrogateescape", **options
        )

    def engine(self, *arguments: str | Path, code: int = 0) -> Result:
        """Runs the engine and asserts its exit code."""
        with self.start(*arguments) as process:
            try:
                stdout, stderr = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode == code and "Sanitizer" not in stderr, f"{process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(process.args, code, stdout, stderr)

    def run(self, *options: str, manifest: str | Path = "m.yaml", code: int = 0) -> Json:
        """Runs a campaign and returns its record, which must meet the schema."""
        record = json.loads(self.engine("run", manifest, "--json", *options, code=code).stdout)
        validate("campaign", record)
        return record

    def get(self, reference: str, campaign: str = "m") -> str:
        return self.engine("get", campaign, reference).stdout

    def document(self, reference: str, schema_name: str, campaign: str = "m") -> Json:
        value = json.loads(self.get(reference, campaign))
        validate(schema_name, value)
        return value

    def rows(self, reference: str, campaign: str = "m") -> list[Json]:
        """The raw rows of a measurement, each checked against the schema."""
        path = self.folder / "rows.zst"
        self.engine("get", campaign, reference, "-o", path)
        lines = subprocess.run(["zstd", "-dc", path], check=True, capture_output=True).stdout
        rows = [json.loads(line) for line in lines.splitlines()]
        for row in rows:
            validate("rows", row)
        return rows
