"""time/vcs on the shapes, and on repositories with what real ones have."""

import json
import os
from pathlib import Path

import pytest
from project import Json, Project
from timing import OPERATIONS, ends, git, git_with, measure, needs, passed, timed, write_manifest

HOT = '-ho[t] é*"\\.txt'


def shape(name: str, scale: float = 0.01, **changes: Json) -> Json:
    return {"stage": "generate", "kind": "git-repo", "tier": {"like": f"shape:{name}", **changes}, "scale": scale}


@pytest.mark.parametrize("fixture", [
    shape("large_binary", binary_size="2MiB"), shape("binary_assets"), shape("ignored_build_tree"), shape("mass_rename")
], ids=["large", "random", "ignored", "renamed"])
def test_the_shapes_with_special_files_pass(project: Project, fixture: Json) -> None:
    assert passed(measure(project, {}, fixture=fixture)) == OPERATIONS


@pytest.mark.parametrize("fixture, operation, recipe, message", [
    (shape("ignored_build_tree"), "status.dirty", timed("$program status --porcelain --ignored"), "should not list"),
    (shape("ignored_build_tree"), "commit.dirty", timed("$program add -A -f", "$program commit -m x"), "should lack"),
    (shape("ignored_build_tree"), "log.n", {"teardown": [["$program", "clean", "-fdx"]]}, "was removed"),
    (shape("mass_rename"), "diff.dirty", timed("$program diff --no-renames --diff-filter=d HEAD"), "lacks"),
    (shape("binary_assets"), "commit.dirty",
     timed(["sh", "-c", "git add -A; git ls-files '*.bin' | xargs git reset -q; git commit -m x"]), ".bin' does not"),
    (shape("large_binary", binary_size="2MiB"), "commit.dirty",
     timed(["sh", "-c", "git ls-files '*.bin' | xargs truncate -s 1M"], "$program add -A", "$program commit -m x"),
     ".bin' does not"),
])
def test_a_mistake_with_special_files_is_found(
        project: Project, fixture: Json, operation: str, recipe: Json, message: str) -> None:
    subject = git_with({operation: recipe}, env={"GIT_LITERAL_PATHSPECS": "0"})
    [row] = measure(project, {**subject, "operations": [operation]}, code=1, fixture=fixture)
    assert message in (row.get("error") or row["oracle_note"])


def test_a_fixture_that_does_not_fit_on_the_disk_is_refused(project: Project) -> None:
    measure(project, {"operations": ["log.n"]})
    project.engine("get", "m", "fixture.repo", "-o", "repo")
    path = project.folder / "repo/fixture.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "checkout_bytes": 1 << 50}))
    write_manifest(project, {"inputs": {"repo": "./repo"}})
    assert "1 subject would need about" in project.engine("run", "m.yaml", code=1).stderr


