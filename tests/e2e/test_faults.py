"""Failing writes, a full disk, being killed, and a lost index: nothing finished is lost, nothing half-made is used."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from ordeal import EXPECTED, assert_recovers, forget_all, write_ordeal
from project import BUILD, ENGINE, SANITIZED, Project, ran, states
from steps import Pause, command, write_steps


def sabotage(project: Project, mode: str, position: int) -> tuple[subprocess.CompletedProcess[str], list[str]]:
    log = project.folder.parent / "calls"
    arguments = [BUILD / "tests/saboteur", mode, str(position), log, ENGINE, "run", "m.yaml", "-j", "1"]
    done = subprocess.run([*map(str, arguments)], cwd=project.folder, env=project.env, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("this kernel or container does not allow a seccomp listener")
    return done, log.read_text().splitlines()


@pytest.mark.parametrize("mode", ["fail", "full", "kill"])
def test_a_fault_at_each_write_in_turn(project: Project, mode: str) -> None:
    write_ordeal(project)
    project.run()
    forget_all(project)
    calls = sabotage(project, "fail", 0)[1]
    assert {"link", "linkat"} & {call.split()[0] for call in calls} and len(calls) > 100
    # Of a run of like calls on one file, the first and the last.
    positions = [i + 1 for i, call in enumerate(calls) if not call.split()[1:] or calls[i - 1: i + 2] != [call] * 3]
    codes = set()
    for position in positions[:: 9 if SANITIZED else 1 if mode == "fail" else 2]:
        forget_all(project)
        done = sabotage(project, mode, position)[0]
        codes.add(done.returncode)
        if done.returncode == 0:
            assert (project.folder / "results/m/latest/files/all/out").read_text() == EXPECTED
        elif mode != "kill":
            assert ".engine" in done.stderr or "results" in done.stderr
        assert_recovers(project, done.stderr)
    assert codes - {0} == {137 if mode == "kill" else 1}


@pytest.mark.parametrize("count", [2, 100])
def test_objects_are_flushed_in_one_batch_before_the_index_names_them(project: Project, count: int) -> None:
    write_steps(project, {"n": 0}, s=command("echo $n $i > $out", each={"i": {"from": 1, "to": count}}))
    project.run("--set", "n=1")
    calls = sabotage(project, "fail", 0)[1]
    after_first_object = calls[next(i for i, call in enumerate(calls) if call.startswith("link")):]
    before_index = after_first_object[: next(i for i, call in enumerate(after_first_object) if "sqlite-wal" in call)]
    flushes = [call for call in before_index if call.startswith(("fsync", "syncfs"))]
    if count == 2:
        assert sum("/objects/" in call for call in flushes) == 2 and any(call.endswith("/journal") for call in flushes)
    else:
        assert [call.split()[0] for call in flushes] == ["syncfs"]


def test_a_new_folder_is_flushed_before_a_step_has_a_copy_of_it(project: Project) -> None:
    for number in range(40):
        project.write(f"data/{number}", "text")
    write_steps(project, s=command(": > $out", inputs={"x": "./data"}))
    calls = sabotage(project, "fail", 0)[1]
    assert next(call for call in calls if call.startswith("syncfs") or "/in/x" in call).startswith("syncfs")


@pytest.fixture
def small_disk(project: Project) -> Iterator[Path]:
    disk = project.folder / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", disk], capture_output=True).returncode != 0:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_an_output_cut_by_a_full_disk_is_not_kept_and_gc_makes_room(project: Project, small_disk: Path) -> None:
    write_steps(project, {"n": 1}, s=command("{ echo $n; head -c 5000000 /dev/zero; } > $out || true"))
    work = ["--work", str(small_disk / "work")]
    project.run(*work)
    assert "is full" in project.run("--set", "n=2", *work, code=1)["steps"][0]["message"]
    subprocess.run(f"cat /dev/zero > {small_disk}/filler", shell=True, capture_output=True)
    assert json.loads(project.engine("gc", "--keep", "1", "--json", *work).stdout)["freed"]["bytes"] == 5000002
    (small_disk / "filler").unlink()
    assert project.run("--set", "n=2", *work)["steps"][0]["outputs"]["out"]["bytes"] == 5000002


@pytest.mark.parametrize("seed", range(8))
def test_a_lost_or_damaged_index_loses_nothing(project: Project, seed: int) -> None:
    write_ordeal(project)
    project.run()
    index = project.folder / ".engine/index.sqlite"
    chance, content = random.Random(seed), bytearray(index.read_bytes())
    if seed == 0:
        index.unlink()
    elif seed == 1:
        index.write_bytes(content[:5000])
    elif seed == 2:
        index.write_bytes(content.replace(b'"bytes":9', b'"bytes":8'))
    else:
        start = chance.randrange(len(content) // 4096) * 4096
        index.write_bytes(content[:start] + chance.randbytes(4096) + content[start + 4096:])
    record = project.run()
    assert ran(record) == [] and record["steps"][0]["outputs"]["out"]["bytes"] == 9
    assert project.get("all.out") == EXPECTED


def test_an_index_that_is_deleted_under_one_run_fails_no_other(project: Project) -> None:
    pause = Pause(project)
    write_steps(project, quick=command(": > $out"), slow=command(f"{pause.shell}; : > $out"))
    with project.start("run", "m.yaml", "--only", "slow") as process:
        try:
            pause.await_step()
            project.run("--only", "quick")
            (project.folder / ".engine/index.sqlite").unlink()
            assert ran(project.run("--only", "quick")) == []
        finally:
            pause.release()
        process.communicate()
    assert process.returncode == 0 and ran(project.run()) == []


def test_a_torn_journal_loses_only_its_last_entry(project: Project) -> None:
    write_ordeal(project)
    project.run()
    journal = project.folder / ".engine/journal"
    journal.write_bytes(journal.read_bytes()[:-20])
    for expected in (["all"], []):
        (project.folder / ".engine/index.sqlite").unlink()
        assert ran(project.run()) == expected


def write_measured(project: Project) -> Pause:
    pause = Pause(project)
    timed = {"stage": "time", "subjects": {"a": "true"}, "runs": 1}
    write_steps(project, timed=timed, last=command(f"{pause.shell}; : > $out", inputs={"x": "timed.summary"}))
    with project.start("run", "m.yaml") as process:
        pause.await_step()
        process.kill()
    pause.release()
    return pause


def test_resume_after_a_kill_survives_gc_and_the_loss_of_the_index(project: Project) -> None:
    write_measured(project)
    project.engine("gc", "--keep", "1")
    for path in project.folder.glob(".engine/index.sqlite*"):
        path.unlink()
    assert states(project.run("--resume")) == {"timed": "cached", "last": "ran"}
    assert states(project.run("--resume"))["timed"] == "ran"


@pytest.mark.parametrize("measured", [True, False])
def test_results_outlast_a_campaign_that_could_not_be_written(project: Project, measured: bool) -> None:
    harm = f"p={project.folder}/results; [ -e $p.gone ] || {{ mv $p $p.gone; touch $p; }}; : > $out"
    timed = {"stage": "time", "subjects": {"a": "true"}, "runs": 1}
    first = timed if measured else command("echo made > $summary", outputs=["summary"])
    write_steps(project, first=first, harm=command(harm, inputs={"x": "first.summary"}))
    assert "results" in project.engine("run", "m.yaml", code=1).stderr
    (project.folder / "results").unlink()
    project.engine("gc")
    assert ran(project.run("--resume")) == []


def test_a_work_folder_of_format_1_is_migrated(project: Project) -> None:
    """Format 1 had the same objects and results, in tables of its SQLite file."""
    write_measured(project)
    work = project.folder / ".engine"
    measured = json.loads(next(work.glob("unfinished/m/*/measurements")).read_text().split(" ", 2)[2])
    keys = {step["id"]: bytes.fromhex(step["key"]) for step in project.run("--resume")["steps"]}
    result = (work / "journal").read_text().split(" ", 2)[2]
    for name in set(os.listdir(work)) - {"objects"}:
        shutil.rmtree(work / name) if (work / name).is_dir() else (work / name).unlink()
    (work / "format").write_text("engine-store 1\n")
    old = sqlite3.connect(work / "index.sqlite", isolation_level=None)
    old.executescript(
        """PRAGMA journal_mode = WAL;
        CREATE TABLE digests (fingerprint BLOB PRIMARY KEY, digest BLOB) WITHOUT ROWID;
        CREATE TABLE results (key BLOB PRIMARY KEY, result TEXT) WITHOUT ROWID;
        CREATE TABLE measurements (campaign TEXT, step TEXT, key BLOB, result TEXT, PRIMARY KEY (campaign, step));
        CREATE TABLE last (campaign TEXT, step TEXT, wall_ns INTEGER, identity TEXT, PRIMARY KEY (campaign, step));"""
    )
    old.execute("INSERT INTO results VALUES (?, ?)", (keys["last"], result))
    old.execute("INSERT INTO measurements VALUES ('m', 'timed', ?, ?)", (keys["timed"], json.dumps(measured)))
    old.close()
    assert states(project.run("--resume")) == {"timed": "cached", "last": "cached"}
    assert (work / "format").read_text() == "engine-store 2\n"


@pytest.mark.skipif(SANITIZED, reason="the sanitizer reserves terabytes")
def test_a_step_that_prints_much_costs_no_memory(project: Project) -> None:
    write_steps(project, s=command("ulimit -Sv unlimited; head -c 300000000 /dev/zero; false"))
    limited = ["bash", "-c", 'ulimit -Sv 200000; exec "$0" run m.yaml --json', str(ENGINE)]
    done = subprocess.run(limited, cwd=project.folder, env=project.env, capture_output=True, text=True)
    assert json.loads(done.stdout)["steps"][0]["log"]["bytes"] == 300000000
    forget_all(project)
