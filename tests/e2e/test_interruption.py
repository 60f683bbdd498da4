"""The terminal, Ctrl-C and being killed."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import signal
import termios
from pathlib import Path

import pytest
from project import Project, states
from steps import Pause, command, is_alive, wait_until, write_steps


def write_paused(project: Project) -> Pause:
    """The step `slow` notes the ids of its runner, its shell and a child."""
    pause = Pause(project)
    note = f"p={pause.folder}; setsid sleep 60 & echo $PPID $$ $! > $p/pids"
    write_steps(
        project,
        quick=command("echo x > $out"),
        slow=command(f"{note}; echo part > $out; {pause.shell}; echo rest >> $out", inputs={"x": "quick.out"}),
    )
    return pause


def noted_pids(pause: Pause) -> list[int]:
    pause.await_step()
    return [int(pid) for pid in (pause.folder / "pids").read_text().split()]


def assert_next_run_completes(project: Project, pause: Pause) -> None:
    pause.release()
    assert states(project.run()) == {"quick": "cached", "slow": "ran"}
    assert project.get("slow.out") == "part\nrest\n" and os.listdir(project.folder / ".engine/scratch") == []


def read_until(terminal: int, pattern: bytes) -> bytes:
    seen = b""
    while not re.search(pattern, seen):
        assert select.select([terminal], [], [], 30)[0], seen
        seen += os.read(terminal, 4096)
    return seen


def test_a_terminal_shows_progress_and_ctrl_c_keeps_finished_steps(project: Project) -> None:
    pause = write_paused(project)
    project.env["TERM"] = "xterm"
    terminal, device = pty.openpty()
    with project.start(
        "run", "m.yaml", stderr=device, start_new_session=True, preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0)
    ) as process:
        pids = noted_pids(pause)
        assert b"ran      quick" in read_until(terminal, rb"running  slow .*\n.*1/2 steps")
        os.write(terminal, b"\x03")
        report = process.communicate()[0]
    os.close(terminal)
    os.close(device)
    assert process.returncode == -signal.SIGINT and "interrupted" in report and "\033" not in report
    assert not any(map(is_alive, pids))
    assert_next_run_completes(project, pause)


def test_the_time_left_comes_from_the_last_run(project: Project) -> None:
    write_steps(project, s=command("sleep 0.4; : > $out", cache=False))
    assert "\033" not in project.engine("run", "m.yaml").stderr
    project.env["TERM"] = "xterm"
    terminal, device = pty.openpty()
    with project.start("run", "m.yaml", stderr=device) as process:
        assert re.search(rb"about \d+s left", read_until(terminal, rb"steps.*\n"))
        process.communicate()
    os.close(terminal)
    os.close(device)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_still_leaves_a_record(project: Project, number: signal.Signals) -> None:
    pause = write_paused(project)
    with project.start("run", "m.yaml", "--json", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        pids = noted_pids(pause)
        process.send_signal(number)
        record = json.loads(process.communicate()[0])
    assert process.returncode == -number and not any(map(is_alive, pids))
    assert record["interrupted"] and states(record) == {"quick": "ran", "slow": "skipped"}


def test_a_killed_engine_leaves_no_process_and_no_half_result(project: Project) -> None:
    pause = write_paused(project)
    with project.start("run", "m.yaml", start_new_session=True) as process:
        pids = noted_pids(pause)
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids)))
    assert_next_run_completes(project, pause)


@pytest.mark.parametrize("victims", [["runner"], ["keeper"], ["engine", "runner"], ["engine", "keeper"]])
def test_a_killed_runner_fails_its_step_and_leaves_no_process(project: Project, victims: list[str]) -> None:
    pause = write_paused(project)
    with project.start("run", "m.yaml") as process:
        pids = noted_pids(pause)
        keeper = int(Path(f"/proc/{pids[0]}/stat").read_text().rpartition(") ")[2].split()[1])
        for victim in victims:
            with contextlib.suppress(ProcessLookupError):
                os.kill({"engine": process.pid, "keeper": keeper, "runner": pids[0]}[victim], signal.SIGKILL)
        assert "engine" in victims or "FAILED   slow" in process.communicate()[1]
    wait_until(lambda: not any(map(is_alive, pids)))
    assert process.returncode == (-signal.SIGKILL if "engine" in victims else 1)
    assert_next_run_completes(project, pause)
