"""The explorer against numbers that are known."""

from pathlib import Path

import pytest
from explored import FIXTURES, RUNTIME_ONLY, built, explore
from project import Project

pytestmark = RUNTIME_ONLY

# Scenario: its classes and the failing ones.
CLASSES = {
    "shared 2 2": (6, 0),
    "shared 3 2": (90, 0),
    "shared 4 2": (2520, 0),
    "disjoint 2 2": (1, 0),
    "disjoint 3 2": (1, 0),
    "disjoint 4 2": (1, 0),
    "own-then-shared 3 1": (6, 0),
    "own-then-shared 3 2": (90, 0),
    "philosophers 2": (3, 1),
    "philosophers 3": (7, 1),
    "philosophers 4": (15, 1),
    "philosophers 5": (31, 1),
    "lost-update 2": (4, 2),
    "lost-update 3": (36, 30),
    "lost-update 4": (576, 552),
    "readers 3": (8, 0),
    "readers 5": (32, 0),
    "trylock 2": (4, 2),
    "trylock 3": (24, 18),
    "lost-wake-up 1": (3, 1),
    "lost-wake-up 2": (15, 8),
}
# Scenario: its schedules and the failing ones; the same with no decision before an unlock; and the schedules with at
# most 0, 1 and 2 preemptions. None stands for a number that would take too long.
Count = tuple[int, int] | None
SCHEDULES: dict[str, tuple[Count, Count, list[int]]] = {
    "shared 2 2": ((6, 0), (6, 0), [2, 4, 6]),
    "shared 3 2": ((90, 0), (90, 0), [6, 24, 60]),
    "shared 4 2": ((2520, 0), (2520, 0), [24, 168, 672]),
    "disjoint 2 2": ((70, 0), (6, 0), [2, 8, 26]),
    "disjoint 3 2": ((34650, 0), (90, 0), [6, 60, 402]),
    "disjoint 4 2": (None, (2520, 0), [24, 456, 5280]),
    "own-then-shared 3 1": ((4050, 0), (90, 0), [6, 72, 378]),
    "own-then-shared 3 2": (None, (34650, 0), [6, 156, 2040]),
    "philosophers 2": ((6, 2), (4, 2), [2, 6, 6]),
    "philosophers 3": ((168, 6), (30, 6), [6, 57, 129]),
    "philosophers 4": ((98184, 24), (448, 24), [24, 512, 3116]),
    "philosophers 5": (None, (12240, 120), [120, 4820, 64705]),
    "lost-update 2": ((6, 4), (6, 4), [2, 4, 6]),
    "lost-update 3": ((90, 84), (90, 84), [6, 24, 60]),
    "lost-update 4": ((2520, 2496), (2520, 2496), [24, 168, 672]),
    "readers 3": ((24, 0), (24, 0), [24, 24, 24]),
    "readers 5": ((720, 0), (720, 0), [720, 720, 720]),
    "trylock 2": ((4, 2), (2, 0), [2, 4, 4]),
    "trylock 3": ((24, 18), (6, 0), [6, 24, 24]),
    "lost-wake-up 1": ((8, 1), (7, 1), [2, 7, 8]),
    "lost-wake-up 2": ((182, 52), (160, 50), [10, 74, 142]),
}


@pytest.fixture
def scenarios(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return built(tmp_path_factory, "scenarios", "-O1", FIXTURES / "interleavings/scenarios.c")


def count(project: Project, program: Path, arguments: str, expected: Count, *options: str) -> bool:
    """Asserts the numbers of runs and of failing ones, and returns whether the search calls itself complete."""
    assert expected
    result = explore(project, program, arguments, "--keep-going", *options, fails=expected[1] > 0)
    assert (result["schedules"], result["failing"]) == expected, arguments
    return bool(result["complete"])


@pytest.mark.parametrize("scenario", CLASSES)
def test_dpor_completes_one_run_for_each_class(project: Project, scenarios: Path, scenario: str) -> None:
    assert count(project, scenarios, scenario, CLASSES[scenario])


def test_racing_accesses_give_the_classes_of_atomic_ones(
    project: Project, tmp_path_factory: pytest.TempPathFactory
) -> None:
    plain = built(tmp_path_factory, "plain", "-O1", "-DPLAIN", FIXTURES / "interleavings/scenarios.c")
    for scenario in ("lost-update 3", "readers 3", "lost-wake-up 2"):
        assert count(project, plain, scenario, CLASSES[scenario], "--allow-races")
        assert explore(project, plain, scenario, fails=True)["failures"][0]["kind"] == "race"


@pytest.mark.parametrize("scenario", SCHEDULES)
def test_all_lists_every_schedule_within_a_filter_or_bound(project: Project, scenarios: Path, scenario: str) -> None:
    whole, filtered, bounded = SCHEDULES[scenario]
    assert not whole or count(project, scenarios, scenario, whole, "--strategy=all")
    assert not count(project, scenarios, scenario, filtered, "--strategy=all", "--filter=!unlock*")
    for bound, expected in enumerate(bounded):
        fails = CLASSES[scenario][1] > 0 and bound > 0
        options = ["--keep-going", "--strategy=all", f"--preemptions={bound}"]
        result = explore(project, scenarios, scenario, *options, fails=fails)
        assert result["schedules"] == expected and not result["complete"]


@pytest.mark.parametrize(
    "scenario, options, chance",
    [
        ("philosophers 3", "--strategy=random", 1 / 3),
        ("philosophers 5", "--strategy=random", 19 / 120),
        ("lost-update 3", "--strategy=random", 5 / 6),
        ("trylock 2", "--strategy=random", 1 / 2),
        ("lost-wake-up 2", "--strategy=random", 41 / 162),
        ("lost-update 2", "--strategy=pct --depth=1", 0),
        ("lost-update 2", "--strategy=pct --depth=2", 1 / 4),
        ("philosophers 2", "--strategy=pct --depth=2", 1 / 8),
    ],
)
def test_samples_fail_as_often_as_they_should(
    project: Project, scenarios: Path, scenario: str, options: str, chance: float
) -> None:
    result = explore(project, scenarios, scenario, "--keep-going", *options.split(), fails=chance > 0)
    assert result["schedules"] == 10000 and result["failing"] / 10000 == pytest.approx(chance, abs=0.02)


@pytest.mark.parametrize(
    "scenario, schedules, spread", [("readers 5", 720, 0), ("own-then-shared 3 2", 205696602, 1.66)]
)
def test_an_estimate_has_the_known_mean_and_spread(
    project: Project, scenarios: Path, scenario: str, schedules: int, spread: float
) -> None:
    estimate = explore(project, scenarios, scenario, "--strategy=estimate", "--limit=10000")["estimate"]
    assert estimate["standard_error"] == pytest.approx(schedules * spread / 100, rel=0.2)
    assert abs(estimate["schedules"] - schedules) <= 4 * estimate["standard_error"]
