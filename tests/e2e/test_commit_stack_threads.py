"""The commit stack on real threads: the pinned scenarios and the fuzzer, also under ThreadSanitizer."""

import re
import subprocess

import pytest
from project import BUILD, SANITIZED

BUILDS = ["commit-stack"] if SANITIZED else ["commit-stack", "commit-stack-tsan"]
STALL = {"write/begun/win": "stall", "write/begun/win-twice": "stall"}
GHOST = {"enqueue-inside-election": "ghost entry"}
SAME_TERM = {"roll-back-within-a-term": "ghost entry"}


def stack(build: str, arguments: str, code: int) -> str:
    done = subprocess.run([BUILD / "tests" / build, *arguments.split()], capture_output=True, text=True, timeout=600)
    assert done.returncode == code and (code == 2 or not done.stderr), done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    "switches, violations",
    [
        ("--guards=none", STALL | GHOST | SAME_TERM),
        ("--guards=A", GHOST | SAME_TERM),
        ("--guards=B", STALL | SAME_TERM),
        ("--guards=AB", SAME_TERM),
        ("--guards=ABC", {}),
        ("--bug=candidate-term", {"write-as-candidate": "ghost entry"}),
        ("--bug=history-term", {"write/enqueued/win": "history ahead", "write/enqueued/win-twice": "history ahead"}),
    ],
)
def test_each_guard_closes_its_own_pinned_scenarios(build: str, switches: str, violations: dict[str, str]) -> None:
    lines = stack(build, f"pinned {switches}", code=1 if violations else 0).splitlines()
    verdicts = {line.split()[0]: line.split(maxsplit=1)[1].partition(":")[0] for line in lines}
    assert len(verdicts) == 50
    assert {name: verdict for name, verdict in verdicts.items() if verdict != "ok"} == violations


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("nodes", [1, 3])
def test_the_fuzzer_finds_nothing_with_all_guards(build: str, nodes: int) -> None:
    tally = stack(build, f"fuzz --nodes={nodes} --rounds=30 --seed=7", code=0)
    success, conflict, refused, terms, checks = map(int, re.findall(r"\d+", tally))
    assert success + conflict + refused == 30 * 3 * 12 and terms > 30 and checks == 30 * 12


def test_the_fuzzer_finds_a_violation_without_guards_and_names_its_seed() -> None:
    """It takes some ten rounds; the limit only has to be out of reach."""
    assert re.match(r"seed \d+: [a-z ]+: ", stack(BUILDS[0], "fuzz --guards=none --rounds=100000", code=1))


@pytest.mark.parametrize(
    "arguments",
    ["race", "race writer:0", "race elector elector", "race --guards=AD", "pinned x", "fuzz --nodes=6", "walk"],
)
def test_wrong_usage_names_the_word(arguments: str) -> None:
    assert f"'{arguments.split()[-1]}'" in stack(BUILDS[0], arguments, code=2)
