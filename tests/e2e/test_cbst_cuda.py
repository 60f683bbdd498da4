"""The stores cpu and cuda as plug-ins. The replays on cuda skip without a GPU."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from project import BUILD, Project

PRESETS = ["escher_gpu", "mosp_escher", "dyng_default"]


def generate(project: Project, policy: str, ops: int) -> str:
    project.manifest(f"""
        include: [builtin:policies]
        steps:
          a: {{stage: generate, kind: cbst-trace, policy: {policy}, ops: {ops}, seed: 11}}
    """)
    project.run()
    project.engine("get", "m", "a.trace", "-o", "a.cbt.zst")
    return "a.cbt.zst"


def replay_on_gpu(project: Project, *arguments: str | Path) -> dict[str, int]:
    with project.start("replay", "--store", "cuda", "--json", *arguments) as process:
        stdout, stderr = process.communicate()
    if "no GPU can be used" in stderr or "not part of this installation" in stderr:
        pytest.skip(stderr.strip())
    assert process.returncode == 0, stdout + stderr
    return dict(json.loads(stdout)["totals"])


@pytest.mark.parametrize("store", ["cpu", "cuda"])
def test_a_store_needs_libc_alone_and_exports_one_symbol(store: str) -> None:
    library = BUILD / f"lib/engine/cbst/{store}.so"
    if store == "cuda" and not library.exists():
        pytest.skip("built without CUDA")
    needed = re.findall(r"NEEDED.*\[(.*)\]", subprocess.check_output(["readelf", "-d", library], text=True))
    assert needed and all(re.match(r"ld-linux|lib(c|dl|rt|pthread|asan|ubsan)\.", name) for name in needed), needed
    exported = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split()
    assert exported == ["engine_cbst_store"]


def test_asking_for_cuda_without_a_gpu_says_why(project: Project) -> None:
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    message = project.engine("replay", "--store", "cuda", generate(project, "escher_gpu", 5), code=1).stderr
    built = (BUILD / "lib/engine/cbst/cuda.so").exists()
    assert ("no GPU can be used" if built else "nvcc") in message


def test_the_benchmark_checks_every_operation_against_the_model() -> None:
    lines = subprocess.check_output([BUILD / "tests/bench_cbst_store", "cpu", "4000", "100", "200", "3"], text=True)
    done = [(line["op"], line["items"]) for line in map(json.loads, lines.splitlines())]
    assert done == 3 * [("erase", 100), ("unfill", 200), ("insert", 100), ("fill", 200)]


@pytest.mark.parametrize("policy", PRESETS)
def test_cuda_agrees_with_a_generated_trace(project: Project, policy: str) -> None:
    assert replay_on_gpu(project, generate(project, policy, 1000))["compared"] == 1000


@pytest.mark.parametrize("fields", ["semantic", "offsets", "exact"])
def test_cuda_agrees_with_the_originals(project: Project, fields: str) -> None:
    if "ENGINE_TEST_DATA" not in os.environ:
        pytest.skip("ENGINE_TEST_DATA names no folder with the originals' traces")
    traces = sorted(Path(os.environ["ENGINE_TEST_DATA"], "cbst").rglob("*.cbt*"))
    assert replay_on_gpu(project, "--fields", fields, *traces)["compared"] == 1318
