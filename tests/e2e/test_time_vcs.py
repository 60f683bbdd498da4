"""time/vcs with real git: the operations, their oracles, and what happens when a subject goes wrong."""

import hashlib
import json
import random
import shutil
from pathlib import Path

import pytest
from project import Json, Project
from timing import OPERATIONS, SMALL, git, git_with, measure, passed, timed, write_manifest


def test_every_operation_passes_and_its_rows_say_what_was_measured(project: Project) -> None:
    # None of these may reach the subject.
    project.env |= {"GIT_DIR": "/nonexistent", "GIT_CONFIG_COUNT": "x", "GIT_EXEC_PATH": "/nonexistent"}
    size = {"stage": "ingest", "kind": "git-size", "inputs": {"repo": "fixture.repo"}}
    rows = measure(project, {"inputs": {"repo": "fixture.repo", "stats": "size.stats"}, "warmup": 1}, size=size)
    assert len(OPERATIONS) == 23 and passed(rows) == OPERATIONS
    assert len(rows) == 23 * 2 * 2 and {row["arm"] for row in rows} == {"git", "git_aa"}

    project.engine("get", "m", "fixture.repo", "-o", "repo")
    fixture = json.loads((project.folder / "repo/fixture.json").read_text())
    expected = {
        "program_sha256": hashlib.sha256(Path(str(shutil.which("git"))).read_bytes()).hexdigest(),
        "program_version": git(project.folder, "--version").strip(),
        "twin_program": "same_path",
        "fixture_spec_sha256": fixture["fixture_spec_sha256"],
        "fixture_manifest_sha256": fixture["fixture_manifest_sha256"],
        "fixture_writer": fixture["writer"],
        "cache_regime": "warm",
    }
    for row in rows:
        assert expected.items() <= row.items()
        assert row["wall_ns"] > 0 and row["tperf"] and row["oracle_reader"]
        assert min(row["totals"][part] for part in ("setup", "oracle", "teardown")) >= 0
        assert row["fixture_stats"]["maxHistoryDepth"] >= SMALL["commits"]
    assert str(project.folder) not in json.dumps(rows)


def test_the_operations_hold_in_any_order_on_a_repository_of_one_file(project: Project) -> None:
    shuffled = random.Random(7).sample(OPERATIONS, len(OPERATIONS))
    assert passed(measure(project, {"operations": shuffled}, {"files": 1, "depth": 1, "commits": 1})) == shuffled


def test_each_oracle_fails_when_the_timed_command_does_nothing(project: Project) -> None:
    rows = measure(project, git_with({name: timed("true") for name in OPERATIONS}), code=1)
    assert passed(rows) == ["status.clean"]
    for row in rows:
        assert row["oracle_ok"] or (row["oracle_note"] and row["wall_ns"] is None and "error" not in row), row


MERGE_TREE = "$program merge-tree --write-tree --name-only --no-messages $base"
# Each does nearly the right thing, and the oracle's note must name what is amiss.
NEAR_MISSES = {
    "clone.full": (timed("$program clone -q $url $scratch", "touch $scratch/extra"), "has 41 files"),
    "status.clean": (timed("touch stray", "$program status --porcelain"), "should not list 'stray'"),
    "status.dirty": (timed("$program status --porcelain -uno"), "lacks 'bench-added-0.txt'"),
    "diff.dirty": (timed("$program diff --diff-filter=d HEAD"), "the output lacks"),
    "commit.dirty": (timed("$program add --ignore-removal .", "$program commit -qm x"), "the commit should lack"),
    "push.branch": (timed("$program push -q origin $main:refs/heads/$tmp"), "does not hold the expected bytes"),
    "pull.ff": (timed("$program pull -q --no-rebase --no-ff --no-edit origin $tmp"), "not at the server's commit"),
    "pull.diverged": (timed("$program pull -q --rebase origin $tmp"), "2 parents"),
    "merge.preview": (timed(f"{MERGE_TREE} $side", "$program switch -q $side"), "does not hold the expected bytes"),
    "merge.preview.conflict": (timed(f"{MERGE_TREE} $side"), "the output lacks"),
    "merge.local": (timed("$program merge -q --no-edit -s ours $side"), "does not hold the expected bytes"),
    "merge.conflict": (timed("$program merge -q --no-edit -X ours $rival"), "conflict marker"),
    "log.full": (timed("$program log --oneline --all"), "expected 30 lines"),
    "log.n": (timed("$program log --oneline -n 21"), "expected 20 lines"),
    "log.path": (timed("$program log --oneline --skip=1 -- $hot"), "but the output has"),
    "blame": (timed("$program blame --porcelain $hot"), "but the output has"),
    "switch.existing": (timed("$program switch -q $base"), "does not hold the expected bytes"),
    "switch.back": (timed("$program switch -q $rival"), "does not hold the expected bytes"),
    "branch.create": (timed("$program branch $tmp $side"), "not at the commit of 'main'"),
    "branch.list": (timed("$program branch --all --format=%(refname:short)"), "should not list 'origin"),
    "gc": (timed("$program -C $scratch branch -q -D $side"), "branches or tags have changed"),
    "review.branch_diff": (timed("$program diff $base..$side"), "should not list"),
    "file.show": (timed("$program show $main:$hot", "echo"), "is not the text of"),
}


