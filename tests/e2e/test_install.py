"""The installed copy, and the layering of the program."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from project import BUILD, ENGINE, ROOT


@pytest.fixture
def home() -> Iterator[Path]:
    """A folder that any user can reach, with an installation that was moved after it was made."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, capture_output=True)
        (folder / "first").rename(folder / "moved here")
        (folder / "engine").symlink_to("moved here/bin/engine")
        folder.chmod(0o777)
        yield folder


def as_ordinary_user(home: Path, *arguments: str) -> str:
    demote = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
    environment = {"PATH": "/usr/bin:/bin", "ENGINE_LOCK_PATH": str(home / "lock"), "G_SLICE": "always-malloc"}
    result = subprocess.run([*demote, "./engine", *arguments], cwd=home, env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def test_a_moved_installation_serves_an_ordinary_user(home: Path) -> None:
    assert not [path for path in (home / "moved here").rglob("*") if path.is_symlink()]
    as_ordinary_user(home, "init", "steps")
    as_ordinary_user(home, "run", "steps.yaml", "--set", "lines=10")
    assert "gzip -9" in as_ordinary_user(home, "get", "steps", "table.report")
    shutil.copy(home / "steps.yaml", home / "moved here/share/engine/manifests/own.yaml")
    assert "is valid" in as_ordinary_user(home, "check", "builtin:own")


def test_what_a_step_made_read_only_is_no_obstacle_to_an_ordinary_user(home: Path) -> None:
    (home / "m.yaml").write_text("""
        version: 1
        name: m
        steps:
          a:
            stage: generate
            run: mkdir -p $out/d junk/d; echo x > $out/d/f; chmod 0 $out/d/f junk/d junk; chmod 555 $out/d $out .
            outputs: [out]
          b: {stage: generate, inputs: {x: a.out}, run: echo y >> $x/d/f; cat $x/d/f > $out, outputs: [out]}
    """)
    as_ordinary_user(home, "run", "m.yaml")
    assert as_ordinary_user(home, "get", "m", "b.out") == "x\ny\n"
    assert os.listdir(home / ".engine/scratch") == []


def test_the_main_program_loads_no_slow_library() -> None:
    libraries = subprocess.run(["ldd", ENGINE], check=True, capture_output=True, text=True).stdout
    assert "libyaml" in libraries and not re.search("libgit2|civetweb|libdeflate", libraries)


def test_the_core_includes_nothing_of_the_stages() -> None:
    texts = [path.read_text() for path in (ROOT / "engine").rglob("*.[ch]")]
    included = {name for text in texts for name in re.findall(r'#include "([^"]+)"', text)}
    assert included and all(name.startswith("engine/") and ".." not in name for name in included)
