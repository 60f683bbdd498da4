"""ingest/git-size, on repositories built with git's plumbing. The vectors' figures are git-sizer 1.5.0's."""

import json
import random
from pathlib import Path

import pytest
from plumbing import PERSON, Repository
from project import Json, Project, validate

METRICS = """
    uniqueCommitCount uniqueCommitSize uniqueTreeCount uniqueTreeSize uniqueTreeEntries uniqueBlobCount uniqueBlobSize
    uniqueTagCount maxTagDepth referenceCount maxCommitSize maxCommitParentCount maxHistoryDepth maxTreeEntries
    maxBlobSize maxCheckoutTreeCount maxCheckoutPathDepth maxCheckoutPathLength maxCheckoutBlobCount
    maxCheckoutBlobSize maxCheckoutLinkCount maxCheckoutSubmoduleCount
""".split()
FILE, FOLDER = "100644", "40000"


@pytest.fixture
def repository(project: Project) -> Repository:
    return Repository.create(project.folder / "repo", "--bare")


def declare(project: Project, source: str, threads: int = 2) -> None:
    step = {"stage": "ingest", "kind": "git-size", "inputs": {"repo": f"./{source}"}, "threads": threads}
    # libgit2 1.5 never frees its regex matches when it opens a repository of format version 1.
    known_leaks = project.write("leaks", "leak:libpcre2")
    env = {"LSAN_OPTIONS": f"suppressions={known_leaks}:print_suppressions=0"}
    project.manifest(f"steps:\n  size: {json.dumps({**step, 'env': env, 'cache': False})}\n")


def size(project: Project, source: str = "repo", threads: int = 2) -> Json:
    declare(project, source, threads)
    project.run("-j", "5")
    stats = json.loads(project.get("size.stats"))
    validate("git-size", stats)
    assert list(stats) == sorted(stats)
    assert all(item["levelOfConcern"] == float(item["value"]) / item["referenceValue"] for item in stats.values())
    return stats


def refusal(project: Project, source: str = "repo") -> str:
    declare(project, source)
    done = project.engine("run", "m.yaml", code=1)
    return done.stdout + done.stderr


def check_values(stats: Json, values: list[int], **groups: int) -> None:
    expected = dict(zip(METRICS, values, strict=True)) | {f"refgroup.{name}": count for name, count in groups.items()}
    assert {key: item["value"] for key, item in stats.items()} == expected


def check_witnesses(repository: Repository, stats: Json) -> None:
    for item in stats.values():
        if "objectDescription" in item:
            assert repository.git("rev-parse", item["objectDescription"]) == item["objectName"]
    for key in ("maxBlobSize", "maxCommitSize"):
        assert int(repository.git("cat-file", "-s", stats[key]["objectName"])) == stats[key]["value"]
    assert len(repository.lines("ls-tree", stats["maxTreeEntries"]["objectName"])) == stats["maxTreeEntries"]["value"]


def build_mixed(repository: Repository) -> None:
    hello, empty = repository.store("blob", "hello\n"), repository.tree({})
    inner = (FOLDER, repository.tree({"é.txt": (FILE, hello), "run": ("100755", hello)}))
    special = {"link": ("120000", repository.store("blob", "a.txt")), "mod": ("160000", "1" * 40)}
    root = repository.tree({"a.txt": (FILE, hello), "nil": (FOLDER, empty), "x": inner, "yy": inner, **special})
    one = repository.commit(empty, "one")
    two = repository.commit(root, "two", one)
    three = repository.commit(root, "three", one, two)
    assert three == "b9888d60331647bd6428c0e2eaa63d5cd67dd9c8"
    v1 = repository.tag("v1", "commit", two)
    tags = {"tags/light": one, "tags/v1": v1, "tags/v2": repository.tag("v2", "tag", v1)}
    repository.point({"heads/main": three, "remotes/o/main": three, "misc/x": one, **tags})
    repository.git("symbolic-ref", "refs/remotes/o/HEAD", "refs/remotes/o/main")
    repository.store("blob", "unreachable\n")


