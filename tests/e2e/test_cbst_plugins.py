"""Generated traces and the example plug-in: differential tests, shrinking and timing, with faults put into it."""

import hashlib
import json
import re
import subprocess
from pathlib import Path

import pytest
from project import BUILD, ROOT, Json, Project, step_of, validate

PAGE = (ROOT / "docs/cbst-plugins.md").read_text()
EXAMPLE = (ROOT / "stages/cbst/example/store.c").read_text()

# Each is one replacement in the example's source.
FAULTS = {
    "bin_edge": ("item.count < 32 ?", "item.count <= 32 ?"),
    "slot_tie": ("node->length < best->length", "node->length <= best->length"),
    "growth": ("3 * tree->is.fixed_size / 2", "2 * tree->is.fixed_size"),
    "lost_value": ("if (item.values[i] == value)", "if (item.values[i] == value + 1L)"),
    "crash": ("        segment = tree->slots - closing;", "        abort();"),
    "erase_crash": ("node->avail = 1;", "abort();"),
    "hang": ("node->avail = 1;", "for (volatile int dead = node->avail; dead;); node->avail = 1;"),
    "second_tree": ("alignment : 4 };", "alignment : 4 }; static int made; tree->is.scratch_payload = made++;"),
}


def build_faulty(project: Project, fault: str) -> Path:
    good, bad = FAULTS[fault]
    assert EXAMPLE.count(good) == 1
    source = project.write(f"{fault}.c", EXAMPLE.replace(good, bad))
    subprocess.run(["cc", "-shared", "-fPIC", "-I", BUILD / "include", source, "-o", source.with_suffix(".so")],
                   check=True)
    return source.with_suffix(".so")


def generate(project: Project, fields: str) -> Path:
    project.manifest(f"include: [builtin:policies]\nsteps:\n  t: {{stage: generate, kind: cbst-trace, {fields}}}\n")
    project.run()
    project.engine("get", "m", "t.trace", "-o", "t.cbt.zst")
    return project.folder / "t.cbt.zst"


