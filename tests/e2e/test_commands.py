"""get, report, list, init, help, and wrong usage."""

import json
import os
import shutil
from pathlib import Path

import pytest
from project import Project, validate
from steps import command, write_steps


@pytest.fixture
def finished(project: Project) -> Project:
    write_steps(
        project,
        {"text": "one"},
        file=command("echo $text > $out; chmod +x $out", outputs={"out": "run.sh"}, publish=["out"]),
        folder=command("mkdir $out; echo $n > $out/n", each={"n": ["1.5", "2"]}),
    )
    project.run()
    return project


def test_get_makes_writable_copies(finished: Project) -> None:
    finished.engine("get", "m", "folder[n=1.5].out", "-o", "deep/copy")
    for target in ("deep/copy", "new/", "named"):
        finished.engine("get", "m", "file.out", "-o", target)
    assert (finished.folder / "deep/copy/n").read_text() == "1.5\n"
    for path in ("deep/copy/run.sh", "new/run.sh", "named"):
        assert (finished.folder / path).stat().st_mode & 0o700 == 0o700
    assert finished.engine("get", "m", "file.out", "-o", "-").stdout == "one\n"


def test_get_writes_through_a_link_and_spares_a_full_folder(finished: Project) -> None:
    real = finished.write("mine/real", "longer than the output")
    (finished.folder / "link").symlink_to(real)
    finished.engine("get", "m", "file.out", "-o", "link")
    assert (finished.folder / "link").is_symlink() and real.read_text() == "one\n"
    finished.engine("get", "m", "folder[n=2].out", "-o", "mine", code=1)
    assert os.listdir(real.parent) == ["real"]


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("get m fiel.out", "did you mean 'file'?"),
        ("get m file.otu", "did you mean 'out'?"),
        ("get m file", "expected STEP.OUTPUT"),
        ("get m folder.out", "has 2 instances"),
        ("get m folder[n=2].out", "give -o PATH"),
        ("get n file.out", "did you mean 'm'?"),
        ("report m --format pdf", "unknown format"),
        ("rnu m.yaml", "did you mean 'run'?"),
        ("run", "too few arguments"),
        ("run none.yaml", "none.yaml: No such file"),
        ("run m", "did you mean 'm.yaml'?"),
        ("check parity", "did you mean 'builtin:parity'?"),
        ("audit m.yaml", "'m.yaml' is a manifest"),
        ("report m --results none --json", "--results DIR says where"),
        ("run m.yaml --fast", "unknown option '--fast'; see `engine run --help`"),
        ("run m.yaml --ony=file", "unknown option '--ony'; did you mean '--only'?"),
        ("time ls -l", "put -- before"),
        ("help rnu", "did you mean 'run'?"),
        ("run m.yaml -j 0", "-j takes"),
        ("run m.yaml --only fiel", "did you mean 'file'?"),
        ("list knids", "did you mean 'kinds'?"),
        ("init timng", "did you mean 'timing'?"),
        ("help manifets", "did you mean 'manifest'?"),
        ("", "usage: engine COMMAND"),
    ],
)
def test_wrong_usage_is_explained(finished: Project, arguments: str, expected: str) -> None:
    result = finished.engine(*arguments.split(), code=2)
    assert expected in result.stderr and result.stdout == ""


def test_a_name_means_the_latest_campaign(finished: Project) -> None:
    first = (finished.folder / "results/m/latest").resolve()
    finished.run("--set", "text=two")
    assert (finished.get("file.out"), finished.get("file.out", str(first))) == ("two\n", "one\n")
    listed = json.loads(finished.engine("list", "campaigns", "--json").stdout)["campaigns"]
    assert [row["status"] for row in listed] == ["ok", "ok"] and listed[0]["campaign"].endswith(first.name)


def test_results_that_were_copied_through_their_link_are_refused_before_a_run(finished: Project) -> None:
    shutil.copytree(finished.folder / "results", finished.folder / "copy")
    errors = finished.engine("run", "m.yaml", "--results", "copy", "--set", "text=two", code=1).stderr
    assert errors.startswith("engine: 'copy/m/latest' must be a link")


def test_report_repeats_what_run_printed(finished: Project) -> None:
    printed = finished.engine("run", "m.yaml").stdout
    assert printed == finished.engine("report", "m").stdout
    assert "files/file/run.sh" in printed and "Status: ok" in printed
    record = finished.run()
    assert json.loads(finished.engine("report", "m", "--format", "json").stdout) == record
    validate("campaign", json.loads(Path(record["campaign"], "campaign.json").read_text()))


def test_a_published_file_needs_no_work_folder_but_must_be_unchanged(finished: Project) -> None:
    assert finished.engine("get", "m", "file.out", "--work", "none").stdout == "one\n"
    finished.write("results/m/latest/files/file/run.sh", "forged")
    assert finished.get("file.out") == "one\n"
    assert "was changed" in finished.engine("get", "m", "file.out", "--work", "none", code=1).stderr


def test_work_and_results_can_lie_elsewhere(project: Project) -> None:
    write_steps(project, s=command("echo x > $out"))
    places = ("--work", "../w", "--results", "../r")
    project.engine(*places, "run", "m.yaml")
    assert project.engine("get", "m", "s.out", *places).stdout == "x\n"
    assert os.listdir(project.folder) == ["m.yaml"]


def test_init_writes_a_manifest_that_runs_and_never_overwrites(project: Project) -> None:
    assert project.engine("init").stdout == "timing.yaml\n"
    assert project.engine("init", "steps").stdout == "steps.yaml\n"
    project.run("--set", "lines=10", manifest="steps.yaml")
    assert project.get("table.report", "steps").count("bytes\n") == 3
    assert "exists already" in project.engine("init", code=2).stderr


def test_every_listed_kind_and_every_command_has_help(project: Project) -> None:
    for kind in json.loads(project.engine("list", "--json").stdout)["kinds"]:
        assert "timeout" in project.engine("help", kind["name"]).stdout
    overview = project.engine("--help").stdout
    verbs = [verb["name"] for verb in json.loads(project.engine("list", "commands", "--json").stdout)["commands"]]
    assert all(f"\n{verb} " in overview for verb in verbs)
    assert {"run", "check", "plan", "list", "init", "pin", "get", "report"} <= set(verbs)
    for verb in verbs:
        text = project.engine(verb, "--help").stdout
        assert "--work" in text and "OPTION?" not in text
        if verb != "cc":  # whose options are the compiler's
            assert "did you mean '--json'?" in project.engine(verb, "--jsno", code=2).stderr
    written = json.loads(project.engine("schema", "lock", "-o", "s", "--json").stdout)
    assert written == {"schemas": ["s/lock.schema.json"]}
    assert "--keep-going" in project.engine("help", "run").stdout


def test_a_full_standard_output_is_a_failure(finished: Project) -> None:
    for arguments in (("get", "m", "file.out"), ("report", "m")):
        with open("/dev/full", "w") as full, finished.start(*arguments, stdout=full) as process:
            assert "No space left" in process.communicate()[1]
        assert process.returncode == 1
