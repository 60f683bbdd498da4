"""--executor slurm, on a real cluster. What that cannot show in seconds comes from a wrapper round squeue."""

import json
import shutil
import signal
import subprocess
from collections.abc import Iterator

import pytest
from cluster import Cluster, running_cluster, why_not
from ordeal import EXPECTED, write_ordeal
from project import SANITIZED, Json, Project, ran, states, step_of
from steps import Pause, command, is_alive, put_on_path, wait_until, write_steps

SLURM = ("--executor", "slurm")
RESUME_ONE_JOB = [*SLURM, "--resume", "-j", "1"]
MENDED = command("echo mended > $out")
TIMED: Json = {"stage": "time", "runs": 2}
CALIBRATION = {"stage": "calibrate", "of": "timed", "policy": {"min_runs": 2}}

# Each job waits for the scheduler's tick, and the second pass of the suite would gain little.
plain_build_only = pytest.mark.skipif(SANITIZED, reason="slow, and like those that run")


@pytest.fixture(scope="session")
def started_cluster() -> Iterator[Cluster]:
    if reason := why_not():
        pytest.skip(reason)
    with running_cluster() as started:
        yield started


@pytest.fixture
def cluster(started_cluster: Cluster, project: Project) -> Iterator[Cluster]:
    project.env.update(started_cluster.variables, SQUEUE_PARTITION="shut", SBATCH_WAIT="1")
    yield started_cluster
    started_cluster.clear()


def start(project: Project, *options: str) -> subprocess.Popen[str]:
    return project.start("run", "m.yaml", "--json", *SLURM, *options)


def ending(process: subprocess.Popen[str], code: int) -> tuple[Json, str]:
    stdout, stderr = process.communicate(timeout=120)
    assert process.returncode == code and "Sanitizer" not in stderr, stderr
    return json.loads(stdout), stderr


def write_paused(project: Project) -> Pause:
    pause = Pause(project)
    write_steps(project, s=command(f"p={pause.folder}; echo $$ >> $p/tries; {pause.shell}; echo whole > $out"))
    return pause


def tries(pause: Pause) -> list[int]:
    return [int(pid) for pid in (pause.folder / "tries").read_text().split()]


def await_end_of_first_try(pause: Pause) -> None:
    try:
        wait_until(lambda: not is_alive(tries(pause)[0]))
    finally:
        pause.release()


def kill_at(project: Project, pause: Pause) -> None:
    with start(project) as process:
        pause.await_step()
        process.kill()


def filter_squeue(project: Project, script: str) -> None:
    project.write("bin/squeue", f'#!/bin/sh\n{shutil.which("squeue")} "$@" | {script}\n', executable=True)
    put_on_path(project, "bin")


def test_keys_and_digests_are_those_of_a_local_run(project: Project, cluster: Cluster) -> None:
    write_ordeal(project)
    scratch = project.folder.parent / "node's %j disk"
    scratch.mkdir()
    project.write("profile.yaml", json.dumps({"scratch": str(scratch), "time": "90s", "memory": "300MiB"}))
    work = ("--work", "it's 100% $work")
    remote = project.run(*SLURM, "--profile", "profile.yaml", *work)
    assert (project.folder / "results/m/latest/files/all/out").read_text() == EXPECTED
    assert cluster.live_jobs() == [] and list(scratch.iterdir()) == []
    job = cluster.call("scontrol", "show", "job", step_of(remote, "all")["job"])
    assert "TimeLimit=00:02:00" in job and "MinMemoryNode=300M" in job and "Requeue=0" in job
    project.engine("audit", "m", *work)
    for theirs, ours in zip(remote["steps"], project.run()["steps"], strict=True):
        assert (theirs["key"], theirs["outputs"], theirs["node"][0]) == (ours["key"], ours["outputs"], "n")
    project.env["SLURM_CONF"] = "/nowhere"
    assert ran(project.run(*SLURM, *work)) == []


@plain_build_only
def test_a_fan_is_one_array_in_which_small_steps_share_jobs(project: Project, cluster: Cluster) -> None:
    write_steps(project, part=command("echo $i > $out", each={"i": {"from": 1, "to": 300}}))
    jobs = {step["job"] for step in project.run(*SLURM)["steps"]}
    assert len(jobs) <= 4 and len({job.split("_")[0] for job in jobs}) == 1 and cluster.live_jobs() == []


