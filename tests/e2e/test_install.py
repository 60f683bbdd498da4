"""The build script, the installed copy and the package."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from manual import PAGES
from manual_props import checkout, furnish, shell
from project import BUILD, ENGINE, ROOT, SANITIZED, Project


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
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(home), "G_SLICE": "always-malloc"}
    environment["ENGINE_LOCK_PATH"] = str(home / "lock")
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


def test_a_manifest_from_init_points_editors_to_the_installed_schema(home: Path) -> None:
    first_line = as_ordinary_user(home, "init", "-o", "-").splitlines()[0]
    schema = home / "moved here/share/engine/schemas/manifest.schema.json"
    assert first_line == f"# yaml-language-server: $schema={schema.as_uri()}" and schema.exists()


def test_a_build_goes_on_after_a_configuration_that_failed(project: Project) -> None:
    checkout(project, "include(./needed.cmake)")
    shell(project, "! scripts/build && touch needed.cmake && scripts/build")


def test_the_version_names_the_commit(project: Project) -> None:
    head = subprocess.run(["git", "-C", ROOT, "rev-parse", "HEAD"], capture_output=True, text=True).stdout
    found = re.fullmatch(r"engine \d+\.\d+\.\d+ \(commit (\w+)(-dirty)?\)\n", project.engine("--version").stdout)
    assert found and (head.startswith(found[1]) or not head)


def test_the_man_page_has_every_command_and_option(project: Project) -> None:
    page = gzip.decompress((BUILD / "share/man/man1/engine.1.gz").read_bytes()).decode().replace("\\-", "-")
    for command in json.loads(project.engine("list", "commands", "--json").stdout)["commands"]:
        assert f'.SS "engine {command["name"]}' in page
        options = re.findall(r"--[a-z-]+", project.engine(command["name"], "--help").stdout)
        assert [option for option in options if option not in page] == []


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("rep", "report reproduce replay"),
        ("run --ex", "--executor"),
        ("run builtin:scale-d", "scale-default"),
        ("report --format j", "json junit"),
        ("history --format=h", "html"),
        ("explore --strategy p", "pct"),
        ("report ni", "nightly"),
        ("list t", "tiers trace_sets templates"),
        ("run my", ""),
        ("nonsense --", ""),
    ],
)
def test_bash_completes(project: Project, typed: str, offered: str) -> None:
    (project.folder / "results/nightly").mkdir(parents=True)
    script = """. "$0"; COMP_LINE="$1 $2"; COMP_POINT=${#COMP_LINE}; COMP_WORDS=("$1" ${2/:/ : })
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _engine "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, str(ROOT / "packaging/completion.bash"), str(ENGINE), typed]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered.split(), "")


@pytest.mark.skipif(SANITIZED or not shutil.which("dpkg-shlibdeps"), reason="needs a plain build on Debian")
def test_the_debian_package_holds_all_and_names_what_it_needs(project: Project) -> None:
    furnish(project, "README")
    [as_written] = re.findall(r"cd build && cpack [\w -]*", PAGES["README"].text)
    shell(project, f"umask 077; {as_written}")
    (package,) = project.folder.glob("build/engine_*.deb")
    listing = subprocess.run(["dpkg-deb", "-c", package], check=True, capture_output=True, text=True).stdout
    assert {line.split()[0] for line in listing.splitlines()} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}
    depends = subprocess.run(["dpkg-deb", "-f", package, "Depends"], check=True, capture_output=True, text=True).stdout
    assert all(name in depends for name in ("git,", "libgit2", "libarchive", "libyaml", "libssl3", "libpfm4"))
    subprocess.run(["dpkg-deb", "-x", package, project.folder], check=True)
    usr = project.folder / "usr"
    assert sorted(os.listdir(usr / "libexec/engine")) == sorted(os.listdir(BUILD / "libexec/engine"))
    for name in ("include/engine/bench.h", "share/man/man1/engine.1.gz", "share/bash-completion/completions/engine"):
        assert (usr / name).is_file()
    for manifest in json.loads(project.engine("list", "manifests", "--json").stdout)["manifests"]:
        check = [usr / "bin/engine", "check", manifest["name"]]
        checked = subprocess.run(check, cwd=project.folder, capture_output=True, text=True)
        assert checked.returncode == 0 or "--set" in manifest["description"], checked.stderr
