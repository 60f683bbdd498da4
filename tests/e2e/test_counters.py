"""Counters of whole commands, on the running kernel. The unit tests script the hardware that a host may lack."""

import base64
import ctypes
import fnmatch
import json
import os
import random
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from project import BUILD, Json, Project
from test_install import as_ordinary_user
from test_time_command import lines, runs_of, timing

USAGE = ["user", "system", "minflt", "majflt", "vol-cs", "invol-cs", "rd-bytes", "wr-bytes"]
SUBJECT = r"""
    #include <stdlib.h>
    #include <sys/mman.h>
    #include <sys/wait.h>
    #include <unistd.h>

    /* A child touches N fresh pages, and makes N calls each of getppid and write. */
    int main(int argc, char **argv)
    {
        long count = atol(argv[1]), page = getpagesize();
        if (fork())
            return wait(NULL) < 0;
        volatile char *memory = mmap(0, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
        for (long i = 0; i < count; i++)
            memory[i * page] = getppid() + write(1, "abc", 3);
    }
"""


@pytest.fixture
def subject(tmp_path: Path) -> Path:
    subprocess.run(["cc", "-static", "-xc", "-", "-o", tmp_path / "subject"], input=SUBJECT, text=True, check=True)
    return tmp_path / "subject"


def has_perf_events() -> bool:
    """Asks the kernel for user-mode page faults, without the engine."""
    number = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    attr = struct.pack("IIQ24xQ16x", 1, 64, 2, 0b1100000)
    descriptor: int = ctypes.CDLL(None).syscall(number, attr, 0, -1, -1, ctypes.c_ulong(0))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def has_tracepoints() -> bool:
    probe = "cd /sys/kernel; mount -t tracefs none tracing; test -r tracing/events/syscalls/sys_enter_getppid/id"
    result = subprocess.run(["unshare", "-m", "sh", "-c", probe], capture_output=True)
    return has_perf_events() and result.returncode == 0


needs_perf_events = pytest.mark.skipif(not has_perf_events(), reason="this host forbids perf events")


def medians(summary: Json, metric: str) -> list[float]:
    return [cell["metrics"][metric]["median"] for cell in summary["cells"]]


def test_every_sample_has_its_usage_without_another_run(project: Project) -> None:
    log = project.folder / "log"
    summary = timing(project, f"subjects: {{a: 'echo >> {log}'}}\nruns: 3\nwarmup: 0\ncounters: [cs, wall, minflt]")
    assert [metric["name"] for metric in summary["metrics"]][3:] == [*USAGE, "cs"]
    assert len(lines(log)) == 2 * 3
    for row in runs_of(project):
        totals = row["totals"]
        assert totals["user"] + totals["system"] == row["cpu_ns"] and totals["minflt"] > 0
        assert totals["cs"] == totals["vol-cs"] + totals["invol-cs"]


@needs_perf_events
def test_known_work_is_counted_in_every_round_and_judged(project: Project, subject: Path) -> None:
    fields = f"subjects: {{few: {subject} 100, many: {subject} 1100}}\nruns: 40\ncounters: [syscw, wchar, runq-wait]"
    summary = timing(project, f"{fields}\njudge: [faults:u]")
    assert medians(summary, "syscw") == [100, 1100] and medians(summary, "wchar") == [300, 3300]
    for cell, pages in zip(summary["cells"], (100, 1100)):
        faults = cell["metrics"]["faults:u"]
        assert faults["runs"] == cell["metrics"]["runq-wait"]["runs"] == 40
        assert pages < faults["min"] <= faults["max"] < pages + 100
        assert cell["stamps"]["coverage"] == ["tree"] and cell["stamps"]["bracket"] == ["exec"]
    assert [(each["metric"], each["verdict"]) for each in summary["comparisons"]] == [("faults:u", "slower")]


