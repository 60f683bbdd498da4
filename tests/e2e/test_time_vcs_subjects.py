"""time/vcs with Jujutsu, Mercurial and a stand-in for oak, and ingest/vcs."""

import shutil
from pathlib import Path

import pytest
import yaml
from project import ROOT, Json, Project
from timing import OPERATIONS, SMALL, ends, git, measure, needs, passed, timed, write_manifest

HG_SKIPS = {"merge.preview": "hg_merge_preview_lists_changesets_only", "gc": "hg_has_no_gc_command",
            "merge.preview.conflict": "hg_merge_preview_lists_changesets_only"}
OAK_SKIPS = {"merge.local": "oak_merge_is_server_side_only", "merge.conflict": "oak_merge_is_server_side_only",
             "blame": "oak_cli_has_no_blame_or_annotate_command"}
TINY = {"files": 12, "depth": 2, "commits": 4, "branches": 2}


def oak(modes: str = "", **fields: Json) -> Json:
    return {"name": "oak", "like": "oak", "program": str(ROOT / "tests/e2e/mock_oak.py"), "env": {"MOCK_OAK": modes},
            **fields}


@needs("jj")
def test_jj_passes_every_oracle(project: Project) -> None:
    tier = {**SMALL, "dirty": {"modified": 3, "added": 1, "deleted": 1, "renamed": 2}}
    assert passed(measure(project, {"subjects": ["jj"]}, tier)) == OPERATIONS


@needs("hg")
@pytest.mark.parametrize("operations", [OPERATIONS[:8], OPERATIONS[8:]], ids=["first", "rest"])
def test_hg_passes_every_oracle_that_it_has_an_operation_for(project: Project, operations: list[str]) -> None:
    rows = measure(project, {"subjects": ["hg"], "operations": operations}, TINY)
    assert ends(rows) == {name: HG_SKIPS.get(name, True) for name in operations}


@needs("hg")
def test_what_hg_exports_is_checked(project: Project) -> None:
    subject = {"like": "hg", "recipes": {"commit.dirty": timed("$program commit -m x")}}
    [row] = measure(project, {"subjects": [subject], "operations": ["commit.dirty"]}, TINY, code=1)
    assert row["oracle_note"].startswith("in the commit: the file") and row["oracle_reader"] == "output"


def test_jj_is_skipped_beside_an_old_git(project: Project) -> None:
    project.write("bin/jj", "#!/bin/sh\necho jj 0.40.0\n", executable=True)
    project.write("bin/git", "#!/bin/sh\necho git version 2.39.5\n", executable=True)
    rows = measure(project, {"subjects": ["git", {"name": "jj", "like": "jj", "program": "./bin/jj"}],
                             "operations": ["log.n"]})
    assert ends(rows, "jj") == {"log.n": "jj_requires_git_2_41"}


def test_the_recipes_for_oak_drive_a_stand_in(project: Project) -> None:
    rows = measure(project, {"subjects": [oak()]}, TINY)
    assert ends(rows) == {name: OAK_SKIPS.get(name, None if name in ("gc", "branch.create") else True)
                          for name in OPERATIONS}
    assert all("not been run" in row["recipes_untested"] for row in rows)
    assert not any("comparability" in row.get("stamps", {}) for row in rows)


def test_an_oak_without_a_server_or_the_newer_commands_does_what_it_can(project: Project) -> None:
    operations = ["pull.ff", "status.dirty", "file.show", "gc"]
    rows = measure(project, {"subjects": [oak("old serverless")], "operations": operations}, TINY)
    assert ends(rows) == dict(zip(operations, ["oak_cli_has_no_serve_command", True, True, None]))


def test_a_server_seeded_with_a_snapshot_gets_no_ratio_to_git(project: Project) -> None:
    step = {"subjects": ["git", oak("capped")], "operations": ["clone.full", "log.full"], "runs": 7}
    rows = measure(project, step, TINY)
    assert passed(rows) == step["operations"]
    seeded = {(row["subject"], row["cell"]) for row in rows if row["stamps"].get("oak_server_seed")}
    assert seeded == {("oak", "clone.full")}
    summary = project.document("ops.summary", "summary")
    clone, log = summary["comparisons"]
    assert clone["reason"] == "not_comparable:oak_server_seed_snapshot_1_commit"
    assert (clone["ratio"], clone["mde"], clone["verdict"]) == (None, None, "unresolved")
    assert log["ratio"] > 0 and log["mde"] > 0 and all(cell["mde"] > 0 for cell in summary["cells"])


def test_two_subjects_with_the_same_mark_are_compared(project: Project) -> None:
    git_prepare = yaml.safe_load((ROOT / "manifests/catalog/subjects.yaml").read_text())["subjects"]["git"]["prepare"]
    marked = {"like": "git", "prepare": [["false"]], "fallbacks": [{"prepare": git_prepare, "not_comparable": "why"}]}
    measure(project, {"subjects": {"a": marked, "b": marked, "c": {"like": "git"}}, "operations": ["log.n"]}, TINY)
    assert [one["ratio"] is None for one in project.document("ops.summary", "summary")["comparisons"]] == [False, True]


