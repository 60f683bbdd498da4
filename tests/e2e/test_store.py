"""Digests, damage to the work folder, and runs that share one."""

import fcntl
import hashlib
import json
import os
import random
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from project import Project, ran, step_of
from steps import command, stored, write_steps


def listing(root: bytes, below: bytes = b"") -> Iterator[bytes]:
    """The lines that docs/formats.md gives for a folder."""
    for name in sorted(os.listdir(os.path.join(root, below))):
        relative = os.path.join(below, name)
        path = os.path.join(root, relative)
        if os.path.islink(path):
            yield b"l %s %s\0" % (hashlib.sha256(os.readlink(path)).hexdigest().encode(), relative)
        elif os.path.isdir(path):
            yield b"d %s %s\0" % (b"0" * 64, relative)
            yield from listing(root, relative)
        else:
            digest = hashlib.sha256(Path(os.fsdecode(path)).read_bytes()).hexdigest().encode()
            yield b"%s %s %s\0" % (b"x" if os.stat(path).st_mode & 0o100 else b"f", digest, relative)


def folder_digest(path: Path) -> str:
    return hashlib.sha256(b"engine-folder 1\n" + b"".join(listing(bytes(path)))).hexdigest()


def fill_at_random(folder: Path, chance: random.Random, depth: int) -> None:
    folder.mkdir()
    names = [b"a", b"a.b", b"a b", b"B", b"-rf", b"line\nbreak", b"\xff\xfe", "é".encode(), b".hidden", b"\\"]
    for name in chance.sample(names, len(names) if depth == 0 else chance.randrange(6)):
        path, kind = folder / os.fsdecode(name), chance.choice("ffxldd" if depth < 3 else "fxl")
        if kind == "d":
            fill_at_random(path, chance, depth + 1)
        elif kind == "l":
            path.symlink_to(os.fsdecode(chance.choice([b".", b"../nowhere", *names])))
        else:
            path.write_bytes(chance.randbytes(chance.choice([0, 1, 5000, 300000])))
            path.chmod(0o755 if kind == "x" else 0o644)


@pytest.mark.parametrize("seed", range(4))
def test_a_folder_keeps_its_digest_from_source_to_copy(project: Project, seed: int) -> None:
    fill_at_random(project.folder / "data", random.Random(seed), 0)
    expected = folder_digest(project.folder / "data")
    write_steps(project, s=command("mv $x $out", inputs={"x": "./data"}, publish=["out"]))
    record = project.run()
    step = step_of(record, "s")
    assert step["identity"]["inputs"]["x"]["sha256"] == step["outputs"]["out"]["sha256"] == expected
    project.engine("get", "m", "s.out", "-o", "copy")
    assert folder_digest(project.folder / "copy") == folder_digest(Path(record["campaign"], "files/s/out")) == expected


def rewrite(path: Path) -> None:
    before = path.stat()
    path.chmod(0o644)
    path.write_bytes(b"x" * before.st_size)
    path.chmod(before.st_mode)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_by_folder(path: Path) -> None:
    path.unlink()
    (path / "inner").mkdir(parents=True)


def replace_by_file(path: Path) -> None:
    shutil.rmtree(path)
    path.touch()


DAMAGES: list[tuple[str, Callable[[Path], object]]] = [
    ("file", Path.unlink),
    ("file", rewrite),
    ("file", replace_by_folder),
    ("folder", shutil.rmtree),
    ("folder", replace_by_file),
    ("folder", lambda path: rewrite(path / "f")),
    ("folder", lambda path: (path / "f").unlink()),
    ("folder", lambda path: (path / "f").chmod(0o555)),
    ("folder", lambda path: (path / "extra").mkdir()),
]


