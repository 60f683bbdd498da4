"""What the tests of the CBST replay share."""

import functools
import json
import tempfile
from pathlib import Path

from cbst_trace import Trace
from project import Json, Project, validate

WORKLOADS = {
    "A": "policy: escher_gpu, ops: 160",
    "B": "policy: mosp_escher, ops: 400",
    "churn": "policy: dyng_default, workload: churn, keys: 6, ops: 300, batch: 4",
    "delta": "policy: escher_gpu, workload: churn, keys: 1500, ops: 12",
}


@functools.cache
def generated(name: str) -> Trace:
    """One of the model's traces. Edit only what `up_to` returns."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder) / "project")
        step = f"{{stage: generate, kind: cbst-trace, {WORKLOADS[name]}}}"
        project.manifest(f"include: [builtin:policies]\nsteps: {{s: {step}}}")
        project.engine("run", "m.yaml")
        project.engine("get", "m", "s.trace", "-o", "trace.cbt.zst")
        return Trace.read(project.folder / "trace.cbt.zst")


def replay(project: Project, *arguments: str | Path, code: int = 0) -> Json:
    report = json.loads(project.engine("replay", "--json", "--shrink", "0s", *arguments, code=code).stdout)
    validate("replay-cbst", report)
    assert report["passed"] == (code == 0)
    return report


def mismatches(project: Project, trace: Trace, *options: str | Path, code: int = 1) -> list[Json]:
    report = replay(project, trace.write(project.folder / "t.cbt").name, *options, code=code)
    return list(report["traces"][0]["mismatches"])


def places(found: list[Json]) -> set[tuple[int, str]]:
    return {(mismatch["op_index"], mismatch["field"]) for mismatch in found}
