"""ingest/git-revision, against what git itself checks out."""

import hashlib
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from project import Json, Project, ran
from timing import GIT_ENV, git

MANIFEST = """
vars: {repository: repo, revision: HEAD, exclude: [], lfs: content}
steps:
  source: {stage: ingest, kind: git-revision, repository: $repository, revision: $revision, exclude: $exclude,
           lfs: $lfs}
"""


def commit(repo: Path, files: dict[str, str]) -> str:
    if not repo.exists():
        git(repo.parent, "init", "-qb", "main", repo.name)
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", "Change " + " ".join(files))
    return git(repo, "rev-parse", "HEAD").strip()


@pytest.fixture
def repo(project: Project) -> Path:
    project.manifest(MANIFEST)
    commit(project.folder / "repo", {"a": "one"})
    return project.folder / "repo"


def listing(folder: Path) -> Json:
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink()
        else (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in folder.rglob("*") if ".git" not in path.parts and (path.is_symlink() or path.is_file())
    }


def options(settings: dict[str, str]) -> list[str]:
    return [f"--set={name}={value}" for name, value in settings.items()]


def take(project: Project, **settings: str) -> Json:
    project.run(*options(settings))
    folder = Path(tempfile.mkdtemp(dir=project.folder)) / "tree"
    project.engine("get", "m", "source.tree", "-o", folder)
    return listing(folder)


def refusal(project: Project, **settings: str) -> str:
    return project.engine("run", "m.yaml", *options(settings), code=1).stderr


def test_a_random_tree_is_what_git_checks_out(project: Project, repo: Path) -> None:
    rng = random.Random(1)
    for index in range(200):
        path = repo.joinpath(*rng.choices(["d", "a b", "é", "-x"], k=rng.randrange(4)), f"f{index}\n\udcff")
        path.parent.mkdir(parents=True, exist_ok=True)
        if rng.random() < 0.2:
            path.symlink_to(rng.choice(["../gone", "f1", "d"]))
        else:
            path.write_bytes(rng.randbytes(rng.choice([0, 10, 5000])))
            path.chmod(rng.choice([0o644, 0o755]))
    commit(repo, {})
    expected = listing(repo)
    git(repo, "gc", "-q")
    (repo / "a").write_text("not committed")
    assert take(project) == expected


def test_revisions_in_each_kind_of_checkout(project: Project, repo: Path) -> None:
    git(repo, "tag", "-am", "first", "v1")
    second = commit(repo, {"a": "two"})
    git(repo, "branch", "side")
    commit(repo, {"a": "three"})
    git(repo, "clone", "-q", "--bare", ".", "../bare")
    git(repo, "clone", "-q", "--depth=2", f"file://{repo}", "../shallow")
    git(repo, "worktree", "add", "-q", "../linked", "side")
    git(project.folder / "linked", "sparse-checkout", "set", "nothing")
    for place, revision in [("repo", "v1"), ("repo", second[:8]), ("repo", "@"), ("bare", "side"), ("bare", "HEAD~2"),
                            ("linked", "HEAD"), ("linked", "HEAD~1"), ("linked", "main"), ("shallow", "HEAD~1")]:
        expected = git(project.folder / place, "show", f"{revision}:a").encode()
        assert take(project, repository=place, revision=revision) == {"a": (expected, False)}, (place, revision)
    assert project.document("source.commit", "commit")["commit"] == second
    assert "git fetch --unshallow" in refusal(project, repository="shallow", revision="HEAD~2")
    assert "it has no revision 'nope'" in refusal(project, revision="nope")
    assert "names no single commit" in refusal(project, revision="HEAD:a")
    assert "engine:last-passed" in project.engine("plan", "m.yaml", "--set=revision=engine:last", code=2).stderr


def test_it_runs_again_only_for_another_commit(project: Project, repo: Path) -> None:
    project.run()
    (repo / "a").write_text("edited")
    shutil.copytree(repo, project.folder / "moved")
    assert ran(project.run("--set=repository=moved")) == []
    commit(repo, {})
    assert ran(project.run()) == ["source"]


def test_no_attribute_or_filter_changes_a_byte(project: Project, repo: Path) -> None:
    files = {".gitattributes": "b text eol=crlf ident filter=x export-ignore\n", "b": "$Id$\n"}
    commit(repo, files)
    git(repo, "config", "core.autocrlf", "true")
    git(repo, "config", "filter.x.smudge", "echo changed")
    assert take(project)["b"] == (b"$Id$\n", False)


def test_submodules_are_included_or_refused_by_name(project: Project, repo: Path) -> None:
    inner, library = project.folder / "inner", project.folder / "library"
    commit(inner, {"deep": "1"})
    commit(library, {"l": "old"})
    allow = ["-c", "protocol.file.allow=always", "submodule", "-q"]
    git(library, *allow, "add", str(inner), "inner")
    commit(library, {})
    git(repo, *allow, "add", str(library), "third/lib")
    git(repo, *allow, "update", "--init", "--recursive")
    commit(repo, {})
    expected = listing(repo)
    commit(repo / "third/lib", {"l": "new"})
    git(repo, "clone", "-q", ".", "../plain")
    assert "the submodule 'third/lib' is at commit" in refusal(project, repository="plain")
    assert set(take(project, repository="plain", exclude="third/lib/")) == {"a", ".gitmodules"}
    assert take(project) == expected and "third/lib/inner/deep" in expected
    git(repo, "rm", "-qf", "third/lib")
    commit(repo, {})
    assert take(project, revision="HEAD~1") == expected


def test_lfs_files_get_their_content_or_are_refused_by_name(project: Project, repo: Path) -> None:
    oid = hashlib.sha256(b"large").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n"
    commit(repo, {"data.bin": pointer})
    assert "'data.bin': it is a Git LFS file" in refusal(project)
    assert take(project, lfs="pointers")["data.bin"][0] == pointer.encode()
    stored = project.write(f"repo/.git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}", "lar")
    assert "is damaged" in refusal(project)
    stored.write_text("large")
    assert take(project)["data.bin"][0] == b"large"


def store(repo: Path, kind: str, data: bytes) -> bytes:
    command = ["git", "hash-object", "-w", "--literally", "--stdin", "-t", kind]
    done = subprocess.run(command, cwd=repo, env=GIT_ENV, input=data, check=True, capture_output=True)
    return bytes.fromhex(done.stdout.decode())


def test_a_malformed_tree_writes_nothing_outside(project: Project, repo: Path) -> None:
    outside = project.folder / "outside"
    outside.mkdir()
    blob, link = store(repo, "blob", b"x"), store(repo, "blob", bytes(outside))
    folder = store(repo, "tree", b"100644 f\0" + blob)
    to_file = store(repo, "blob", bytes(outside / "f"))
    for tree, cause in [
        (b"40000 ..\0" + folder, "the entry '..'"),
        (b"40000 .GIT\0" + folder, "the entry '.GIT'"),
        (b"100644 " + bytes(outside / "f") + b"\0" + blob, "would not check out"),
        (b"120000 d\0" + link + b"40000 d\0" + folder, "File exists"),
        (b"120000 f\0" + to_file + b"100644 f\0" + blob, "File exists"),
    ]:
        revision = git(repo, "commit-tree", "-m", "odd", store(repo, "tree", tree).hex()).strip()
        assert cause in refusal(project, revision=revision)
    assert list(outside.iterdir()) == []
