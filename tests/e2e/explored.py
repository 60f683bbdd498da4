"""The programs of fixtures/, built with `engine cc` once for all the processes of a test session."""

import fcntl
import json
import os
import platform
import subprocess
from pathlib import Path

import pytest
from project import ENGINE, ROOT, SANITIZED, Json, Project

if platform.machine() != "x86_64":
    pytest.skip("the explorer runs only on x86-64", allow_module_level=True)

FIXTURES = ROOT / "fixtures"
RUNTIME_ONLY = pytest.mark.skipif(SANITIZED, reason="the program and the runtime are the same in a plain build")


def built(factory: pytest.TempPathFactory, name: str, *arguments: str | Path) -> Path:
    base = factory.getbasetemp()
    program = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"explored-{name}"
    with open(f"{program}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            subprocess.run([ENGINE, "cc", "-g", *arguments, "-o", program], check=True)
    return program


def explore(project: Project, program: Path, arguments: str, *options: str | Path, fails: bool = False) -> Json:
    command = ["explore", "--json", *options, "--", program, *arguments.split()]
    result = json.loads(project.engine(*command, code=int(fails)).stdout)
    assert bool(result["failing"]) == bool(result["failures"]) == fails
    return result