@pytest.fixture(scope="module")
def trace(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return generate(Project(tmp_path_factory.mktemp("trace") / "project"), "policy: escher_gpu, ops: 800")


def replay(project: Project, *arguments: str | Path, code: int = 1) -> Json:
    report = json.loads(project.engine("replay", "--json", *arguments, code=code).stdout)
    validate("replay-cbst", report)
    return report["traces"][0]


def test_the_example_is_built_checked_and_timed_as_its_page_says(project: Project) -> None:
    [commands], [manifest] = re.findall(r"```sh\n(.*?)```", PAGE, re.S), re.findall(r"```yaml\n(.*?)```", PAGE, re.S)
    subprocess.run(["bash", "-ec", commands], cwd=project.folder, env={**project.env, "prefix": str(BUILD)}, check=True)
    project.write("m.yaml", manifest.replace("budget: $budget", "runs: 1"))
    assert project.run("--set", "seeds=7")["status"] == "ok"
    assert project.document("parity[seed=7].report", "replay-cbst", "mine")["totals"]["compared"] == 4000
    cells = project.document("speed.summary", "summary", "mine")["cells"]
    assert [(cell["cell"], cell["subject"], cell["oracle_ok"]) for cell in cells] == [
        ("fill", "model", None), ("fill", "mine", True), ("erase", "model", None), ("erase", "mine", True)]


@pytest.mark.parametrize("workload, released", [("rules", "acf33b8d1b9acd3d"), ("churn", "c6267ed720decf55")])
def test_a_trace_follows_its_seed_and_is_pinned_uncompressed(project: Project, workload: str, released: str) -> None:
    digests = []
    for seed in (2, 1):
        path = generate(project, f"policy: dyng_default, workload: {workload}, ops: 50, keys: 20, seed: {seed}, "
                                 "cache: false")
        digests.append(hashlib.sha256(subprocess.check_output(["zstd", "-dc", path])).hexdigest())
    assert digests[0] != digests[1] and digests[1].startswith(released)
    project.engine("pin", "m.yaml")
    assert json.loads((project.folder / "m.lock").read_text())["steps"]["t"]["outputs"]["trace"] == digests[1]


def test_a_trace_remembers_a_policy_of_the_users(project: Project) -> None:
    capped = generate(project, "policy: {like: dyng_default, name: capped, max_payload: 40}, ops: 400")
    agreed = replay(project, capped, "--store", "cpu", code=0)
    assert (agreed["policy"], agreed["compared"]) == ("capped", 400)
    assert not (project.folder / "shrunk").exists()
    assert replay(project, capped, "--policy", "dyng_default")["shrunk"]["ops"] <= 2


@pytest.mark.parametrize("step, message", [
    ("stage: generate, kind: cbst-trace, policy: quiet-host", "unknown policy 'quiet-host'"),
    ("stage: generate, kind: cbst-trace, policy: escher_gpu, keys: 20000", "'churn' makes larger trees"),
    (f"stage: generate, kind: cbst-trace, policy: {{like: mosp_escher, exception_type: {'x' * 64}}}", "63 bytes"),
    ("stage: time, kind: cbst, policy: escher_gpu, subjects: [cpu], operations: [compact]", "has no compact"),
    ("stage: time, kind: cbst, policy: escher_gpu, subjects: [cpu], rows: 10", "'batch' cannot exceed 'rows'"),
    ("stage: time, kind: cbst, policy: escher_gpu, subjects: [cpu], degree: 100000", "may not fit"),
    ("stage: time, kind: cbst, policy: escher_gpu, subjects: [cpu, cpu]", "'cpu' comes twice"),
])
def test_a_step_that_cannot_work_is_refused(project: Project, step: str, message: str) -> None:
    project.manifest(f"include: [builtin:policies]\nsteps:\n  s: {{{step}}}\n")
    assert message in project.engine("check", "m.yaml", code=2).stderr


@pytest.mark.parametrize("fault, op, ops, items", [
    ("bin_edge", "unfill", 1, 1),
    ("slot_tie", "insert", 3, 5),  # two rows, their erase, one item
    ("growth", "fill", 2, 2),
    ("crash", "unfill", 3, 3),  # a row, a fill that chains it, an unfill
])
def test_a_fault_shrinks_to_the_least_that_shows_it(project: Project, trace: Path, fault: str, op: str, ops: int,
                                                    items: int) -> None:
    plugin = build_faulty(project, fault)
    report = replay(project, trace, "--store", plugin, "--shrink", "5m")
    shrunk = report["shrunk"]
    assert (report["mismatches"][0]["op"], shrunk["ops"], shrunk["items"], shrunk["minimal"]) == (op, ops, items, True)
    again = replay(project, shrunk["path"], "--store", plugin, "--shrink", "0s")
    assert (ops - 1, op, shrunk["field"]) in [(it["op_index"], it["op"], it["field"]) for it in again["mismatches"]]
    assert "shrunk" not in again and replay(project, shrunk["path"], code=0)["compared"] == ops


def test_a_long_history_gives_way_to_one_construct(project: Project) -> None:
    churn = generate(project, "policy: escher_gpu, workload: churn, keys: 60, ops: 900")
    shrunk = replay(project, churn, "--store", build_faulty(project, "growth"), "--shrink", "5m")["shrunk"]
    assert shrunk["original_ops"] > 100 and shrunk["ops"] == 2


def test_a_hang_is_shrunk_too(project: Project) -> None:
    tiny = generate(project, "policy: escher_gpu, ops: 200, keys: 1, batch: 1")
    options: list[str | Path] = ["--store", build_faulty(project, "hang"), "--call-timeout", "200ms"]
    shrunk = replay(project, tiny, *options, "--shrink", "5m")["shrunk"]
    assert shrunk["ops"] <= 3 < shrunk["original_ops"]
    assert "no answer" in replay(project, shrunk["path"], *options, "--shrink", "0s")["mismatches"][0]["actual"]


def test_what_cannot_be_shrunk_says_why(project: Project, trace: Path) -> None:
    assert "other trees" in replay(project, trace, "--store", build_faulty(project, "second_tree"))["not_shrunk"]
    assert "ran out" in replay(project, trace, "--policy", "dyng_default", "--shrink", "1us")["not_shrunk"]
    project.write("taken", "")
    assert "taken" in replay(project, trace, "--policy", "dyng_default", "--shrunk", "taken")["not_shrunk"]
    assert not (project.folder / "shrunk").exists()


def test_a_campaign_keeps_the_shrunk_trace(project: Project, trace: Path) -> None:
    plugin = build_faulty(project, "slot_tie")
    project.manifest(f"steps:\n  r: {{stage: replay, kind: cbst, inputs: {{traces: {trace}, plugin: {plugin}}}}}\n")
    record = project.run(code=1)
    path = project.document("r.report", "replay-cbst")["traces"][0]["shrunk"]["path"]
    text = project.engine("report", "m").stdout
    assert path in text and "engine get CAMPAIGN 'r.shrunk' -o shrunk" in text
    project.engine("get", "m", "r.shrunk", "-o", "shrunk")
    assert (project.folder / path).exists()
    replay(project, project.folder / record["campaign"] / "steps/r" / path, "--store", plugin, "--shrink", "0s")


def test_a_wrong_or_crashing_store_gets_no_time(project: Project) -> None:
    build_faulty(project, "lost_value")
    build_faulty(project, "erase_crash")
    project.manifest("""
        include: [builtin:policies]
        steps:
          s: {stage: time, kind: cbst, inputs: {wrong: ./lost_value.so, crash: ./erase_crash.so}, policy: escher_gpu,
              subjects: [cpu, wrong, crash], operations: [unfill, erase], rows: 50, batch: 5, runs: 1, warmup: 0}
    """)
    project.run(code=1)
    cells = project.document("s.summary", "summary")["cells"]
    untimed = [(cell["cell"], cell["subject"]) for cell in cells if cell["median_ns"] is None]
    assert untimed == [("unfill", "wrong"), ("erase", "crash")]
    assert "SIGABRT" in project.engine("report", "m").stdout


def test_an_unknown_subject_is_named(project: Project) -> None:
    project.manifest("include: [builtin:policies]\n"
                     "steps: {s: {stage: time, kind: cbst, policy: escher_gpu, subjects: [mine]}}\n")
    assert "subject 'mine': it is neither" in step_of(project.run(code=1), "s")["message"]


def test_the_shipped_manifest_times_every_operation(project: Project) -> None:
    text = (ROOT / "manifests/cbst-timing.yaml").read_text()
    project.write("m.yaml", text.replace("budget: $budget", "runs: 1\n    warmup: 0"))
    project.run("--set", "rows=300", "--set", "batch=40")
    cells = project.document("operations.summary", "summary", "cbst-timing")["cells"]
    assert [cell["cell"] for cell in cells if cell["oracle_ok"] and cell["median_ns"] > 0] == [
        "construct", "rebuild", "insert", "fill", "erase", "unfill", "compact"]
