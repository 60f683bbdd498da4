"""time/function, and benchmark programs run by hand."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

import pytest
from project import BUILD, Json, Project, Result

PRELUDE = """
#include <engine/bench.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Waits by the clock, so its time is known whatever the processor. */
static inline void spin(int64_t ns)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ns);
}

static inline void wait_for_argument(BenchRun *run)
{
    BENCH_LOOP (run)
        spin(run->argument);
}
#define ADD(...) bench_add(suite, (BenchCase){ __VA_ARGS__ })
"""

FAULTY = """
static void crash(BenchRun *run) { fputs("last words\\xff\\n", stderr); abort(); }
static void hang(BenchRun *run) { for (;;) pause(); }
static void leave(BenchRun *run) { exit(0); }
static void wrong(BenchRun *run) { BENCH_CHECK(run, 1 + 1 == 3); }
static void refuse(BenchRun *run) { bench_fail(run, "no \\"%s\\"", "fixture"); }
static void chatter(BenchRun *run) { BENCH_LOOP (run) puts("{ noise"); }
BENCH_MAIN(suite)
{
    ADD("crash", .run = crash);
    ADD("hang", .run = hang);
    ADD("leave", .run = leave);
    ADD("wrong", .run = chatter, .check = wrong);
    ADD("refuse", .setup = refuse, .run = crash, .teardown = crash);
    ADD("chatter", .run = chatter);
}
"""


def time_source(project: Project, source: str, fields: str = "runs: 3", code: int = 0) -> Json:
    project.write("b.c", PRELUDE + source)
    project.manifest(f"steps:\n  t: {{stage: time, kind: function, inputs: {{source: ./b.c}}, {fields}}}")
    project.run(code=code)
    return project.document("t.summary", "summary")


def refusal(project: Project, source: str, fields: str = "runs: 1", code: int = 1) -> str:
    project.write("b.c", PRELUDE + source)
    project.manifest(f"steps:\n  t: {{stage: time, kind: function, inputs: {{source: ./b.c}}, {fields}}}")
    return project.engine("run", "m.yaml", code=code).stderr


def cells(summary: Json) -> dict[str, Json]:
    return {cell["cell"]: cell for cell in summary["cells"] if not cell["skip_reason"]}


def samples(project: Project, cell: str) -> list[Json]:
    return [row for row in project.rows("t.rows") if row["row"] == "run" and row["cell"] == cell and not row["warmup"]]


def compile_by_hand(project: Project, source: str, name: str, *flags: str, prefix: Path = BUILD) -> Path:
    project.write(f"{name}.c", PRELUDE + source)
    script = 'eval "cc \\"\\$@\\" $(pkg-config --cflags --libs engine-bench)"'
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    command = ["bash", "-c", script, "-", "-O2", *flags, f"{name}.c", "-o", name]
    subprocess.run(command, cwd=project.folder, env=environment, check=True)
    return project.folder / name


def by_hand(program: Path, *arguments: str, code: int = 0) -> Result:
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == code, done
    return done


def test_variants_are_compared_and_times_are_for_one_iteration(project: Project) -> None:
    source = """
        static void slow(BenchRun *run) { BENCH_LOOP (run) spin(3 * run->argument); }
        BENCH_MAIN(suite)
        {
            char name[] = "wait";
            ADD("alone", .argument = 100, .run = wait_for_argument);
            bench_label(ADD(name, "once", 4000, .run = wait_for_argument), "size", "a \\"b\\"");
            ADD(name, "thrice", 4000, .run = slow);
            name[0] = '?';
        }
    """
    summary = time_source(project, source, "runs: 16, facts: {disk: nvme}")
    [comparison] = summary["comparisons"]
    assert [comparison[key] for key in ("cell", "baseline", "subject")] == ["wait/4000", "once", "thrice"]
    assert comparison["verdict"] == "slower" and 2.6 < comparison["ratio"] < 3.1
    once = next(cell for cell in summary["cells"] if cell["subject"] == "once" and cell["runs"])
    assert 4000 <= once["median_ns"] < 4600 and once["holds"] == "iteration" and once["oracle_ok"] is None
    assert once["stamps"]["label.size"] == ['a "b"'] and cells(summary)["alone/100"]["subject"] == "source"
    row = samples(project, "wait/4000")[0]
    assert row["declared"] == {"disk": "nvme"} and row["cflags"] == "-O2" and row["optimized"] and "totals" not in row


def test_a_faulty_case_is_one_error_row_and_the_others_go_on(project: Project) -> None:
    found = cells(time_source(project, FAULTY, "runs: 2, run_timeout: 1s", code=1))
    assert found.pop("chatter")["runs"] == 2
    assert {name: re.sub(r"\S+b\.c:\d+", "PLACE", cell["error"]) for name, cell in found.items()} == {
        "crash": "killed by SIGABRT: last words\ufffd",
        "hang": "timed out",
        "leave": "it exited without a result",
        "wrong": "the oracle failed: PLACE: 1 + 1 == 3",
        "refuse": 'no "fixture"',
    }
    failed = [row for row in project.rows("t.rows") if row["row"] == "run" and row["cell"] != "chatter"]
    assert len(failed) == 5 and all(row["wall_ns"] is None for row in failed)


def test_by_hand_a_faulty_case_is_one_line(project: Project) -> None:
    program = compile_by_hand(project, FAULTY, "b")
    lines = dict(line.split(None, 1) for line in by_hand(program, "--timeout=1", code=1).stdout.splitlines()[1:7])
    assert [name for name, line in lines.items() if "FAILED" not in line] == ["chatter"]
    assert "timed out" in lines["hang"] and "Abort" in lines["crash"] and "1 + 1 == 3" in lines["wrong"]
    assert by_hand(program, "--list", "c*").stdout == "crash\nchatter\n"
    assert "noise" not in by_hand(program, "chatter").stdout
    assert "no case matches 'x'" in by_hand(program, "x", code=2).stderr
    assert "--rounds takes" in by_hand(program, "--rounds=-1", code=2).stderr


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_a_vanished_body_and_a_rare_cost_are_flagged(project: Project, compiler: str) -> None:
    source = """
        static uint64_t mix(uint64_t x) { for (int i = 0; i < 20; i++) x = x * x + 1; return x; }
        static void gone(BenchRun *run) { uint64_t x = 1; BENCH_LOOP (run) x = mix(x); }
        static void kept(BenchRun *run) { BENCH_LOOP (run) { uint64_t x = 1; BENCH_HIDE(x); BENCH_KEEP(mix(x)); } }
        static void no_loop(BenchRun *run) { }
        static void rehash(BenchRun *run)
        {
            BENCH_LOOP (run)
                spin(++*(int *)run->state % 5 ? 50000 : 500000);
        }
        BENCH_MAIN(suite)
        {
            ADD(.name = "gone", .run = gone);
            ADD(.name = "kept", .run = kept);
            ADD(.name = "no_loop", .run = no_loop);
            ADD(.name = "rehash", .state_size = sizeof(int), .run = rehash);
        }
    """
    found = cells(time_source(project, source, f"runs: 10, compiler: {compiler}"))
    flagged = {name for name, cell in found.items() if any("optimised away" in note for note in cell["notes"])}
    assert flagged == {"gone", "no_loop"} and found["gone"]["median_ns"] > 0.05
    assert any("over 10%" in note for note in found["rehash"]["notes"]) and found["kept"]["notes"] == []
    assert found["rehash"]["metrics"]["wall_mean"]["median"] > 1.5 * found["rehash"]["median_ns"]


def test_a_hook_without_the_loop_is_timed_and_counted_for_what_it_does(project: Project) -> None:
    source = """
        static void once(BenchRun *run) { spin(run->argument); write(1, "", 1); }
        static void repeats(BenchRun *run) { for (uint64_t i = 0; i < run->iterations; i++) once(run); }
        static void gone(BenchRun *run) { BENCH_LOOP (run) { } }
        BENCH_MAIN(suite)
        {
            ADD("once", .argument = 5000, .run = once);
            ADD("once", .argument = 50000, .run = once);
            ADD("pinned", .argument = 5000, .run = once, .iterations = 100);
            ADD("repeats", .argument = 2000, .run = repeats);
            ADD("gone", .run = gone);
        }
    """
    found = cells(time_source(project, source, "max_runs: 5, counters: syscw"))
    assert "optimised away" in " ".join(found.pop("gone")["notes"])  # also in so few rounds
    for name, cell in found.items():
        assert cell["median_ns"] >= int(name.split("/")[1])
        assert cell["metrics"]["syscw"]["median"] == 1 or cell["metrics"]["syscw"]["reason"]
    assert max(row["iterations"] for row in samples(project, "repeats/2000")) > 1


def test_what_a_round_leaves_running_is_gone_before_the_next(project: Project) -> None:
    source = """
        #include <sys/file.h>
        static void lock(BenchRun *run) { BENCH_CHECK(run, flock(open("../..", 0), LOCK_EX | LOCK_NB) == 0); }
        static void leak(BenchRun *run) { lock(run); if (fork() == 0) pause(); abort(); }
        BENCH_MAIN(suite) { ADD("leak", .run = leak); ADD("next", .setup = lock, .run = wait_for_argument); }
    """
    found = cells(time_source(project, source, "runs: 1", code=1))
    assert "SIGABRT" in found["leak"]["error"] and found["next"]["runs"] == 1


def test_cycles_are_those_of_a_known_chain(project: Project) -> None:
    source = """
        #define TEN(text) text text text text text text text text text text
        static void chain(BenchRun *run)
        {
            uint64_t x = 1, y = 2;
            BENCH_HIDE(y);
            BENCH_LOOP (run) { TEN(TEN(x ^= y; BENCH_HIDE(x);)) }
        }
        BENCH_MAIN(suite) { ADD("chain", .run = chain); }
    """
    [cell] = time_source(project, source, "runs: 9")["cells"]
    assert cell["metrics"]["wall_cycles"]["median"] == pytest.approx(100, rel=0.2)


def test_each_name_has_its_own_baseline(project: Project) -> None:
    source = """
        BENCH_MAIN(suite)
        {
            const char *variants[] = { "a", "b", "c", "d" };
            for (int i = 0; i < 4; i++)
                ADD(i < 2 ? "first" : "second", variants[i], 100, .run = wait_for_argument);
        }
    """
    summary = time_source(project, source, "runs: 1")
    compared = [(each["cell"], each["baseline"], each["subject"]) for each in summary["comparisons"]]
    assert compared == [("first/100", "a", "b"), ("second/100", "c", "d")]


def test_hooks_run_in_order_in_a_fresh_pinned_process(project: Project) -> None:
    source = """
        #include <sched.h>
        typedef struct { int ready, runs, afters; } State;
        static int setups;
        static void setup(BenchRun *run)
        {
            State *state = run->state;
            cpu_set_t cpus;
            BENCH_CHECK(run, ++setups == 1 && !state->ready && (uintptr_t)state % 64 == 0);
            BENCH_CHECK(run, sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1);
            BENCH_CHECK(run, access(getenv("source"), R_OK) == 0);
            state->ready = 1;
        }
        static void body(BenchRun *run) { BENCH_LOOP (run) { ((State *)run->state)->runs++; spin(1000); } }
        static void after(BenchRun *run) { State *s = run->state; BENCH_CHECK(run, ++s->afters == s->runs); spin(1e5); }
        static void check(BenchRun *run) { ((State *)run->state)->ready++; }
        static void teardown(BenchRun *run)
        {
            BENCH_CHECK(run, ((State *)run->state)->ready == 2);
            bench_report(run, "calls", ((State *)run->state)->runs);
        }
        BENCH_MAIN(suite)
        {
            BenchCase loop = { "loop", NULL, 0, sizeof(State), setup, body, NULL, check, teardown }, call = loop;
            call.name = "call";
            call.after = after;
            bench_metric(bench_add(suite, loop), (BenchMetric){ "calls", "calls" });
            bench_metric(bench_add(suite, call), (BenchMetric){ "calls", "calls" });
        }
    """
    cpu = min(os.sched_getaffinity(0))
    fields = f"runs: 3, iterations: 7, samples: 5, cpus: {cpu}, cflags: -O2 -D_GNU_SOURCE"
    found = cells(time_source(project, source, fields))
    assert [found[name]["metrics"]["calls"]["median"] for name in ("loop", "call")] == [7 * 6, 6]  # one warms up
    assert found["loop"]["oracle_ok"] and found["call"]["median_ns"] < 20000 and found["call"]["cpu_median_ns"] is None
    assert {(row["iterations"], row["stamps"]["samples"]) for row in samples(project, "loop")} == {(7, "5")}


def test_own_metrics_are_renamed_on_a_clash_and_can_be_judged(project: Project) -> None:
    source = """
        static void setup(BenchRun *run) { bench_report(run, "speed", 500); bench_report(run, "wall", 7); }
        static void slow(BenchRun *run) { BENCH_LOOP (run) spin(3 * run->argument); }
        BENCH_MAIN(suite)
        {
            for (int i = 0; i < 2; i++) {
                BenchEntry *entry = ADD("copy", i ? "b" : "a", 5000, 0, setup, i ? slow : wait_for_argument);
                bench_metric(entry, (BenchMetric){ "speed", "B", .rate = true });
                bench_metric(entry, (BenchMetric){ "wall", "bricks" });
                bench_metric(entry, (BenchMetric){ "cycles", "bikes" });
            }
        }
    """
    summary = time_source(project, source, "runs: 16, judge: speed")
    [comparison] = summary["comparisons"]
    assert comparison["metric"] == "speed" and comparison["verdict"] == "slower" and comparison["ratio"] < 0.4
    metrics = summary["cells"][0]["metrics"]
    assert 0.87e8 < metrics["speed"]["median"] <= 1e8 and metrics["user.wall"]["median"] == 7
    assert metrics["user.cycles"]["median"] is None and "bench_report" in metrics["user.cycles"]["reason"]
    assert next(metric["unit"] for metric in summary["metrics"] if metric["name"] == "speed") == "B/s"


def test_a_window_runs_once_and_gives_totals(project: Project) -> None:
    source = """
        static void setup(BenchRun *run)
        {
            FILE *file = fopen("data", "w");
            fprintf(file, "%*d", 1 << 18, 1);
            fclose(file);
            bench_file(run, "data");
            bench_report(run, "naps", 1);
            spin(3e7);
        }
        static void nap(BenchRun *run) { BENCH_LOOP (run) { ++*(int *)run->state; usleep(5000); } }
        static void check(BenchRun *run) { BENCH_CHECK(run, *(int *)run->state == 4); }
        BENCH_MAIN(suite)
        {
            for (BenchCache cache = BENCH_WARM; cache <= BENCH_COLD; cache++)
                bench_metric(ADD(cache == BENCH_COLD ? "cold" : "warm", NULL, 0, sizeof(int), setup, nap,
                                 .check = check, .window = true, .reps = 4, .cache = cache),
                             (BenchMetric){ "naps", "naps", .rate = true });
        }
    """
    found = cells(time_source(project, source, "runs: 2, warmup: 0, counters: vol-cs"))
    assert found["warm"]["stamps"]["cache_effective"] == ["warm"] and found["warm"]["holds"] == "total"
    for row in samples(project, "cold"):
        totals, stamps = row["totals"], row["stamps"]
        assert "per_iteration" not in row and row["wall_ns"] >= 2e7 > 2 * row["cpu_ns"] and totals["vol-cs"] == 4
        parts = sum(totals.get(name, 0) for name in ("thread-user", "thread-system", "runq-wait", "other-wait"))
        assert parts == pytest.approx(row["wall_ns"], rel=0.1)
        assert totals["naps"] == pytest.approx(4e9 / row["wall_ns"])
        is_cold = stamps["cache_resident_after"] == "0%"  # not on tmpfs
        assert stamps["cache_effective"] == ("cold" if is_cold else "steady") and ("notes" in row) != is_cold
        assert stamps["cache_resident_before"] == "100%"


def test_counts_are_for_one_iteration_and_leave_out_the_after_hook(project: Project) -> None:
    source = """
        static void touch(int pages)
        {
            char *block = mmap(NULL, pages << 12, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            for (int i = 0; i < pages; i++)
                ((volatile char *)block)[i << 12] = 1;
            munmap(block, pages << 12);
        }
        static void three(BenchRun *run) { BENCH_LOOP (run) touch(3); }
        static void after(BenchRun *run) { touch(10); }
        BENCH_MAIN(suite) { ADD("loop", .run = three); ADD("call", .run = three, .after = after); }
    """
    found = cells(time_source(project, source, "runs: 7, batch: 50, counters: [minflt, instructions]"))
    for cell in found.values():
        assert cell["metrics"]["minflt"]["median"] == pytest.approx(3, abs=0.1)
        assert cell["metrics"]["minflt"]["runs"] == 5
        assert cell["metrics"]["instructions"]["median"] or cell["metrics"]["instructions"]["reason"]
    assert [found[name]["stamps"]["count_batch"] for name in ("loop", "call")] == [["50"], ["1"]]


def test_a_loop_that_is_left_early_or_entered_twice_fails_its_case(project: Project) -> None:
    source = """
        static void breaks(BenchRun *run) { BENCH_LOOP (run) break; }
        static void returns(BenchRun *run) { int turns = 0; BENCH_LOOP (run) if (++turns == 3) return; }
        static void twice(BenchRun *run) { wait_for_argument(run); wait_for_argument(run); }
        static void nested(BenchRun *run) { BENCH_LOOP (run) wait_for_argument(run); }
        static void checks(BenchRun *run) { BENCH_LOOP (run) BENCH_CHECK(run, 1 == 2); }
        BENCH_MAIN(suite)
        {
            ADD("breaks", .run = breaks);
            ADD("returns", .run = returns, .iterations = 5);
            ADD("window", .run = breaks, .window = true);
            ADD("twice", .run = twice);
            ADD("nested", .run = nested, .window = true);
            ADD("checks", .run = checks);
            ADD("fine", .setup = twice, .run = wait_for_argument, .check = breaks);
        }
    """
    found = cells(time_source(project, source, "runs: 1", code=1))
    assert all("BENCH_LOOP was left early" in found[name]["error"] for name in ("breaks", "returns", "window"))
    assert all("BENCH_LOOP was entered twice" in found[name]["error"] for name in ("twice", "nested"))
    assert "1 == 2" in found["checks"]["error"] and found["fine"]["runs"] == 1


def test_code_round_the_loop_is_neither_timed_nor_counted(project: Project) -> None:
    source = """
        static void prepare(void)
        {
            char *block = mmap(NULL, 200 << 12, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            for (int i = 0; i < 200; i++)
                ((volatile char *)block)[i << 12] = 1;
            spin(3e7);
        }
        static void body(BenchRun *run)
        {
            bench_report(run, "calls", ++*(int *)run->state);
            prepare();
            BENCH_LOOP (run)
                BENCH_CLOBBER();
            prepare();
        }
        static void whole(BenchRun *run) { prepare(); }
        BENCH_MAIN(suite)
        {
            BenchMetric calls = { "calls", "calls" };
            bench_metric(ADD("loop", NULL, 0, sizeof(int), .run = body), calls);
            bench_metric(ADD("pinned", NULL, 0, sizeof(int), .run = body, .iterations = 1), calls);
            bench_metric(ADD("window", NULL, 0, sizeof(int), .run = body, .window = true), calls);
            ADD("whole", .run = whole, .window = true);
        }
    """
    found = cells(time_source(project, source, "runs: 3, warmup: 0, batch: 1, counters: [minflt, page-faults]"))
    for name in "loop", "pinned", "window":
        assert found[name]["median_ns"] < 1e7 and found[name]["cpu_median_ns"] < 1e6
        assert all((found[name]["metrics"][faults]["median"] or 0) < 50 for faults in ("minflt", "page-faults"))
    assert found["loop"]["metrics"]["calls"]["median"] < 16  # doubling would take over 20
    assert found["whole"]["median_ns"] >= 3e7 and found["whole"]["metrics"]["minflt"]["median"] >= 200


def test_a_window_leaves_the_counters_reads_out_of_its_wall_time(project: Project) -> None:
    source = """
        #include <sys/resource.h>
        #include <sys/syscall.h>
        /* Stands in for libc's, to make the reads slow. */
        int getrusage(int who, struct rusage *usage) { usleep(3000); return syscall(SYS_getrusage, who, usage); }
        BENCH_MAIN(suite) { ADD("empty", .run = wait_for_argument, .window = true); }
    """
    time_source(project, source, "runs: 3, warmup: 0")
    rows = samples(project, "empty")
    assert min(row["wall_ns"] for row in rows) < 3e6
    for row in rows:
        parts = [row["totals"].get(name) for name in ("thread-user", "thread-system", "runq-wait", "other-wait")]
        assert None in parts or sum(parts) == row["wall_ns"]


def test_builds_are_compared_case_by_case_each_arm_from_its_own_copy(project: Project) -> None:
    source = """
        static void where(BenchRun *run)
        {
            FILE *log = fopen(LOG, "a");
            fprintf(log, "%s\\n", realpath("/proc/self/exe", NULL));
            fclose(log);
        }
        static void body(BenchRun *run) { BENCH_LOOP (run) spin(NS); }
        BENCH_MAIN(suite)
        {
            if (NS > 5000)
                ADD("added", .run = body);
            ADD("wait", "x", .setup = where, .run = body);
            ADD("unwanted", .run = body);
        }
    """
    log = project.folder / "log"
    old = compile_by_hand(project, source, "old", "-DNS=3000", f'-DLOG="{log}"', "-DNDEBUG")
    compile_by_hand(project, source, "new", "-DNS=9000", f'-DLOG="{log}"', "-O0", "-fsanitize=undefined")
    project.manifest("""
        steps:
          t:
            stage: time
            kind: function
            inputs: {old: ./old, new: ./new}
            subjects: {old: $old, new: $new}
            cases: [wait, 'a*']
            runs: 16
    """)
    project.run()
    summary = project.document("t.summary", "summary")
    assert [(each["cell"], each["verdict"]) for each in summary["comparisons"]] == [("wait/x", "slower")]
    assert [(cell["cell"], cell["subject"]) for cell in summary["cells"] if cell["skip_reason"]] == [("added", "old")]
    assert len(set(log.read_text().splitlines())) == 4
    first, second = (subject["facts"] for subject in summary["subjects"])
    assert first["program_sha256"] == hashlib.sha256(old.read_bytes()).hexdigest()
    assert (first["optimized"], first["ndebug"], first["sanitizers"], first["cflags"]) == (True, True, [], None)
    assert (second["optimized"], second["ndebug"], second["sanitizers"]) == (False, False, ["undefined"])
    assert re.search("without optimisation.*sanitizer", " ".join(summary["cells"][1]["notes"]))


def test_flags_are_compared_and_a_calibration_sees_the_same_program(project: Project) -> None:
    project.write("src/lib/ns.h", "int wanted_ns(void);")
    project.write("src/lib/ns.c", "int wanted_ns(void) { return NS; }")
    project.write("src/b.c", PRELUDE + """
        #include "lib/ns.h"
        static void body(BenchRun *run) { BENCH_LOOP (run) spin(wanted_ns()); BENCH_CHECK(run, run->iterations); }
        BENCH_MAIN(suite) { ADD("wait", .run = body); }
    """)
    project.manifest("""
        include: [builtin:policies]
        steps:
          t:
            stage: time
            kind: function
            inputs: {source: ./src}
            subjects: {a: {cflags: -O2 -g -DNS=6000}, b: {cflags: [-O2, '-DNS=1000 * 2']}}
            runs: 16
          c: {stage: calibrate, of: t, policy: shared-host}
          gate: {stage: publish-gate, of: [t]}
    """)
    project.run()
    assert project.document("t.summary", "summary")["comparisons"][0]["verdict"] == "faster"
    header = project.rows("t.rows")[0]
    assert header["subjects"] == project.rows("c.rows")[0]["subjects"] and "cc" in header["programs"]


@pytest.mark.parametrize(
    "source, fields, message",
    [
        ("BENCH_MAIN(suite) { nonsense; }", "runs: 1", r"b\.c:\d+:\d+: error: .nonsense. undeclared"),
        ("int main(void) { return 0; }", "runs: 1", "did not list its cases"),
        ("BENCH_MAIN(suite) { }", "runs: 1", "added no case"),
        ('BENCH_MAIN(suite) { ADD("a"); }', "runs: 1", "a: the hook 'run' is missing"),
        ('BENCH_MAIN(suite) { for (;;) ADD("a", .run = wait_for_argument); }', "runs: 1", "a: the case is added twice"),
        ('BENCH_MAIN(suite) { ADD("a", .run = wait_for_argument, .reps = 2); }', "runs: 1", "need 'window'"),
        ('BENCH_MAIN(suite) { ADD("sort", .run = wait_for_argument); }', "cases: srot", "matches 'srot'.*sort"),
        ('BENCH_MAIN(suite) { ADD("a", .run = wait_for_argument); }', "judge: wal", "did you mean 'wall'"),
        ("", "compiler: no-such-cc", "'no-such-cc' was not found"),
    ],
)
def test_mistakes_are_explained(project: Project, source: str, fields: str, message: str) -> None:
    assert re.search(message, refusal(project, source, fields))


@pytest.mark.parametrize("fields, message", [
    ("cpus: x", "cpus"), ('cflags: "-D\'"', "cflags"), ("counters: x", "'x'"), ("runs: 2, min_runs: 3", "neither")])
def test_bad_fields_are_refused_before_anything_runs(project: Project, fields: str, message: str) -> None:
    assert re.search(rf"m\.yaml:\d+:\d+: .*{message}", refusal(project, "", fields, code=2))


def test_a_moved_installation_serves_the_example_pkg_config_and_cmake(project: Project) -> None:
    prefix = project.folder / "moved here"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", project.folder / "first"], check=True, capture_output=True)
    (project.folder / "first").rename(prefix)
    run = [str(prefix / "bin/engine"), "run", "builtin:functions"]
    subprocess.run(run, cwd=project.folder, env=project.env, check=True)
    summary = project.document("search.summary", "summary", campaign="functions")
    assert {each["cell"]: each["verdict"] for each in summary["comparisons"]}["find/4096"] == "faster"

    source = 'BENCH_MAIN(suite) { ADD(.name = "wait", .argument = 20000, .run = wait_for_argument); }'
    program = compile_by_hand(project, source, "b", "-std=gnu99", "-Wall", "-Wpedantic", "-Werror", prefix=prefix)
    assert re.search(r"^wait/20000 +2\d\.\d\d us ", by_hand(program).stdout, re.MULTILINE)
    project.write("b.cc", PRELUDE + source)
    project.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.20)
        project(user CXX)
        find_package(EngineBench 0.1 REQUIRED)
        add_executable(user b.cc)
        target_link_libraries(user engine::bench)
    """)
    for command in ["-B", "out", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"], ["--build", "out"]:
        subprocess.run(["cmake", *command], cwd=project.folder, check=True)
    assert "without optimisation" in by_hand(project.folder / "out/user").stdout
