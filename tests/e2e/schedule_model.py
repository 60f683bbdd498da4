"""Counts the schedules and classes of explorer/script.c's programs by brute force, sharing nothing with the explorer.

An operation is a letter and a digit, which names its object. Each thread has one flag.

    L T U   lock, try (flag: refused), unlock      R Q W Y X   read lock, try, write lock, try, unlock
    C D     wait, timed wait (flag: timed out)     S B         signal, broadcast
    P p V   take a semaphore, try, post            b           a barrier for two (flag: came last)
    r w z c load (flag: set), set, clear, swap     s           spin until it is set
    g h     read and set a plain variable          ?N !        if the flag is set: skip N operations; fail
"""

import functools
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Touch = tuple[str, bool]  # an object, and whether it is written


class Thread(NamedTuple):
    script: str
    flag: bool = False
    phase: str = ""  # within a wait: asleep, woken, or at a barrier


@dataclass(frozen=True)
class State:
    threads: tuple[Thread, ...]
    values: frozenset[tuple[str, int]] = frozenset({("sem1", 1), ("sem2", 2)})
    failed: bool = False

    def get(self, name: str) -> int:
        return dict(self.values).get(name, 0)

    def put(self, name: str, value: int) -> "State":
        return replace(self, values=frozenset(item for item in {**dict(self.values), name: value}.items() if item[1]))

    def set_thread(self, index: int, **changes: Any) -> "State":
        threads = list(self.threads)
        threads[index] = threads[index]._replace(**changes)
        return replace(self, threads=tuple(threads))

    def advance(self, index: int, flag: bool | None = None) -> "State":
        thread = self.threads[index]
        script, flag = thread.script[2:], thread.flag if flag is None else flag
        while script[:1] in ("?", "!"):
            if script[0] == "!" and flag:
                return replace(self, failed=True)
            script = script[2 + 2 * int(script[1]) * flag:]
        return self.set_thread(index, script=script, flag=flag, phase="")

    def in_phase(self, phase: str) -> list[int]:
        return [index for index, thread in enumerate(self.threads) if thread.phase == phase]


Move = tuple[list[Touch], State]


def lock_moves(state: State, index: int, operation: str, name: str) -> Iterator[Move]:
    holds = state.get(name)  # -1 for a writer
    if operation in "UX":
        yield [(name, holds < 0)], state.put(name, max(holds - 1, 0)).advance(index)
        return
    shared, tries = operation in "RQ", operation in "TQY"
    if holds == 0 or (shared and holds > 0):
        taken = state.put(name, holds + 1 if shared else -1)
        yield [(name, not shared)], taken.advance(index, False if tries else None)
    elif tries:
        yield [(name, not shared)], state.advance(index, True)


def wait_moves(state: State, index: int, timed: bool, mutex: str) -> Iterator[Move]:
    phase = state.threads[index].phase
    if not phase:
        yield [("condition", True), (mutex, True)], state.put(mutex, 0).set_thread(index, phase="asleep")
    elif timed and phase != "relock":
        yield [("condition", True)], state.set_thread(index, phase="relock", flag=phase == "asleep")
    elif phase != "asleep" and not state.get(mutex):
        yield [(mutex, True)], state.put(mutex, -1).advance(index)


def signal_moves(state: State, index: int, everyone: bool) -> Iterator[Move]:
    asleep = state.in_phase("asleep")
    for woken in [asleep] if everyone or not asleep else [[waiter] for waiter in asleep]:
        after = state
        for waiter in woken:
            after = after.set_thread(waiter, phase="woken")
        yield [("condition", True), (f"woke{woken}", False)], after.advance(index)


