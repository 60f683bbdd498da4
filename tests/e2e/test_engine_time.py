"""`engine time`, as someone who knows hyperfine would use it."""

import csv
import json
import os
import signal
import statistics
import tempfile
from pathlib import Path

import pytest
from project import Json, Project, validate
from steps import wait_until


def summary_of(project: Project, *arguments: str, code: int = 0) -> Json:
    summary = json.loads(project.engine("time", "--json", *arguments, code=code).stdout)
    validate("summary", summary)
    return summary


def subjects(summary: Json) -> list[str]:
    return [cell["subject"] for cell in summary["cells"]]


def logged(project: Project) -> list[str]:
    return (project.folder / "log").read_text().split()


def test_a_metric_that_is_named_twice_is_judged_once(project: Project) -> None:
    summary = summary_of(project, "--runs", "2", "--judge", "wall,wall", "--", "true", "true 1")
    assert [comparison["metric"] for comparison in summary["comparisons"]] == ["wall"]


def test_it_runs_in_the_callers_folder_and_environment_and_leaves_nothing(project: Project, tmp_path: Path) -> None:
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    project.env.update(SECRET="hunter2", TMPDIR=str(temporary))
    project.write("here", "text")
    summary = summary_of(project, "-r2", "--", "cat here", "printenv SECRET", "cat here")
    assert subjects(summary) == ["cat here", "printenv SECRET", "cat here #2"]
    assert [cell["runs"] for cell in summary["cells"]] == [2, 2, 2]
    assert os.listdir(project.folder) == ["here"] and os.listdir(temporary) == []


def test_with_results_it_keeps_a_campaign_without_the_environment(project: Project) -> None:
    project.env["SECRET"] = "hunter2"
    summary = summary_of(project, "--results", "results", "--runs", "2", "printenv SECRET")
    assert os.listdir(project.folder) == ["results"]
    assert project.document("time.summary", "summary", "time") == summary
    kept = project.engine("report", "time", "--json").stdout + json.dumps(project.rows("time.rows", "time"))
    assert "printenv SECRET" in kept and "hunter2" not in kept


def test_the_terminal_shows_distribution_ratio_and_verdict(project: Project) -> None:
    figure = "score:ms:lower:([0-9]+)"
    shown = project.engine("time", "-r", "10", "--metric", figure, "--judge", "score", "echo 100", "echo 300").stdout
    assert "distribution" in shown and "█" in shown
    assert "3.000x  3.000 to 3.000  3.00x worse (no claim)" in shown
    arguments = ["-r6", "--metric", figure, "--judge", "score", "--export-markdown", "-", "echo 100", "echo 70"]
    assert "| 0.700x | 0.700 to 0.700 | 30% better (no claim) |" in project.engine("time", *arguments).stdout


def test_hooks_run_as_often_as_hyperfines(project: Project) -> None:
    hooks = [word for name in ("setup", "prepare", "cleanup") for word in (f"--{name}", f"echo {name} >> log")]
    project.engine("time", "--warmup", "1", "--runs", "2", *hooks, "echo run >> log")
    assert logged(project) == ["setup", *["prepare", "run"] * 6, "cleanup"]
    project.engine("time", "-r1", "-s", "mkdir made", "-c", "rmdir made", "ls made", "ls -a made")


def test_a_setup_that_mentions_the_subject_is_that_subjects_own(project: Project) -> None:
    summary = summary_of(project, "-r3", "-s", "echo $subject > built", "-n1", "-n2", "grep 1 built", "grep 2 built")
    assert [cell["runs"] for cell in summary["cells"]] == [3, 3]


@pytest.mark.parametrize("seed", ["3", "4"])  # either arm goes first
def test_neither_arm_runs_after_a_failed_setup(project: Project, seed: str) -> None:
    [cell] = summary_of(project, "--seed", seed, "-r1", "-s", "exit 5", "echo run >> log", code=1)["cells"]
    assert "setup: exit status 5" in cell["error"] and not (project.folder / "log").exists()


