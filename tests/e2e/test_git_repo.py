"""generate/git-repo, checked with git's plumbing."""

import collections
import hashlib
import json
import random
import re
import tempfile
from pathlib import Path

import pytest
from plumbing import Repository
from project import Json, Project, validate


def declare(project: Project, tier: Json, **fields: Json) -> None:
    step = {"stage": "generate", "kind": "git-repo", "tier": tier, "cache": False, **fields}
    project.manifest(f"include: [builtin:tiers]\nsteps:\n  fixture: {json.dumps(step)}\n")


def generate(project: Project, tier: Json, **fields: Json) -> Repository:
    declare(project, tier, **fields)
    project.run("-j", "7")
    path = Path(tempfile.mkdtemp(dir=project.folder)) / "repo.git"
    project.engine("get", "m", "fixture.repo", "-o", path)
    return Repository(path)


def fixture_of(repository: Repository) -> Json:
    fixture = json.loads((repository.path / "fixture.json").read_text())
    validate("fixture", fixture)
    return fixture


def check_storage(repository: Repository) -> None:
    assert repository.git("fsck", "--strict", "--full", "--unreachable") == ""
    (pack,) = repository.path.glob("objects/pack/*.pack")
    rebuilt = repository.path.parent / "rebuilt.idx"
    repository.git("index-pack", "--strict", "-o", rebuilt, pack)
    assert rebuilt.read_bytes() == pack.with_suffix(".idx").read_bytes()
    chains = re.findall(r"chain length = (\d+)", repository.git("verify-pack", "--stat-only", pack))
    assert all(int(length) <= 50 for length in chains)
    refs = sorted(repository.lines("for-each-ref", "--format=%(objectname) %(refname)"))
    digest = hashlib.sha256("".join(f"{line}\n" for line in refs).encode()).hexdigest()
    assert fixture_of(repository)["fixture_manifest_sha256"] == digest


def check_files(repository: Repository, recipe: Json) -> None:
    entries = [line.split() for line in repository.lines("ls-tree", "-r", "--long", "main")]
    assert len({oid for _, _, oid, _, _ in entries}) == len(entries) == recipe["files"]
    for _, _, _, size, path in entries:
        assert re.fullmatch(r"[A-Za-z0-9._/-]+", path) and path.count("/") + 1 == recipe["depth"]
        assert recipe.get("min_size", 256) <= int(size) <= recipe.get("max_size", 4096)
    if recipe["depth"] > 1:
        folders = collections.Counter(Path(entry[4]).parent for entry in entries)
        assert max(folders.values()) <= recipe.get("per_dir", 16)
    lines = [int(line.split(":")[2]) for line in repository.lines("grep", "-I", "--count", "", "main")]
    assert len(lines) == recipe["files"] and min(lines) >= 3
    assert "No newline" not in repository.git("log", "--all", "--patch")


def check_history(repository: Repository, recipe: Json) -> None:
    assert repository.git("symbolic-ref", "HEAD") == "refs/heads/main"
    commits = repository.git("log", "--format=%x00", "--numstat", "main").split("\0")[1:]
    assert len(commits) == recipe["commits"]
    for commit in commits[:-1]:
        assert commit.count("\n1\t1\t") == commit.count("\t") // 2 == min(recipe.get("changes", 3), recipe["files"])
    main = set(repository.lines("rev-list", "main"))
    parents = repository.lines("log", "--format=%P", "--branches", "--not", "main")
    assert len(repository.lines("branch")) == len(parents) + 1 == recipe["branches"] and main.issuperset(parents)
    tags = [line.split() for line in repository.lines("tag", "--format=%(objecttype) %(*objectname)")]
    assert len(tags) == recipe["tags"] and all(kind == "tag" and target in main for kind, target in tags)


def random_recipe(seed: int) -> Json:
    draw = random.Random(seed)
    least = draw.choice([64, 65, 100, 700])
    ranges = {"files": 200, "depth": 12, "commits": 130, "branches": 20, "tags": 9, "changes": 6, "per_dir": 30}
    recipe = {name: draw.randint(1, most) for name, most in ranges.items()}
    return {**recipe, "seed": seed, "min_size": least, "max_size": least + draw.choice([0, 1, 90, 5000])}


