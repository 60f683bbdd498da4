"""time/command steps in a manifest."""

import hashlib
import os
import statistics
import textwrap
from pathlib import Path

import pytest
from project import Json, Project, ran, step_of
from steps import wait_until

LARGE = 32 << 20


def timing(project: Project, fields: str, before: str = "", code: int = 0) -> Json:
    """Runs a time step named t, after the steps in `before`, and returns its summary."""
    body = textwrap.indent(textwrap.dedent(fields).strip(), "    ")
    project.manifest(f"steps:\n{textwrap.indent(textwrap.dedent(before), '  ')}\n  t:\n    stage: time\n{body}\n")
    project.run(code=code)
    return project.document("t.summary", "summary")


def runs_of(project: Project, warmup: bool = False) -> list[Json]:
    return [row for row in project.rows("t.rows") if row["row"] == "run" and row["warmup"] == warmup]


def lines(path: Path) -> list[str]:
    return path.read_text().splitlines()


def test_the_summary_follows_from_rows_in_their_seeded_order(project: Project) -> None:
    summary = timing(project, "subjects: {quick: 'true', slow: sleep 0.03}\nruns: 8\nwarmup: 2\nseed: 7")
    rows = runs_of(project)
    arms = ["quick", "quick_aa", "slow", "slow_aa"]
    expected = [
        arm
        for turn in range(8)
        for arm in sorted(arms, key=lambda arm: hashlib.sha256(f"7\ncommand\n{turn}\n{arm}".encode()).digest())
    ]
    assert [row["arm"] for row in rows] == expected
    assert len(runs_of(project, warmup=True)) == 8

    walls = {arm: [row["wall_ns"] for row in rows if row["arm"] == arm] for arm in arms}
    assert [(cell["subject"], cell["runs"], cell["median_ns"]) for cell in summary["cells"]] == [
        (arm, 8, statistics.median(walls[arm])) for arm in ("quick", "slow")
    ]
    (comparison,) = summary["comparisons"]
    ratios = sorted(slow / quick for quick, slow in zip(walls["quick"], walls["slow"]))
    assert comparison["ci"] == pytest.approx([ratios[0], ratios[-1]])
    assert comparison["ratio"] == pytest.approx(statistics.geometric_mean(ratios[3:5]))
    assert min(walls["slow"]) > 30e6
    assert (summary["evidence_class"], summary["claim_eligible"]) == ("development_only_loaded_host", False)


FIGURES = """
    metrics: {score: {pattern: 'score (\\S+)', unit: op/s, better: higher}}
    judge: [score]
"""


@pytest.mark.parametrize("other, verdict", [(150, "faster"), (101, "same"), (50, "slower")])
def test_without_runs_a_cell_stops_at_its_first_verdict(project: Project, other: int, verdict: str) -> None:
    summary = timing(project, f"{FIGURES}    subjects: {{a: echo score 100, b: echo score {other}}}\n    budget: 5m")
    (comparison,) = summary["comparisons"]
    assert (comparison["metric"], comparison["verdict"]) == ("score", verdict)
    assert comparison["ratio"] == pytest.approx(other / 100)
    assert [cell["runs"] for cell in summary["cells"]] == [16, 16]
    assert summary["level"] == pytest.approx(0.05 / 7)
    assert summary["cells"][1]["metrics"]["score"]["median"] == other


def test_a_spent_budget_still_leaves_room_for_a_verdict(project: Project) -> None:
    summary = timing(project, f"{FIGURES}    subjects: {{a: echo score 1, b: echo score 2}}\n    budget: 1ns")
    assert [cell["runs"] for cell in summary["cells"]] == [9, 9]
    assert summary["comparisons"][0]["verdict"] == "faster"


def test_too_few_runs_are_pointed_out_beforehand(project: Project) -> None:
    project.manifest("steps: {t: {stage: time, runs: 5, subjects: {a: 'true', b: sleep 0.01}}}")
    told = project.engine("run", "m.yaml").stderr
    assert 0 <= told.index("With 5 runs no verdict is possible") < told.index("ran ")
    (comparison,) = project.document("t.summary", "summary")["comparisons"]
    assert (comparison["verdict"], comparison["ci"], comparison["floor"]) == ("unresolved", None, None)


