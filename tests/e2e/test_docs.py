"""The manual says what the program does: its commands run, its manifests are valid and its links lead somewhere.

Every block is found by itself. The tables below hold only the exceptions, each by a regular expression."""

import functools
import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from manual import PAGES, Block, Command, Page
from manual_props import MEANWHILE, SURROUNDINGS, furnish, shell, site
from project import ENGINE, ROOT, SANITIZED, Project

pytestmark = pytest.mark.skipif(SANITIZED, reason="the plain build checks the manual")
each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES.keys())

# Commands that are only checked for their files and options.
NOT_RUN = {
    r"^(scripts/(test|lint|benchmarks)|\.ci/run|python3 tests/bench/)": "runs the tests or the benchmarks",
    r"^(sudo|apt|dpkg|git clone|loginctl|systemctl) ": "needs root, the network or a host that systemd booted",
}

# Blocks that are neither commands nor files that a command or a manifest uses. The same is checked in them.
NOT_USED = {
    r"^(crontab\n|ini\n# ~/.config/systemd/|yaml\n# .github/)": "test_docs_nightly.py runs them",
    r"^diff\n--- a/stages/main.c": "manual_props.py applies it",
    r"^text\n": "a diagram, or output without its command",
}

# Options that are added to make a command short.
SHORTER = {
    r"^engine time": "--runs 2",
    r"^scripts/campaign|run builtin:scale-(default|subjects)": "--set tiers=fresh --only size",
    r"run builtin:scale-shapes --set scale=.*": "--set tiers=shape:tiny_text --set runs=1",
    r"run builtin:scale-shapes --set tiers=.*": "--set scale=0.01 --only size",
    r"run builtin:scale-repository.*": "--only size",
    r"run builtin:functions$": "--only read",
    r"run mine.yaml$": "--set seeds=1 --set budget=1ms",
    r"run builtin:scale-versions.*": "--set operations=status.clean --set runs=1",
    r"run builtin:cbst-timing$": "--set rows=500 --set batch=50 --set budget=1ms",
    r"run builtin:commit-concurrency$": "--only stall",
    r"run builtin:commit-concurrency --set guards=AB$": "--only hole-closed",
    r"^\./commit-stack fuzz.*": "--rounds=20",
    r"run builtin:nightly.*": "--set budget=1ms --set max_regression=1000000%",
}

# What a reader would fill in, and what stands in for a GPU.
REPLACED = {
    r"gdb --args": "gdb -batch -ex run --args",
    r"--store cuda": "--store cpu",
    r"stores=cpu,cuda$": "stores=cpu --set ops=50",
    r"stores=cpu,cuda .*": r"\g<0> --dry-run",
}

# Commands that show a failure, and exit with 1.
FAILING = [
    r"^engine replay (mosp|trace)\.cbt",
    r"^engine explore (?!.*--under)",
    r"commit-concurrency --set guards=AB",
    r"^\./commit-stack pinned --guards=AB",
    r"^diff ",
]


def matches(patterns: list[str] | dict[str, str], text: str) -> bool:
    return any(re.search(pattern, text) for pattern in patterns)


def labelled(block: Block) -> str:
    return f"{block.language}\n{block.text}"


def as_run(text: str) -> str:
    for pattern, options in SHORTER.items():
        text = re.sub(pattern, rf"\g<0> {options}", text)
    for pattern, replacement in REPLACED.items():
        text = re.sub(pattern, replacement, text)
    return text


def shape(line: str) -> str:
    """A line without its alignment, and without the short digests and times that differ from host to host."""
    return " ".join(re.sub(r"-[0-9a-f]{8,12}\.|\b[\d.]+ m?s\b", "#", line).split())


def check_output(command: Command, printed: str) -> None:
    """The page shows all that is printed, but for blank lines and what `...` stands for."""
    shown = [shape(line) for line in command.shown if line.strip()]
    pattern = "".join("(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown)
    lines = "".join(shape(line) + "\n" for line in printed.splitlines() if line.strip())
    assert not shown or re.fullmatch(pattern, lines), f"{command.text} prints:\n{printed}"


def run_commands(project: Project, page: Page) -> None:
    for command in page.commands:
        if matches(NOT_RUN, command.text):
            continue
        for pattern, happen in MEANWHILE.items():
            if re.search(pattern, command.text):
                happen(project)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", as_run(command.text)], cwd=project.folder, env=project.env,
            stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=300,
        )
        assert done.returncode == matches(FAILING, command.text), f"{as_run(command.text)}\n{done.stdout}{done.stderr}"
        check_output(command, done.stdout)
        if exported := re.match(r"export (\w+)=", command.text):
            project.env[exported[1]] = shell(project, f'{command.text}; printf %s "${exported[1]}"')