def test_each_oracle_fails_when_the_timed_command_does_the_wrong_thing(project: Project) -> None:
    rows = measure(project, git_with({name: recipe for name, (recipe, _) in NEAR_MISSES.items()}), code=1)
    assert [row["cell"] for row in rows] == OPERATIONS
    for row in rows:
        assert row["oracle_ok"] is False and NEAR_MISSES[row["cell"]][1] in row.get("oracle_note", ""), row


@pytest.mark.parametrize("operation, lines, note", [
    ("clone.full", ["$program clone -q $url $scratch", "truncate -s 1 $scratch/$hot"], "differs"),
    ("clone.full", ["$program clone -q $url $scratch", "chmod +x $scratch/$hot"], "differs"),
    ("log.n", ["$program log --format=%H --skip=1 -n 20"], "is not the next of the latest"),
    ("log.full", ["$program log --format=%T"], "the output"),
    ("blame", ["tac $hot"], "does not end with that line"),
    ("blame", ["cat $hot"], "has nothing before that line"),
    ("clone.full", ["$program clone -q --depth=1 $url $scratch"], "lacks the commit"),
    ("diff.dirty", ["$program diff --output-indicator-new=_ HEAD"], "does not show the edit"),
    ("review.branch_diff", ["$program diff -R $base...$side --src-prefix=b/ --dst-prefix=a/"], "does not show the"),
    ("gc", ["$program -C $scratch pack-refs --all"], "still loose"),
    ("gc", ["find $scratch/.git/objects/pack -type f -delete"], "reading the branch 'main'"),
])
def test_lost_bytes_are_found(project: Project, operation: str, lines: list[str], note: str) -> None:
    [row] = measure(project, {**git_with({operation: timed(*lines)}), "operations": [operation]}, code=1)
    assert note in row["oracle_note"]


def test_an_arm_is_sound_again_after_each_kind_of_failure(project: Project) -> None:
    recipes = {
        "status.dirty": timed("rm -rf .git", ["sh", "-c", "echo broken >&2; exit 3"]),
        "commit.dirty": timed("sleep 60"),
        "merge.conflict": {"teardown": [["no-such-program"]]},
        "switch.existing": {"teardown": []},
    }
    operations = ["status.dirty", "diff.dirty", "commit.dirty", "push.branch", "merge.conflict", "merge.local",
                  "switch.existing", "merge.preview"]
    rows = measure(project, {**git_with(recipes), "operations": operations, "run_timeout": "2s"}, code=1)
    assert passed(rows) == ["diff.dirty", "push.branch", "merge.local", "switch.existing", "merge.preview"]
    errors = {row["cell"]: row["error"] for row in rows if row["wall_ns"] is None}
    assert errors["status.dirty"].endswith("exit status 3: broken")
    assert errors["commit.dirty"] == "timed: `sleep 60`: timed out"
    assert errors["merge.conflict"] == "teardown: 'no-such-program' is not on PATH"