@plain_build_only
def test_a_failure_stops_what_has_not_started(project: Project, cluster: Cluster) -> None:
    write_steps(project, s=command("echo why; sleep 0.1; exit 7", each={"i": {"from": 1, "to": 60}}))
    record, told = ending(start(project, "-j", "1"), 1)
    assert "exit status 7" in told and "why" in told and states(record)["s[i=60]"] == "skipped"


def write_measured(project: Project, setup: str) -> None:
    timed = {**TIMED, "subjects": {"a": "true"}, "setup": setup}
    write_steps(project, timed=timed, calibration=CALIBRATION, gate={"stage": "publish-gate", "of": ["timed"]})


def write_paused_measurement(project: Project) -> Pause:
    pause = Pause(project)
    # The calibration sets up the subject and its twin, so the third time is the measurement's.
    write_measured(project, f"p={pause.folder}; echo >> $p/n; if [ $(wc -l < $p/n) = 3 ]; then {pause.shell}; fi")
    return pause


def test_a_measurement_shares_an_exclusive_job_with_its_calibration(project: Project, cluster: Cluster) -> None:
    write_measured(project, "true")
    record = project.run(*SLURM)
    timed, calibration = step_of(record, "timed"), step_of(record, "calibration")
    assert (timed["job"], timed["node"]) == (calibration["job"], calibration["node"])
    assert "OverSubscribe=NO" in cluster.call("scontrol", "show", "job", timed["job"])
    assert step_of(record, "gate")["job"] != timed["job"]


