"""`engine explore` and `engine cc`: the search against a model, and what could make a pass false."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import explored
import pytest
import schedule_model
from explored import RUNTIME_ONLY
from project import ENGINE, Json, Project, validate

SOURCES = Path(__file__).resolve().parent / "explorer"
GNU = "-D_GNU_SOURCE"


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("explorer")
    for name, level in ("script", "-O1"), ("cases", "-O0"):
        (folder / name).symlink_to(explored.built(tmp_path_factory, name, level, GNU, SOURCES / f"{name}.c"))
    return folder


def explore(project: Project, *arguments: str | Path) -> Json:
    with project.start("explore", "--json", *arguments) as process:
        stdout, stderr = process.communicate(timeout=600)
    assert stdout and not stderr, stderr
    result = json.loads(stdout)
    validate("explore", result)
    assert process.returncode == bool(result["failing"]) == bool(result["failures"])
    assert result["complete"] == (not result["reasons"])
    return result


def kinds(result: Json) -> set[str]:
    return {failure["kind"] for failure in result["failures"]}


def line(mark: str) -> str:
    lines = (SOURCES / "cases.c").read_text().splitlines()
    return f"cases.c:{next(number for number, text in enumerate(lines, 1) if text.endswith(f'/* {mark} */'))} "


def modelled(seeds: range, extra: str = "") -> list[tuple[list[str], schedule_model.Counts]]:
    programs = [schedule_model.random_program(seed, extra) for seed in seeds]
    return [(program, counts) for program in programs if (counts := schedule_model.count(program, 400))]


@RUNTIME_ONLY
def test_dpor_runs_each_class_once_and_all_runs_each_schedule(project: Project, built: Path) -> None:
    for number, (program, counts) in enumerate(modelled(range(90))):
        result = explore(project, "--keep-going", "--no-shrink", built / "script", *program)
        assert (result["schedules"], result["failing"]) == (counts.classes, counts.failing_classes), program
        assert result["complete"] and kinds(result) == counts.endings, program
        if number % 5 == 0:
            result = explore(project, "--keep-going", "--no-shrink", "--strategy=all", built / "script", *program)
            assert (result["schedules"], result["failing"]) == (counts.schedules, counts.failing_schedules), program


@RUNTIME_ONLY
@pytest.mark.parametrize("extra", ["!", "sw", "gh"], ids=["assertions", "spinning", "races"])
def test_dpor_reaches_every_ending_of_the_model(project: Project, built: Path, extra: str) -> None:
    for program, counts in modelled(range(25), extra):
        result = explore(project, "--keep-going", "--no-shrink", "--allow-races", built / "script", *program)
        assert result["complete"] and kinds(result) == counts.endings, program
        assert result["schedules"] - result["failing"] >= counts.classes - counts.failing_classes, program


def test_real_threads_take_the_same_schedules(project: Project, built: Path) -> None:
    for options in ["--strategy=dpor"], ["--strategy=random", "--limit=40"]:
        command = [*options, "--keep-going", str(built / "script"), "L0C0U0", "L0D0U0", "S0"]
        fibers, threads = explore(project, *command), explore(project, "--backend=threads", *command)
        assert (fibers.pop("backend"), threads.pop("backend")) == ("fibers", "threads")
        assert fibers == threads and fibers["failing"]


@pytest.mark.parametrize("strategy", ["random", "pct"])
@pytest.mark.parametrize("options", [[], ["--keep-going"]])
def test_samples_do_not_depend_on_the_cores(project: Project, built: Path, strategy: str, options: list[str]) -> None:
    command = [f"--strategy={strategy}", "--limit=4000", *options, str(built / "script"), "w0w1w1w1z0", "r1r1r1r0!0"]
    alone = explore(project, "-j1", *command)
    assert alone["failing"] and alone == explore(project, "-j4", *command)
    if options:
        assert alone["failing"] != explore(project, "--seed=2", *command)["failing"]


@pytest.mark.parametrize(
    "case, kind, marks",
    [
        ("lost_update", "race", ["adding"]),
        ("string_race", "race", ["copying", "measuring"]),
        ("plain_spin", "race", ["awaiting", "setting"]),
        ("relaxed", "race", []),
        ("early_destroy", "race", ["destroying"]),
        ("late_init", "race", ["setting up"]),
        ("printed_race", "race", ["printing"]),
        ("scanned_race", "race", ["scanning"]),
        ("early_unmap", "race", []),
        ("destroyed", "crash", []),
        ("use_after_free", "crash", ["freeing", "using"]),
        ("null_pointer", "crash", ["using"]),
        ("mixed_sizes", "assertion", []),
        ("unjoined", "assertion", []),
        ("exit_status", "assertion", []),
        ("after_waiting", "assertion", []),
        ("impatient", "assertion", []),
        ("through_pipe", "assertion", []),
        ("await_done", "livelock", ["awaiting"]),
        ("toggling", "livelock", []),
        ("endless", "livelock", []),
    ],
)
def test_a_failure_is_found_placed_and_replayed(
    project: Project, built: Path, case: str, kind: str, marks: list[str]
) -> None:
    limits = ["--stall=100ms"] if case == "endless" else ["--max-steps=5000"]
    (failure,) = explore(project, *limits, built / "cases", case)["failures"]
    assert failure["kind"] == kind and all(line(mark) in failure["trace"] for mark in marks), failure["trace"]
    validate("schedule", json.loads((project.folder / failure["schedule"]).read_text()))
    if case != "endless":
        assert explore(project, "--schedule", failure["schedule"], built / "cases")["failures"] == [failure]


@RUNTIME_ONLY
@pytest.mark.parametrize(
    "case",
    ["fenced", "spinlock", "polling", "backing_off", "unsignalled", "fresh_state", "printed_apart", "stream_lock"],
)
def test_a_correct_program_passes_completely(project: Project, built: Path, case: str) -> None:
    result = explore(project, built / "cases", case)
    assert result["complete"] and not result["failing"] and result["backend"] == "fibers"
    for strategy in "random", "pct":
        assert not explore(project, "--strategy", strategy, "--limit=200", built / "cases", case)["failing"]


@pytest.mark.parametrize(
    "case, options, reason",
    [
        ("counting_loop", [], "a loop that counts"),
        ("daemon_thread", ["--limit=20"], "a loop that counts"),
        ("writers_first", [], "prefers writers"),
        ("random_bytes", [], "random bytes"),
        ("impatient", ["--timeouts=last"], "timed waits"),
        ("spinlock", ["--limit=3"], "limit"),
        ("spinlock", ["--preemptions=1"], "at most 1 preemption"),
        ("bank", ["--filter=lock read*"], "a filter"),
        ("bank", ["--filter=misspelt"], "matched no point"),
    ],
)
def test_a_search_with_a_gap_is_not_complete(
    project: Project, built: Path, case: str, options: list[str], reason: str
) -> None:
    result = explore(project, *options, built / "cases", case)
    assert not result["failing"] and reason in " ".join(result["reasons"])


def test_a_filter_finds_what_its_points_allow(project: Project, built: Path) -> None:
    assert kinds(explore(project, "--filter=lock write it*", built / "cases", "bank")) == {"assertion"}


def test_allowed_races_are_decision_points(project: Project, built: Path) -> None:
    result = explore(project, "--allow-races", "--keep-going", built / "cases", "lost_update")
    assert (result["schedules"], result["failing"], result["complete"]) == (4, 2, True)
    assert kinds(explore(project, "--schedule", result["failures"][0]["schedule"], built / "cases")) == {"assertion"}
    assert explore(project, "--allow-races", built / "cases", "plain_spin")["complete"]


@pytest.mark.parametrize(
    "case, words",
    [
        ("blocking_read", r"unsupported blocking call \(read\).*" + line("blocking")),
        ("leaves_file", "does not repeat itself"),
        ("reads_cycles", "does not repeat itself"),
        ("reads_process_id", "does not repeat itself"),
        ("forks", "starts a process"),
        ("crowd", "more than 127 threads"),
    ],
)
def test_what_cannot_be_explored_is_an_error(project: Project, built: Path, case: str, words: str) -> None:
    project.env["CROWD"] = "128"
    assert re.search(words, project.engine("explore", built / "cases", case, code=1).stderr)


def test_a_failure_is_shrunk_and_named(project: Project, built: Path) -> None:
    command = ["--strategy=random", str(built / "cases"), "bank"]
    assert explore(project, "--no-shrink", *command)["failures"][0]["preemptions"] > 1
    (failure,) = explore(project, *command)["failures"]
    assert failure["preemptions"] == 1 and re.search(r"Output:\n  balance \d\n$", failure["trace"])
    assert re.search(r"teller#\d +lock account \(read the balance\) +" + line("reading"), failure["trace"])
    near = explore(project, "--near", failure["schedule"], "--keep-going", "--limit=200", built / "cases")
    assert near["strategy"] == "near" and 0 < near["failing"] < 200


@RUNTIME_ONLY
def test_a_long_failure_is_shrunk(project: Project, built: Path) -> None:
    (failure,) = explore(project, "--strategy=random", built / "cases", "busy_bank")["failures"]
    assert failure["steps"] > 2000 and failure["preemptions"] == 1


@RUNTIME_ONLY
def test_a_thread_can_exit_after_a_run_that_ended_inside_its_cleanup(project: Project, built: Path) -> None:
    result = explore(project, "--keep-going", built / "cases", "cleanup_handler")
    assert (result["schedules"], result["failing"], kinds(result)) == (2, 1, {"assertion"})


@RUNTIME_ONLY
def test_the_bytes_that_libc_uses_race_and_no_others(project: Project) -> None:
    project.engine("cc", GNU, "-O1", "-w", "-o", "libc", SOURCES / "libc.c")
    calls = len(re.findall(r"^ +(READS|WRITES)\(", (SOURCES / "libc.c").read_text(), re.M))
    result = explore(project, "--keep-going", "--no-shrink", "libc")
    assert (result["schedules"], result["failing"], kinds(result)) == (calls, calls, {"race"})
    result = explore(project, "libc", "apart")
    assert (result["schedules"], result["failing"], result["complete"]) == (calls, 0, True)


def test_the_replay_line_is_a_command(project: Project, built: Path) -> None:
    (project.folder / "Bob's $HOME").symlink_to(built / "cases")
    printed = project.engine("explore", "-o", "a; b", "Bob's $HOME", "bank", code=1).stdout
    (command,) = re.findall("^Replay: engine (.*)", printed, re.M)
    assert "1 schedule, 1 failing" in project.engine(*shlex.split(command), code=1).stdout


def test_results_keeps_a_campaign(project: Project, built: Path) -> None:
    plain = explore(project, built / "cases", "bank")
    shutil.rmtree(project.folder / ".engine")
    for options in [], ["--schedule", plain["failures"][0]["schedule"]]:
        command = ["explore", "--json", "--results=kept", *options, str(built / "cases"), "bank"]
        assert json.loads(project.engine(*command, code=1).stdout)["failures"] == plain["failures"]
    assert len(list(project.folder.glob("kept/explore/2*"))) == 2


def test_a_bad_schedule_is_refused(project: Project, built: Path) -> None:
    path = project.folder / explore(project, built / "cases", "bank")["failures"][0]["schedule"]
    text = path.read_text()

    def refusal(*command: str | Path, code: int = 2) -> str:
        return project.engine("explore", "--schedule", path, *command, code=code).stderr

    assert "another binary" in refusal(built / "script")
    assert "does not follow" in refusal(built / "cases", "spinlock", code=1)
    for damaged in "", text[: len(text) // 2], text.replace('"picks": "', '"picks": "1 '):
        path.write_text(damaged)
        assert "cut short, damaged or no schedule" in refusal(built / "cases")
    path.write_text("\ufeff" + text, newline="\r\n")
    assert explore(project, "--schedule", path, built / "cases")["failing"] == 1


@RUNTIME_ONLY
def test_a_replay_stops_at_the_failure_under_gdb(project: Project, built: Path) -> None:
    schedule = explore(project, built / "cases", "bank")["failures"][0]["schedule"]
    gdb = "gdb -nx -batch -ex run -ex backtrace --args"
    stdout = project.engine("explore", "--schedule", schedule, "--under", gdb, built / "cases").stdout
    assert re.search(r"in bank \(\) at .*" + line("balance").strip(), stdout)


def test_wrong_usage_is_refused(project: Project, built: Path) -> None:
    assert "engine cc" in project.engine("explore", "true", code=2).stderr
    assert "did you mean 'dpor'" in project.engine("explore", "--strategy=dpr", built / "cases", code=2).stderr
    assert "-static" in project.engine("cc", "-static", "x.c", code=2).stderr


LIBRARY = """
    #include <atomic>
    static std::atomic<int> count;
    extern "C" int add(void) { return count = count + 1; }