def test_subjects_that_cannot_run_cost_only_their_own_rows(project: Project) -> None:
    project.write("old-git", '#!/bin/sh\n[ "$1" != --version ] || exec echo git version 2.9.1\n'
                  f'exec {shutil.which("git")} "$@"\n', executable=True)
    subjects = [
        "git",
        {"name": "absent", "like": "git", "program": "no-such-vcs"},
        {"name": "broken", "like": "git", "program": "false"},
        {"name": "old", "like": "git", "program": "./old-git", "recipes": {"log.n": {"skip": "not_today"}}},
        {"name": "stranger", "program": "git", "prepare": [["true"]]},
        {"name": "reckless", "like": "git", "prepare": ["remove $fixture"]},
    ]
    rows = measure(project, {"subjects": subjects, "operations": ["merge.preview", "log.n"]}, code=1)
    ends = {(row["subject"], row["cell"]): row.get("skip_reason") or row.get("error") or row["oracle_ok"]
            for row in rows}
    assert ends["git", "merge.preview"] is True and ends["git", "log.n"] is True
    assert ends["absent", "log.n"] == "subject_binary_not_found"
    assert ends["broken", "log.n"].startswith("prepare: `false clone")
    assert ends["old", "merge.preview"] == "git_merge_tree_write_tree_requires_2_38"
    assert ends["old", "log.n"] == "not_today"
    assert ends["stranger", "log.n"] == "subject_has_no_recipe_for_operation"
    assert ends["reckless", "log.n"].endswith("is not below $arm")


def test_the_fixture_gives_the_dirty_shape_and_skips(project: Project) -> None:
    tier = {**SMALL, "dirty": {"modified": 4, "added": 1, "deleted": 2}, "skips": {"gc": "too_slow"}}
    copy = ["sh", "-c", f"git status --porcelain | tee {project.folder}/status"]
    rows = measure(project, {**git_with({"status.dirty": timed(copy)}), "operations": ["status.dirty", "gc"]}, tier)
    assert passed(rows) == ["status.dirty"] and rows[0]["skip_reason"] == "too_slow"
    codes = sorted(line[:2] for line in (project.folder / "status").read_text().splitlines())
    assert codes == [" D"] * 2 + [" M"] * 4 + ["??"]


def test_what_no_oracle_can_read_is_null_and_only_timed_commands_count(project: Project) -> None:
    nap = {"name": "nap", "recipes": {"git": {"setup": [["sleep", "0.5"]], **timed("sleep 0.02", "sleep 0.03")}}}
    step = {**git_with({"branch.create": {"inspect": [["rm", ".git/HEAD"]], "teardown": []}}),
            "operations": [nap, "branch.create"]}
    rows = {row["cell"]: row for row in measure(project, step)}
    assert rows["nap"]["totals"]["setup"] >= 500e6 > rows["nap"]["totals"]["oracle"]
    assert 50e6 <= rows["nap"]["wall_ns"] < 500e6 and rows["nap"]["oracle_ok"] is None
    assert rows["branch.create"]["oracle_ok"] is None
    assert rows["branch.create"]["oracle_note"].startswith("reader_unavailable")


def test_a_settled_workspace_is_older_than_its_index(project: Project) -> None:
    newest = "git ls-files | xargs stat -c %Y | sort -n | tail -1"
    check = ["sh", "-c", f"test $$({newest}) -lt $$(stat -c %Y .git/index)"]
    rows = measure(project, {"operations": [{"name": "look", "recipes": {"git": timed(check)}}]})
    assert [row.get("error") for row in rows] == [None, None]


def test_git_finds_no_repository_round_the_work_folder(project: Project) -> None:
    git(project.folder, "init", "-q")
    look = {"run": ["$program", "rev-parse", "--git-dir"], "in": "arm", "exit": 128}
    rows = measure(project, {"operations": [{"name": "look", "recipes": {"git": timed(look)}}]})
    assert [row.get("error") for row in rows] == [None, None]


