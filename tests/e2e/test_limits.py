"""Each limit of the core in docs/limits.md, passed by a little, under a cap on memory and processor time."""

import io
import json
import resource
import subprocess
import tarfile
from pathlib import Path
from typing import Callable

import pytest
from evidence import copy_of
from project import ROOT, SANITIZED, Project

MIB = 1 << 20
RELEASE = ROOT / "fixtures/releases/0.2.0"
STEP = "steps: {a: {stage: generate, run: 'true'%s}}\n"


def capped(project: Project, *arguments: str | Path, memory: int = 512 * MIB) -> tuple[int, str]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60) if SANITIZED else (10, 10))
        if not SANITIZED:  # which reserves terabytes
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

    with project.start(*arguments, preexec_fn=cap, stderr=subprocess.STDOUT) as process:
        output = process.communicate(timeout=600)[0]
    return process.returncode, " ".join(output.split())


def refusal(project: Project, *arguments: str | Path) -> str:
    code, output = capped(project, *arguments)
    assert code in (1, 2, 3) and "Sanitizer" not in output, f"{code}: {output[-2000:]}"
    return output


def sparse(path: Path, size: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


def likes(count: int) -> str:
    entries = "".join(f"  p{i + 1}: {{for: calibrate, like: p{i}}}\n" for i in range(count - 1))
    return "policies:\n  p0: {for: calibrate, min_runs: 10}\n" + entries + STEP % ""


def aliases(count: int) -> str:
    return f"vars: {{a: &a [{'1,' * 999}], b: [{'*a,' * count}]}}\n" + STEP % ""


@pytest.mark.parametrize("manifest, most, message", [
    (lambda n: f"vars: {{a: {'[' * n}{']' * n}}}\n" + STEP % "", 63, "limit of 64 levels"),
    (aliases, 3998, "limit of 4,000,000 values"),
    (likes, 32, "32"),
    (lambda n: (STEP % "").replace("{a:", "{" + "a" * n + ":"), 100, "up to 100 letters"),
    (lambda n: STEP % f", outputs: {{o: {'a' * n}}}", 255, "file name"),
    (lambda n: STEP % f", each: {{n: {{from: 1, to: {n}}}}}", 1000000, "limit of 1,000,000 steps"),
], ids=["nesting", "aliases", "like", "name", "file name", "instances"])
def test_the_limits_of_a_manifest(project: Project, manifest: Callable[[int], str], most: int, message: str) -> None:
    project.manifest(manifest(most + 1))
    assert message in refusal(project, "check", "m.yaml")
    if most < 1000:
        project.manifest(manifest(most))
        assert capped(project, "check", "m.yaml")[0] == 0


@pytest.mark.parametrize("body, message", [
    (STEP % (", each: {a: &r {from: 1, to: 900000}, " + ", ".join(f"{n}: *r" for n in "bcdefg") + "}"), "1,000,000"),
    (f"vars: {{a: &a {{? {'k' * MIB} : 1}}, b: [{'*a,' * 1000}]}}\n" + STEP % "", "limit of 4,000,000 values"),
], ids=["axes", "keys"])
def test_what_an_alias_repeats_counts_each_time(project: Project, body: str, message: str) -> None:
    project.manifest(body)
    assert message in refusal(project, "check", "m.yaml")


def test_the_depth_of_includes(project: Project) -> None:
    for i in range(40):
        project.write(f"{i}.yaml", f"include: [./{i - 1}.yaml]" if i > 1 else "description: the last")
    project.manifest("include: [./32.yaml]\n" + STEP % "")
    project.engine("check", "m.yaml")
    project.manifest("include: [./33.yaml]\n" + STEP % "")
    assert "more than 32 files deep" in refusal(project, "check", "m.yaml")


@pytest.mark.parametrize("file, most, command, message", [
    ("m.yaml", 64 * MIB, "check m.yaml", "limit of 64"),
    ("m.lock", 2048 * MIB, "check m.yaml", "2.00 GiB"),
    ("key.pub", MIB, "audit c --trust key.pub", "1.00 MiB"),
    ("c/campaign.json", 2048 * MIB, "report c", "2.00 GiB"),
    ("c/provenance.json", 1024 * MIB, "report c", "changed since it was signed"),
    ("cases/a/golden", 256 * MIB, "run m.yaml", "limit of 256"),
])
def test_the_size_of_a_file(project: Project, file: str, most: int, command: str, message: str) -> None:
    project.manifest("steps: {a: {stage: replay, inputs: {cases: ./cases}, run: 'true'}}")
    project.write("cases/a/golden", "")
    copy_of(RELEASE / "campaign", project.folder / "c")
    sparse(project.folder / file, most + 1)
    assert message in refusal(project, *command.split())


def test_the_length_of_a_command_or_value(project: Project) -> None:
    project.manifest(STEP % f", env: {{A: {'a' * (128 << 10)}}}")
    assert "Argument list too long" in refusal(project, "run", "m.yaml")


def test_the_depth_of_a_folder(project: Project) -> None:
    subprocess.run(["mkdir", "-p", "/".join("d" * 502)], cwd=project.folder, check=True)
    project.manifest(STEP % ", inputs: {d: ./d}")
    assert "500" in refusal(project, "run", "m.yaml")
    subprocess.run(["rm", "-r", "d"], cwd=project.folder, check=True)


def test_the_nesting_of_json(project: Project) -> None:
    project.manifest(STEP % "")
    project.write("m.lock", "[" * 1001 + "]" * 1001)
    assert "m.lock:1:1001: nested deeper than the limit of 1000 levels" in refusal(project, "check", "m.yaml")


def test_the_limits_of_a_bundle(project: Project) -> None:
    for name, size, message in (("d/" * 500 + "a", 0, "too long"), ("a", (32 << 30) + 1, "unpacks to more than")):
        member = tarfile.TarInfo(name)
        member.size = size
        subprocess.run(["zstd", "-qfo", project.folder / "b.tar.zst"], input=member.tobuf() + bytes(1024), check=True)
        assert message in refusal(project, "report", "b.tar.zst")


def test_the_limits_of_rows(project: Project) -> None:
    folder = copy_of(RELEASE / "campaign", project.folder / "c")
    rows = folder / "steps/speed/rows.jsonl.zst"
    header = json.loads(io.BytesIO(subprocess.check_output(["zstd", "-dc", rows])).readline())
    for key, count in (("cells", 427), ("subjects", 426)):
        header[key] = [{"name": str(i), "facts": {}} for i in range(count)]
    record = (folder / "campaign.json").read_text()
    old = subprocess.check_output(["sha256sum", rows], text=True)[:64]
    for text, message in ((" " * (16 * MIB + 1), "limit of 16"), (json.dumps(header) + "\n", "limit of 2,000,000")):
        subprocess.run(["zstd", "-qfo", rows], input=text.encode(), check=True)
        new = subprocess.check_output(["sha256sum", rows], text=True)[:64]
        (folder / "campaign.json").write_text(record.replace(old, new))
        (folder / "provenance.json").unlink(missing_ok=True)
        assert message in refusal(project, "audit", "c")


def many_steps(project: Project) -> str:
    project.manifest(STEP % ", each: {n: [1, 2]}")
    lines = (Path(project.run()["campaign"]) / "campaign.json").read_text().splitlines(keepends=True)
    first = lines.index('  "steps": [\n') + 1
    lines[first:first] = [lines[first].replace("n=1", f"n=x{i}") for i in range(15000)]
    return "".join(line for line in lines if '"signer"' not in line)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers take their own memory")
@pytest.mark.parametrize("command, expected", [
    ("report c", "15,002"), ("report c --format junit", "n=x14999"), ("report c --json", "n=x14999"),
    ("compare c c", "The campaigns agree"), ("get c a[n=2].log", "printed nothing"),
])
def test_reading_a_record_takes_less_than_3_kib_a_step(project: Project, command: str, expected: str) -> None:
    project.write("c/campaign.json", many_steps(project))
    code, output = capped(project, *command.split(), memory=15000 * 3072 + 10 * MIB)
    assert code == command.startswith("get") and expected in output


def test_a_record_of_many_lines_is_read_in_one_pass(project: Project) -> None:
    project.manifest(STEP % "")
    record = (Path(project.run()["campaign"]) / "campaign.json").read_text()
    project.write("c/campaign.json", "{" + "\r\n" * 2000000 + record[1:].replace('"signer"', '"description"'))
    assert capped(project, "report", "c")[0] == 0