"""
USER = """
    #include <assert.h>
    #include <pthread.h>
    int add(void);
    /* Names that the runtime has too. */
    int self, run_step;
    static void *work(void *unused) { add(); return unused; }
    int main(int count, char **arguments) {
        pthread_t thread;
        pthread_create(&thread, 0, work, 0);
        if (count > 1) pthread_join(thread, 0);
        add();
        if (count == 1) pthread_join(thread, 0);
        assert(add() == 3);
    }
"""


@RUNTIME_ONLY
def test_cc_serves_cmake_with_a_shared_library(project: Project) -> None:
    project.write("library.cpp", LIBRARY)
    project.write("user.c", USER)
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(user C CXX)
        add_library(counter SHARED library.cpp)
        add_executable(user user.c)
        target_link_libraries(user counter)
        """,
    )
    env = {**os.environ, "CC": f"{ENGINE} cc", "CXX": f"{ENGINE} cc"}
    for command in ["cmake", "-G", "Ninja", "."], ["ninja"], ["./user", "in-turn"]:
        subprocess.run(command, cwd=project.folder, env=env, check=True, stdout=subprocess.DEVNULL)
    assert "library.cpp:3" in explore(project, "user")["failures"][0]["trace"]
    assert explore(project, "user", "in-turn")["complete"]


