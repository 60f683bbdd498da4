"""calibrate and publish-gate steps, with real measurements and with forged calibrations."""

import base64
import json
import shutil

import pytest
from evidence import sign
from project import ROOT, Json, Project, states, step_of

FIXTURES = ROOT / "fixtures" / "calibration"
DEVELOPMENT = "development_only_loaded_host"


def campaign(project: Project, calibration: str = "policy: shared-host", gate: str = "", new: int = 100) -> None:
    """The subjects report a figure of their own, so that verdicts do not depend on the host's noise."""
    project.manifest(
        f"""
        include: [builtin:policies]
        policies:
          patient: {{like: shared-host, min_runs: 17}}
          impossible: {{like: shared-host, max_flush: 1ns}}
        steps:
          calibration: {{stage: calibrate, of: speed, {calibration}}}
          speed:
            stage: time
            subjects: {{old: echo 100, new: echo {new}}}
            metrics: {{cost: {{pattern: '[0-9]+', better: lower}}}}
            judge: [cost]
            runs: 6
          gate: {{stage: publish-gate, of: [speed], {gate}}}
          announce: {{stage: generate, inputs: {{verdict: gate.verdict}}, run: 'true'}}
        """
    )


def refusals(project: Project) -> str:
    return " ".join(refusal["reason"] for refusal in project.document("gate.verdict", "verdict")["refusals"])


def assert_class(summary: Json, record: Json, expected: str) -> None:
    """By design one calibration in many calls identical commands different, and must then say so."""
    assert summary["evidence_class"] == (DEVELOPMENT if record["held_out_claims"] else expected), summary["reasons"]
    assert summary["claim_eligible"] == (summary["evidence_class"] != DEVELOPMENT)


@pytest.mark.parametrize(
    "policy, rounds, expected",
    [
        ("shared-host", 14, "calibrated_shared_host"),
        ("patient", 17, "calibrated_custom_policy"),
        ("impossible", 14, DEVELOPMENT),
    ],
)
def test_a_calibration_labels_the_run(project: Project, policy: str, rounds: int, expected: str) -> None:
    campaign(project, f"policy: {policy}")
    assert project.run()["status"] == "ok"
    record = project.document("calibration.record", "calibration")
    assert_class(project.document("speed.summary", "summary"), record, expected)
    assert record["runs"] == rounds
    for step in ("calibration", "speed"):
        rows = project.rows(f"{step}.rows")
        probes = [row for row in rows if row["row"] == "probe"]
        assert [probe["when"] for probe in probes] == ["start", "end"]
        assert all(probe["flush_ns"] > 0 and probe["small_files_per_second"] > 0 for probe in probes)
        assert all(0 <= row["load_per_core"] <= 1 for row in rows if row["row"] in ("run", "probe"))


def test_the_shipped_quiet_policy_is_the_one_that_its_class_stands_for(project: Project) -> None:
    shutil.copytree(FIXTURES / "quiet", project.folder / "earlier")
    statement = {"subject": [{"name": "campaign.json", "digest": {"sha256": ""}}],
                 "predicate": {"runDetails": {"builder": {}}}}
    payload = base64.b64encode(json.dumps(statement).encode()).decode()
    project.write("earlier/provenance.json", json.dumps({"payload": payload}))
    project.engine("keygen", "-o", project.key)
    sign(project.folder / "earlier", project.key)
    campaign(project, "record: ./earlier")
    project.run()
    assert project.document("calibration.record", "calibration")["evidence_class"] == "calibrated_quiet_host"


def test_an_earlier_calibration_is_judged_under_the_present_policy(project: Project) -> None:
    campaign(project)
    first = step_of(project.run(), "calibration")["outputs"]["rows"]["sha256"]
    campaign(project, "policy: shared-host, record: ./results/m/latest")
    assert step_of(project.run(), "calibration")["outputs"]["rows"]["sha256"] == first
    record = project.document("calibration.record", "calibration")
    assert_class(project.document("speed.summary", "summary"), record, "calibrated_shared_host")

    campaign(project, "policy: patient, record: ./results/m/latest")
    project.run()
    assert "has 14 rounds" in " ".join(project.document("speed.summary", "summary")["reasons"])
    campaign(project, "policy: shared-host, record: ./results/m/latest", new=99)
    project.run()
    assert "'new' is not the one that was calibrated" in project.engine("report", "m").stdout


def test_an_earlier_calibration_holds_only_for_the_same_vars(project: Project) -> None:
    steps = "include: [builtin:policies]\nvars: {n: 1}\nsteps:\n  s: {stage: time, subjects: [seq $n], runs: 1}\n"
    project.manifest(steps + "  c: {stage: calibrate, of: s, policy: shared-host}")
    project.run()
    project.manifest(steps + "  c: {stage: calibrate, of: s, policy: shared-host, record: ./results/m/latest}")
    project.run("--set", "n=2")
    assert "other fields, vars" in " ".join(project.document("s.summary", "summary")["reasons"])


def test_another_hosts_calibration_gives_no_claim(project: Project) -> None:
    shutil.copytree(FIXTURES / "quiet", project.folder / "earlier")
    campaign(project, "record: ./earlier", "require: {evidence_class: calibrated_quiet_host}")
    assert project.run(code=3)["status"] == "refused"
    assert "no signature vouches for" in refusals(project)
    assert "made on another machine" in " ".join(project.document("speed.summary", "summary")["reasons"])