def test_a_subject_always_runs_under_its_own_setup(project: Project) -> None:
    arguments = ["-L", "build", "a,b,c", "--setup", "echo {build} > built", "--runs", "4", "grep -qx {build} built"]
    assert [cell["runs"] for cell in summary_of(project, *arguments)["cells"]] == [4, 4, 4]


def test_names_and_prepare_go_with_their_commands(project: Project) -> None:
    arguments = ["-n", "one", "-p", "echo 1 > f", "grep -q 1 f", "-n", "two", "-p", "echo 2 > f", "grep -q 2 f"]
    assert subjects(summary_of(project, "-r2", *arguments)) == ["one", "two"]
    assert subjects(summary_of(project, "-r1", "--command-name", "one", "true", "env")) == ["one", "env"]


@pytest.mark.parametrize(
    "arguments, expected",
    [
        (["--parameter-list", "w", r"a,b\,c", "echo {w}"], ["echo a", "echo b,c"]),
        (["--parameter-scan", "n", "-1", "1", "echo {n}"], ["echo -1", "echo 0", "echo 1"]),
        (["-P", "n", "0.1", "0.3", "-D", "0.1", "echo {n}"], ["echo 0.1", "echo 0.2", "echo 0.3"]),
        (["-L", "a", "1,2", "-L", "b", "x,y", "echo {a}{b}"], ["echo 1x", "echo 2x", "echo 1y", "echo 2y"]),
        (["-L", "a", "1,2", "true"], ["true (a = 1)", "true (a = 2)"]),
        (["-L", "a", "1,2", "-n", "with {a}", "echo {a}"], ["with 1", "with 2"]),
    ],
)
def test_parameters_multiply_the_commands(project: Project, arguments: list[str], expected: list[str]) -> None:
    assert subjects(summary_of(project, "-r1", *arguments)) == expected


def test_exports_start_as_hyperfines_do(project: Project) -> None:
    exports = ["--export-json", "r.json", "--export-csv", "r.csv", "--export-markdown", "r.md"]
    names = ['=SUM(A1),"x"', "a|b`c`"]
    project.engine("time", "-r6", "-L", "n", "0", *exports, "-n", names[0], "-n", names[1], "sleep {n}", "sleep 0.01")
    exported = json.loads((project.folder / "r.json").read_text())
    first, second = exported.pop("results")
    validate("summary", exported)
    assert (first["command"], first["parameters"], len(second["times"])) == (names[0], {"n": "0"}, 6)
    assert second["min"] == min(second["times"]) > 0.01
    for name, oracle in {"mean": statistics.mean, "median": statistics.median, "stddev": statistics.stdev}.items():
        assert second[name] == pytest.approx(oracle(second["times"]))  # type: ignore[operator]

    with open(project.folder / "r.csv", newline="") as file:
        header, *table = csv.reader(file)
    assert header[:9] == ["command", "mean", "stddev", "median", "user", "system", "min", "max", "parameter_n"]
    assert [row[0] for row in table] == ["'" + names[0], names[1]]
    assert float(table[1][header.index("ratio")]) == exported["comparisons"][0]["ratio"]
    assert (project.folder / "r.md").read_text().splitlines()[3].startswith("| `` a\\|b`c` `` | ")


def test_a_failure_gives_exit_1_unless_it_is_ignored(project: Project) -> None:
    assert "exit status 1" in summary_of(project, "-r2", "false", code=1)["cells"][0]["error"]
    ignored = json.loads(project.engine("time", "-r2", "-i", "--export-json", "-", "false").stdout)
    assert ignored["results"][0]["exit_codes"] == [1, 1]
    assert ignored["cells"][0]["notes"] == ["Runs ended with exit status 1, which was accepted."]
    assert "timed out" in summary_of(project, "-i", "--timeout", "100ms", "sleep 60", code=1)["cells"][0]["error"]
    assert "put quotes round" in project.engine("time", "--", "sleep", "0.1", code=1).stderr