def test_sync_uses_protocol_2_and_takes_a_chunked_push(project: Project) -> None:
    (project.folder / "noise").write_bytes(random.Random(1).randbytes(3 << 20))
    trace = project.folder / "trace"
    setup = ["branch-here", f"copy {project.folder}/noise noise", "edit modified", "commit-all"]
    env = {"GIT_TRACE_CURL": str(trace), "GIT_TRACE_CURL_NO_DATA": "1", "GIT_TRACE_PACKET": str(trace)}
    # With this many branches git compresses its fetch request too.
    rows = measure(project, {**git_with({"push.branch": {"setup": setup}}, env=env), "operations": ["push.branch"]},
                   {**SMALL, "branches": 60})
    assert passed(rows) == ["push.branch"]
    for sign in ("git< version 2", "Send header: Transfer-Encoding: chunked", "Send header: Content-Encoding: gzip"):
        assert sign in trace.read_text(errors="replace")


def test_the_server_wants_both_its_tokens(project: Project) -> None:
    lines = {
        "both": ["$program", "ls-remote", "$url"],
        "no-header": {"run": ["$program", "-c", "http.extraHeader=", "ls-remote", "$url"], "exit": 128},
        "other-token": {"run": ["sh", "-c", 'git ls-remote "$${0%?}x"', "$url"], "exit": 128},
    }
    rows = measure(project, {"operations": {name: {"recipes": {"git": timed(line)}} for name, line in lines.items()}})
    assert [row.get("error") for row in rows] == [None] * 6


def test_a_server_that_hangs_is_killed_and_costs_only_rows(project: Project) -> None:
    pids = project.folder / "pids"
    server = {"cgi": ["sh", "-c", f"echo $$$$ >> {pids}; exec sleep 60"]}
    [row] = measure(project, {**git_with({}, server=server), "operations": ["log.n"], "run_timeout": "500ms"}, code=1)
    assert row["error"].startswith("prepare: `git clone") and row["error"].endswith("timed out")
    assert [Path("/proc", pid).exists() for pid in pids.read_text().split()] == [False, False]


def test_a_recipe_that_no_operation_uses_is_pointed_out(project: Project) -> None:
    write_manifest(project, {**git_with({"log.m": timed("true")}), "operations": ["log.n"]})
    assert "a recipe for 'log.m', which is not among" in project.engine("run", "m.yaml").stderr


def test_a_build_from_an_input_brings_its_own_helpers_and_each_arm_has_a_copy(project: Project) -> None:
    real = Path(git(project.folder, "--exec-path").strip())
    calls = project.folder / "calls"
    (project.folder / "new/bin").mkdir(parents=True)
    shutil.copy(str(shutil.which("git")), project.folder / "new/bin/git")
    for helper in ("git-http-backend", "git-remote-http"):
        script = f'#!/bin/sh\necho "$0" >> {calls}\nexec {real}/{helper} "$@"\n'
        project.write(f"new/libexec/git-core/{helper}", script, executable=True)
    step = {"inputs": {"repo": "fixture.repo", "new": "./new"}, "operations": ["clone.full"],
            "subjects": [{"like": "git", "program": "$new/bin/git"}]}
    rows = measure(project, step)
    assert passed(rows) == ["clone.full"] and rows[0]["twin_program"] == "own_copy"
    assert not any("comparability" in row["stamps"] for row in rows)
    used = sorted(Path(line).name for line in set(calls.read_text().splitlines()))
    assert used == ["git-http-backend"] * 2 + ["git-remote-http"] * 2


def test_builds_without_helpers_are_not_compared_where_they_use_the_server(project: Project) -> None:
    project.write("new/bin/git", f'#!/bin/sh\nexec {shutil.which("git")} "$@"\n', executable=True)
    step = {"inputs": {"repo": "fixture.repo", "new": "./new"}, "operations": ["clone.full", "pull.ff", "log.n"],
            "subjects": {name: {"like": "git", "program": "$new/bin/git"} for name in "ab"}}
    write_manifest(project, step)
    assert "The installation of 'b' has no helpers" in " ".join(project.engine("run", "m.yaml").stdout.split())
    assert passed([row for row in project.rows("ops.rows") if row["row"] == "run"]) == step["operations"]
    comparisons = project.document("ops.summary", "summary")["comparisons"]
    assert [one["ratio"] is None for one in comparisons] == [True, True, False]
    assert comparisons[0]["reason"].startswith("not_comparable:no_helpers_of_its_own")