@pytest.mark.parametrize(
    "forgery, words",
    [
        ("edited", "is stated as nothing but the rows give"),
        ("resealed", "does not follow from its rows"),
        ("copied", "is of other rows"),
        ("invented", "rows are not sound"),
    ],
)
def test_a_forged_calibration_is_refused(project: Project, forgery: str, words: str) -> None:
    shutil.copytree(FIXTURES / forgery, project.folder / "earlier")
    campaign(project, "record: ./earlier")
    record = project.run(code=3)
    assert (record["status"], states(record)["announce"]) == ("refused", "skipped")
    assert words in refusals(project)
    assert project.document("speed.summary", "summary")["evidence_class"] == DEVELOPMENT
    assert " met\n" not in project.engine("report", "m").stdout


@pytest.mark.parametrize("new, words", [(104, ""), (106, "has regressed: the change is between +6.0% and +6.0%")])
def test_max_regression(project: Project, new: int, words: str) -> None:
    campaign(project, gate="require: {max_regression: 5%}", new=new)
    project.run(code=3 if words else 0)
    assert words in refusals(project)


@pytest.mark.parametrize(
    "step, require, words",
    [
        ("{stage: time, subjects: ['true'], runs: 6}", "max_regression: 5%", "nothing to judge"),
        ("{stage: generate, run: 'true'}", "evidence_class: calibrated_shared_host", "nothing to judge"),
        ("{stage: time, subjects: [sleep 0.01, 'true'], runs: 5}", "max_regression: 5%", "is unresolved"),
        ("{stage: time, subjects: ['true'], runs: 1}", "evidence_class: calibrated_shared_host", "not calibrated"),
        ("{stage: time, subjects: ['true'], check: 'false', runs: 1}", "", "the oracle failed"),
        ("{stage: generate, run: 'true'}", "", "nothing to judge"),
        ("{stage: time, subjects: ['true'], cleanup: 'false', runs: 1}", "", "cleanup: exit status 1"),
        ("{stage: time, subjects: ['false'], runs: 1}", "", "exit status 1"),
        (
            "{stage: time, subjects: [echo 100, echo 90], runs: 6, judge: [rate],"
            " metrics: {rate: {pattern: '.+', better: higher}}}",
            "max_regression: 5%",
            "has regressed",
        ),
    ],
)
def test_the_gate_refuses(project: Project, step: str, require: str, words: str) -> None:
    project.manifest(f"steps:\n  s: {step}\n  gate: {{stage: publish-gate, of: s, require: {{{require}}}}}")
    assert project.run(code=3)["status"] == "refused"
    assert words in refusals(project)


def test_each_instance_has_its_own_calibration_and_the_gate_takes_them_all(project: Project) -> None:
    project.manifest(
        """
        include: [builtin:policies]
        steps:
          data: {stage: generate, each: {n: [1, 2]}, run: echo $n > $file, outputs: [file]}
          speed: {stage: time, inputs: {file: data.file}, subjects: [grep -x $n $file], runs: 1}
          calibration: {stage: calibrate, of: speed, policy: shared-host}
          gate: {stage: publish-gate, of: [speed, calibration]}
        """
    )
    project.run()
    judged = project.document("gate.verdict", "verdict")["steps"]
    assert [(step["id"], step["recomputed"]) for step in judged] == [
        (f"{name}[n={n}]", True) for name in ("speed", "calibration") for n in (1, 2)
    ]
    for n in (1, 2):
        record = project.document(f"calibration[n={n}].record", "calibration")
        assert_class(project.document(f"speed[n={n}].summary", "summary"), record, "calibrated_shared_host")


def test_a_report_refuses_an_edited_summary(project: Project) -> None:
    project.manifest("steps: {s: {stage: time, subjects: ['true'], runs: 1}}")
    project.run()
    summary = project.folder / "results/m/latest/steps/s/summary.json"
    summary.write_text(summary.read_text().replace('"claim_eligible": false', '"claim_eligible": true'))
    for form in ("text", "json"):
        assert "was changed" in project.engine("report", "m", "--format", form, code=1).stderr


@pytest.mark.parametrize("limit, rounds, code", [("50%", 16, 0), ("12%", 32, 3)])
def test_rounds_go_on_while_the_interval_crosses_the_limit(project: Project, limit: str, rounds: int,
                                                           code: int) -> None:
    """Each arm of `new` reports 110 in its first eight runs and 114 from then on, so it is slower from the start."""
    project.manifest(
        f"""
        steps:
          speed:
            stage: time
            subjects: {{old: echo 100, new: 'echo >> n; [ $(wc -l < n) -le 8 ] && echo 110 || echo 114'}}
            metrics: {{cost: {{pattern: '[0-9]+', better: lower}}}}
            judge: [cost]
            budget: 5m
          gate: {{stage: publish-gate, of: [speed], require: {{max_regression: {limit}}}}}
        """
    )
    project.run(code=code)
    assert project.document("speed.summary", "summary")["cells"][0]["runs"] == rounds
    assert [each["cause"] for each in project.document("gate.verdict", "verdict")["refusals"]] == ["regressed"][:code]
