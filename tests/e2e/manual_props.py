"""What a page of the manual takes its reader to have already, such as a repository or a program."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator

import pytest
from cluster import running_cluster, why_not
from manual import PAGES, Page
from plumbing import Repository
from project import BUILD, ROOT, Project

# A YAML block that is no whole manifest is checked as a part of this one.
SURROUNDINGS = """
version: 1
name: part
include: [builtin:policies, builtin:field_sets, builtin:tiers, builtin:subjects, builtin:operations]
steps:
  corpus: {stage: generate, run: seq 9 > $text, outputs: [text]}
  fixture: {stage: generate, kind: git-repo, tier: fresh}
  build: {stage: generate, run: mkdir $prefix, outputs: [prefix]}
"""

CMAKE = "cmake_minimum_required(VERSION 3.25)\nproject(mine C)\n"


def shell(project: Project, script: str) -> str:
    command = ["bash", "-euc", script]
    return subprocess.check_output(command, cwd=project.folder, env=project.env, text=True, errors="replace")


def commit_all(project: Project, folder: str) -> None:
    repository = Repository(project.folder / folder)
    repository.git("init", "--initial-branch=main", "--template=")
    repository.git("add", "--all")
    repository.git("-c", "user.name=A", "-c", "user.email=a@example.invalid", "commit", "--allow-empty", "-m", "Work")


def small_campaign(project: Project, name: str) -> None:
    step = "{stage: generate, run: seq 9 > $o, outputs: [o]}"
    project.write(f"{name}.yaml", f"version: 1\nname: {name}\nsteps: {{replay: {step}}}\n")


def traces(project: Project, fields: str, target: str) -> None:
    project.manifest(f"include: [builtin:policies]\nsteps:\n  t: {{stage: generate, kind: cbst-trace, {fields}}}\n")
    shell(project, f"engine run m.yaml; mkdir -p $(dirname {target}); engine get m t.trace -o {target}")


def example_store(project: Project, old: str = "", new: str = "") -> None:
    project.write("store.c", (ROOT / "stages/cbst/example/store.c").read_text().replace(old, new))
    shell(project, "cc -shared -fPIC -I $prefix/include store.c -o mine.so")


def checkout(project: Project, rules: str, *built: str) -> None:
    """The source tree, for its scripts. Its build borrows from the tested one, which other tests are using."""
    shutil.copytree(ROOT / "scripts", project.folder / "scripts")
    (project.folder / "manifests").symlink_to(ROOT / "manifests")
    project.write("CMakeLists.txt", CMAKE + rules)
    (project.folder / "build").mkdir()
    for name in ("lib", "libexec", "share", *built):
        (project.folder / "build" / name).symlink_to(BUILD / name)


def readme(project: Project) -> None:
    checkout(project, f"install(SCRIPT {BUILD}/cmake_install.cmake)", "bin", "CPackConfig.cmake")
    project.env["PATH"] = project.env["PATH"].removeprefix(f"{BUILD}/bin:")


def adding_a_kind(project: Project) -> None:
    page = PAGES["adding-a-kind"]
    main = (ROOT / "stages/main.c").read_text()
    [change] = [block.text for block in page.blocks if block.language == "diff"]
    for hunk in re.split("^@@.*\n", change, flags=re.M)[1:]:
        old, new = ("".join(line[1:] for line in hunk.splitlines(True) if line[0] != sign) for sign in "+-")
        assert main.count(old) == 1, old
        main = main.replace(old, new)
    project.write("stages/main.c", main)
    archives = [*BUILD.glob("engine/**/*.a"), *BUILD.glob("stages/**/*.a"), BUILD / "lib/libengine-cbst-model.a"]
    checkout(project, f"""
        find_package(PkgConfig)
        pkg_check_modules(NEEDED REQUIRED IMPORTED_TARGET glib-2.0 libcjson libcrypto sqlite3 yaml-0.1 libzstd)
        set(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)
        add_executable(engine stages/main.c stages/squares.c)
        target_compile_options(engine PRIVATE -D_GNU_SOURCE -Wall -Werror -include engine/base/banned.h)
        target_include_directories(engine PRIVATE {ROOT} {BUILD}/stages)
        target_link_libraries(engine -Wl,--start-group {" ".join(map(str, archives))} -Wl,--end-group)
        target_link_libraries(engine PkgConfig::NEEDED m)
    """)
    project.env["PATH"] = f"{project.folder}/build/bin:{project.env['PATH']}"


def audit(project: Project) -> None:
    small_campaign(project, "bench")
    shell(project, "engine keygen -o $ENGINE_KEY; cp $ENGINE_KEY.pub runner.key.pub")


def cbst(project: Project) -> None:
    traces(project, "policy: escher_gpu, ops: 100", "goldens/mosp_escher_targeted/trace.cbt.zst")
    example_store(project)


def cbst_cuda(project: Project) -> None:
    traces(project, "policy: escher_gpu, ops: 100", "goldens/trace.cbt.zst")


def cbst_model(project: Project) -> None:
    traces(project, "policy: escher_gpu, ops: 800", "trace.cbt.zst")
    example_store(project, "node->length < best->length", "node->length <= best->length")


def commands(project: Project) -> None:
    project.write("counts.yaml", PAGES["manifest"].file("counts.yaml"))


def commit_stack(project: Project) -> None:
    (project.folder / "fixtures").symlink_to(ROOT / "fixtures")
    project.write("src/bank.c", PAGES["interleavings"].file("bank.c"))
    (project.folder / "pinned").mkdir()


def queue_campaign(project: Project) -> None:
    shell(project, "engine run queue.yaml --only build")


def counters(project: Project) -> None:
    project.write("data.txt", "b\na\n")


def formats(project: Project) -> None:
    shell(project, "mkdir -p demo/empty; echo hi > demo/a")


def interleavings(project: Project) -> None:
    project.write("Makefile", "built: bank.c\n\t$(CC) -o $@ $<\n")
    project.write("CMakeLists.txt", CMAKE + "add_executable(bank bank.c)\n")


def commit_cost(project: Project, cost: int) -> None:
    project.write("main.c", f'#include <stdio.h>\nint main(void) {{ return puts("{cost}") < 0; }}\n')
    commit_all(project, ".")


def nightly(project: Project) -> None:
    """Its copy of the manifest judges the figure that the program prints, so that no verdict depends on the host."""
    project.write(".gitignore", "/.engine\n/results\n")
    project.write("Makefile", "my-tool: main.c\n\tcc -o $@ $<\n")
    project.write("CMakeLists.txt", CMAKE + "add_executable(bench main.c)\n")
    project.write("tests/inputs/large.json", "[]\n")
    text = re.sub(".*stage: calibrate.*", "", (ROOT / "manifests/nightly.yaml").read_text())
    figure = "runs: 8\n    metrics: {cost: {pattern: '\\d+', better: lower}}\n    judge: [cost]"
    project.write("nightly.yaml", text.replace("budget: $budget", figure))
    commit_cost(project, 100)
    commit_cost(project, 100)  # the first night's baseline is the parent


def regression(project: Project) -> None:
    for cost in (101, 120, 121):
        commit_cost(project, cost)


def parity(project: Project) -> None:
    shutil.copytree(ROOT / "manifests/parity/cases", project.folder / "cases")
    project.write("my-tool", "#!/bin/sh\nwc -w\n", executable=True)
    commit_all(project, ".")


def divergence(project: Project) -> None:
    shell(project, "echo other > cases/words/golden; ! engine run parity.yaml")


def reports(project: Project) -> None:
    project.write("nightly.yaml", "version: 1\nname: nightly\nsteps:\n  t: {stage: time, subjects: [pwd, id], runs: 2}")
    shell(project, """
        engine run nightly.yaml
        mv results/nightly/2* results/nightly/20270101T020000.000000Z-812
        engine run nightly.yaml
    """)


def repository(project: Project) -> None:
    for folder in ("path/to/project", "../project"):
        project.write(f"{folder}/main.c", "int main(void) { return 0; }\n")
        commit_all(project, folder)


def subjects(project: Project) -> None:
    repository(project)
    shell(project, "mkdir -p ~/git/bin; ln -s $(command -v git) ~/git/bin")


def slurm(project: Project) -> None:
    small_campaign(project, "campaign")
    text = (project.folder / "campaign.yaml").read_text()
    project.write("campaign.yaml", text.replace("steps: {", "steps: {speed: {stage: time, subjects: [pwd], runs: 2}, "))


def timing(project: Project) -> None:
    shutil.copytree(ROOT / "manifests/scripts", project.folder, dirs_exist_ok=True)


PROPS: dict[str, Callable[[Project], None]] = {
    "README": readme,
    "adding-a-kind": adding_a_kind,
    "audit": audit,
    "cbst": cbst,
    "cbst-cuda": cbst_cuda,
    "cbst-model": cbst_model,
    "commands": commands,
    "commit-stack": commit_stack,
    "counters": counters,
    "formats": formats,
    "interleavings": interleavings,
    "nightly": nightly,
    "parity": parity,
    "reports": reports,
    "repositories": repository,
    "size": repository,
    "slurm": slurm,
    "subjects": subjects,
    "timing": timing,
}

# What has happened by the time that the reader gives a command.
MEANWHILE: dict[str, Callable[[Project], None]] = {
    r"^engine bisect ": regression,
    r"^diff results/parity/": divergence,
    r"^engine get queue ": queue_campaign,
}


def furnish(project: Project, page: str) -> None:
    project.env.update(PATH=f"{BUILD}/bin:{project.env['PATH']}", prefix=str(BUILD), HOME=str(project.folder.parent))
    shutil.copy(ROOT / "README.md", project.folder)
    if page in PROPS:
        PROPS[page](project)


@contextlib.contextmanager
def site(project: Project, page: Page) -> Iterator[None]:
    """A cluster with the partitions and the feature that the page's profile names, if the page needs one."""
    if not any("--executor slurm" in command.text for command in page.commands):
        yield
        return
    if reason := why_not():
        pytest.skip(reason)
    with running_cluster() as cluster:
        for partition in ("batch", "quiet"):
            cluster.call("scontrol", "create", f"PartitionName={partition}", "Nodes=n1,n2")
        cluster.call("scontrol", "update", "NodeName=n1", "AvailableFeatures=epyc", "ActiveFeatures=epyc")
        project.env.update(cluster.variables)
        yield