def test_a_measurement_is_never_cached(project: Project) -> None:
    timing(project, "inputs: {f: g.f}\nsubjects: [cat $f]\nruns: 1", "g: {stage: generate, run: '> $f', outputs: [f]}")
    assert ran(project.run()) == ["t"]


@pytest.mark.parametrize("other, shell", [("cat $f", False), ("cat $f | cat", True), ("X=1 cat $f", True)])
def test_all_subjects_get_a_shell_if_any_needs_one(project: Project, other: str, shell: bool) -> None:
    project.write("f", "text")
    # bash passes SHLVL on, even to a command that takes its place.
    check = f"check: test $subject = b || {'' if shell else '! '}grep -q ^SHLVL="
    timing(project, f"inputs: {{f: ./f}}\nsubjects: {{a: env, b: '{other}'}}\n{check}\nruns: 1")
    assert {row["shell"] for row in runs_of(project)} == {shell}


def test_values_reach_a_direct_command_as_text(project: Project) -> None:
    project.manifest(
        """
        vars: {v: '; $(exit 1) *'}
        steps:
          t: {stage: time, runs: 1, subjects: ['printf "<%s>" "$v"'], check: 'grep -qxF "<$v>"'}
        """
    )
    project.run()
    assert [(row["shell"], row["oracle_ok"]) for row in runs_of(project)] == [(False, True)] * 2


def test_hooks_run_in_order_in_each_arms_own_folder(project: Project) -> None:
    log = project.folder / "log"
    steps = {name: f'echo "$PWD {name}" >> {log}' for name in ("setup", "prepare", "check", "cleanup", "run")}
    hooks = "".join(f"{name}: {command}\n" for name, command in steps.items() if name != "run")
    summary = timing(project, f"{hooks}subjects:\n  a: {steps['run']}\n  b: {steps['run']}\nruns: 2")
    by_folder: dict[str, list[str]] = {}
    for line in lines(log):
        folder, name = line.rsplit(" ", 1)
        by_folder.setdefault(folder, []).append(name)
    assert list(by_folder.values()) == [["setup", *["prepare", "run", "check"] * 3, "cleanup"]] * 4
    assert len({len(folder) for folder in by_folder}) == 1
    assert [cell["oracle_ok"] for cell in summary["cells"]] == [True, True]


def test_hooks_are_not_timed(project: Project) -> None:
    timing(project, "subjects: ['true']\nprepare: sleep 0.4\ncheck: sleep 0.4\nruns: 1\nwarmup: 0")
    assert min(row["wall_ns"] for row in runs_of(project)) < 0.4e9


FAILS_THIRD_TIME = "echo >> n; test $(wc -l < n) -lt 3"


@pytest.mark.parametrize(
    "subject, words",
    [
        (f"{{run: '{FAILS_THIRD_TIME}'}}", "exit status 1"),
        ("{run: 'echo gone wrong >&2; kill -SEGV $$'}", "killed by SIGSEGV: gone wrong"),
        ("{run: 'false | cat'}", "exit status 1"),
        ("{run: 'yes | head -1'}", "pipefail"),
        ("{run: sleep 60}", "timed out"),
        (f"{{run: 'true', check: '{FAILS_THIRD_TIME}'}}", "check: exit status 1"),
        ("{run: 'true', prepare: exit 4}", "prepare: exit status 4"),
        ("{run: 'true', setup: exit 5}", "setup: exit status 5"),
        ("{run: ./missing}", "No such file"),
        ("{run: 'true', service: {run: exit 6}}", "the service died: exit status 6"),
        ("{run: 'true', service: {run: 'echo stuck; sleep 60', ready_timeout: 500ms}}", "it printed: stuck"),
    ],
)
def test_a_failed_run_is_never_a_sample(project: Project, subject: str, words: str) -> None:
    summary = timing(project, f"subjects: {{good: 'true', bad: {subject}}}\nruns: 6\nrun_timeout: 2s", code=1)
    good, bad = summary["cells"]
    assert (good["runs"], good["error"]) == (6, None)
    assert (bad["runs"], bad["median_ns"], bad["oracle_ok"]) == (0, None, False)
    assert words in bad["error"]
    assert [(item["ratio"], item["verdict"]) for item in summary["comparisons"]] == [(None, "unresolved")]


