"""ingest/cc, generate/schedules and replay/schedule, and the campaign that ships with them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from explored import FIXTURES, built
from project import BUILD, Json, Project, ran, step_of, validate

SEARCH = "stage: generate, kind: schedules, inputs: {program: ./program}"


@pytest.fixture(autouse=True)
def program(project: Project, tmp_path_factory: pytest.TempPathFactory) -> None:
    scenarios = built(tmp_path_factory, "scenarios", "-O1", FIXTURES / "interleavings/scenarios.c")
    shutil.copy(scenarios, project.folder / "program")


def report_of(project: Project, step: str, campaign: str = "m") -> Json:
    report = project.document(f"{step}.report", "schedules-report", campaign)
    for search in report["searches"]:
        validate("explore", search["result"])
    return report


def counts(report: Json) -> list[tuple[int, int]]:
    return [(search["result"]["schedules"], search["result"]["failing"]) for search in report["searches"]]


@pytest.mark.parametrize(
    "fields, mismatch",
    [
        ("arguments: [shared, 2], expect: complete", None),
        ("arguments: [shared, 2], expect: complete, limit: 1", "the limit of schedules was reached"),
        ("arguments: [shared, 2], expect: deadlock", "the expected deadlock did not occur in 2 schedules"),
        ("arguments: [philosophers, 2]", "an unexpected deadlock"),
        ("arguments: [philosophers, 2], expect: deadlock, containing: in dine", None),
        ("arguments: [philosophers, 2], expect: failure, containing: nowhere", "no failure's trace contains 'nowhere'"),
        ("arguments: [philosophers, 2], expect: race", "an unexpected deadlock"),
        ("arguments: [philosophers, 2], expect: anything", None),
    ],
)
def test_a_search_is_judged_by_what_was_expected(project: Project, fields: str, mismatch: str | None) -> None:
    project.manifest(f"steps:\n  s: {{{SEARCH}, {fields}}}\n  gate: {{stage: publish-gate, of: [s]}}")
    for _ in ("run", "cached"):
        record = project.run(code=3 if mismatch else 0)
        assert (mismatch or "") in step_of(record, "s").get("message", "")
    refusals = project.document("gate.verdict", "verdict")["refusals"]
    assert [refusal["reason"] for refusal in refusals] == report_of(project, "s")["mismatches"]
    assert len(refusals) == bool(mismatch)


def test_a_report_shows_the_trace_of_an_unexpected_failure(project: Project) -> None:
    project.manifest(f"steps:\n  s: {{{SEARCH}, arguments: [philosophers, 2]}}")
    folder = project.folder / project.run(code=1)["campaign"]
    (failure,) = report_of(project, "s")["searches"][0]["result"]["failures"]
    schedule = folder / "steps/s/schedules" / failure["schedule"]
    assert schedule.with_suffix(".txt").read_text() == failure["trace"]
    for form in ("text", "html", "junit"):
        assert "in dine" in project.engine("report", "m", "--format", form).stdout
    assert "deadlock" in project.engine("explore", "--schedule", schedule, "--", "./program", code=1).stdout


def test_a_report_places_an_expected_failure_and_says_why_a_search_is_not_complete(project: Project) -> None:
    project.manifest(f"""
        steps:
          cut: {{{SEARCH}, arguments: [shared, 2], limit: 1}}
          found: {{{SEARCH}, arguments: [philosophers, 2], expect: deadlock}}
    """)
    project.run()
    report = project.engine("report", "m", "--format", "md").stdout
    assert "cut is not complete: the limit of schedules" in report and "scenarios.c:" in report


def test_outputs_do_not_depend_on_the_number_of_cores(project: Project) -> None:
    project.manifest(f"""
        steps:
          all: {{{SEARCH}, arguments: [lost-wake-up, 2], strategy: pct, keep_going: true, expect: deadlock}}
          first: {{{SEARCH}, arguments: [philosophers, 5], strategy: random, expect: deadlock}}
          near: {{stage: generate, kind: schedules, inputs: {{program: ./program, near: first.schedules}},
                 keep_going: true, limit: 3000, expect: deadlock}}
    """)
    one, four = (project.run("-j", jobs, "--work", f"work{jobs}") for jobs in ("1", "4"))
    assert ran(four) == ["all", "first", "near"]
    assert [step["outputs"] for step in one["steps"]] == [step["outputs"] for step in four["steps"]]


COUNTER = """
    #include <assert.h>
    #include <pthread.h>
    static _Atomic int count;
    static void *add(void *unused) { ADD; return 0; }
    int main(void)
    {
        pthread_t thread;
        pthread_create(&thread, 0, add, 0);
        add(0);
        pthread_join(thread, 0);
        assert(count == 2);
    }
