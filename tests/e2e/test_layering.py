"""The core names no lane, and no lane depends on another but `measure`."""

import re
import subprocess
from pathlib import Path

import pytest
from project import ENGINE, ROOT

LANES = sorted(path.name for path in (ROOT / "stages").iterdir() if path.is_dir())


def sources(folder: Path) -> dict[Path, str]:
    return {path: path.read_text() for path in folder.rglob("*") if path.suffix in (".c", ".h", ".cu", ".cuh", ".S")}


def included_lanes(folder: Path) -> set[str]:
    names = {name for text in sources(folder).values() for name in re.findall(r'#include [<"]([^">]+)', text)}
    assert names and not [name for name in names if ".." in name]
    return {name.split("/")[1] for name in names if name.startswith("stages/")}


def test_the_core_includes_nothing_of_the_stages() -> None:
    assert included_lanes(ROOT / "engine") == set()


def test_the_core_names_no_lane_and_no_kind_of_one() -> None:
    named = re.compile(r'\b(cbst|vcs|libgit2|git-(repo|size|revision)|interleavings?)\b|"(measure|schedules?)"', re.I)
    assert [str(path) for path, text in sources(ROOT / "engine").items() if named.search(text)] == []


@pytest.mark.parametrize("lane", LANES)
def test_a_lane_includes_no_other_but_measure(lane: str) -> None:
    assert LANES == ["cbst", "measure", "schedules", "vcs"]
    assert included_lanes(ROOT / "stages" / lane) & set(LANES) <= {lane, "measure"}


def test_the_main_program_loads_no_slow_library() -> None:
    libraries = subprocess.run(["ldd", ENGINE], check=True, capture_output=True, text=True).stdout
    assert "libyaml" in libraries and not re.search("libgit2|civetweb|libdeflate|libarchive|libpfm|cuda", libraries)