ADDER = "static _Atomic int count; int add(void) { count = count + 1; return count; }"
LOADER = '#include <dlfcn.h>\nint add(void) { return ((int (*)(void))dlsym(dlopen("./libadd.so", 2), "add"))(); }'
INLINE = 'int add(void) { static int n; __asm__("lock incl %0" : "+m"(n)); return n; }'


def test_code_that_cc_did_not_instrument_is_named_and_never_complete(project: Project) -> None:
    for name, text in ("user.c", USER), ("add.c", ADDER), ("loader.c", LOADER), ("inline.c", INLINE):
        project.write(name, text)
    project.write("three.s", '.globl add; add: mov $3, %eax; ret; .section .note.GNU-stack, "", @progbits\n')
    plain = "cc -fPIC -c add.c && ar rc libplain.a add.o && cc -shared -o libadd.so add.o"
    subprocess.run(plain, shell=True, cwd=project.folder, check=True)
    project.engine("cc", "-c", "user.c")
    project.engine("cc", "-r", "-o", "mixed.o", "user.o", "add.o")
    for arguments, name in [
        ("user.o add.o -s", "add.o"),
        ("user.o -L. -lplain -Wl,-Map=own.map", "libplain.a(add.o)"),
        ("user.o ./libadd.so", "libadd.so"),
        ("user.o loader.c", "libadd.so"),
        ("user.o three.s", "an assembly file"),
        ("user.o inline.c", "the assembly code in add"),
        ("mixed.o", "mixed.o"),
    ]:
        project.engine("cc", *arguments.split(), "-o", "the user")
        result = explore(project, "./the user", "in-turn")
        assert not result["failing"] and result["reasons"][0].endswith(f"did not instrument: {name}"), arguments
    assert "libplain.a" in (project.folder / "own.map").read_text()
    project.engine("cc", "user.o", "add.c", "-L.", "-lplain", "-fsanitize=undefined", "-s")
    assert explore(project, "./a.out", "in-turn")["complete"]
    assert "undefined reference" in project.engine("cc", "user.o", code=1).stderr


