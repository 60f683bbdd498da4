"""`engine size`, and the reading of packs in every form that git writes them, sound and damaged."""

import hashlib
import json
import random
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from plumbing import PERSON, Repository
from project import ENGINE, Project, ran, validate


@pytest.fixture
def repository(project: Project) -> Repository:
    """Twelve commits in loose objects, whose trees and blobs make good deltas, short and long."""
    made = Repository.create(project.folder / "repo")
    lines = "".join(f"line {i}\n" for i in range(900))
    stream = ""
    for i in range(12):
        stream += f"commit refs/heads/main\ncommitter {PERSON}\ndata 0\n"
        for name in [f"dir/file-{j}" for j in range(9)] if i == 0 else ["dir/file-0"]:
            body = lines + random.Random(i).randbytes(40 * i).hex()
            stream += f"M 100644 inline {name}\ndata {len(body)}\n{body}\n"
    made.git("fast-import", stdin=stream)
    return made


def size(project: Project, *arguments: str | Path) -> str:
    return project.engine("size", "--json", *arguments).stdout


def test_it_takes_any_way_into_a_repository_and_leaves_nothing(project: Project, repository: Repository) -> None:
    repository.git("worktree", "add", "--detach", project.folder / "linked")
    before = {path: path.lstat().st_ctime_ns for path in project.folder.rglob("*")}
    text = size(project, "repo")
    assert all(size(project, path) == text for path in ("repo/.git", "linked", "linked/dir"))
    assert {path: path.lstat().st_ctime_ns for path in project.folder.rglob("*")} == before
    stats = json.loads(text)
    validate("git-size", stats)
    assert [stats[f"unique{kind}Count"]["value"] for kind in ("Commit", "Tree", "Blob")] == [12, 24, 12]
    assert size(project, "linked", "--results", "kept") == text
    assert project.engine("get", "--results", "kept", "size", "size.stats").stdout == text


def test_each_worktree_has_its_own_references(project: Project, repository: Repository) -> None:
    linked = project.folder / "linked"
    repository.git("worktree", "add", "--detach", linked)
    tree = repository.git("rev-parse", "main^{tree}")
    own = {repository.path: ["bisect/bad", "worktree/main"], linked: ["bisect/bad", "worktree/a/b", "rewritten/c"]}
    for folder, names in own.items():
        for name in names:
            repository.git("-C", folder, "update-ref", f"refs/{name}", repository.commit(tree, f"{folder} {name}"))
    for number, target in enumerate(["heads/main", "worktree/a/b", "heads/nowhere"]):
        repository.git("-C", linked, "symbolic-ref", f"refs/worktree/link-{number}", f"refs/{target}")
    for folder, references, commits in (repository.path, 3, 14), (linked, 6, 15):
        stats = json.loads(size(project, folder))
        assert stats["referenceCount"]["value"] == len(repository.lines("-C", folder, "for-each-ref")) == references
        assert stats["uniqueCommitCount"]["value"] == commits
    (repository.path / ".git/worktrees/linked/refs/bisect/bad").write_text("nonsense\n")
    assert "refs/bisect/bad is damaged" in project.engine("size", linked, code=1).stderr


def test_the_table_shows_what_reaches_the_threshold(project: Project, repository: Repository) -> None:
    assert "No metric reaches" in project.engine("size", "repo").stdout
    blob = repository.store("blob", "x")
    tree = repository.tree({"n" * 250: ("100644", blob), "\x1b[31m": ("100644", repository.store("blob", "y" * 999))})
    repository.point({"heads/long": repository.commit(tree, "long")})
    rows = [line.split() for line in project.engine("size", "repo").stdout.splitlines()]
    assert rows[1:] == [
        ["Biggest", "checkouts"], ["Longest", "path", "[1]", "250", "B", "**"], [],
        ["[1]", tree, "(refs/heads/long^{tree})"],
    ]
    assert "No metric reaches" in project.engine("size", "repo", "--threshold", "2.6").stdout
    everything = project.engine("size", "repo", "-v").stdout
    assert "Annotated tags" in everything and "branches" in everything and "\x1b" not in everything
    assert "takes a number" in project.engine("size", "repo", "--threshold=high", code=2).stderr


