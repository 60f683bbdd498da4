"""The explorer on the commit stack, under each setting of the guards."""

import re
from pathlib import Path

import pytest
from explored import FIXTURES, RUNTIME_ONLY, built, explore
from project import Json, Project

pytestmark = RUNTIME_ONLY

STALL, GHOST = "no commit stalls", "the log has no ghost entry"
HOLE = "race --guards=AB writer writer:2 elector"


@pytest.fixture
def stack(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return built(tmp_path_factory, "commit-stack", "-O1", *sorted((FIXTURES / "commit-stack").glob("*.c")))


def broken_claims(result: Json) -> set[str]:
    return {failure["message"].split("`")[1] for failure in result["failures"]}


@pytest.mark.parametrize(
    "arguments, classes, failing, claims",
    [
        ("--guards=none writer elector", 12, 3, {STALL, GHOST}),
        ("--guards=A writer elector", 10, 1, {GHOST}),
        ("--guards=B writer elector", 9, 2, {STALL}),
        ("--guards=ABC writer elector", 9, 0, set()),
        ("--guards=ABC writer writer elector", 1874, 0, set()),
        ("--guards=ABC writer signer elector", 1078, 0, set()),
        ("--guards=AB writer writer:2 elector", 26263, 54, {GHOST}),
        ("--guards=ABC writer writer:2 elector", 26263, 0, set()),
    ],
)
def test_a_complete_search_finds_what_the_guards_leave_open(
    project: Project, stack: Path, arguments: str, classes: int, failing: int, claims: set[str]
) -> None:
    result = explore(project, stack, f"race {arguments}", "--keep-going", "--budget=1h", fails=failing > 0)
    assert (result["schedules"], result["failing"], result["complete"]) == (classes, failing, True)
    assert broken_claims(result) == claims


def test_the_stall_is_pinned_with_one_preemption_and_reads_as_its_story(project: Project, stack: Path) -> None:
    result = explore(project, stack, "race --guards=none writer elector", "--keep-going", fails=True)
    stall = next(failure for failure in result["failures"] if STALL in failure["message"])
    story = [
        r"writer +lock version \(begin: note version and term\) +transaction\.c:\d+",
        r"elector +lock version \(roll version and history back\) +store\.c:\d+",
        r"writer +lock version \(give out a seqno\) +transaction\.c:\d+",
        r"writer +lock version \(enqueue the entry\) +commit\.c:\d+",
        r"stall: a new write returned SUCCESS but never reached Raft \(version 3, last-replicated 1,",
    ]
    assert stall["preemptions"] == 1 and re.search(".*".join(story), stall["trace"], re.DOTALL), stall["trace"]
    for backend in ("auto", "threads"):
        again = explore(project, stack, "", "--schedule", stall["schedule"], f"--backend={backend}", fails=True)
        assert again["failures"][0]["trace"] == stall["trace"]


def test_sampling_finds_the_stall_but_not_the_hole(project: Project, stack: Path) -> None:
    options = ["--strategy=random", "--limit=1000", "--keep-going"]
    result = explore(project, stack, "race --guards=none writer elector", *options, fails=True)
    assert result["failing"] / 1000 == pytest.approx(0.84, abs=0.05)
    assert not explore(project, stack, HOLE, *options)["complete"]


@pytest.mark.parametrize(
    "arguments, claim",
    [
        ("--bug=history-term writer elector", "the history is not ahead"),
        ("--bug=map-set writer:2 elector", "no logged write is lost"),
    ],
)
def test_a_seeded_bug_is_found(project: Project, stack: Path, arguments: str, claim: str) -> None:
    assert broken_claims(explore(project, stack, f"race {arguments}", "--keep-going", fails=True)) == {claim}


@pytest.mark.parametrize("actors", ["writer reader elector", "signer elector:2", "writer:2 elector:2"])
def test_other_casts_pass_with_all_guards(project: Project, stack: Path, actors: str) -> None:
    assert explore(project, stack, f"race {actors}", "--budget=1h")["complete"]


def test_a_pinned_scenario_gives_its_verdict_under_every_sampled_schedule(project: Project, stack: Path) -> None:
    options = ["--strategy=random", "--limit=100", "--keep-going"]
    result = explore(project, stack, "pinned --guards=A enqueue-inside-election", *options, fails=True)
    assert result["failing"] == 100 and len(result["failures"]) == 1