@pytest.mark.skipif(not has_tracepoints(), reason="this user cannot use tracepoints")
def test_system_calls_are_exact_and_the_hosts_mounts_stay(project: Project, subject: Path) -> None:
    mounts = Path("/proc/self/mountinfo").read_text()
    fields = f"subjects: {{few: {subject} 10, many: {subject} 110}}\nruns: 1\ncounters: [syscalls, 'sc:getpp*']"
    summary = timing(project, fields)
    few, many = medians(summary, "syscalls")
    assert medians(summary, "sc:getppid") == [10, 110] and many - few == 200
    assert Path("/proc/self/mountinfo").read_text() == mounts


@pytest.mark.skipif(not has_tracepoints() or os.uname().machine != "x86_64", reason="it needs tracepoints on x86-64")
def test_named_calls_of_a_32_bit_program_are_absent_not_zero(project: Project, tmp_path: Path) -> None:
    source = ".globl _start; _start: mov $64, %eax; int $0x80; mov $1, %eax; xor %ebx, %ebx; int $0x80\n"
    build = ["cc", "-m32", "-nostdlib", "-static", "-xassembler", "-", "-o", str(tmp_path / "old")]
    subprocess.run(build, input=source, text=True, check=True)
    if subprocess.run(f"{tmp_path}/old", shell=True, capture_output=True).returncode != 0:
        pytest.skip("this kernel runs no 32-bit programs")
    (cell,) = timing(project, f"subjects: {{a: {tmp_path}/old}}\nruns: 1\ncounters: [syscalls, sc:getppid]")["cells"]
    assert cell["metrics"]["syscalls"]["median"] == 2 and "32-bit" in cell["metrics"]["sc:getppid"]["reason"]


@pytest.mark.parametrize("start, coverage", [("setsid sleep 5 &", "partial"), ("(true &); sleep 0.1", "tree")])
def test_what_outlives_the_command_makes_the_counts_partial(project: Project, start: str, coverage: str) -> None:
    (cell,) = timing(project, f"subjects: {{a: '{start}'}}\nruns: 1\nwarmup: 0\ncounters: syscr")["cells"]
    assert cell["stamps"]["coverage"] == [coverage]
    assert any("partial" in note for note in cell["notes"]) == (coverage == "partial")


def test_a_counted_run_is_set_up_like_a_timed_one(project: Project) -> None:
    log = project.folder / "log"
    project.write("input.txt", "given\n")
    facts = "$(cat) $X $(ls /proc/self/fd) $(grep -E 'Cpus_allowed_list|Sig(Blk|Ign)' /proc/self/status)"
    project.write("observe.sh", f"echo $PWD {facts} $(($(cut -d' ' -f5 /proc/$$/stat) == $$)) >> {log}; echo out")
    cpu = max(os.sched_getaffinity(0))
    fields = f"""
        inputs: {{text: ./input.txt, script: ./observe.sh}}
        subjects: {{a: sh $script}}
        stdin: $text
        env: {{X: set}}
        cpus: {cpu}
        check: test "$(cat)" = out
        runs: 1
        warmup: 0
        counters: syscr
    """
    timing(project, fields)
    timed, counted, twin_timed, twin_counted = lines(log)
    assert timed == counted and twin_timed == twin_counted
    assert " given set 0 1 2 3 SigBlk" in timed and timed.endswith(f"Cpus_allowed_list: {cpu} 1")


@pytest.mark.parametrize("ending, words", [("exit 3", "exit status 3"), ("sleep 60 & echo $! >> PIDS; wait", "timed")])
def test_a_counted_run_that_fails_leaves_no_sample(project: Project, ending: str, words: str) -> None:
    pids = project.write("pids", "")
    command = f"if [ -e again ]; then {ending.replace('PIDS', str(pids))}; fi; touch again"
    fields = f"subjects: {{a: '{command}'}}\nruns: 1\nwarmup: 0\nrun_timeout: 1s\ncounters: syscr"
    (cell,) = timing(project, fields, code=1)["cells"]
    assert cell["runs"] == 0 and "counting pass" in cell["error"] and words in cell["error"]
    assert not [pid for pid in lines(pids) if Path("/proc", pid).exists()]


