"""Small manifests and observations that the tests of the core share."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from project import Json, Project, step_of


def command(run: str, **fields: Json) -> Json:
    """A command step, with the one output `out` unless `fields` says otherwise."""
    return {"stage": "generate", "run": run, "outputs": ["out"], **fields}


def write_steps(project: Project, variables: Json = None, **steps: Json) -> None:
    body = {"version": 1, "name": "m", "vars": variables or {}, "steps": steps}
    project.write("m.yaml", json.dumps(body, indent=1, ensure_ascii=False))


def stored(project: Project, record: Json, step_id: str, output: str = "out") -> Path:
    """Where docs/formats.md says that the output's object lies."""
    described = step_of(record, step_id)["outputs"][output]
    name = described["sha256"] + (".d" if described.get("folder") else "")
    return project.folder / ".engine" / "objects" / str(name[:2]) / str(name)


def put_on_path(project: Project, *folders: str) -> None:
    project.env["PATH"] = ":".join([*(str(project.folder / folder) for folder in folders), project.env["PATH"]])


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Pause:
    """Holds a step at `shell` until the test lets it go on."""

    def __init__(self, project: Project) -> None:
        self.folder = project.folder.parent / "pause"
        self.folder.mkdir()
        # Below a variable, so that these files do not enter the key.
        self.shell = f"p={self.folder}; : > $p/reached; until [ -e $p/go ]; do sleep 0.01; done"

    def await_step(self) -> None:
        wait_until((self.folder / "reached").exists)

    def release(self) -> None:
        (self.folder / "go").touch()
