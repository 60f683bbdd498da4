"""engine doctor. The unit tests give it the settings of other hosts."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from project import Json, Project, validate
from test_counters import has_perf_events, has_tracepoints


def examine(project: Project, *options: str) -> Json:
    report = json.loads(project.engine("doctor", "--json", *options).stdout)
    validate("doctor", report)
    for finding in report["capabilities"] + report["noise"]:
        assert bool(finding["remedy"]) == (finding["state"] == "amiss")
    return report


def states(report: Json) -> dict[str, str]:
    return {finding["name"]: finding["state"] for finding in report["capabilities"] + report["noise"]}


def test_it_agrees_with_the_kernel_and_leaves_nothing_behind(project: Project) -> None:
    kept = project.write("probe/mine", "kept")
    report = examine(project)
    assert sorted(project.folder.rglob("*")) == [kept.parent, kept]
    found = states(report)
    assert (found["software events"] == "fine") == has_perf_events()
    assert found["system calls"] == "fine" or not has_tracepoints()
    assert (found["virtual machine"] == "amiss") == (" hypervisor" in Path("/proc/cpuinfo").read_text())
    assert found["flush"] != "unknown" and found["small files"] != "unknown"


def test_it_agrees_with_a_measurement(project: Project) -> None:
    absent = examine(project)["absent"]
    names = ["instructions", "ipc", "page-faults", "cpu-migrations", "syscalls", "syscr", "io-stall"]
    summary = json.loads(project.engine("time", "--json", "-r", "1", "-e", ",".join(names), "--", "true").stdout)
    assert [summary["cells"][0]["metrics"][name]["reason"] for name in names] == [absent[name] for name in names]


def test_it_sees_the_load_of_others(project: Project) -> None:
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range((os.cpu_count() or 1) // 4 + 1)]
    try:
        text = project.engine("doctor").stdout
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    (line,) = [line for line in text.splitlines() if line.startswith("others' load")]
    assert "NOISY" in line and "at most 10%" in line and "- others' load: Stop" in text


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no RAM disk")
def test_it_tries_the_volume_that_the_work_folder_would_be_on(project: Project) -> None:
    work = Path(f"/dev/shm/doctor-{os.getpid()}")
    report = examine(project, "--work", str(work / "deeper"))
    assert report["host"]["volume_kind"] == "RAM disk" and not work.exists()
    assert states(report)["volume"] == states(report)["cold cache"] == "amiss"


def test_a_folder_that_it_cannot_write_to_is_a_finding(project: Project) -> None:
    (volume,) = [each for each in examine(project, "--work", "/proc/none")["noise"] if each["name"] == "volume"]
    assert volume["state"] == "amiss" and "'/proc'" in volume["found"]


def test_an_interruption_leaves_nothing_behind(project: Project) -> None:
    with project.start("doctor") as process:
        while process.poll() is None and not os.listdir(project.folder):
            pass
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert not os.listdir(project.folder)
