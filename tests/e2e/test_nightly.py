"""engine:last-passed and bisect. The gate judges a figure that each commit holds, so no verdict depends on the host."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from project import ROOT, Json, Project, step_of, validate
from timing import GIT_ENV, git

MANIFEST = """
vars: {before: engine:last-passed, after: HEAD, limit: 5%, runs: 8}
steps:
  old-source: {stage: ingest, kind: git-revision, repository: repo, revision: $before}
  new-source: {stage: ingest, kind: git-revision, repository: repo, revision: $after}
  old: &build
    stage: generate
    inputs: {source: old-source.tree}
    run: sh -n $source/program; cp $source/program $program
    outputs: [program]
  new: {<<: *build, inputs: {source: new-source.tree}}
  speed:
    stage: time
    inputs: {old: old.program, new: new.program}
    subjects: {before: sh $old, after: sh $new}
    metrics: {cost: {pattern: '\\d+', better: lower}}
    judge: [cost]
    runs: $runs
    warmup: 0
  gate: {stage: publish-gate, of: [speed], require: {max_regression: $limit}}
  lenient: {stage: publish-gate, of: [speed]}
"""
FAST, SLOW, UNBUILDABLE, CRASHING = "echo 100", "echo 110", "(", "exit 1"
ERRATIC = "if rm flip 2>/dev/null; then echo 100; else : > flip; echo 120; fi"


class History:
    """A repository whose commits all have one date, so that only ancestry orders them."""

    def __init__(self, project: Project, file: str = "program") -> None:
        self.folder = project.folder / "repo"
        self.file = file
        self.count = 0
        git(project.folder, "init", "-qb", "main", "repo")

    def add(self, *programs: str, parents: list[str] | None = None) -> list[str]:
        """Commits each program on main, or else on `parents`, and leaves main at the last."""
        script = ""
        for index, program in enumerate(programs):
            self.count += 1
            links = parents or (["refs/heads/main^0"] if self.count > 1 else [])
            script += f"commit refs/heads/main\ncommitter T <t@example.invalid> 1 +0000\ndata <<E\nc{self.count}\nE\n"
            script += "".join(f"{'merge' if i else 'from'} {link}\n" for i, link in enumerate(links) if index == 0)
            script += f"M 644 inline {self.file}\ndata <<E\n{program}\nE\n"
        subprocess.run(["git", "fast-import", "--quiet", "--force"], cwd=self.folder, env=GIT_ENV, check=True,
                       input=script.encode())
        return git(self.folder, "rev-list", "--first-parent", f"-{len(programs)}", "main").split()[::-1]

    def forget_unreachable(self) -> None:
        git(self.folder, "reflog", "expire", "--expire=now", "--all")
        git(self.folder, "gc", "-q", "--prune=now")


@pytest.fixture
def history(project: Project) -> History:
    project.manifest(MANIFEST)
    return History(project)


def commit_of(record: Json, step: str) -> str:
    return str(step_of(record, step)["identity"]["resolved"]["commit"])


def night(project: Project, *options: str, code: int = 0) -> str:
    """Runs a campaign and returns its baseline."""
    return commit_of(json.loads(project.engine("run", "m.yaml", "--json", *options, code=code).stdout), "old-source")


def test_a_regression_is_refused_until_it_is_fixed_or_accepted(project: Project, history: History) -> None:
    first, = history.add(FAST)
    assert night(project) == first
    *_, monday = history.add(FAST, FAST)
    assert night(project) == first
    history.add(SLOW, SLOW, SLOW)
    assert night(project, code=3) == monday
    *_, fixed = history.add(SLOW, FAST)
    assert night(project) == monday
    accepted, = history.add(SLOW)
    assert night(project, code=3) == fixed
    night(project, "--set=before=HEAD")
    history.add(SLOW)
    assert night(project) == accepted


def test_a_refused_first_night_keeps_its_baseline(project: Project, history: History) -> None:
    fast, _ = history.add(FAST, SLOW)
    assert night(project, code=3) == fast
    history.add(SLOW)
    assert night(project, code=3) == fast


def test_passes_count_from_before_the_manifest_asked_for_them(project: Project, history: History) -> None:
    history.add(FAST, FAST)
    night(project, "--set=before=HEAD~1")
    *_, passed = history.add(FAST, FAST, FAST)
    night(project, "--set=before=HEAD~1")
    history.add(FAST, FAST)
    assert night(project) == passed


def test_experiments_do_not_move_it(project: Project, history: History) -> None:
    old, passed = history.add(FAST, FAST)
    night(project)
    history.add(FAST, parents=[passed])
    night(project)
    *_, slow = history.add(SLOW, SLOW, parents=[passed])
    for option in ["--set=limit=50%", "--set=before=HEAD~1", f"--set=after={old}", "--only=speed", "--only=lenient"]:
        night(project, option)
    assert night(project, code=3) == passed


@pytest.mark.parametrize("usual", [[], ["--set=scale=real/scale"]])
def test_a_pass_with_another_input_does_not_count(project: Project, history: History, usual: list[str]) -> None:
    project.manifest(MANIFEST.replace("runs: 8}", "runs: 8, scale: ./real/scale, build: new.program}")
                     .replace("new: new.program}", "new: $build, scale: $scale}")
                     .replace("sh $old, after: sh $new", "sh $old $scale, after: sh $new $scale"))
    project.write("real/scale", "1")
    project.write("toy/scale", "0")
    history.add(FAST)
    night(project, *usual)
    passed, = history.add(FAST)
    night(project)
    history.add("echo $((100 + 10 * $(cat $1)))")
    night(project, "--set=scale=toy/scale")
    night(project, "--set=build=old.program")
    project.write("real/scale", "2")
    assert night(project, *usual, code=3) == passed


def test_an_edit_of_the_manifest_lets_no_regression_by(project: Project, history: History) -> None:
    passed, = history.add(FAST)
    night(project)
    history.add(SLOW, SLOW)
    project.manifest(MANIFEST.replace("runs: 8", "runs: 9"))
    assert night(project, code=3) == passed


def test_a_merge_takes_the_latest_of_the_passed_ancestors(project: Project, history: History) -> None:
    root, = history.add(FAST)
    night(project)
    passed, *_, main = history.add(FAST, FAST, FAST, FAST)
    night(project, f"--set=after={passed}")
    side, = history.add(FAST, parents=[root])
    history.add(FAST, parents=[main, side])
    assert night(project) == passed


def test_a_passed_commit_that_was_rewritten_or_cut_off(project: Project, history: History) -> None:
    root, passed = history.add(FAST, FAST)
    night(project)
    history.add(SLOW, SLOW, parents=[root])
    assert night(project, code=3) == passed
    history.forget_unreachable()
    assert f"the commit {passed} is not in it" in project.engine("run", "m.yaml", code=1).stderr
    night(project, "--set=before=HEAD")
    history.add(SLOW, SLOW)
    history.folder.rename(project.folder / "origin")
    git(project.folder, "clone", "-q", "--depth=2", f"file://{project.folder}/origin", "repo")
    assert "git fetch --unshallow" in project.engine("plan", "m.yaml", code=1).stderr


def copy_shipped_manifest(project: Project) -> None:
    """It then judges the figure that the program prints."""
    text = re.sub(".*stage: calibrate.*", "", (ROOT / "manifests/nightly.yaml").read_text())
    figure = "runs: 8\n    metrics: {cost: {pattern: '\\d+', better: lower}}\n    judge: [cost]"
    project.write("nightly.yaml", text.replace("budget: $budget", figure))


def test_the_shipped_manifest_keeps_its_reference(project: Project) -> None:
    history = History(project, "main.c")
    copy_shipped_manifest(project)
    commits = []
    for cost, code in [(100, 0), (104, 0), (108, 0), (120, 3)]:
        commits += history.add(f'#include <stdio.h>\nint main(int n, char **v) {{ return n != 3 || !puts("{cost}"); }}')
        record = project.run("--set=repository=repo", "--set=arguments=a b", manifest="nightly.yaml", code=code)
        assert commit_of(record, "reference-source") == commits[0]
        assert commit_of(record, "before-source") == commits[-2:][0]
        for earlier in sorted((project.folder / "results/nightly").glob("2*"))[:-1]:
            shutil.rmtree(earlier)
    comparison, = project.document("trend.summary", "summary", "nightly")["comparisons"]
    assert (comparison["baseline"], comparison["ratio"]) == ("reference", pytest.approx(1.2))


def test_the_shipped_manifest_runs_each_commits_library_on_tonights_data(project: Project) -> None:
    history = History(project, "lib/cost.c")
    copy_shipped_manifest(project)
    main = project.write("main.c", '#include <stdio.h>\nint cost(void);\n'
                         'int main(int n, char **v) { return !fopen(v[1], "r") || printf("%d", cost()) < 0; }')
    library = "cc -shared -fPIC -o libcost.so"
    history.add("int cost(void) { return 100; }", "int cost(void) { return 120; }")
    # The copy that a system may have installed.
    subprocess.run([*library.split(), project.write("cost.c", "int cost(void) { return 1; }")], cwd=project.folder,
                   check=True)
    build = f"(cd lib; {library} cost.c); cc -o program {main} -Llib -lcost -Wl,-rpath,{project.folder}"
    project.run("--set=repository=repo", f"--set=build={build}", "--set=data=lib/*.c", "--set=arguments=lib/cost.c",
                "--only=gate", manifest="nightly.yaml", code=3)
    assert project.document("speed.summary", "summary", "nightly")["comparisons"][0]["ratio"] == pytest.approx(1.2)
    page = project.engine("report", "nightly", "--format=md").stdout
    assert page.index("Refused") < page.index("after-source: HEAD is")


def bisect(project: Project, good: str, *options: str, code: int = 0) -> Json:
    result = json.loads(project.engine("bisect", "m.yaml", "--var=after", "--good", good, "--bad=HEAD", "--json",
                                       *options, code=code).stdout)
    validate("bisect", result)
    return result


def test_bisect_finds_a_slowdown_among_64_commits(project: Project, history: History) -> None:
    good, = history.add(FAST)
    night(project)
    commits = history.add(*[FAST] * 40, *[SLOW] * 24)
    night(project, code=3)
    before = sorted((project.folder / "results/m").iterdir()), (project.folder / "results/m/latest").resolve()
    for number in range(60):
        project.write(f".engine/bisect/m/1999{number:02}/campaign.json", "")
    result = bisect(project, "engine:last-passed")
    assert sorted(path.name for path in project.folder.glob(".engine/bisect/m/1999*"))[0] == "199910"
    assert (result["first_bad"], result["commits"], len(result["probes"])) == (commits[40], 64, 2 + 6)
    for probe in result["probes"]:
        record = json.loads((Path(probe["campaign"]) / "campaign.json").read_text())
        assert (commit_of(record, "old-source"), commit_of(record, "new-source")) == (good, probe["commit"])
        assert [step_of(record, step)["state"] for step in ["old", "new", "speed"]] == ["cached", "cached", "ran"]
    assert before == (sorted((project.folder / "results/m").iterdir()), (project.folder / "results/m/latest").resolve())
    assert night(project, code=3) == good


def test_bisect_steps_round_what_it_cannot_judge(project: Project, history: History) -> None:
    project.manifest(MANIFEST.replace("engine:last-passed", "HEAD~1"))
    good, *commits = history.add(FAST, FAST, CRASHING, FAST, ERRATIC, UNBUILDABLE, SLOW, SLOW)
    result = bisect(project, good, "--tries=2", code=1)
    assert result["first_bad"] is None
    assert [suspect["commit"] for suspect in result["suspects"]] == commits[5:2:-1]
    outcomes = [(commits.index(probe["commit"]), probe["outcome"]) for probe in result["probes"][2:]]
    assert outcomes.count((3, "unresolved")) == 2 and {(1, "wrong"), (4, "failed")} < set(outcomes)


def test_bisect_goes_into_a_merged_branch_after_a_crash(project: Project, history: History) -> None:
    good, *_, main = history.add(*[FAST] * 5)
    _, culprit, side = history.add(FAST, CRASHING, CRASHING, parents=[good])
    history.add(CRASHING, CRASHING, parents=[main, side])
    text = project.engine("bisect", "m.yaml", "--var=after", "--good", good, "--bad=main").stdout
    assert f"The first bad commit of 9 is:\n  - {culprit} c7\n" in text


def test_bisect_checks_its_arguments_and_both_ends(project: Project, history: History) -> None:
    fast, _, slow, _ = history.add(FAST, FAST, SLOW, SLOW)
    for arguments, code, cause in [
        (f"--var=after --good={fast} --bad=HEAD~2", 1, "passes the gate"),
        (f"--var=after --good={slow} --bad=HEAD --set=before={fast}", 1, f"good commit {slow[:12]} does not pass"),
        (f"--var=after --good=HEAD --bad={fast}", 2, "are they swapped?"),
        (f"--var=limit --good={fast} --bad=HEAD", 2, "limit"),
        (f"--var=aftr --good={fast} --bad=HEAD", 2, "did you mean 'after'?"),
        ("--var=after --good=nope --bad=HEAD", 2, "no revision 'nope'"),
        (f"--var=after --good={fast} --bad=HEAD --only=speed", 2, "no publish-gate"),
        ("--var=after", 2, "usage"),
    ]:
        assert cause in project.engine("bisect", "m.yaml", *arguments.split(), code=code).stderr


def test_a_night_is_reproduced_without_its_repository_or_earlier_nights(project: Project, history: History) -> None:
    history.add(FAST)
    night(project)
    history.add("echo 101")
    night(project)
    project.engine("export", "m", "-o", "night.tar.zst")
    for folder in ["repo", "results", ".engine"]:
        shutil.rmtree(project.folder / folder)
    project.engine("audit", "night.tar.zst")
    project.engine("reproduce", "night.tar.zst")


def test_history_names_the_commits_of_each_night(project: Project, history: History) -> None:
    old, new = history.add(FAST, FAST)
    night(project)
    trend = json.loads(project.engine("history", "m", "--json").stdout)
    validate("history", trend)
    commits = {one["revision"]: one["commit"] for one in trend["series"][0]["points"][0]["commits"]}
    assert commits == {"engine:last-passed": old, "HEAD": new}
    assert f"HEAD {new[:12]}" in project.engine("history", "m", "--format=md").stdout
