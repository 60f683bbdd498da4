"""Plug-ins that misbehave, the kind replay/cbst, trace sets, and the shipped campaign."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from cbst import generated, places, replay
from cbst_trace import HEADER, SIDE_FILE, real_traces
from project import BUILD, ROOT, Json, Project, states, step_of, validate

STORES = BUILD.resolve() / "lib/engine/cbst"


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("built")
    model = f'-DMODEL_PATH="{STORES / "model.so"}"'
    source = ROOT / "tests/e2e/cbst_faulty.c"
    subprocess.run(["cc", "-shared", "-fPIC", model, source, "-o", folder / "faulty.so"], check=True)
    generated("delta").up_to(6).write(folder / "t.cbt")
    return folder


@pytest.fixture
def faulty(project: Project, built: Path) -> Project:
    shutil.copytree(built, project.folder, dirs_exist_ok=True)
    return project


def with_fault(project: Project, fault: str, *options: str, code: int = 1) -> Json:
    project.env["FAULT"] = fault
    return replay(project, "t.cbt", "--store", "faulty.so", *options, code=code)["traces"][0]


@pytest.mark.parametrize(
    "fault, options, message",
    [
        ("crash", [], "killed by SIGKILL in apply"),
        ("exit", [], "exit status 0 in apply"),
        ("status", [], "unknown status 77"),
        ("broken", [], "apply failed"),
        ("nodes", [], "1099511627776 as the number of nodes"),
        ("unwritten", [], "read_keys: the keys do not ascend"),
        ("long-mapping", [], "apply wrote past the end of its buffer"),
        ("extra-record", [], "read_records wrote past the end of its buffer"),
        ("inputs", [], "apply changed its inputs"),
        ("long-row", [], "far more than there should be"),
        ("negative-row", [], "a row of -1 values"),
        ("ranks", ["--read", "touched"], "read_touched gave ranks"),
    ],
)
def test_a_failure_is_a_mismatch_at_its_op(faulty: Project, fault: str, options: list[str], message: str) -> None:
    report = with_fault(faulty, fault, *options)
    (found,) = report["mismatches"]
    assert (found["op_index"], found["op"], found["field"]) == (2, generated("delta").ops[2]["op"], "store")
    assert message in found["actual"] and report["compared"] == 2


def test_a_store_that_hangs_is_ended(faulty: Project) -> None:
    (found,) = with_fault(faulty, "hang", "--call-timeout", "1s")["mismatches"]
    assert found["field"] == "store" and found["actual"].startswith("no answer for 1")


@pytest.mark.parametrize("fault, message", [("crash-in-open", "loaded and opened"), ("crash-in-close", "in close")])
def test_a_crash_outside_any_operation_fails_too(faulty: Project, fault: str, message: str) -> None:
    (found,) = with_fault(faulty, fault)["mismatches"]
    assert found["op"] is None and found["actual"].startswith("killed by SIGABRT") and message in found["actual"]


def test_a_crash_spoils_no_other_trace(faulty: Project) -> None:
    generated("churn").up_to(1).write(faulty.folder / "short.cbt")
    faulty.env["FAULT"] = "crash"
    report = replay(faulty, "t.cbt", "short.cbt", "t.cbt", "--store", "./faulty.so", "-j", "2", code=1)
    counts = [(trace["path"], trace["mismatch_count"]) for trace in report["traces"]]
    assert counts == [("t.cbt", 1), ("short.cbt", 0), ("t.cbt", 1)]


def test_what_a_store_prints_stays_out_of_the_report(faulty: Project) -> None:
    assert with_fault(faulty, "chatter", code=0)["compared"] == 7


def test_a_store_cannot_hide_a_change(faulty: Project) -> None:
    assert places(with_fault(faulty, "passing-change")["mismatches"]) == {(2, "length")}
    found = with_fault(faulty, "hidden-change", "--read", "touched")["mismatches"]
    assert places(found) == {(6, "unreported_change"), (6, "length")} and {m["key"] for m in found} == {701}
    assert {m["op_index"] for m in with_fault(faulty, "silent", "--read", "touched")["mismatches"]} == {2}


@pytest.mark.parametrize(
    "fault, message",
    [
        ("no-device", "the store faulty.so cannot be opened: no device was found"),
        ("version", "was built for version 2"),
        ("no-apply", "lacks 'apply'"),
        ("no-table", "is no CBST store"),
    ],
)
def test_a_store_that_cannot_be_used_is_an_error(faulty: Project, fault: str, message: str) -> None:
    faulty.env["FAULT"] = fault
    result = faulty.engine("replay", "t.cbt", "--store", "faulty.so", code=1)
    assert message in result.stderr and not result.stdout


def test_a_file_that_is_no_library_is_named(faulty: Project) -> None:
    assert "t.cbt: invalid ELF header" in faulty.engine("replay", "t.cbt", "--store", "t.cbt", code=1).stderr


def test_cuda_without_a_toolkit_or_a_gpu_says_so(faulty: Project) -> None:
    faulty.env["CUDA_VISIBLE_DEVICES"] = ""
    message = faulty.engine("replay", "t.cbt", "--store", "cuda", code=1).stderr
    assert ("cuda.so cannot be opened" if (STORES / "cuda.so").exists() else "CUDA toolkit") in message


def replay_manifest(project: Project, fields: str) -> None:
    project.manifest(f"""
        include: [builtin:policies, builtin:field_sets]
        steps:
          check: {{stage: replay, kind: cbst, shrink: 0s, {fields}}}
          gate: {{stage: publish-gate, of: [check]}}
    """)


@pytest.mark.parametrize(
    "fields", ["inputs: {t: ./t.cbt}, store: faulty.so", "inputs: {t: ./t.cbt, plugin: ./faulty.so}"]
)
def test_a_plugins_digest_is_in_the_key(faulty: Project, fields: str) -> None:
    replay_manifest(faulty, fields)
    assert [states(faulty.run())["check"] for _ in range(2)] == ["ran", "cached"]
    with (faulty.folder / "faulty.so").open("ab") as library:
        library.write(b"\0")
    assert states(faulty.run())["check"] == "ran"
    report = faulty.document("check.report", "replay-cbst")
    assert report["store_sha256"] == hashlib.sha256((faulty.folder / "faulty.so").read_bytes()).hexdigest()
    assert (report["read"], report["traces"][0]["path"]) == ("all", "t.cbt")


def test_the_gate_refuses_a_mismatch_also_from_the_cache(faulty: Project) -> None:
    replay_manifest(faulty, "inputs: {traces: ./t.cbt}, store: ./faulty.so, env: {FAULT: crash}, fields: semantic")
    for _ in range(2):
        assert "mismatched" in step_of(faulty.run(code=3), "check")
        (refusal,) = faulty.document("gate.verdict", "verdict")["refusals"]
        assert "t.cbt, op 2" in refusal["reason"] and "SIGKILL" in refusal["reason"]
    assert "killed by SIGKILL in apply" in faulty.engine("report", "m", "--format", "md", code=0).stdout


def test_a_gather_is_replayed_in_one_step(project: Project) -> None:
    project.manifest("""
        include: [builtin:policies]
        steps:
          w: {stage: generate, kind: cbst-trace, each: {p: [escher_gpu, mosp_escher]}, policy: $p, ops: 20}
          check: {stage: replay, kind: cbst, gather: {traces: w.trace}}
    """)
    project.run()
    traces = project.document("check.report", "replay-cbst")["traces"]
    assert [(t["path"], t["policy"], t["compared"]) for t in traces] == [
        ("p=escher_gpu", "escher_gpu", 20),
        ("p=mosp_escher", "mosp_escher", 20),
    ]


def test_the_verb_writes_a_campaign_only_if_asked(project: Project) -> None:
    trace = generated("churn").up_to(0)
    trace.write(project.folder / "plain.cbt")
    trace.ops[0]["in.keys"].storage = SIDE_FILE
    side = trace.write(project.folder / "case/trace.cbt").with_suffix(".blob")
    subprocess.run(["zstd", "-q", "--rm", side], check=True)
    arguments = ["plain.cbt", "case/trace.cbt", "--policy", "dyng_default", "--fields", "offsets", "--store", "cpu"]
    direct = replay(project, *arguments)
    assert not (project.folder / "results").exists() and not (project.folder / ".engine").exists()
    kept = replay(project, *arguments, "--results", "results")
    assert {**kept, "traces": 0} == {**direct, "traces": 0}
    assert project.document("replay.report", "replay-cbst", "replay") == kept
    project.engine("audit", "replay")


def test_a_campaign_does_not_replay_a_neighbour_of_the_trace_in_its_place(project: Project) -> None:
    generated("churn").up_to(0).write(project.folder / "case/sound.cbt")
    project.write("case/given", "")
    project.write("case/given.blob", "")
    assert "must be the only *.cbt" in project.engine("replay", "case/given", "--results", "results", code=2).stderr


def listing_of(folder: Path, below: str = "") -> str:
    files = sorted(path for path in (folder / below).rglob("*") if path.is_file() and path.name != "MANIFEST.sha256")
    return "".join(f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.relative_to(folder / below)}\n" for f in files)


def make_set(project: Project, entry: str = "") -> Path:
    """A set with a trace whose only tree has no digests, and a manifest that checks and replays it."""
    folder = project.folder / "set"
    trace = generated("churn").up_to(0)
    trace.write(folder / "one/trace.cbt")
    trace.tagged(HEADER)[0]["mode"] = "batches"
    del trace.ops[0]["digest.mode"]
    trace.write(folder / "two/trace.cbt")
    project.write("set/info.json", '{"mode": "batches", "hash_only": []}')
    (folder / "MANIFEST.sha256").write_text(listing_of(folder))
    whole, case = (hashlib.sha256(listing_of(folder, below).encode()).hexdigest() for below in ("", "one"))
    project.manifest(f"""
        trace_sets: {{own: {{manifest_sha256: {whole}, cases: {{one: {case}}}, {entry}}}}}
        steps:
          checked: {{stage: ingest, kind: cbst-traces, inputs: {{set: ./set}}, trace_set: own}}
          check: {{stage: replay, kind: cbst, inputs: {{traces: checked.traces}}}}
    """)
    return folder


def test_the_catalog_says_what_a_set_excuses(project: Project) -> None:
    make_set(project)
    assert "two/trace.cbt, op 0 (construct)" in step_of(project.run(code=1), "check")["message"]
    folder = make_set(project, "mode: batches")
    manifest = folder / "MANIFEST.sha256"
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    project.run()
    project.engine("get", "m", "checked.traces", "-o", "copy")
    checked = json.loads((project.folder / "copy/trace-set.json").read_text())
    validate("trace-set", checked)
    assert (checked["files"], checked["traces"]) == (3, 2)


@pytest.mark.parametrize(
    "edit, message",
    [
        ("echo >> two/trace.cbt", "'two/trace.cbt' hashes to"),
        ("rm two/trace.cbt", "lists 'two/trace.cbt', which is missing"),
        ("touch two/more", "'two/more' is not in MANIFEST.sha256"),
        ("sed -i /two/d MANIFEST.sha256; rm -r two", "pins its manifest to"),
        ("echo >> one/trace.cbt; sha256sum info.json */* > MANIFEST.sha256", "pins one/ to"),
        ("echo junk >> MANIFEST.sha256", "MANIFEST.sha256:4: expected 64 hex digits"),
        ("rm MANIFEST.sha256", "must be a folder with a MANIFEST.sha256"),
    ],
)
def test_a_set_that_differs_from_its_hashes_is_refused(project: Project, edit: str, message: str) -> None:
    subprocess.run(edit, shell=True, check=True, cwd=make_set(project, "mode: batches"))
    assert message in step_of(project.run(code=1), "checked")["message"]


def test_the_originals_sets_have_their_published_hashes(project: Project) -> None:
    project.manifest(f"""
        include: [builtin:trace_sets]
        steps:
          all: {{stage: ingest, kind: cbst-traces, inputs: {{set: {real_traces()}}}}}
          pinned:
            stage: ingest
            kind: cbst-traces
            inputs: {{set: {real_traces()}/sets/mosp_escher_targeted}}
            trace_set: mosp_escher_targeted
          check: {{stage: replay, kind: cbst, inputs: {{all: all.traces, pinned: pinned.traces}}}}
    """)
    project.run()
    assert len(project.document("check.report", "replay-cbst")["traces"]) == 16


def test_the_shipped_campaign_runs_on_generated_traces_or_a_folder(project: Project) -> None:
    record = project.run("--set", "ops=50", manifest="builtin:cbst-parity")
    assert sum(step["stage"] == "replay" for step in record["steps"]) == 12
    generated("churn").up_to(9).write(project.folder / "own/t.cbt")
    project.run("--set", "ops=50", "--set", "traces=./own", manifest="builtin:cbst-parity")
    assert project.document("replay[store=cpu].report", "replay-cbst", "cbst-parity")["totals"]["compared"] == 10