def moves(state: State, index: int) -> Iterator[Move]:
    thread = state.threads[index]
    if not thread.script or thread.phase == "barrier":
        return
    operation, digit = thread.script[0], thread.script[1]
    name = ("sem" if operation in "PpV" else "plain" if operation in "gh" else "atomic") + digit
    value = state.get(name)
    if operation in "LTURQWYX":
        yield from lock_moves(state, index, operation, ("mutex" if operation in "LTU" else "rwlock") + digit)
    elif operation in "CD":
        yield from wait_moves(state, index, operation == "D", "mutex" + digit)
    elif operation in "SB":
        yield from signal_moves(state, index, operation == "B")
    elif operation == "b":
        waiting = state.in_phase("barrier")
        after = state.advance(waiting[0], False).advance(index, True) if waiting else None
        yield [("barrier", True)], after or state.set_thread(index, phase="barrier")
    elif operation == "V" or (operation == "P" and value):
        yield [(name, True)], state.put(name, value + (1 if operation == "V" else -1)).advance(index)
    elif operation == "p":
        yield [(name, True)], state.put(name, max(value - 1, 0)).advance(index, not value)
    elif operation in "rg" or (operation == "s" and value):
        yield [(name, False)], state.advance(index, None if operation == "s" else bool(value))
    elif operation in "wzh":
        yield [(name, True)], state.put(name, operation != "z").advance(index)
    elif operation == "c":
        yield [(name, not value)], state.put(name, 1).advance(index, bool(value))


@dataclass
class Counts:
    schedules: int = 0
    failing_schedules: int = 0
    classes: int = 0
    failing_classes: int = 0
    endings: set[str] = field(default_factory=set)


def ending(state: State) -> str:
    if state.failed:
        return "assertion"
    left = [thread.script[0] for thread in state.threads if thread.script]
    return "livelock" if "s" in left else "deadlock" if left else ""


def count(scripts: list[str], most_states: int) -> Counts | None:
    """None for a program that is too large. A class is known by the writes that come before each access."""
    counts = Counts()

    @functools.cache
    def visit(state: State, past: frozenset[tuple[int, int, Touch, int]]) -> tuple[int, int]:
        if visit.cache_info().currsize > most_states:
            return 0, 0
        results = []
        for index in range(0 if state.failed else len(scripts)):
            for touches, after in moves(state, index):
                number = 1 + max((step for thread, step, _, _ in past if thread == index), default=0)
                written = [name for _, _, (name, writes), _ in past if writes]
                placed = {(index, number, touch, written.count(touch[0])) for touch in touches}
                results.append(visit(after, past | placed))
        if results:
            return sum(total for total, _ in results), sum(failing for _, failing in results)
        failure = ending(state)
        counts.classes += 1
        counts.failing_classes += bool(failure)
        counts.endings |= {failure} - {""}
        return 1, bool(failure)

    start = State(tuple(Thread(script) for script in scripts))
    counts.schedules, counts.failing_schedules = visit(start, frozenset())
    return counts if visit.cache_info().currsize <= most_states else None


def random_block(rng: random.Random, menu: str, held: str) -> str:
    operation, digit = rng.choice(menu), rng.choice("001")
    if operation in "LTRQWY":
        lock = ("m" if operation in "LT" else "r") + digit
        if lock in held:
            return "r0"
        body = random_block(rng, menu, held + lock) if rng.random() < 0.6 and len(held) < 4 else ""
        body += ("U" if operation in "LT" else "X") + digit
        return operation + digit + (f"?{len(body) // 2}" if operation in "TQY" else "") + body
    if operation in "CD":
        return operation + "0" if "m0" in held else f"L0{operation}0U0"
    if operation == "?":
        body = random_block(rng, menu.replace("?", ""), held)
        return f"{rng.choice('rc')}{digit}?{len(body) // 2}{body}"
    return f"r{digit}!0" if operation == "!" else operation + digit


def random_program(seed: int, extra: str = "") -> list[str]:
    rng = random.Random(seed)
    menu = rng.choice(["LLT?w", "RQWY?w", "RWL", "CDSBL", "CCS?w", "PpVL", "rwzc?", "bLw?", "LTRWCSPVrw?"]) + extra
    while True:
        lengths = [rng.randint(1, 2) for _ in range(rng.randint(2, 4))]
        scripts = ["".join(random_block(rng, menu, "") for _ in range(length)) for length in lengths]
        if sum(map(len, scripts)) <= 30:
            return scripts
