"""ingest/git-repo, on repositories that git builds and reads back."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from plumbing import Repository
from project import Project, ran, validate

FILE = "100644"
LISTING = ["for-each-ref", "--format=%(objectname) %(refname)"]


def add_commit(repository: Repository, branch: str, text: str, *parents: str) -> str:
    commit = repository.commit(repository.tree({"a.txt": (FILE, repository.store("blob", text))}), text, *parents)
    repository.point({f"heads/{branch}": commit})
    return commit


@pytest.fixture
def mine(project: Project) -> Repository:
    repository = Repository.create(project.folder / "mi:ne")
    repository.git("symbolic-ref", "HEAD", "refs/heads/trunk")
    first = add_commit(repository, "odd/\udcff", "one")
    repository.point({"tags/v1": repository.tag("v1", "commit", first), "tags/light": first})
    repository.git("gc", "-q")
    add_commit(repository, "trunk", "two", first)
    return repository


def declare(project: Project, source: str = "mi:ne", **fields: str) -> None:
    # libgit2 1.5 never frees its regex matches when it opens a repository of format version 1.
    leaks = f"suppressions={project.write('leaks', 'leak:libpcre2')}:print_suppressions=0"
    project.env["LSAN_OPTIONS"] = leaks
    step = {"stage": "ingest", "kind": "git-repo", "repository": source, "env": {"LSAN_OPTIONS": leaks}, **fields}
    project.manifest(f"steps:\n  fixture: {json.dumps(step)}\n")


def ingest(project: Project, source: str = "mi:ne", **fields: str) -> Repository:
    declare(project, source, **fields)
    project.run()
    shutil.rmtree(project.folder / "copy", ignore_errors=True)
    project.engine("get", "m", "fixture.repo", "-o", "copy")
    return Repository(project.folder / "copy")


def refusal(project: Project, source: str, **fields: str) -> str:
    declare(project, source, **fields)
    done = project.engine("run", "m.yaml", code=1)
    return done.stdout + done.stderr


def files_of(folder: Path) -> dict[Path, int]:
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*")}


def test_the_copy_has_the_branches_and_tags_and_nothing_else(project: Project, mine: Repository) -> None:
    expected = mine.lines(*LISTING)
    private = mine.commit(mine.tree({"key": (FILE, mine.store("blob", "private"))}), "stashed")
    mine.point({"stash": private, "remotes/origin/other": private})
    trap = project.write("trap", f"#!/bin/sh\ntouch {project.folder}/sprung\n", executable=True)
    for key in ("core.fsmonitor", "uploadpack.packObjectsHook", "core.alternateRefsCommand", "credential.helper"):
        mine.git("config", key, trap)
    before = files_of(mine.path)

    copy = ingest(project)
    assert files_of(mine.path) == before and not (project.folder / "sprung").exists()
    shutil.rmtree(mine.path)
    assert copy.git("fsck", "--strict", "--unreachable") == ""
    assert copy.lines(*LISTING) == expected and copy.git("symbolic-ref", "HEAD") == "refs/heads/trunk"
    names = sorted(path.name for path in copy.path.iterdir())
    assert names == ["HEAD", "config", "fixture.json", "objects", "packed-refs", "refs"]
    assert "trap" not in (copy.path / "config").read_text()
    fixture = json.loads((copy.path / "fixture.json").read_text())
    validate("fixture", fixture)
    lines = sorted(f"{line}\n".encode(errors="surrogateescape") for line in expected)
    assert fixture["fixture_manifest_sha256"] == hashlib.sha256(b"".join(lines)).hexdigest()


def test_only_a_moved_branch_or_tag_runs_it_again(project: Project, mine: Repository) -> None:
    copy = ingest(project)
    project.engine("pin", "m.yaml")
    digest = json.loads((copy.path / "fixture.json").read_text())["fixture_manifest_sha256"]
    assert digest in (project.folder / "m.lock").read_text()
    mine.git("gc", "-q")
    project.write("mi:ne/untracked", "text")
    mine.git("worktree", "add", project.folder / "linked", "odd/\udcff")
    mine.git("clone", "-q", "--bare", "--shared", ".", project.folder / "bare")
    for source in ("mi:ne", "mi:ne/.git", "linked", "bare"):
        declare(project, source)
        assert ran(project.run("--locked")) == []
    tip = add_commit(Repository(project.folder / "bare"), "trunk", "three", mine.git("rev-parse", "trunk"))
    assert "refs_sha256" in project.engine("plan", "m.yaml").stdout
    assert ingest(project, "bare").lines("rev-list", "HEAD")[0] == tip


def test_a_commit_made_meanwhile_is_not_stored_under_the_old_key(project: Project, mine: Repository) -> None:
    old = mine.git("rev-parse", "trunk")
    new = mine.commit(mine.tree({}), "late", old)
    git = shutil.which("git")
    move = f"echo {new} > '{mine.path}/.git/refs/heads/trunk'"
    project.write("hasty-git", f'#!/bin/sh\n{move}\nexec {git} "$@"\n', executable=True)
    assert ingest(project, git="./hasty-git").git("rev-parse", "HEAD") == old
    assert ingest(project, git="./hasty-git").git("rev-parse", "HEAD") == new


def test_the_default_branch_outlasts_a_switch(project: Project, mine: Repository) -> None:
    mine.git("clone", "-q", ".", project.folder / "clone")
    Repository(project.folder / "clone").git("switch", "-q", "-c", "topic")
    assert ingest(project, "clone").git("symbolic-ref", "HEAD") == "refs/heads/trunk"
    assert ingest(project, "clone", branch="topic").git("symbolic-ref", "HEAD") == "refs/heads/topic"
    assert "did you mean 'topic'" in refusal(project, "clone", branch="topics")
    mine.git("switch", "-q", "-f", "--detach")
    assert "choose one with the step's 'branch'" in refusal(project, "mi:ne")


def test_a_path_starts_at_the_file_that_holds_it_or_at_the_current_folder(project: Project, mine: Repository) -> None:
    project.write("sub/m.yaml", """
        version: 1
        name: m
        vars: {repository: "../mi:ne"}
        steps: {fixture: {stage: ingest, kind: git-repo, repository: $repository}}
    """)
    assert ran(project.run(manifest="sub/m.yaml")) == ["fixture"]
    assert ran(project.run("--set", "repository=mi:ne", manifest="sub/m.yaml")) == []


def test_an_unusable_repository_is_named(project: Project, mine: Repository) -> None:
    mine.git("config", "uploadpack.allowFilter", "true")
    mine.git("clone", "--depth=1", mine.path.as_uri(), project.folder / "shallow")
    Repository(project.folder / "shallow").git("worktree", "add", project.folder / "linked")
    mine.git("clone", "--bare", "--filter=blob:none", mine.path.as_uri(), project.folder / "partial")
    Repository.create(project.folder / "wide", "--object-format=sha256")
    Repository.create(project.folder / "new")
    project.write("mi:ne/folder/file", "text")
    causes = {
        "shallow": "shallow clone", "linked": "shallow clone", "partial": "partial clone", "wide": "SHA-256",
        "new": "it is empty", "mi:ne/folder": "nor the top of a work tree", "absent": "No such file",
    }
    for source, cause in causes.items():
        assert cause in refusal(project, source)