def counting_subject(calls: Path) -> Json:
    """A subject that is defined in YAML alone, and notes each import."""
    return {"name": "cat", "program": "cat", "prepare": ["copy $import $workspace"],
            "import": [["sh", "-c", f"echo >> {calls}"], ["git", "clone", "-q", "$fixture", "$import"]],
            "recipes": {"file.show": timed("$program $hot")}}


def test_an_import_is_cached_and_used_only_for_its_own_repository(project: Project) -> None:
    calls = project.folder / "calls"
    subjects = [counting_subject(calls), {"name": "absent", "like": "hg", "program": "no-such-vcs"}, "git"]
    step = {"subjects": subjects, "operations": ["file.show"]}
    ingest = {"stage": "ingest", "kind": "vcs", "inputs": {"repo": "fixture.repo"}, "subjects": subjects}
    for _ in range(2):
        rows = measure(project, {**step, "inputs": {"repo": "fixture.repo", "imports": "ingest.imports"}},
                       ingest=ingest)
        assert ends(rows, "cat") == {"file.show": True} and calls.read_text() == "\n"
    other = {"stage": "generate", "kind": "git-repo", "tier": TINY}
    rows = measure(project, {**step, "inputs": {"repo": "other.repo", "imports": "ingest.imports"}}, other=other,
                   ingest=ingest)
    assert ends(rows, "cat") == {"file.show": True} and calls.read_text() == "\n\n"


def test_a_failed_import_fails_ingest_and_only_the_subjects_rows_in_a_time_step(project: Project) -> None:
    subjects = ["git", {"name": "bad", "like": "git", "import": [["false"]]}]
    rows = measure(project, {"subjects": subjects, "operations": ["log.n"]}, code=1)
    assert ends(rows, "git") == {"log.n": True} and ends(rows, "bad") == {"log.n": "import: `false`: exit status 1"}
    ingest = {"stage": "ingest", "kind": "vcs", "inputs": {"repo": "fixture.repo"}, "subjects": subjects}
    write_manifest(project, {}, ingest=ingest)
    assert "subject 'bad': import: `false`" in project.engine("run", "m.yaml", "--only", "ingest", code=1).stderr


def test_a_daemon_that_dies_fails_the_run_and_is_started_again(project: Project) -> None:
    recipes = {"status.clean": timed(["sh", "-c", "kill $$(cat $arm/pid); sleep 0.2"])}
    daemon = ["sh", "-c", 'echo $$$$ > pid; exec "$$@"', "-", "$program", "serve", "-d", "$server", "-p", "$port"]
    step = {"subjects": [oak(recipes=recipes, server={"daemon": daemon})], "operations": ["status.clean", "clone.full"]}
    results = ends(measure(project, step, TINY, code=1))
    assert results["status.clean"].startswith("the service died") and results["clone.full"] is True


def test_the_shipped_comparison_of_versions_names_them(project: Project) -> None:
    project.write("new/git", f'#!/bin/sh\n[ "$1" != --version ] || exec echo git version 9.8.7\n'
                  f'exec {shutil.which("git")} "$@"\n', executable=True)
    git(project.folder, "init", "-q", "repo")
    project.write("repo/file", "text")
    git(project.folder / "repo", "add", "file")
    git(project.folder / "repo", "commit", "-qm", "Add a file")
    settings = ["repository=repo", "new=new/git", "operations=log.n", "runs=1"]
    project.run(*(f"--set={setting}" for setting in settings), manifest="builtin:scale-versions")
    text = project.engine("report", "scale-versions").stdout
    assert "'new' is git version 9.8.7." in text and f"'old' is {git(project.folder, '--version').strip()}." in text


def test_the_shipped_comparison_of_builds_runs_each_from_its_own_copy(project: Project) -> None:
    for build in ("old", "new"):
        project.write(f"{build}/bin/git", f'#!/bin/sh\necho "$0" >> {project.folder}/calls\n'
                      f'exec {shutil.which("git")} "$@"\n', executable=True)
    settings = ["old=./old", "new=./new", "tiers=fresh", "operations=log.n", "runs=1", "policy=shared-host"]
    project.run(*(f"--set={setting}" for setting in settings), manifest="builtin:scale-builds")
    rows = [row for row in project.rows("ops[tier=fresh].rows", "scale-builds") if row["row"] == "run"]
    assert {(row["arm"], row["twin_program"], row["oracle_ok"]) for row in rows} == {
        (arm, "own_copy", True) for arm in ("old", "old_aa", "new", "new_aa")}
    assert all(row["stamps"]["program_reloaded"] in ("yes", "no") for row in rows)
    copies = {line.split("/arm")[-1] for line in (project.folder / "calls").read_text().split() if "/arm0" in line}
    assert len(copies) == 4