@pytest.mark.parametrize("program", ["./new/bin/gti", "$new/bin/gti", "/nonexistent/bin/gti"])
def test_a_path_that_holds_no_program_fails_the_step(project: Project, program: str) -> None:
    project.write("new/file", "text")
    write_manifest(project, {"inputs": {"repo": "fixture.repo", "new": "./new"}, **git_with({}, program=program)})
    assert "/bin/gti' is missing" in project.engine("run", "m.yaml", code=1).stderr


@pytest.mark.parametrize("recipe, fields, message", [
    ({"setup": ["drity"]}, {}, "operation 'gc': setup: line 1: unknown action or macro 'drity'; did you mean 'dirty'?"),
    ({"timed": [["$progam"]]}, {}, "unknown placeholder 'progam'; did you mean 'program'?"),
    ({"setup": ["edit sides"]}, {}, "unknown path set 'sides'"),
    ({"setup": ["copy a"]}, {}, "expected 'copy FROM TO'"),
    ({"setup": ["branch-off a"]}, {}, "macro 'branch-off': line 1: no argument was given for $2"),
    ({"timed": ["dirty"]}, {}, "only commands can be timed"),
    ({"timed": []}, {}, "there is no command"),
    ({"timed": [[]]}, {}, "it is empty"),
    ({"timed": [{"in": "peer"}]}, {}, "expected either 'run' or 'do'"),
    ({"parser": "line"}, {}, "did you mean 'lines'?"),
    ({}, {"macros": {"loop": ["loop"]}, "prepare": ["loop"]}, "macros call themselves"),
    ({}, {"env": {"A": "$hom"}}, "env: A: unknown placeholder 'hom'"),
    ({"requires": [{"run": ["$prog"], "reason": "x"}]}, {}, "requires: run: unknown placeholder 'prog'"),
    ({}, {"fallbacks": [{"prepare": ["serv"]}]}, "did you mean 'serve'?"),
    ({}, {"server": {"path": "x"}}, "expected either 'cgi' or 'daemon'"),
    ({}, {"home": {"../x": ""}}, "cannot name a file"),
])
def test_a_mistake_in_a_recipe_is_refused_before_anything_runs(
        project: Project, recipe: Json, fields: Json, message: str) -> None:
    write_manifest(project, git_with({"gc": recipe}, **fields))
    stderr = project.engine("check", "m.yaml", code=2).stderr
    assert "m.yaml:" in stderr and message in stderr


@pytest.mark.parametrize("making, cause", [
    ("init -q given/below", "it is neither a git repository"),
    ("init -q --bare given", "HEAD names no branch that has a commit"),
    ("clone -q --bare --no-local --depth=1 work given", "the repository is a shallow clone"),
    ("-C work worktree add -q ../given", "the folder is a linked worktree"),
])
def test_an_input_that_is_no_usable_repository_is_named(project: Project, making: str, cause: str) -> None:
    make_work_tree(project)
    git(project.folder, *making.split())
    write_manifest(project, {"inputs": {"repo": "./given"}})
    assert f"the input 'repo': {cause}" in project.engine("run", "m.yaml", code=1).stderr


def test_a_work_tree_stands_for_its_repository(project: Project) -> None:
    make_work_tree(project)
    rows = measure(project, {"inputs": {"repo": "./work"}, "operations": ["push.branch"]})
    assert passed(rows) == ["push.branch"] and rows[0]["tier"] is None


def make_work_tree(project: Project) -> None:
    project.write("work/fixture.json", "the project's own\n")
    for command in ("init -q", "add -A", "commit -qm first", "commit -qm second --allow-empty"):
        git(project.folder / "work", *command.split())
