"""Ordinary programs: each is clean as written, and its mistake is found and replays."""

from pathlib import Path

import pytest
from explored import FIXTURES, RUNTIME_ONLY, built, explore
from project import Project

pytestmark = RUNTIME_ONLY

# For each source and case, how its mistake shows.
MISTAKES = {
    "posix.c": {
        "counter": "race",
        "account": "assertion",
        "lock-order": "deadlock",
        "recursive": "deadlock",
        "error-check": "deadlock",
        "trylock": "race",
        "trylock-loop": "deadlock",
        "timed-lock": "assertion",
        "queue": "assertion",
        "broadcast": "deadlock",
        "fairness": "deadlock",
        "timed-wait": "deadlock",
        "time-out": "assertion",
        "sleep": "assertion",
        "read-write": "race",
        "semaphore": "assertion",
        "barrier": "race",
        "once": "race",
        "thread-local": "assertion",
        "spinlock": "race",
    },
    "c11.c": {
        "threads": "deadlock",
        "spinlock": "race",
        "ticket-lock": "livelock",
        "peterson": "assertion",
        "politeness": "livelock",
        "compare-exchange": "assertion",
        "message": "race",
        "null-pointer": "crash",
        "division": "crash",
        "reference-count": "race",
        "libc-memory": "race",
        "neighbours": "race",
        "detached": "assertion",
        "nested": "assertion",
        "libc-state": "assertion",
    },
    "standard.cpp": {
        "vector": "race",
        "string": "race",
        "scoped-lock": "deadlock",
        "condition": "deadlock",
        "wait-for": "assertion",
        "shared-mutex": "race",
        "shared-pointer": "crash",
        "statics": "assertion",
        "exceptions": "crash",
        "future": "race",
    },
}
CASES = [(source, case) for source, cases in MISTAKES.items() for case in cases]


def program_of(factory: pytest.TempPathFactory, source: str) -> Path:
    return built(factory, source, "-O0" if source == "posix.c" else "-O1", FIXTURES / "interleavings" / source)


@pytest.mark.parametrize("source, case", CASES)
def test_a_correct_program_gives_no_report(
    project: Project, tmp_path_factory: pytest.TempPathFactory, source: str, case: str
) -> None:
    result = explore(project, program_of(tmp_path_factory, source), case)
    assert result["schedules"] > 0 and result["complete"]


@pytest.mark.parametrize("source, case", CASES)
def test_a_mistake_is_found_and_replays(
    project: Project, tmp_path_factory: pytest.TempPathFactory, source: str, case: str
) -> None:
    program = program_of(tmp_path_factory, source)
    (failure,) = explore(project, program, f"{case} buggy", fails=True)["failures"]
    assert failure["kind"] == MISTAKES[source][case]
    (again,) = explore(project, program, f"{case} buggy", "--schedule", failure["schedule"], fails=True)["failures"]
    assert (again["kind"], again["trace"]) == (failure["kind"], failure["trace"])
    lines = (FIXTURES / "interleavings" / source).read_text().splitlines()
    for number, line in enumerate(lines, start=1):
        assert f'of "{case}"' not in line or f"{source}:{number}" in failure["trace"]