@pytest.mark.parametrize(
    "fields, words",
    [
        ("counters: [page-fault]", "did you mean 'page-faults'?"),
        ("counters: ['perf:cycles']", "no prefix 'perf:'"),
        ("counters: ['zz*']", "matches no metric"),
        ("counters: ['sc:wrte']", "did you mean 'write'?"),
        ("counters: ['pfm:RETIRED_INSTRUCTION']", "did you mean 'RETIRED_INSTRUCTIONS'?"),
        ("counters: ['pfm:MEM_LOAD_RETIRED:L3_MIZZ']", "did you mean 'MEM_LOAD_RETIRED:L3_MISS'?"),
        ("judge: [cycels]", "did you mean 'cycles'?"),
        ("metrics: {cycles: {pattern: x, better: lower}}", "'cycles' is taken"),
    ],
)
def test_a_wrong_name_is_a_manifest_error(project: Project, fields: str, words: str) -> None:
    project.manifest(f"steps:\n  t: {{stage: time, subjects: {{a: 'true'}}, {fields}}}")
    message = project.engine("check", "m.yaml", code=2).stderr
    assert "m.yaml:4" in message and words in message


def assert_accounted_for(summary: Json, names: set[str]) -> None:
    for cell in summary["cells"]:
        assert set(cell["metrics"]) == names | set(USAGE)
        for figure in cell["metrics"].values():
            assert (figure["median"] is None) == bool(figure["reason"]) and not figure["estimated"]


@pytest.mark.parametrize("seed", range(3))
def test_every_selector_ends_as_a_column_or_a_named_absence(project: Project, seed: int) -> None:
    catalog = json.loads(project.engine("list", "metrics", "--json").stdout)["metrics"]
    assert all(row["unit"] and row["class"] and row["stability"] and row["description"] for row in catalog)
    generic = [row for row in catalog[3:] if ":" not in row["name"]]
    chance = random.Random(seed)
    names = {chance.choice([row["name"], row["alias"] or row["name"]]) for row in chance.sample(generic, 12)}
    names |= {f"raw:r{chance.getrandbits(16):x}", "sc:close", "pfm:perf::page-faults", "pfm:icl::TOPDOWN:SLOTS"}
    glob = chance.choice(["*-stall", "L*", "?char", "*-wait"])
    fields = f"subjects: {{a: ls /}}\nruns: 1\ncounters: {json.dumps([*sorted(names), glob])}"
    assert_accounted_for(timing(project, fields), names | set(fnmatch.filter([row["name"] for row in generic], glob)))