def test_input_and_output(project: Project) -> None:
    project.write("in", "fed\n")
    project.engine("time", "-r1", "--input", "in", "--output", "./out", "cat")
    assert (project.folder / "out").read_text() == "fed\n"
    assert project.engine("time", "-r1", "-w0", "--show-output", "echo shown").stderr == "shown\n" * 2


def test_a_cache_regime_that_does_not_take_hold_says_so(project: Project) -> None:
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        file.write(b"x" * 100000)
        file.flush()
        (cell,) = summary_of(project, "-r1", "--page-cache", "cold", f"cat {file.name}")["cells"]
    assert (cell["stamps"]["cache_requested"], cell["stamps"]["cache_effective"]) == (["cold"], ["steady"])
    assert "not a cold run" in cell["notes"][0]


def test_the_page_cache_is_set_for_every_file_that_a_command_names(project: Project) -> None:
    for name in "abc":
        project.write(name, "text")
    summary = summary_of(project, "-r1", "--page-cache", "warm", "cat a", "dd if=b", "cat<c", "cat a b")
    assert summary["facts"]["page_cache_files"] == ["a", "b", "c"]
    assert "'true' names no file" in project.engine("time", "--page-cache", "cold", "cat a", "true", code=2).stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "too few arguments"),
        ([" "], "is empty"),
        (["--runs", "0", "true"], "'runs' takes a whole number from 1"),
        (["--budget", "5", "true"], "a duration such as"),
        (["-L", "a"], "takes NAME VALUES"),
        (["-P", "a", "3", "1", "true"], "has no values"),
        (["-P", "a", "1", "1000000", "true"], "limit"),
        (["-p", "a", "-p", "b", "x", "y", "z"], "given 2 times for 3 commands"),
        (["--export-csv", "no/such/folder.csv", "touch ran"], "cannot export"),
    ],
)
def test_wrong_usage_runs_nothing(project: Project, arguments: list[str], words: str) -> None:
    assert words in project.engine("time", *arguments, code=2).stderr
    assert os.listdir(project.folder) == []


def test_ctrl_c_ends_the_command_and_removes_the_temporary_folder(project: Project, tmp_path: Path) -> None:
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    project.env["TMPDIR"] = str(temporary)
    with project.start("time", "echo $$ > pid.new; mv pid.new log; exec sleep 600") as engine:
        wait_until((project.folder / "log").exists)
        engine.send_signal(signal.SIGINT)
        engine.communicate(timeout=60)
    assert engine.returncode == -signal.SIGINT
    assert not Path("/proc", logged(project)[0]).exists() and os.listdir(temporary) == []


@pytest.mark.parametrize("bounds, runs", [("-M3", 3), ("-m20 --budget=1ns", 20), ("-m17 -M18 --budget=1h", 18)])
def test_bounds_on_the_rounds(project: Project, bounds: str, runs: int) -> None:
    assert summary_of(project, "--style=basic", *bounds.split(), "true")["cells"][0]["runs"] == runs


@pytest.mark.parametrize("options, words", [
    ("-m5 -M4", "more than"), ("-r5 -M9", "goes with neither"), ("-u second", "give seconds"),
    ("--style=color", "no colour"), ("--export-orgmode=x", "--export-markdown"), ("-C true", "use --check"),
    ("--reference true", "first"), ("-D2", "goes with --parameter-scan"), ("--page-cache colt", "did you mean 'cold'")])
def test_what_cannot_keep_its_meaning_is_explained(project: Project, options: str, words: str) -> None:
    assert words in project.engine("time", *options.split(), "true", code=2).stderr


def test_cleanup_runs_once_after_an_interruption(project: Project) -> None:
    with project.start("time", "-s", "echo setup >> log", "-c", "echo $subject >> log; exit 4", "-n", "slow",
                       "touch started; sleep 600") as process:
        wait_until((project.folder / "started").exists)
        process.send_signal(signal.SIGTERM)
        told = process.communicate()[1]
    assert process.returncode == -signal.SIGTERM and logged(project) == ["setup", "slow"]
    assert "The cleanup of 'slow' failed: exit status 4" in told
