"""The host model as a library, and its independence from the stores that it checks."""

import subprocess
from pathlib import Path

from project import BUILD, ROOT

MODEL = ROOT / "stages/cbst/model"
LIBRARY = BUILD / "lib/libengine-cbst-model.a"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def project_files_in(sources: list[Path]) -> set[Path]:
    """What the compiler reads for these sources, apart from system headers."""
    rules = output_of("cc", "-MM", "-MG", "-xc", "-I", ROOT, "-I", BUILD / "include", *sources)
    return {Path(word).resolve() for word in rules.split() if word != "\\" and not word.endswith(":")}


def symbols(path: Path | str, *options: str) -> set[str]:
    return {line.split("@")[0] for line in output_of("nm", "--format=just-symbols", *options, path).split()}


def test_the_model_includes_only_its_own_files() -> None:
    read = project_files_in(sorted(MODEL.glob("*.c")))
    assert read == {*MODEL.glob("*.[ch]"), MODEL / "include/engine/cbst_model.h"}


def test_the_model_needs_only_symbols_of_libc() -> None:
    libc = symbols(output_of("cc", "-print-file-name=libc.so.6").strip(), "--dynamic", "--defined-only")
    needed = symbols(LIBRARY, "--undefined-only") - symbols(LIBRARY, "--defined-only") - {"_GLOBAL_OFFSET_TABLE_"}
    assert "calloc" in needed and needed <= libc


def test_no_store_includes_or_holds_any_of_the_model() -> None:
    sources = [path for folder in ("store", "example") for path in (ROOT / "stages/cbst" / folder).rglob("*.c*")]
    read = project_files_in(sources)
    assert len(read) > len(sources) > 1
    assert not [path for path in read if MODEL in path.parents or path.name == "cbst_model.h"]

    own = symbols(LIBRARY, "--defined-only", "--extern-only")
    holders = {path.stem: bool(own & symbols(path)) for path in (BUILD / "lib/engine/cbst").glob("*.so")}
    assert "cpu" in holders and [store for store, holds in holders.items() if holds] == ["model"]