def build_bomb(repository: Repository, wrappings: int) -> None:
    tree = repository.tree({f"f{i}": (FILE, repository.store("blob", "hello\n")) for i in range(10)})
    for _ in range(wrappings):
        tree = repository.tree({f"d{i}": (FOLDER, tree) for i in range(10)})
    repository.point({"heads/main": repository.commit(tree, "bomb")})


@pytest.mark.parametrize("options", [["--bare"], []])
def test_the_mixed_vector(project: Project, options: list[str]) -> None:
    repository = Repository.create(project.folder / "repo", *options)
    build_mixed(repository)
    stats = size(project)
    values = [3, 584, 3, 248, 8, 2, 11, 2, 2, 7, 244, 2, 3, 6, 6, 4, 2, 9, 5, 30, 1, 1]
    check_values(stats, values, branches=1, tags=3, remotes=2, other=1)
    check_witnesses(repository, stats)
    assert stats["maxBlobSize"]["objectDescription"] == "refs/heads/main:a.txt"
    assert stats["maxTagDepth"]["objectDescription"] == "refs/tags/v2"


def test_the_bomb_vector_saturates_and_is_reported(project: Project, repository: Repository) -> None:
    build_bomb(repository, 9)
    values = [1, 147, 10, 2910, 100, 1, 6, 0, 0, 1, 147, 0, 1, 10, 6, 1111111111, 10, 29, 2**32 - 1, 6 * 10**10, 0, 0]
    check_values(size(project), values, branches=1)
    report = project.engine("report", "m").stdout
    assert "Most folders in a checkout" in report and "1,111,111,111" in report and "Longest path" not in report


@pytest.mark.parametrize("wrappings, expected", [(17, 6 * 10**18), (19, 2**64 - 1)])
def test_64_bit_sizes_keep_every_digit(project: Project, repository: Repository, wrappings: int, expected: int) -> None:
    build_bomb(repository, wrappings)
    assert size(project)["maxCheckoutBlobSize"]["value"] == expected


def test_no_commit_and_the_bare_header_vector(project: Project, repository: Repository) -> None:
    check_values(size(project), [0] * 22)
    body = f"tree {repository.tree({})}\nauthor {PERSON}\ncommitter {PERSON}\n"
    repository.point({"heads/main": repository.store("commit", body)})
    check_values(size(project), [1, 141, 1, 0, 0, 0, 0, 0, 0, 1, 141, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0], branches=1)


def test_references_to_any_object_count_in_their_groups(project: Project, repository: Repository) -> None:
    tree = repository.tree({"odd \udcff\n": (FILE, repository.store("blob", "x" * 70))})
    blob = repository.store("blob", "y" * 50)
    names = ["pull/1/head", "changes/01/1/2", "changes/1/1/2", "notes/n", "stash", "stashed"]
    repository.point({"tags/t": repository.tag("t", "tree", tree), **{name: blob for name in names}})
    repository.git("symbolic-ref", "refs/remotes/o/HEAD", "refs/remotes/o/gone")
    values = [0, 0, 1, 34, 1, 2, 120, 1, 1, 7, 0, 0, 0, 1, 70, 1, 1, 6, 1, 70, 0, 0]
    check_values(size(project), values, tags=1, pulls=1, changes=1, notes=1, stash=1, other=2)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_history_agrees_with_git_however_it_is_read(
    project: Project, repository: Repository, seed: int
) -> None:
    draw = random.Random(seed)
    entries = [(FILE, repository.store("blob", f"{i:{draw.choice([5, 300])}}")) for i in range(8)]
    commits: list[str] = []
    for i in range(25):
        tree = repository.tree({"n" * draw.randint(1, 9): draw.choice(entries) for _ in range(draw.randint(1, 5))})
        entries.append((FOLDER, tree))
        commits.append(repository.commit(tree, str(i), *draw.sample(commits, min(i, draw.randint(0, 3)))))
    repository.point({f"heads/b{i}": commit for i, commit in enumerate(draw.sample(commits, 5))})

    stats = size(project, threads=1)
    check_witnesses(repository, stats)
    reachable = repository.git("rev-list", "--all", "--objects", "--no-object-names")
    objects = [line.split() for line in repository.lines("cat-file", "--batch-check", stdin=reachable)]
    for kind in ("Commit", "Tree", "Blob"):
        sizes = [int(length) for _, found, length in objects if found == kind.lower()]
        assert [stats[f"unique{kind}{what}"]["value"] for what in ("Count", "Size")] == [len(sizes), sum(sizes)]
    listings = [repository.lines("ls-tree", "-r", "--name-only", oid) for oid, kind, _ in objects if kind == "commit"]
    assert stats["maxCheckoutBlobCount"]["value"] == max(map(len, listings))
    assert stats["maxCheckoutPathLength"]["value"] == max(len(path) for paths in listings for path in paths)

    loose = project.get("size.stats")
    repository.git("gc", "--aggressive", "--prune=now")
    size(project, threads=5)
    assert project.get("size.stats") == loose