@plain_build_only
def test_a_measurement_that_loses_its_node_is_calibrated_again(project: Project, cluster: Cluster) -> None:
    pause = write_paused_measurement(project)
    with start(project) as process:
        pause.await_step()
        node = cluster.call("squeue", "--noheader", "--format=%N").strip()
        cluster.call("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
        pause.release()
        record, told = ending(process, 0)
    subprocess.run(["scontrol", "update", f"nodename={node}", "state=resume"], env=cluster.env, capture_output=True)
    assert "NODE_FAIL" in told and told.count("ran      calibration") == 2
    assert step_of(record, "timed")["job"] == step_of(record, "calibration")["job"]
    project.engine("audit", "m")


def test_a_preempted_step_is_tried_again(project: Project, cluster: Cluster) -> None:
    pause = write_paused(project)
    with start(project) as process:
        pause.await_step()
        node = cluster.call("squeue", "--noheader", "--format=%N").strip()
        cluster.call("sbatch", "-p", "urgent", "--exclusive", "-w", node, "-o", "/dev/null", "--wrap", "true")
        wait_until(lambda: len(tries(pause)) == 2)
        pause.release()
        assert "PREEMPTED; trying again" in ending(process, 0)[1]
    assert project.get("s.out") == "whole\n"


@plain_build_only
@pytest.mark.parametrize(
    "script, expected",
    [("cat", "ended as CANCELLED"), ("sed s/CANCELLED/TIMEOUT/", "ended as TIMEOUT"), ("sed /CANCELLED/d", "was lost")],
)
def test_a_job_that_is_ended_fails_with_the_reason(
    project: Project, cluster: Cluster, script: str, expected: str
) -> None:
    pause = Pause(project)
    write_steps(project, s=command(f"trap 'exit 0' TERM; echo half > $out; {pause.shell}"))
    filter_squeue(project, script)
    project.write("profile.yaml", "patience: 500ms\n")
    with start(project, "--profile", "profile.yaml") as process:
        pause.await_step()
        cluster.call("scancel", *cluster.live_jobs())
        assert expected in ending(process, 1)[0]["steps"][0]["message"]


@pytest.mark.parametrize(
    "profile, expected",
    [
        ("steps: {s: {options: [--mincpus=1], partition: shut}}\nmax_pending: 1s", "still pending after 1.00 s"),
        ("memory: 1TiB", "sbatch: error"),
        ("scratch: /nowhere", "making a folder in '/nowhere'"),
    ],
)
@plain_build_only
def test_a_job_that_cannot_start_fails_with_the_reason(
    project: Project, cluster: Cluster, profile: str, expected: str
) -> None:
    write_steps(project, s=command(": > $out"))
    project.env["ENGINE_SLURM_PROFILE"] = str(project.write("profile.yaml", profile))
    assert expected in project.run(*SLURM, code=1)["steps"][0]["message"] and cluster.live_jobs() == []


def test_a_job_that_would_pend_for_ever_fails_at_once(project: Project, cluster: Cluster) -> None:
    write_steps(project, s=command(": > $out", threads=64))
    assert "can never start: PartitionConfig" in project.run(*SLURM, code=1)["steps"][0]["message"]
    assert cluster.live_jobs() == []


@plain_build_only
def test_ctrl_c_cancels_the_jobs(project: Project, cluster: Cluster) -> None:
    pause = write_paused(project)
    with start(project) as process:
        pause.await_step()
        process.send_signal(signal.SIGINT)
        assert states(ending(process, -signal.SIGINT)[0]) == {"s": "skipped"}
    assert cluster.live_jobs() == [] and not is_alive(tries(pause)[0])


@pytest.mark.parametrize("options, expected_tries", [(["--resume"], 1), pytest.param([], 2, marks=plain_build_only)])
def test_after_a_crash_resume_finds_the_job_again(
    project: Project, cluster: Cluster, options: list[str], expected_tries: int
) -> None:
    pause = write_paused(project)
    kill_at(project, pause)
    project.engine("gc")
    with start(project, *options) as process:
        wait_until(lambda: len(tries(pause)) == expected_tries)
        pause.release()
        ending(process, 0)
    assert project.get("s.out") == "whole\n" and len(tries(pause)) == expected_tries
    assert list((project.folder / ".engine/unfinished/m").iterdir()) == []


@plain_build_only
@pytest.mark.parametrize(
    "steps, options",
    [
        ({"s": MENDED}, RESUME_ONE_JOB),
        ({"s": MENDED}, []),
        ({"first": MENDED, "s": command("cp $x $out", inputs={"x": "first.out"})}, RESUME_ONE_JOB),
    ],
)
def test_a_job_whose_step_was_changed_after_a_crash_ends(
    project: Project, cluster: Cluster, steps: Json, options: list[str]
) -> None:
    pause = write_paused(project)
    kill_at(project, pause)
    write_steps(project, **steps)
    with project.start("run", "m.yaml", "--json", *options) as process:
        await_end_of_first_try(pause)
        ending(process, 0)


@plain_build_only
def test_a_job_whose_step_was_removed_after_a_crash_ends_before_the_run_does(
    project: Project, cluster: Cluster
) -> None:
    pause = write_paused(project)
    kill_at(project, pause)
    write_steps(project, other=command(f"{pause.shell}; : > $out"))
    with start(project, "--resume") as process:
        await_end_of_first_try(pause)
        ending(process, 0)


@plain_build_only
def test_resume_moves_waiting_steps_to_a_mended_profile(project: Project, cluster: Cluster) -> None:
    write_steps(project, s=command(": > $out"))
    project.env["ENGINE_SLURM_PROFILE"] = str(project.write("profile.yaml", "partition: shut"))
    with start(project) as process:
        wait_until(cluster.live_jobs)
        process.kill()
    project.write("profile.yaml", "max_pending: 20s")
    assert ran(project.run(*SLURM, "--resume")) == ["s"] and cluster.live_jobs() == []


@plain_build_only
def test_a_measurement_does_not_wait_for_the_lost_node_of_its_calibration(project: Project, cluster: Cluster) -> None:
    pause = write_paused_measurement(project)
    project.env["ENGINE_SLURM_PROFILE"] = str(project.write("profile.yaml", "max_pending: 20s"))
    kill_at(project, pause)
    node = cluster.call("squeue", "--noheader", "--format=%N").strip()
    cluster.call("scontrol", "update", f"nodename={node}", "state=drain", "reason=test")
    try:
        # As if the engine had died before it handed the measurement over.
        cluster.call("scancel", *cluster.live_jobs())
        wait_until(lambda: not cluster.live_jobs())
        shutil.rmtree(next(project.folder.glob(".engine/unfinished/m/*/slurm")))
        record = project.run(*SLURM, "--resume")
    finally:
        cluster.call("scontrol", "update", f"nodename={node}", "state=resume")
    assert step_of(record, "timed")["node"] == step_of(record, "calibration")["node"] != node


@plain_build_only
def test_a_job_that_lives_on_after_its_node_failed_ends_itself(project: Project, cluster: Cluster) -> None:
    """So it is when slurmd dies."""
    pause = write_paused(project)
    filter_squeue(project, f'sed "s/|$(cat {pause.folder}/job)|RUNNING/|$(cat {pause.folder}/job)|NODE_FAIL/"')
    with start(project) as process:
        pause.await_step()
        (pause.folder / "job").write_text(cluster.live_jobs()[0])
        await_end_of_first_try(pause)
        assert ending(process, 0)[1].count("trying again") == 1


@plain_build_only
def test_an_array_that_the_site_refuses_is_made_smaller(project: Project, cluster: Cluster) -> None:
    refusal = 'case "$*" in *--array=0-[1-9][0-9]*) echo Invalid job array specification >&2; exit 1; esac'
    project.write("bin/sbatch", f'#!/bin/sh\n{refusal}\nexec {shutil.which("sbatch")} "$@"\n', executable=True)
    put_on_path(project, "bin")
    write_steps(project, part=command("echo $i > $out", each={"i": {"from": 1, "to": 50}}))
    assert len(ran(project.run(*SLURM))) == 50


@plain_build_only
@pytest.mark.parametrize("mended", [True, False])
def test_an_output_counts_only_once_it_has_its_digest(project: Project, cluster: Cluster, mended: bool) -> None:
    """A shared file system may show the result before all of an output."""
    pause = write_paused(project)
    project.write("profile.yaml", "patience: 2s\n")
    with start(project, "--profile", "profile.yaml") as process:
        pause.await_step()
        process.send_signal(signal.SIGSTOP)
        pause.release()
        wait_until(lambda: list(project.folder.glob(".engine/unfinished/m/*/slurm/*/done/*")))
        staged = next(project.folder.glob(".engine/unfinished/m/*/slurm/*/staged/*/objects/*/*"))
        staged.chmod(0o644)
        staged.write_text("wh")
        process.send_signal(signal.SIGCONT)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        if mended:
            staged.write_text("whole\n")
        record = ending(process, 0 if mended else 1)[0]
    assert project.get("s.out") == "whole\n" if mended else "differs from its digest" in record["steps"][0]["message"]


@plain_build_only
def test_a_node_with_another_program_fails_the_step(project: Project, cluster: Cluster) -> None:
    """The wrapper changes the tool once the key has been worked out."""
    tool = project.write("bin/tool", "#!/bin/sh\n", executable=True)
    project.write("bin/sbatch", f'#!/bin/sh\necho : >> {tool}\nexec {shutil.which("sbatch")} "$@"\n', executable=True)
    put_on_path(project, "bin")
    write_steps(project, s=command("tool > $out"))
    assert "differs from the submitting host's" in project.run(*SLURM, code=1)["steps"][0]["message"]


@plain_build_only
def test_a_controller_that_does_not_answer_fails_nothing(project: Project, cluster: Cluster) -> None:
    pause = write_paused(project)
    silent = f"[ ! -e {pause.folder}/reached -o -e {pause.folder}/go ] || {{ echo Unable to contact >&2; exit 1; }}"
    filter_squeue(project, f"{{ {silent}; cat; }}")
    with start(project) as process:
        assert process.stderr and "Slurm does not answer" in process.stderr.readline()
        pause.release()
        ending(process, 0)


def test_a_bad_profile_and_a_host_without_slurm_are_named(project: Project) -> None:
    write_steps(project, s=command(": > $out"))
    project.write("profile.yaml", "measured:\n  partion: quiet\n")
    told = project.engine("run", "m.yaml", *SLURM, "--profile", "profile.yaml", code=2).stderr
    assert "profile.yaml:2:3" in told and "did you mean 'partition'" in told
    project.env["PATH"] = "/nowhere"
    assert "'sbatch' is not on PATH" in project.engine("run", "m.yaml", *SLURM, code=2).stderr