def test_cc_takes_the_options_of_every_command(project: Project) -> None:
    project.write("a.c", "int main(void) { return 0; }")
    done = project.engine("--work", "w", "cc", "a.c", "--results=r", "--json", "-o", "a")
    assert json.loads(done.stdout) == {"version": 1, "exit_code": 0} and (project.folder / "a").exists()
    assert json.loads(project.engine("cc", "--json", "-c", "absent.c", code=1).stdout)["exit_code"] == 1


def test_cc_passes_on_what_is_no_link(project: Project) -> None:
    project.write("a.c", "ENGINE_EXPLORE __SANITIZE_THREAD__\n")
    assert project.engine("cc", "-E", "-P", "a.c").stdout.split() == ["1", "1"]
    assert project.engine("cc", "--version").stdout == subprocess.check_output(["cc", "--version"], text=True)


@RUNTIME_ONLY
@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_cc_can_use_clang(project: Project) -> None:
    project.env["ENGINE_CC"] = "clang"
    project.engine("cc", GNU, "-o", "cases", SOURCES / "cases.c")
    result = explore(project, "--allow-races", "--keep-going", "cases", "lost_update")
    assert (result["schedules"], result["failing"], result["complete"]) == (4, 2, True)


@RUNTIME_ONLY
def test_a_sanitizer_runs_on_real_threads(project: Project) -> None:
    project.engine("cc", GNU, "-fsanitize=address", "-o", "cases", SOURCES / "cases.c")
    result = explore(project, "cases", "use_after_free")
    assert result["backend"] == "threads" and "heap-use-after-free" in result["failures"][0]["trace"]
    assert "are not seen" in " ".join(explore(project, "cases", "fenced")["reasons"])
