"""What must not pass unnoticed in a CBST replay, and how a divergence is told."""

import json
import resource
import subprocess

import pytest
from cbst import generated, mismatches, replay
from cbst_trace import TREE, Trace
from project import BUILD, Project, step_of

MODEL = BUILD.resolve() / "lib/engine/cbst/model.so"
ADAPTER = f"""
#include <dlfcn.h>
int is_sound(void);
void *engine_cbst_store(void)
{{
    void *(*entry)(void) = dlsym(dlopen("{MODEL}", RTLD_NOW), "engine_cbst_store");
    return is_sound() ? entry() : 0;
}}
"""


def compile_library(project: Project, path: str, source: str, *options: str) -> None:
    (project.folder / path).parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", path, *options], input=source, text=True, check=True,
                   cwd=project.folder)


@pytest.mark.parametrize("given", ["}, store: ./adapter.so", ", plugin: ./adapter.so}, tools: [./port]"])
def test_a_change_behind_an_adapter_is_replayed(project: Project, given: str) -> None:
    generated("A").up_to(3).write(project.folder / "t.cbt")
    compile_library(project, "port/libport.so", "int is_sound(void) { return 1; }")
    compile_library(project, "adapter.so", ADAPTER, "-Lport", "-lport", f"-Wl,-rpath,{project.folder}/port")
    project.manifest("steps: {r: {stage: replay, kind: cbst, inputs: {traces: ./t.cbt, plugin: ./adapter.so}}}")
    assert "libport.so, whose changes would go unnoticed" in step_of(project.run(code=1), "r")["message"]
    project.manifest(f"steps: {{r: {{stage: replay, kind: cbst, inputs: {{traces: ./t.cbt{given}}}}}")
    project.run()
    compile_library(project, "port/libport.so", "int is_sound(void) { return 0; }")
    assert "is no CBST store" in step_of(project.run(code=1), "r")["message"]


def test_a_missing_plugin_is_not_taken_for_a_shipped_store(project: Project) -> None:
    generated("A").up_to(0).write(project.folder / "t.cbt")
    assert "'./out/cpu' is neither" in project.engine("replay", "t.cbt", "--store", "./out/cpu", code=2).stderr


def test_a_set_that_lost_a_trace_fails(project: Project) -> None:
    generated("A").up_to(0).write(project.folder / "set/a/t.cbt")
    project.write("set/MANIFEST.sha256", "".join(f"{'0' * 64}  {case}/t.cbt\n" for case in "ab"))
    counts = [(trace["path"], trace["mismatch_count"]) for trace in replay(project, "set", code=1)["traces"]]
    assert counts == [("set/a/t.cbt", 0), ("set/b/t.cbt", 1)]


def test_an_op_that_lost_one_of_its_launch_counts_fails(project: Project) -> None:
    trace = generated("A").up_to(3)
    trace.ops[3]["bins.fall"] = trace.ops[3].pop("bins.fill")
    (found,) = mismatches(project, trace)
    assert "'bins.fill' is missing" in found["actual"]


def test_a_gate_refuses_a_replay_that_compared_nothing(project: Project) -> None:
    records = generated("A").records
    Trace([records[0], (records[-1][0], {**records[-1][1], "num_ops": 0})]).write(project.folder / "t.cbt")
    project.manifest("steps: {r: {stage: replay, kind: cbst, inputs: {traces: ./t.cbt}},"
                     " gate: {stage: publish-gate, of: [r]}}")
    assert "no operation that could be compared" in step_of(project.run(code=3), "gate")["message"]


def test_a_step_without_a_matrix_can_be_gathered(project: Project) -> None:
    project.manifest("""
        include: [builtin:policies]
        steps:
          one: {stage: generate, kind: cbst-trace, policy: escher_gpu, ops: 10}
          r: {stage: replay, kind: cbst, gather: {traces: one.trace}}
    """)
    project.run()
    assert project.document("r.report", "replay-cbst")["totals"]["compared"] == 10


def test_a_shrunk_trace_is_told_in_words_and_replaces_no_file(project: Project) -> None:
    generated("A").up_to(5).write(project.folder / "t.cbt")
    command = ["replay", "t.cbt", "--policy", "dyng_default"]
    shrunk = json.loads(project.engine(*command, "--json", code=1).stdout)["traces"][0]["shrunk"]
    shown = project.engine("replay", "--show", shrunk["path"]).stdout.splitlines()
    assert shown[2:] == [f"op {index}, tree 1: {line}" for index, line in enumerate(shrunk["script"][1:])] != []
    assert f"- and then {shrunk['field']}" in project.engine(*command, code=1).stdout
    project.write(shrunk["path"], "mine")
    assert "another file is in the way" in project.engine(*command, code=1).stdout
    assert (project.folder / shrunk["path"]).read_text() == "mine"


def test_show_prints_the_inputs(project: Project) -> None:
    trace = generated("churn").up_to(40)
    lines = project.engine("replay", "--show", trace.write(project.folder / "t.cbt")).stdout.splitlines()
    index, fill = next((index, op) for index, op in enumerate(trace.ops) if op["op"] == "fill")
    ends, values = fill["in.prefix"].values, fill["in.payload"].values
    items = [f"{key}: [{' '.join(map(str, values[start:end]))}]"
             for key, start, end in zip(fill["in.keys"].values, [0, *ends], ends)]
    assert lines[2 + index] == f"op {index}, tree 1: fill {', '.join(items)}"


def test_a_record_is_limited_by_the_cap_on_memory(project: Project) -> None:
    if b"libasan" in subprocess.check_output(["ldd", MODEL]):
        pytest.skip("AddressSanitizer cannot run under a cap on the address space")
    path = Trace(generated("A").records[:1]).write(project.folder / "t.cbt")
    path.write_bytes(path.read_bytes() + TREE.to_bytes(4, "little") + (300 << 20).to_bytes(8, "little"))
    ran = subprocess.run([BUILD / "bin/engine", "replay", path], capture_output=True, text=True, env=project.env,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)))
    assert "above the limit of 256 MiB" in " ".join(ran.stdout.split())


def test_a_missing_plug_in_is_not_taken_for_the_shipped_store_of_its_name(project: Project) -> None:
    with project.start("run", "builtin:cbst-parity", "--set", "stores=./out/cpu", "--set", "ops=10") as process:
        assert "out/cpu" in process.communicate()[1] and process.returncode != 0
