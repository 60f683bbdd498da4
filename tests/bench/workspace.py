"""Makes the folder in which benchmarks.yaml times each command and kind: workspace.py SCALE FOLDER

Every size below is multiplied by SCALE. `engine` is the one on PATH.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

STEPS, ROUNDS, NIGHTS, COMMITS, FILES, CASES, OPS, FUNCTIONS, SCHEDULES = 200, 20, 10, 6, 1000, 50, 5000, 2, 20000
PINNED = 5

THREADS = """
#include <assert.h>
#include <pthread.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int total;
static void *add(void *amount)
{
    for (int i = 0; i < 4; i++) {
        pthread_mutex_lock(&lock);
        total += (int)(long)amount;
        pthread_mutex_unlock(&lock);
    }
    return 0;
}
int main(void)
{
    pthread_t threads[4];
    for (long i = 0; i < 4; i++)
        pthread_create(&threads[i], 0, add, (void *)i);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], 0);
#ifdef FAIL
    assert(total == 0);
#endif
    return total != 24;
}
"""


def call(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write(name: str, text: str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def manifest(name: str, variables: Any = None, **steps: Any) -> None:
    include = [f"builtin:{catalog}" for catalog in ("policies", "subjects", "operations")]
    body = {"version": 1, "name": name, "include": include, "vars": variables or {}, "steps": steps}
    write(f"{name}.yaml", json.dumps(body))


def kind(label: str, **fields: Any) -> Any:
    return {"stage": label.split("/")[0], "kind": label.split("/")[1], **fields}


def write_kind(label: str, **fields: Any) -> None:
    manifest(label.replace("/", "-"), step=kind(label, **fields))


def keep_output(label: str, output: str) -> None:
    call("engine", "run", label.replace("/", "-") + ".yaml")
    call("engine", "get", label.replace("/", "-"), f"step.{output}", "-o", output)


def write_campaigns(scale: int) -> None:
    part = kind("generate/command", each={"i": {"from": 1, "to": STEPS * scale}}, run="seq $i > $o", outputs=["o"])
    manifest("fan", part=part, all=kind("ingest/command", gather={"p": "part.o"}, run="cat $p/* > $o", outputs=["o"]))
    timed = kind("time/command", subjects={"a": "true", "b": "true b"}, runs=ROUNDS * scale)
    gate = {"stage": "publish-gate", "of": ["timed"]}
    calibration = {"stage": "calibrate", "of": "timed", "policy": "shared-host"}
    manifest("time-command", timed=timed, gate=gate)
    manifest("calibrate", timed=timed, calibration=calibration, gate=gate)
    manifest("nights", timed={**timed, "runs": 10})
    for name in ["fan", "calibrate", *["nights"] * NIGHTS * scale]:
        call("engine", "run", f"{name}.yaml")
    call("engine", "export", "fan", "-o", "fan.tar.zst")


def write_repositories(scale: int) -> None:
    write_kind("generate/git-repo", tier={"files": FILES * scale, "depth": 4, "commits": 100 * scale})
    keep_output("generate/git-repo", "repo")
    write_kind("ingest/git-revision", repository="./repo", revision="HEAD")
    write_kind("ingest/git-repo", repository="./repo")
    write_kind("ingest/git-size", inputs={"repo": "./repo"})
    write_kind("ingest/vcs", inputs={"repo": "./repo"}, subjects=["git", "hg"])
    write_kind("time/vcs", inputs={"repo": "./repo"}, subjects=["git"], operations=["status.dirty", "log.full"], runs=3)

    git = ["git", "-C", "costs", "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    call("git", "init", "-q", "costs")
    for number in range(COMMITS * scale + 1):
        write("costs/cost", f"{100 if number < 4 * scale else 150}\n")
        call(*git, "add", "cost")
        call(*git, "commit", "-q", "--allow-empty", "-m", str(number))
        if number == 0:
            call(*git, "tag", "first")
    cost = {"metrics": {"cost": {"pattern": "[0-9]+", "better": "lower"}}, "judge": ["cost"], "runs": 6}
    manifest(
        "costs",
        {"after": "HEAD"},
        source=kind("ingest/git-revision", repository="./costs", revision="$after"),
        timed=kind("time/command", inputs={"s": "source.tree"}, subjects={"a": "echo 100", "b": "cat $s/cost"}, **cost),
        gate={"stage": "publish-gate", "of": ["timed"], "require": {"max_regression": "5%"}},
    )


def write_replays(scale: int) -> None:
    for number in range(CASES * scale):
        for name in ("input", "golden"):
            write(f"cases/{number}/{name}", json.dumps({"values": list(range(number, number + 100))}))
    write_kind("replay/command", inputs={"cases": "./cases"}, run="cat")
    write_kind("generate/cbst-trace", policy="dyng_default", workload="churn", ops=OPS * scale, seed=77)
    keep_output("generate/cbst-trace", "trace")
    write("set/SHA256SUMS", call("sha256sum", "trace").replace("trace", "trace.cbt.zst"))
    os.rename("trace", "set/trace.cbt.zst")
    write_kind("ingest/cbst-traces", inputs={"set": "./set"})
    write_kind("replay/cbst", inputs={"traces": "./set"})
    write_kind("time/cbst", subjects=["model", "cpu"], policy="dyng_default", rows=5000 * scale, runs=3, batch=500)


def write_programs(scale: int) -> None:
    body = "static void f(BenchRun *run) { BENCH_LOOP (run) { long x = 3; BENCH_HIDE(x); BENCH_KEEP(x * x); } }"
    cases = "".join(f'bench_add(suite, (BenchCase){{ .name = "f{i}", .run = f }});' for i in range(FUNCTIONS * scale))
    write("cases.c", f"#include <engine/bench.h>\n{body}\nBENCH_MAIN(suite) {{ {cases} }}\n")
    write_kind("time/function", inputs={"source": "./cases.c"})
    write("threads.c", THREADS + "".join(f"int f{i}(int *p) {{ return p[{i}]++; }}\n" for i in range(50 * scale)))
    call("engine", "cc", "-O1", "-o", "threads", "threads.c")
    write_kind("ingest/cc", inputs={"source": "./threads.c"})
    write_kind("generate/schedules", inputs={"program": "./threads"}, strategy="random", limit=SCHEDULES * scale)
    call("engine", "cc", "-O1", "-DFAIL", "-o", "failing", "threads.c")
    write_kind("generate/schedules-to-pin", kind="schedules", inputs={"program": "./failing"}, expect="anything")
    keep_output("generate/schedules-to-pin", "schedules")
    pinned = next(Path("schedules").glob("*.schedule"))
    for number in range(PINNED * scale - 1):
        write(f"schedules/{number}.schedule", pinned.read_text())
    write_kind("replay/schedule", inputs={"program": "./failing", "schedules": "./schedules"})
    write("sizes", f"rounds={ROUNDS * scale} schedules={SCHEDULES * scale}\n")


def main() -> None:
    scale, folder = int(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir()
    os.chdir(folder)
    os.environ["ENGINE_KEY"] = "key"
    for write_part in (write_campaigns, write_repositories, write_replays, write_programs):
        write_part(scale)


if __name__ == "__main__":
    main()