@pytest.fixture
def installed() -> Iterator[Path]:
    """A folder that any user can reach, with the programs in it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("bin", "libexec"):
            shutil.copytree(BUILD / part, folder / part)
        (folder / "engine").symlink_to("bin/engine")
        folder.chmod(0o777)
        yield folder


@needs_perf_events
def test_an_ordinary_user_gets_no_false_zero(installed: Path, subject: Path) -> None:
    shutil.copy(subject, installed)
    selectors = "page-faults,cs,syscw,runq-wait,cpu-migrations,syscalls,pfm:perf::context-switches"
    options = ["time", "--json", "--runs", "2", "--counters", selectors, "--"]
    summary = json.loads(as_ordinary_user(installed, *options, "./subject 500"))
    assert_accounted_for(summary, set(selectors.split(",")))
    (cell,) = summary["cells"]
    figures = cell["metrics"]
    assert 500 < figures["page-faults"]["min"] < 600 and figures["cs"]["min"] > 0 and figures["syscw"]["min"] == 500
    assert figures["runq-wait"]["runs"] == 2 and "would read 0" in figures["pfm:perf::context-switches"]["reason"]
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) == 2:
        assert cell["stamps"]["scope"] == ["user"]
        assert "CAP_PERFMON" in figures["cpu-migrations"]["reason"] and figures["syscalls"]["reason"]


@needs_perf_events
def test_a_program_that_the_kernel_hides_is_absent_or_partial(installed: Path, subject: Path) -> None:
    """A file that may be run but not read loses its events just as a set-user-ID one does."""
    Path(shutil.copy(subject, installed)).chmod(0o111)
    commands = ["./subject 10", "env ./subject 100000", "true"]
    summary = json.loads(as_ordinary_user(installed, "time", "--json", "-r", "1", "-e", "faults", "--", *commands))
    direct, below, plain = summary["cells"]
    assert "cannot be read" in direct["metrics"]["faults"]["reason"]
    assert (below["stamps"]["coverage"], plain["stamps"]["coverage"]) == (["partial"], ["tree"])


def ask_libpfm(table: str, name: str) -> Json:
    worker = BUILD / "libexec/engine/engine-pfm"
    return json.loads(subprocess.run([worker, name], env={"LIBPFM_FORCE_PMU": table}, capture_output=True).stdout)


on_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm4 has only its own architecture's tables")


@on_x86
@pytest.mark.parametrize(
    "table, name, config, config1",
    [
        ("skl", "INST_RETIRED:ANY_P", 0xC0, 0),
        ("skl", "INST_RETIRED:ANY_P:k", 0xC0, 0),
        ("skl", "MEM_LOAD_RETIRED:L3_MISS", 0x20D1, 0),
        ("skl", "LONGEST_LAT_CACHE:MISS", 0x412E, 0),
        ("skl", "UOPS_ISSUED:ANY:c=1:i", 0x180010E, 0),
        ("skl", "FRONTEND_RETIRED:L1I_MISS", 0x1C6, 0x12),
        ("skl", "FRONTEND_RETIRED:L2_MISS", 0x1C6, 0x13),
        ("icl", "TOPDOWN:SLOTS", 0x400, 0),
        ("amd64_fam19h_zen3", "RETIRED_INSTRUCTIONS", 0xC0, 0),
        ("amd64_fam19h_zen4", "CYCLES_NOT_IN_HALT", 0x76, 0),
        ("amd64_fam19h_zen3", "RETIRED_FUSED_INSTRUCTIONS", 0x1000000D0, 0),
    ],
)
def test_event_names_are_encoded_whole(table: str, name: str, config: int, config1: int) -> None:
    kind, first, flags, second = struct.unpack_from("I4xQ24xQ8xQ", base64.b64decode(ask_libpfm(table, name)["attr"]))
    excluded = {"user": flags >> 4 & 1, "kernel": flags >> 5 & 1}
    assert (kind, first, second) == (4, config, config1)
    assert excluded == ({"user": 1, "kernel": 0} if name.endswith(":k") else {"user": 0, "kernel": 1})


@on_x86
def test_a_missing_or_unknown_unit_mask_is_an_error() -> None:
    assert "unit mask" in ask_libpfm("skl", "skl::MEM_LOAD_RETIRED")["error"]
    assert "attribute" in ask_libpfm("skl", "MEM_LOAD_RETIRED:NOPE")["error"]


@on_x86
def test_another_processors_event_is_never_opened(project: Project) -> None:
    name = "pfm:amd64_k7::RETIRED_INSTRUCTIONS"
    fields = f"subjects: {{a: 'true'}}\nruns: 1\ncounters: ['{name}']\nenv: {{LIBPFM_FORCE_PMU: amd64_k7}}"
    project.env["LIBPFM_FORCE_PMU"] = "amd64_k7"
    reason = timing(project, fields)["cells"][0]["metrics"][name]["reason"]
    assert "another processor" in reason or "no table" in reason


def test_the_main_program_does_not_load_libpfm() -> None:
    libraries = subprocess.run(["ldd", BUILD / "bin/engine"], check=True, capture_output=True, text=True).stdout
    assert "libglib" in libraries and "libpfm" not in libraries


def test_the_shipped_example(project: Project) -> None:
    project.run(manifest="builtin:counters")
    summary = project.document("copy.summary", "summary", "counters")
    small, large = medians(summary, "syscr")
    assert small - large == 1024 * 2 - 1024 // 64
    assert summary["comparisons"][1]["verdict"] == "faster"
