"""The crontab line, the units and the workflow of the manual, each run as its scheduler would run it."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from manual import PAGES
from manual_props import checkout, commit_cost, furnish, shell
from project import ENGINE, SANITIZED, Project

pytestmark = pytest.mark.skipif(SANITIZED, reason="the plain build checks the manual")
PAGE = PAGES["nightly"]
UNITS = "~/.config/systemd/user/nightly"


@pytest.fixture
def upstream(tmp_path: Path) -> Project:
    """Its folder is in the home of a user who has installed the engine and has a clone in ~/project."""
    project = Project(tmp_path / "upstream")
    furnish(project, "nightly")
    shell(project, f"git clone -q . ~/project; mkdir -p ~/.local/bin; ln -s {ENGINE} ~/.local/bin")
    return project


def unattended(home: Path, command: list[str], folder: str = ".", **variables: str) -> subprocess.CompletedProcess[str]:
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "ENGINE_LOCK_PATH": str(home / "lock"), **variables}
    done = subprocess.run(command, cwd=home / folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done


def test_cron_mails_only_a_failure(tmp_path: Path, upstream: Project) -> None:
    [line] = [block.text for block in PAGE.blocks if block.language == "crontab"]
    assert "%" not in line, "cron would end the command there"
    command = ["/bin/sh", "-c", line.split(maxsplit=5)[5]]
    night = unattended(tmp_path, command)
    assert (night.returncode, night.stdout, night.stderr) == (0, "", "")
    commit_cost(upstream, 120)
    assert "Refused" in unattended(tmp_path, command).stdout


def test_the_service_fails_on_a_regression(tmp_path: Path, upstream: Project) -> None:
    unit = PAGE.file(f"{UNITS}.service").replace("%h", str(tmp_path))
    [folder] = re.findall("^WorkingDirectory=(.*)", unit, re.M)
    commands = [shlex.split(line) for line in re.findall(r"^Exec\w+=(.*)", unit, re.M)]
    commit_cost(upstream, 120)
    assert [unattended(tmp_path, command, folder).returncode for command in commands] == [0, 3, 0]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's tools")
def test_systemd_accepts_the_units(tmp_path: Path, upstream: Project) -> None:
    files = [upstream.write(f"nightly.{kind}", PAGE.file(f"{UNITS}.{kind}")) for kind in ("service", "timer")]
    command = ["systemd-analyze", "--user", "verify", *map(str, files)]
    done = unattended(tmp_path, command, XDG_RUNTIME_DIR=str(tmp_path))
    assert done.returncode == 0 and "nightly." not in done.stderr, done.stderr


def run_workflow(home: Path, before: str) -> list[int]:
    """The exit codes of its `run` steps. The workspace stays, which stands for the cache."""
    values = {"inputs.before": before, "secrets.ENGINE_KEY": (home / "secret").read_text(), "runner.temp": str(home)}
    added = home / "added"
    added.write_text("")
    codes = []
    for step in yaml.safe_load(PAGE.file(".github/workflows/nightly.yml"))["jobs"]["nightly"]["steps"]:
        env = {"GITHUB_PATH": str(added), "GITHUB_STEP_SUMMARY": str(home / "summary")}
        env["PATH"] = ":".join([*added.read_text().splitlines(), "/usr/bin:/bin"])
        for name, text in step.get("env", {}).items():
            env[name] = re.sub(r"\$\{\{ (\S+).*?}}", lambda used: values[str(used[1])], text)
        if "run" in step:
            codes.append(unattended(home, ["bash", "-ec", step["run"]], "project", **env).returncode)
    return codes


def test_the_workflow_refuses_a_regression_until_it_is_accepted(tmp_path: Path, upstream: Project) -> None:
    checkout(Project(tmp_path / "project/engine-source"), "", "bin")
    commit_cost(upstream, 120)
    shell(upstream, "engine keygen -o ~/secret; git -C ~/project pull -q --ff-only")
    assert run_workflow(tmp_path, "engine:last-passed") == [0, 3]
    assert "Refused" in (tmp_path / "summary").read_text()
    assert run_workflow(tmp_path, "HEAD") == [0, 0]
    shell(upstream, "engine audit ~/project/results/nightly/latest --trust ~/secret.pub")