def commit(work: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_bytes(data)
    git(work, "add", "-A", "-f")
    git(work, "commit", "-qm", "files")


def make_awkward_repository(work: Path, names: list[str]) -> Json:
    work.mkdir()
    git(work, "init", "-q", "-b", "tr+unk")
    (work / "link").symlink_to("a b")
    names = [*names, HOT, "a b/c d", 'quote"d', "tab\there", "-dash", "tr+unk", "ünï/x", "re:x", "bench2-added-0"]
    commit(work, {name: b"first\nsecond $Id$\nno final line feed" for name in names})
    (work / "-dash").chmod(0o755)
    commit(work, {"binary": b"\0\1\2", "empty": b"", "dos": b"one\r\ntwo\r\n", "unix.bat": b"one\ntwo\n"})
    # The merge drops the side's change, which git's log of the path therefore leaves out.
    for branch in ("bench-side/x", "tr+unk"):
        git(work, "checkout", "-q", "-B", branch, "tr+unk")
        commit(work, {HOT: f"{branch}\r\nsecond".encode()})
    git(work, "merge", "-q", "-s", "ours", "-m", "merge", "bench-side/x")
    # `dos` is then no longer what git would store, so that a plain clone is dirty.
    (work / ".gitattributes").write_text("* text ident merge=union\n*.bat eol=crlf\n*d -diff\n")
    (work / ".gitignore").write_text("*.txt\n")
    (work / ".gitmodules").write_text('[submodule "sub"]\npath = sub\nurl = ./absent\n')
    git(work, "add", ".gitattributes", ".gitignore", ".gitmodules")
    git(work, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    git(work, "commit", "-qm", "attributes")
    git(work, "tag", "tr+unk", "HEAD~2")
    return {"stage": "ingest", "kind": "git-repo", "repository": str(work)}


def test_git_passes_on_an_awkward_repository(project: Project) -> None:
    fixture = make_awkward_repository(project.folder / "work", ["line\nbreak", "bell\a", "b\\s", os.fsdecode(b"\xff")])
    rows = measure(project, {"subjects": ["git", {"name": "hg", "like": "hg", "program": "true"}]}, fixture=fixture)
    assert ends(rows, "git") == dict.fromkeys(OPERATIONS, True) and rows[0]["fixture_has_attributes"]
    assert set(ends(rows, "hg").values()) == {"hg_forbids_line_breaks_in_file_names"}


@needs("jj")
def test_jj_passes_on_an_awkward_repository_where_an_oracle_can_know(project: Project) -> None:
    rows = measure(project, {"subjects": ["jj"]}, fixture=make_awkward_repository(project.folder / "work", ["a\nb"]))
    assert ends(rows) == {name: None if name == "log.path" else True for name in OPERATIONS}


@needs("hg")
def test_hg_reads_an_awkward_repository(project: Project) -> None:
    operations = ["commit.dirty", "log.full", "blame", "file.show", "branch.list"]
    rows = measure(project, {"subjects": ["hg"], "operations": operations},
                   fixture=make_awkward_repository(project.folder / "work", []))
    assert passed(rows) == operations


def make_repository(work: Path, files: dict[str, bytes], branch: str = "main") -> Json:
    work.mkdir()
    git(work, "init", "-q", "-b", branch)
    commit(work, {**{f"{name}.txt": b"one\ntwo\n" for name in "abcdef"}, **files})
    return {"stage": "ingest", "kind": "git-repo", "repository": str(work)}


def test_an_attribute_does_not_spare_git_the_hunks(project: Project) -> None:
    fixture = make_repository(project.folder / "work", {".gitattributes": b"*.txt -diff\na.txt binary\n"})
    operations = ["diff.dirty", "review.branch_diff"]
    assert passed(measure(project, {"operations": operations}, fixture=fixture)) == operations


@pytest.mark.parametrize("at_tip", [False, True])
def test_a_malformed_author_is_refused_only_at_the_tip(project: Project, at_tip: bool) -> None:
    work = project.folder / "work"
    fixture = make_repository(work, {})
    tree, parent = git(work, "rev-parse", "HEAD^{tree}", "HEAD").split()
    project.write("raw", f"tree {tree}\nparent {parent}\nauthor nobody\ncommitter T <t@t> 1 +0000\n\nodd\n")
    odd = git(work, "hash-object", "-w", "-t", "commit", "--literally", "../raw").strip()
    git(work, "update-ref", "HEAD", odd)
    if at_tip:
        write_manifest(project, {}, fixture=fixture)
        assert f"at the commit {odd}" in project.engine("run", "m.yaml", code=1).stderr
    else:
        commit(work, {"a.txt": b"new\n"})
        assert passed(measure(project, {}, fixture=fixture)) == OPERATIONS


@pytest.mark.parametrize("files, branch, reason", [
    ({".hgignore": b"syntax: glob\n*.txt\n"}, "main", "hgignore_matches_the_new_files"),
    ({".hgignore": b"\\.txt$ # notes\n"}, "main", "hgignore_matches_the_new_files"),
    ({".hgignore": b"# none\n\\.o$\nglob:*.a\nsyntax: glob\ntxt\n"}, "main", None),
    ({}, "a@b", "hg_reserves_the_branch_name"),
    ({"x/y": b"", "x/.hg/requires": b"text"}, "main", "hg_forbids_dot_hg_in_paths"),
])
def test_hg_is_skipped_where_a_name_means_something_to_it(
        project: Project, files: dict[str, bytes], branch: str, reason: str | None) -> None:
    step = {"subjects": ["git", {"name": "hg", "like": "hg", "program": "true"}], "operations": ["status.dirty"]}
    rows = measure(project, step, code=0 if reason else 1,
                   fixture=make_repository(project.folder / "work", files, branch))
    assert {row.get("skip_reason") for row in rows if row["subject"] == "hg"} == {reason}


def test_hg_does_not_list_branches_that_it_would_not_clone(project: Project) -> None:
    fixture = make_repository(project.folder / "work", {})
    git(project.folder / "work", "branch", "a@b")
    step = {"subjects": ["git", {"name": "hg", "like": "hg", "program": "true"}], "operations": ["branch.list"]}
    assert ends(measure(project, step, fixture=fixture), "hg") == {"branch.list": "hg_reserves_the_branch_name"}