@pytest.mark.parametrize("output, damage", DAMAGES)
def test_a_damaged_object_is_made_again(project: Project, output: str, damage: Callable[[Path], object]) -> None:
    write_steps(
        project,
        {"n": 1},
        a=command("echo one > $file; mkdir $folder; echo two > $folder/f", outputs=["file", "folder"]),
        b=command("{ echo $n; ls -F $y; cat $x $y/f; } > $out", inputs={"x": "a.file", "y": "a.folder"}),
    )
    damage(stored(project, project.run(), "a", output))
    assert "damaged" in project.engine("get", "m", f"a.{output}", "-o", "copy", code=1).stderr
    assert ran(project.run("--set", "n=2")) == ["a", "b"]
    assert project.get("b.out").split() == ["2", "f", "one", "two"]
    assert ran(project.run()) == []


def test_a_damaged_snapshot_and_a_lost_log_are_made_again(project: Project) -> None:
    project.write("in.txt", "source")
    write_steps(project, s=command("echo said; rev $x > $out", inputs={"x": "./in.txt"}))
    project.run()
    objects = {path.read_text(): path for path in project.folder.glob(".engine/objects/*/*")}
    rewrite(objects["source"])
    objects["said\n"].unlink()
    project.run()
    assert (project.get("s.out").strip(), project.get("s.log")) == ("ecruos", "said\n")


def test_an_object_damaged_during_the_run_is_not_used(project: Project) -> None:
    harm = f'p={project.folder}; for f in $p/.engine/objects/*/*; do chmod u+w "$f"; echo bad > "$f"; done; : > $out'
    write_steps(
        project,
        a=command("echo good > $out"),
        harm=command(harm, inputs={"x": "a.out"}),
        b=command("cat $x > $out", inputs={"x": "a.out", "after": "harm.out"}),
    )
    assert "damaged" in step_of(project.run(code=1), "b")["message"]
    project.run()
    assert project.get("b.out") == "good\n"


def test_a_work_folder_of_another_format_is_left_alone(project: Project) -> None:
    write_steps(project, s=command(": > $out"))
    project.write(".engine/format", "engine-store 3\n")
    assert "engine-store 3" in project.engine("run", "m.yaml", code=1).stderr
    assert os.listdir(project.folder / ".engine") == ["format"]


def test_rival_runs_share_a_new_work_folder(project: Project) -> None:
    project.write("data/file", "x\n")
    write_steps(
        project,
        part=command("cp -r $x $out; echo $((n % 3)) > $out/n", each={"n": list(range(12))}, inputs={"x": "./data"}),
        all=command("cat $parts/*/n | sort | uniq -c > $out", gather={"parts": "part.out"}),
    )
    rivals = [project.start("run", "m.yaml", "--json") for _ in range(4)]
    printed = [rival.communicate() for rival in rivals]
    assert [rival.returncode for rival in rivals] == [0] * 4, [stderr for _, stderr in printed]
    for stdout, _ in printed:
        assert project.get("all.out", json.loads(stdout)["campaign"]).split() == ["4", "0", "4", "1", "4", "2"]
    assert ran(project.run()) == [] and os.listdir(project.folder / ".engine/scratch") == []


def test_a_step_waits_while_the_host_lock_is_held(project: Project) -> None:
    write_steps(project, s=command(f"p={project.folder}; touch $p/started $out"))
    with open(project.env["ENGINE_LOCK_PATH"], "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        process = project.start("run", "m.yaml")
        assert process.stderr and "waiting for another engine" in process.stderr.readline()
        assert not (project.folder / "started").exists()
    process.communicate()
    assert process.returncode == 0


def test_a_large_source_is_stored_and_hashed_whole(project: Project) -> None:
    content = random.Random(1).randbytes(1000003) * 40
    (project.folder / "large").write_bytes(content)
    write_steps(project, s=command("sha256sum < $x > $out", inputs={"x": "./large"}))
    known_as = step_of(project.run(), "s")["identity"]["inputs"]["x"]["sha256"]
    assert known_as == project.get("s.out")[:64] == hashlib.sha256(content).hexdigest()
