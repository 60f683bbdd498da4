"""Kills a campaign at random moments, and checks after each kill that nothing finished was lost and nothing is wrong.

usage: kills.py [KILLS [SEED]]
"""

import contextlib
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from ordeal import assert_recovers, forget_all, write_ordeal  # noqa: E402
from project import Project  # noqa: E402


def descendants(pid: int) -> list[int]:
    try:
        children = [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except OSError:
        return []
    return children + [below for child in children for below in descendants(child)]


def kill_once(project: Project, chance: random.Random, longest: float) -> str | None:
    """What was killed, or None if the run had ended by then."""
    forget_all(project)
    with project.start("run", "m.yaml") as process:
        time.sleep(chance.uniform(0, longest))
        os.kill(process.pid, signal.SIGSTOP)
        below = descendants(process.pid)
        what = chance.choice(["the engine", "the engine and all below it"]) if below else "the engine"
        # Stopped, the engine reaps nothing, and the others are signalled by a handle that no new process can have.
        for pid in below if what != "the engine" else []:
            try:
                handle = os.pidfd_open(pid)
            except ProcessLookupError:
                continue
            if pid in descendants(process.pid):
                with contextlib.suppress(ProcessLookupError):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
            os.close(handle)
        process.kill()
        told = process.communicate()[1]
    if process.returncode == 0:
        return None
    if chance.random() < 0.2:
        (project.folder / ".engine/index.sqlite").unlink(missing_ok=True)
    if chance.random() < 0.2:
        project.engine("gc")
    assert_recovers(project, told)
    return what


def main() -> None:
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    chance = random.Random(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "project"))
        write_ordeal(project)
        start = time.perf_counter()
        project.engine("run", "m.yaml")
        longest = time.perf_counter() - start
        kills: Counter[str] = Counter()
        while kills.total() < wanted:
            kills.update(filter(None, [kill_once(project, chance, longest)]))
    print(f"{dict(kills)}: every next run was right, and reused each step that had been reported as finished")


if __name__ == "__main__":
    main()