"""


def test_a_committed_schedule_is_a_regression_test_of_later_builds(project: Project) -> None:
    project.write("counter.c", COUNTER)
    project.manifest("""
        vars: {cflags: "'-DADD=count = count + 1'", exact: true, expect: pinned}
        steps:
          build: {stage: ingest, kind: cc, inputs: {source: ./counter.c}, cflags: $cflags}
          search: {stage: generate, kind: schedules, inputs: {program: build.program}, expect: assertion}
          replay: {stage: replay, kind: schedule, inputs: {program: build.program, schedules: ./pinned},
                   exact: $exact, expect: $expect}
    """)
    (project.folder / "pinned").mkdir()
    project.run()
    assert "replay was given no schedule" in project.engine("report", "m").stdout
    (project.folder / "pinned").rmdir()
    project.engine("get", "m", "search.schedules", "-o", "pinned")
    assert ran(project.run()) == ["replay"] and counts(report_of(project, "replay")) == [(1, 1)]

    fixed = ["--only", "replay", "--set", "cflags=-DADD=count++"]
    assert "another binary" in step_of(project.run(*fixed, code=1), "replay")["message"]
    assert "did not occur" in step_of(project.run(*fixed, "--set", "exact=false", code=1), "replay")["message"]
    project.run(*fixed, "--set", "exact=false", "--set", "expect=pass")
    unfixed = project.run("--set", "exact=false", "--set", "expect=pass", code=1)
    assert "an unexpected assertion" in step_of(unfixed, "replay")["message"]


@pytest.mark.parametrize(
    "step, code, message",
    [
        (f"{SEARCH}, strategy: random, expect: complete", 2, "never complete"),
        (f"{SEARCH}, containing: x", 2, "describes a failure"),
        (f"{SEARCH}, strategy: pct, preemptions: 1", 2, "pct takes `depth`"),
        ("stage: generate, kind: schedules, inputs: {program: /bin/true}", 1, "engine cc"),
        ("stage: replay, kind: schedule, inputs: {program: ./program, schedules: ./notes}", 1, "named *.schedule"),
        ("stage: replay, kind: schedule, inputs: {program: ./program, schedules: ./notes/a}", 1, "no schedule"),
        ("stage: ingest, kind: cc, inputs: {source: ./notes}", 1, "no file named *.c"),
        ("stage: ingest, kind: cc, inputs: {source: ./bad.c}", 1, "bad.c:1"),
    ],
)
def test_bad_input_is_named(project: Project, step: str, code: int, message: str) -> None:
    project.write("notes/a", "{")
    project.write("bad.c", "int main( {")
    project.manifest(f"steps:\n  s: {{{step}}}")
    assert message in project.engine("run", "m.yaml", code=code).stderr


def test_the_shipped_campaign_is_green_in_an_installation_whose_runtime_is_in_the_key(
    project: Project, tmp_path: Path
) -> None:
    prefix = tmp_path / "installed here"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True)

    def installed(*arguments: str, code: int = 0) -> str:
        done = subprocess.run(
            [prefix / "bin/engine", *arguments], cwd=project.folder, env=project.env, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    campaign = ["builtin:commit-concurrency", "--set", "rivals=writer", "--set", "samples=200"]
    assert json.loads(installed("run", "--json", *campaign))["status"] == "ok"
    installed("audit", "commit-concurrency")
    assert counts(report_of(project, "pinned", "commit-concurrency")) == [(1, 1), (1, 1)]
    assert counts(report_of(project, "committed", "commit-concurrency")) == [(1, 1)] * 3
    assert counts(report_of(project, "nearby", "commit-concurrency")) == [(200, 0)]

    for step in ("hole-closed", "nearby"):
        record = json.loads(installed("run", "--json", *campaign, "--set", "guards=AB", "--only", step, code=1))
        assert "the log has no ghost entry" in step_of(record, step)["message"]

    with open(prefix / "lib/engine/explore.o", "ab") as runtime:
        runtime.write(b"\0")
    assert "explore.o" in installed("plan", *campaign)