def test_a_failed_cleanup_fails_the_campaign(project: Project) -> None:
    project.manifest("steps: {t: {stage: time, runs: 1, subjects: ['true'], cleanup: exit 3}}")
    assert step_of(project.run(code=1), "t")["message"] == "cleanup: exit status 3"


@pytest.mark.parametrize(
    "printed, words", [("nothing", "nothing in the output matches"), ("score 1,234", "'1,234' is not a plain number")]
)
def test_a_figure_that_cannot_be_read_fails_the_run(project: Project, printed: str, words: str) -> None:
    summary = timing(project, f"{FIGURES}    subjects: ['echo {printed}']\n    runs: 1", code=1)
    assert words in summary["cells"][0]["error"]


def test_a_figure_is_the_last_match_in_either_stream(project: Project) -> None:
    subjects = r"""{a: 'printf "score 1\r\nscore 2.5\r\n"', b: 'echo score 1e3 >&2'}"""
    summary = timing(project, f"{FIGURES}    subjects: {subjects}\n    runs: 1")
    assert [cell["metrics"]["score"]["median"] for cell in summary["cells"]] == [2.5, 1000]


@pytest.mark.parametrize(
    "fields, words",
    [
        ("subjects: {}", "is empty"),
        ("subjects: [a, a]", "two subjects are called 'a'"),
        ("subjects: {a: x, a_aa: y}", "name of the twin"),
        ("subjects: [a], cpus: 3-1", "'cpus' takes"),
        ("subjects: [a], judge: [walls]", "wall"),
        ("subjects: [a], metrics: {m: {pattern: '(', better: lower}}", "metric 'm'"),
        ("subjects: [a], metrics: {m: {pattern: x}}", "'better' is missing"),
        ("subjects: [a], metrics: {wall: {pattern: x, better: lower}}", "wall"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(project: Project, fields: str, words: str) -> None:
    project.manifest(f"steps: {{t: {{stage: time, {fields}}}}}")
    told = project.engine("check", "m.yaml", code=2).stderr
    assert told.startswith("m.yaml:3:") and words in told


def test_each_arm_has_its_own_service_and_none_outlives_the_step(project: Project) -> None:
    log = project.folder / "log"
    timing(
        project,
        f"""
        service:
          run: echo "$$ $port $subject" >> {log}; sleep 0.2; echo $port > up; exec sleep 600
          ready: test -s up
        subjects: {{a: grep -qx $port up, b: grep -qx $port up}}
        runs: 2
        """,
    )
    pids, ports, subjects = zip(*(line.split() for line in lines(log)))
    assert len(set(ports)) == 4 and subjects == ("a", "a", "b", "b")
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)


def test_the_death_of_a_service_fails_the_cell(project: Project) -> None:
    summary = timing(
        project,
        """
        service: {run: echo $$ > pid; exec sleep 600, ready: test -s pid}
        subjects: ['echo >> n; [ $(wc -l < n) -lt 3 ] || { kill $(cat pid); sleep 0.2; }']
        runs: 4
        """,
        code=1,
    )
    assert "the service died: killed by SIGTERM" in summary["cells"][0]["error"]


def test_a_twin_runs_its_own_copy_of_a_program_but_shares_large_data(project: Project) -> None:
    log = project.folder / "log"
    project.write("tool/bin/show", f'#!/bin/sh\nstat -Lc %i "$0" "$1" | xargs >> {log}\n', executable=True)
    (project.folder / "data").write_bytes(bytes(LARGE))
    timing(project, "inputs: {t: ./tool, d: ./data}\nsubjects: {own: $t/bin/show $d, outside: cat $d}\nruns: 1")
    programs, data = zip(*(line.split() for line in lines(log)))
    assert (len(set(programs)), len(set(data))) == (2, 1)
    assert {row["subject"]: row["twin_program"] for row in runs_of(project)} == {
        "own": "own copy",
        "outside": "same path",
    }


def test_no_subject_can_spoil_anothers_input(project: Project) -> None:
    fields = "inputs: {f: ./f}\nsubjects: {reader: test -s $f, spoiler: 'true > $f'}\nruns: 3"
    project.write("f", "text")
    reader, spoiler = timing(project, fields)["cells"]
    assert (reader["runs"], reader["notes"]) == (3, [])
    assert "changed their own copy of the input 'f'" in spoiler["notes"][0]

    (project.folder / "f").write_bytes(bytes(LARGE))
    assert "the input 'f' was changed" in step_of(project.run(code=1), "t")["message"]


@pytest.mark.parametrize("counters", ["", "syscr"])
def test_what_a_run_leaves_behind_is_gone_before_the_next(project: Project, counters: str) -> None:
    pid = project.folder / "pid"
    leaver, checker = f"sleep 600 & echo $! > {pid}", f"! test -s {pid} || ! test -e /proc/$(cat {pid})"
    subjects = f"subjects: {{leaver: '{leaver}', checker: '{checker}'}}"
    summary = timing(project, f"{subjects}\nruns: 1\nwarmup: 0\nseed: 1\ncounters: [{counters}]")
    assert "left processes behind" in summary["cells"][0]["notes"][0]
    assert summary["cells"][0]["max_ns"] < 1e9


def test_memory_at_the_launchers_own_level_gets_no_verdict(project: Project) -> None:
    project.write("exit.c", "#include <unistd.h>\nvoid _start(void) { _exit(0); }")
    build = "g: {stage: generate, inputs: {c: ./exit.c}, run: cc -O2 -static -nostartfiles -o $p $c, outputs: [p]}"
    summary = timing(project, "inputs: {p: g.p}\nsubjects: {a: $p, b: $p}\njudge: [max_rss]\nruns: 6", build)
    assert summary["cells"][0]["stamps"]["max_rss"] == ["at most"]
    assert summary["comparisons"][0]["ratio"] is None


@pytest.mark.parametrize("stdout, kind", [("'null'", "-c"), ("pipe", "-p"), ("result.txt", "-f")])
def test_streams_go_where_they_are_sent(project: Project, stdout: str, kind: str) -> None:
    project.write("f", "fed\n")
    subject = f"grep -qx fed; test {kind} /dev/stdout; head -c 1000000 /dev/zero"
    timing(project, f"inputs: {{f: ./f}}\nstdin: $f\nstdout: {stdout}\nsubjects: [{subject}]\nruns: 2")


def test_runs_are_pinned_to_the_processors_asked_for(project: Project) -> None:
    cpu = max(os.sched_getaffinity(0))
    timing(project, f"cpus: {cpu}\nsubjects: [\"grep -qx 'Cpus_allowed_list:.{cpu}' /proc/self/status\"]\nruns: 1")
    project.manifest("steps: {t: {stage: time, cpus: '0,1000', subjects: ['true']}}")
    assert "does not have" in step_of(project.run(code=1), "t")["message"]


def test_a_cold_run_reads_from_storage_and_a_warm_one_does_not(project: Project) -> None:
    (project.folder / "f").write_bytes(os.urandom(1 << 20))
    cells = {
        regime: timing(project, f"inputs: {{f: ./f}}\npage_cache: {regime}\nsubjects: [cat $f]\nruns: 3")["cells"][0]
        for regime in ("warm", "cold")
    }
    assert cells["warm"]["stamps"]["cache_effective"] == ["warm"]
    assert cells["warm"]["metrics"]["rd-bytes"]["median"] < 1 << 20
    if cells["cold"]["notes"]:
        pytest.skip("the temporary folder is in memory")
    assert cells["cold"]["stamps"]["cache_effective"] == ["cold"]
    assert cells["cold"]["metrics"]["rd-bytes"]["min"] >= 1 << 20


def test_each_subject_has_its_own_peak_memory(project: Project) -> None:
    summary = timing(project, "subjects: {large: dd if=/dev/zero of=/dev/null bs=64M count=1, small: 'true'}\nruns: 2")
    large, small = (cell["max_rss_bytes"] for cell in summary["cells"])
    assert large >= 64 << 20 and small < 4 << 20
    assert summary["cells"][0]["metrics"]["minflt"]["min"] > summary["cells"][1]["metrics"]["minflt"]["max"]


def test_a_program_that_changes_during_the_step_fails_it(project: Project) -> None:
    program = project.write("tool", '#!/bin/sh\necho "# changed" >> "$0"\n', executable=True)
    project.manifest(f"steps: {{t: {{stage: time, runs: 1, subjects: [{program}]}}}}")
    assert "changed while the step ran" in step_of(project.run(code=1), "t")["message"]
    timing(project, f"subjects: [ln -f {program} linked]\nruns: 1")
    timing(project, f"subjects: [tee -a {project.write('data', 'text')}]\nstdin: /etc/passwd\nruns: 1")


def test_nothing_runs_beside_a_measurement(project: Project) -> None:
    log = project.folder / "log"

    def busy(name: str) -> str:
        return f"'echo {name} >> {log}; sleep 0.05; echo {name} >> {log}'"

    ordinary = f"{{stage: generate, each: {{n: {{from: 1, to: 12}}}}, run: {busy('step')}}}"
    measuring = f"{{stage: time, runs: 3, warmup: 0, subjects: [{busy('timed')}]}}"
    project.manifest(f"steps: {{g: {ordinary}, t: {measuring}}}")
    project.write("rival.yaml", f"version: 1\nname: rival\nsteps: {{g: {ordinary}}}")
    project.write("third.yaml", f"version: 1\nname: third\nsteps: {{t: {measuring.replace('timed', 'third')}}}")
    engines = [project.start("run", name, "--work", f"w-{name}") for name in ("m.yaml", "rival.yaml", "third.yaml")]
    assert [engine.communicate(timeout=120) and engine.returncode for engine in engines] == [0, 0, 0]
    for name in ("timed", "third"):
        first = lines(log).index(name)
        assert lines(log)[first : first + 12] == [name] * 12


def test_resume_keeps_only_the_measurements_of_an_unfinished_campaign(project: Project) -> None:
    started = project.folder / "started"
    project.manifest(
        f"""
        steps:
          t: {{stage: time, runs: 1, subjects: ['true']}}
          after:
            stage: generate
            inputs: {{summary: t.summary}}
            env: {{MARK: {started}}}
            run: test -d $MARK || {{ mkdir $MARK; sleep 600; }}
        """
    )
    with project.start("run", "m.yaml") as engine:
        wait_until(started.exists)
        engine.terminate()
        engine.communicate(timeout=60)
    assert ran(project.run("--resume")) == ["after"]
    assert ran(project.run("--resume")) == ["after", "t"]


def test_too_few_runs_are_pointed_out_before_the_calibration(project: Project) -> None:
    project.manifest("""
        include: [builtin:policies]
        steps:
          t: {stage: time, runs: 2, subjects: {a: 'true', b: 'true'}}
          c: {stage: calibrate, of: t, policy: shared-host}
    """)
    told = project.engine("run", "m.yaml").stderr
    assert told.index("With 2 runs no verdict is possible") < told.index("ran ")


def test_each_arm_is_cleaned_up_after_the_steps_timeout(project: Project) -> None:
    log = project.folder / "log"
    project.manifest(f"""
        steps:
          t: {{stage: time, timeout: 2s, subjects: [sleep 600], setup: pwd > made, cleanup: cat made >> {log}}}
    """)
    assert "timed out" in step_of(project.run(code=1), "t")["message"]
    assert len(set(lines(log))) == len(lines(log)) == 2