def check_manifests(project: Project, page: Page) -> None:
    for block in page.blocks:
        if block.is_manifest:
            project.write("checked.yaml", block.text)
        elif block.language == "yaml" and not block.file:
            whole, part = (yaml.load(text, yaml.BaseLoader) for text in (SURROUNDINGS, block.text))
            whole["steps"].update(part.pop("steps", {}))
            project.write("checked.yaml", json.dumps(whole | part))
        else:
            continue
        shell(project, "engine check checked.yaml")


@each_page
def test_a_page_works_as_it_is_written(tmp_path: Path, page: Page) -> None:
    project = Project(tmp_path / "reader")
    furnish(project, page.name)
    for block in page.blocks:
        if block.file and not matches(NOT_USED, labelled(block)):
            project.write(block.file, block.text)
    with site(project, page):
        run_commands(project, page)
    check_manifests(project, page)


@each_page
def test_no_block_is_passed_over_without_a_reason(page: Page) -> None:
    users = [command.text for command in page.commands] + [block.text for block in page.blocks if block.is_manifest]
    for block in page.blocks:
        is_checked = block.is_manifest or (block.language == "yaml" and not block.file)
        is_used = block.file and (block.file.startswith("stages/") or any(block.file in user for user in users))
        assert block.commands or is_checked or is_used or matches(NOT_USED, labelled(block)), block.text


def test_every_exception_is_still_needed() -> None:
    commands = [command.text for page in PAGES.values() for command in page.commands]
    blocks = [labelled(block) for page in PAGES.values() for block in page.blocks]
    for patterns, texts in ((NOT_USED, blocks), ([*NOT_RUN, *MEANWHILE, *SHORTER, *REPLACED, *FAILING], commands)):
        assert [pattern for pattern in patterns if not any(re.search(pattern, text) for text in texts)] == []


@functools.cache
def options_of(verb: str) -> set[str]:
    text = subprocess.run([ENGINE, *verb.split(), "--help"], check=True, capture_output=True, text=True).stdout
    return set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", text))


def check_names(line: str) -> None:
    """The commands, options, shipped files and files of the source tree that a line names must exist."""
    line = re.sub(r"'[^']*'|\$\(.*?\)|(^|\s)# .*", "", line)
    for verb, rest in re.findall(r"(?:^|bin/|[&|;$] |KEY_TEXT )engine\"? ([a-z]+)\b(.*?)(?= -- |[|;&>]|$)", line):
        if verb != "cc":
            assert set(re.findall(r"(?<= )--?[A-Za-z][\w-]*", rest)) <= options_of(verb), line
    for name in re.findall(r"builtin:([a-z][\w-]*)", line):
        assert any((ROOT / "manifests" / folder / f"{name}.yaml").exists() for folder in ("", "catalog")), line
    folders = "engine|stages|tests/(?:e2e|unit|bench)|scripts|schemas|manifests|fixtures|packaging|\\.ci"
    for path, rest in re.findall(rf"(?:^|python3 )((?:{folders})/[\w./*-]+)(.*)", line):
        found = [*ROOT.glob(path), *ROOT.glob(f"stages/**/include/{path}")]
        assert found, line
        for option in re.findall(r" (--[a-z-]+)", rest):
            assert option in options_of("run") or any(option in file.read_text() for file in found), line


@each_page
def test_what_a_page_names_exists(page: Page) -> None:
    unused = [block for block in page.blocks if block.language != "text" and matches(NOT_USED, labelled(block))]
    lines = [line.strip() for block in unused for line in block.text.splitlines()]
    for line in page.spans + [command.text for command in page.commands] + lines:
        check_names(line)


@each_page
def test_links_lead_somewhere(page: Page) -> None:
    for link in page.links:
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        assert target.exists() and (not anchor or anchor in Page(target).anchors), link


def test_every_page_can_be_reached_from_the_readme() -> None:
    reached = ["README"]
    for name in reached:
        linked = {Path(link.partition("#")[0]).stem for link in PAGES[name].links}
        reached.extend(linked & PAGES.keys() - set(reached))
    assert set(reached) == PAGES.keys()