def test_threads_count_each_object_of_a_generated_repository_once(project: Project) -> None:
    project.manifest("""
        include: [builtin:tiers]
        steps:
          fixture: {stage: generate, kind: git-repo, tier: $tier, each: {tier: [fresh, default]}}
          size: {stage: ingest, kind: git-size, inputs: {repo: fixture.repo}, threads: 6}
    """)
    project.run("-j", "6")
    stats = project.document("size[tier=default].stats", "git-size")
    project.engine("get", "m", "fixture[tier=default].repo", "-o", "repo")
    kinds = Repository(project.folder / "repo").lines("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)")
    for kind in ("Commit", "Tree", "Blob", "Tag"):
        assert stats[f"unique{kind}Count"]["value"] == kinds.count(kind.lower())
    rows = [line.split() for line in project.engine("report", "m").stdout.splitlines()]
    files = [(row[0], row[-3]) for row in rows if row[-1:] in (["KiB"], ["MiB"])]
    assert files == [("fresh", "100"), ("default", "5,000")]


@pytest.mark.parametrize("option, cause", [("--depth=1", "shallow clone"), ("--filter=blob:none", "partial clone")])
def test_an_incomplete_clone_is_named(project: Project, repository: Repository, option: str, cause: str) -> None:
    build_mixed(repository)
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("clone", "--bare", option, repository.path.as_uri(), project.folder / "clone")
    assert cause in refusal(project, "clone")


def test_other_unreadable_folders_are_named(project: Project, repository: Repository) -> None:
    project.write("plain/file", "text")
    assert "neither a git repository" in refusal(project, "plain")
    Repository.create(project.folder / "wide", "--object-format=sha256")
    assert "SHA-256" in refusal(project, "wide")
    build_bomb(repository, 0)
    repository.git("worktree", "add", project.folder / "linked")
    assert "linked worktree" in refusal(project, "linked")


def test_damage_is_named(project: Project, repository: Repository) -> None:
    def main_at(tree: str) -> None:
        Path(repository.path, "refs/heads/main").write_text(repository.commit(tree, "damaged") + "\n")

    main_at(repository.tree({"gone": (FILE, "2" * 40)}))
    assert f"reading blob {'2' * 40}" in refusal(project)
    main_at(repository.store("tree", "100644 cut\0short"))
    assert "entry 1 of tree" in refusal(project)
    main_at(repository.store("blob", "no tree"))
    assert "is a blob, but is referred to as a tree" in refusal(project)


def test_trees_may_nest_4096_deep_and_no_deeper(project: Project, repository: Repository) -> None:
    def add_path(depth: int) -> None:
        file = f"M {FILE} inline {'a/' * (depth - 1)}f\ndata 0\n"
        repository.git("fast-import", stdin=f"commit refs/heads/b{depth}\ncommitter {PERSON}\ndata 0\n{file}")

    add_path(4096)
    assert size(project)["maxCheckoutPathDepth"]["value"] == 4096
    add_path(4097)
    assert "nested more than 4096 deep" in refusal(project)
