"""What a page of the manual takes its reader to have already, such as a repository or a program."""

import re
import shutil
import subprocess
from collections.abc import Callable

from manual import PAGES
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

BANK = """\
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t account = PTHREAD_MUTEX_INITIALIZER;
static int balance;

static void *deposit(void *unused)
{
    pthread_mutex_lock(&account);
    int seen = balance;
    pthread_mutex_unlock(&account);
    pthread_mutex_lock(&account); balance = seen + 1; pthread_mutex_unlock(&account);
    return unused;
}

int main(void)
{
    pthread_t first, second;
    pthread_create(&first, 0, deposit, 0);
    pthread_create(&second, 0, deposit, 0);
    pthread_join(first, 0), pthread_join(second, 0);
    assert(balance == 2);
}
"""


def shell(project: Project, script: str) -> None:
    subprocess.run(["bash", "-euc", script], cwd=project.folder, env=project.env, check=True, stdout=subprocess.DEVNULL)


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


def adding_a_kind(project: Project) -> None:
    """Stands in for scripts/build: links the page's file and its change to main.c with the libraries as built."""
    page = PAGES["adding-a-kind"]
    main = (ROOT / "stages/main.c").read_text()
    [change] = [block.text for block in page.blocks if block.language == "diff"]
    for hunk in re.split("^@@.*\n", change, flags=re.M)[1:]:
        old, new = ("".join(line[1:] for line in hunk.splitlines(True) if line[0] != sign) for sign in "+-")
        assert main.count(old) == 1, old
        main = main.replace(old, new)
    project.write("stages/main.c", main)
    project.write("stages/squares.c", page.file("stages/squares.c"))
    shell(project, f"""
        mkdir -p build/bin; ln -s $prefix/lib $prefix/libexec $prefix/share build
        cc -D_GNU_SOURCE -Wall -Werror -I {ROOT} -I $prefix/stages -include engine/base/banned.h stages/*.c \\
            -Wl,--start-group $(find $prefix/engine $prefix/stages -name '*.a') $prefix/lib/libengine-cbst-model.a \\
            -Wl,--end-group -lm -o build/bin/engine \\
            $(pkg-config --cflags --libs glib-2.0 libcjson libcrypto sqlite3 yaml-0.1 libzstd)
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
    project.write("src/bank.c", BANK)
    (project.folder / "pinned").mkdir()


def counters(project: Project) -> None:
    project.write("data.txt", "b\na\n")


def formats(project: Project) -> None:
    shell(project, "mkdir -p demo/empty; echo hi > demo/a")


def interleavings(project: Project) -> None:
    project.write("bank.c", BANK)
    project.write("Makefile", "built: bank.c\n\t$(CC) -o $@ $<\n")
    project.write("CMakeLists.txt", CMAKE + "add_executable(bank bank.c)\n")


def nightly(project: Project) -> None:
    project.write("main.c", "int main(void) { return 0; }\n")
    project.write("Makefile", "my-tool: main.c\n\tcc -o $@ $<\n")
    project.write("CMakeLists.txt", CMAKE + "add_executable(bench main.c)\n")
    project.write("tests/inputs/large.json", "[]\n")
    shutil.copy(ROOT / "manifests/nightly.yaml", project.folder)
    commit_all(project, ".")
    commit_all(project, ".")  # the first night's baseline is the parent


def parity(project: Project) -> None:
    shutil.copytree(ROOT / "manifests/parity/cases", project.folder / "cases")
    project.write("my-tool", "#!/bin/sh\nwc -w\n", executable=True)
    commit_all(project, ".")


def reports(project: Project) -> None:
    project.write("nightly.yaml", "version: 1\nname: nightly\nsteps:\n  t: {stage: time, subjects: [pwd, id], runs: 2}")
    shell(project, "engine run nightly.yaml; engine run nightly.yaml")


def repository(project: Project) -> None:
    for folder in ("path/to/project", "../project"):
        project.write(f"{folder}/main.c", "int main(void) { return 0; }\n")
        commit_all(project, folder)


def slurm(project: Project) -> None:
    small_campaign(project, "campaign")


def timing(project: Project) -> None:
    shutil.copytree(ROOT / "manifests/scripts", project.folder, dirs_exist_ok=True)


PROPS: dict[str, Callable[[Project], None]] = {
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
    "subjects": repository,
    "timing": timing,
}


def furnish(project: Project, page: str) -> None:
    project.env.update(PATH=f"{BUILD}/bin:{project.env['PATH']}", prefix=str(BUILD), HOME=str(project.folder.parent))
    shutil.copy(ROOT / "README.md", project.folder)
    if page in PROPS:
        PROPS[page](project)