def test_a_step_reads_a_repository_in_place_until_a_reference_moves(project: Project, repository: Repository) -> None:
    project.manifest("steps: {size: {stage: ingest, kind: git-size, repository: repo}}")
    assert ran(project.run()) == ["size"] and ran(project.run()) == []
    repository.point({"notes/n": repository.git("rev-parse", "main")})
    assert ran(project.run()) == ["size"] and project.get("size.stats") == size(project, "repo")
    project.manifest("steps: {size: {stage: ingest, kind: git-size}}")
    assert "either the input" in project.engine("run", "m.yaml", code=1).stderr


def test_an_unreadable_repository_gives_a_cause_and_no_figure(project: Project, repository: Repository) -> None:
    repository.git("clone", "--depth=1", repository.path.as_uri(), project.folder / "shallow")
    blob = repository.git("rev-parse", "main:dir/file-0")
    (repository.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    for path, cause in {"shallow": "shallow clone", "absent": "No such file", "repo": f"reading blob {blob}"}.items():
        done = project.engine("size", path, "-v", code=2 if path == "absent" else 1)
        assert cause in done.stderr and done.stdout == ""


def repack(repository: Repository, *options: str) -> Path:
    """Leaves all objects in one pack, and returns it."""
    folder = repository.path / ".git/objects/pack"
    name = repository.git("pack-objects", "--all", "--no-reuse-delta", *options, folder / "pack")
    for path in folder.iterdir():
        if name not in path.name:
            path.unlink()
    repository.git("prune-packed")
    return folder / f"pack-{name}.pack"


@pytest.mark.parametrize("option", ["--delta-base-offset", "--quiet", "--index-version=1", "--index-version=2,12"])
def test_the_figures_do_not_depend_on_the_pack(project: Project, repository: Repository, option: str) -> None:
    loose = size(project, "repo")
    assert "chain length = 1" in repository.git("verify-pack", "-s", repack(repository, option))
    repository.git("clone", "--mirror", "--shared", ".", project.folder / "borrower")
    assert size(project, "repo") == size(project, "borrower") == loose


@pytest.mark.parametrize("option", ["--delta-base-offset", "--index-version=2,12"])
@pytest.mark.parametrize("suffix", [".pack", ".idx"])
def test_a_damaged_pack_never_crashes_it(project: Project, repository: Repository, option: str, suffix: str) -> None:
    pack = repack(repository, option)
    starts = [int(line.split()[4]) for line in repository.lines("verify-pack", "-v", pack) if line[40:41] == " "]
    path = pack.with_suffix(suffix)
    sound, draw, refusals = path.read_bytes(), random.Random(option + suffix), 0
    path.chmod(0o644)
    for _ in range(40):
        damaged = bytearray(sound)
        place = draw.choice(starts) + draw.randrange(5) if suffix == ".pack" else draw.randrange(1000, len(sound))
        length = draw.choice([1, 1, 2, 12])
        damaged[place:place + length] = draw.choice([b"\xff" * length, draw.randbytes(length)])
        path.write_bytes(damaged)
        done = subprocess.run([ENGINE, "size", "--json", repository.path], env=project.env, capture_output=True)
        assert done.returncode in (0, 1) and b"the worker" not in done.stderr, done.stderr
        assert (done.stdout == b"") == (done.returncode == 1)
        refusals += done.returncode
    assert refusals >= 10


def test_deltas_that_build_on_each_other_in_a_circle_are_damage(project: Project, repository: Repository) -> None:
    ids = [bytes([n]) * 20 for n in (1, 2)]
    entries = [b"\x74" + base + zlib.compress(b"\x01\x01\x01x") for base in reversed(ids)]
    pack = b"PACK" + struct.pack(">II", 2, 2) + b"".join(entries)
    checksum = hashlib.sha1(pack).digest()
    fan_out = struct.pack(">256I", *(min(byte, 2) for byte in range(256)))
    index = b"\xfftOc\0\0\0\2" + fan_out + b"".join(ids) + bytes(8) + struct.pack(">II", 12, 12 + len(entries[0]))
    (repository.path / ".git/objects/pack/pack-circle.pack").write_bytes(pack + checksum)
    (repository.path / ".git/objects/pack/pack-circle.idx").write_bytes(index + checksum + bytes(20))
    for target in (ids[0].hex(), repository.commit(ids[0].hex(), "as a tree")):
        (repository.path / ".git/refs/heads/main").write_text(target + "\n")
        assert "pack-circle.pack' is damaged" in project.engine("size", "repo", code=1).stderr