SMALLEST = {"files": 1, "depth": 1, "commits": 1, "branches": 1, "tags": 0}
ODD_RECIPES = [
    SMALLEST,
    {**SMALLEST, "depth": 100, "branches": 9, "tags": 7},
    {**SMALLEST, "commits": 160, "branches": 200, "min_size": 64, "max_size": 64},
    {**SMALLEST, "files": 2, "commits": 9, "min_size": 200_000, "max_size": 2_000_000},
    {**SMALLEST, "files": 3000, "commits": 3, "changes": 700, "branches": 3, "min_size": 64, "max_size": 80},
]


@pytest.mark.parametrize("recipe", ODD_RECIPES + [random_recipe(seed) for seed in range(8)])
def test_a_repository_is_what_its_recipe_says(project: Project, recipe: Json) -> None:
    repository = generate(project, recipe)
    check_storage(repository)
    check_files(repository, recipe)
    check_history(repository, recipe)


@pytest.mark.parametrize(
    "tier, spec, manifest",
    [
        ("fresh", "6186b421e41afdbf", "27344164fac5c322"),
        ("default", "4255df4406b95fa8", "642b40d564c34dff"),
    ],
)
def test_the_shipped_tiers_keep_the_identity_that_locks_pin(
    project: Project, tier: str, spec: str, manifest: str
) -> None:
    repository = generate(project, tier)
    check_storage(repository)
    fixture = fixture_of(repository)
    assert (fixture["fixture_spec_sha256"][:16], fixture["fixture_manifest_sha256"][:16]) == (spec, manifest)
    project.engine("pin", "m.yaml")
    assert fixture["fixture_manifest_sha256"] in (project.folder / "m.lock").read_text()


def test_the_thread_count_changes_no_byte(project: Project) -> None:
    packs = [generate(project, "default", threads=threads).path.glob("objects/pack/*") for threads in (1, 2, 7)]
    assert len({tuple(sorted(path.name for path in pack)) for pack in packs}) == 1


def test_the_most_edited_file_has_a_history_to_blame(project: Project) -> None:
    repository = generate(project, "default")
    ((hot, edits),) = collections.Counter(repository.lines("log", "--format=", "--name-only")).most_common(1)
    assert edits > 100
    assert len({line.split()[0] for line in repository.lines("blame", "main", "--", hot)}) > 50


def test_identity_ignores_the_name_and_defaults_but_not_seed_or_scale(project: Project) -> None:
    def identity(tier: Json, **fields: Json) -> tuple[str, str]:
        fixture = fixture_of(generate(project, tier, **fields))
        return fixture["fixture_spec_sha256"], fixture["fixture_manifest_sha256"]

    spec, manifest = identity("fresh")
    spelt_out = {"files": 100, "depth": 3, "commits": 1, "max_size": "4KiB", "dirty": {"added": 3}, "skips": {}}
    assert identity(spelt_out) == (spec, manifest)
    assert not {spec, manifest} & set(identity({"like": "fresh", "seed": 2}))
    scaled_spec, scaled_manifest = identity("fresh", scale=0.999)
    assert scaled_spec != spec and scaled_manifest == manifest


def test_scale_shrinks_counts_but_not_depth(project: Project) -> None:
    tier = {"like": "default", "dirty": {"modified": 1250, "deleted": 0}, "skips": {"gc": "too_slow"}}
    repository = generate(project, tier, scale=0.002)
    scaled = {"files": 16, "depth": 6, "commits": 2, "branches": 1, "tags": 1}
    check_files(repository, scaled)
    check_history(repository, scaled)
    fixture = fixture_of(repository)
    assert fixture["dirty"] == {"modified": 3, "added": 1, "deleted": 0}
    assert (fixture["side_files"], fixture["conflict_files"], fixture["skips"]) == (1, 1, {"gc": "too_slow"})


@pytest.mark.parametrize(
    "change, scale, message",
    [
        ({"files": 0}, 1, "files"),
        ({"depth": 101}, 1, "depth"),
        ({"fan_out": 2}, 1, "need 7 folders, but depth 3 with fan_out 2 has room for 4"),
        ({"min_size": "8KiB"}, 1, "min_size (8192 bytes) is above its max_size"),
        ({"commits": 5_000_000}, 1, "objects, and the limit is 25,000,000"),
        ({"files": 1_000_000, "depth": 1, "commits": 100_000}, 1, "over its history, and the limit is"),
        ({}, 0, "'scale' must be above 0"),
    ],
)
def test_a_bad_recipe_is_refused_before_anything_runs(project: Project, change: Json, scale: int, message: str) -> None:
    declare(project, {"like": "fresh", **change}, scale=scale)
    stderr = project.engine("check", "m.yaml", code=2).stderr
    assert "m.yaml:5:" in stderr and message in stderr
