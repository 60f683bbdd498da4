"""The shipped shapes and XL tiers, and what their recipes use: binaries, modes, ignore rules, groups and switches."""

import json
import random
import shutil

import pytest
from plumbing import Repository
from project import Json, Project, states
from test_git_repo import check_storage, declare, fixture_of, generate

MIB = 2**20
XL, BOTH = ["--allow-xl"], ["--allow-xl", "--allow-xl-combined"]


def entries(repository: Repository) -> list[list[str]]:
    """The mode, type, id, size and path of each file of main."""
    return [line.split() for line in repository.lines("ls-tree", "-r", "--long", "main")]


def versions(repository: Repository, path: str) -> list[bytes]:
    commits = repository.lines("rev-list", "--reverse", "main", "--", path)
    return [repository.git("show", f"{commit}:{path}").encode(errors="surrogateescape") for commit in commits]


def random_recipe(seed: int) -> Json:
    draw = random.Random(seed)
    ranges = {"files": 90, "depth": 5, "commits": 60, "branches": 5, "binaries": 9, "symlinks": 40, "per_dir": 20}
    return {
        **{name: draw.randint(1, most) for name, most in ranges.items()},
        draw.choice(["binary_revisions", "binary_changes"]): draw.randint(1, 12),
        "binary_size": draw.choice([64, 4095, 4097, 65535, 65536, 200_001]),
        "random_binaries": draw.choice([False, True]),
        "hot_lines": draw.randint(3, 70),
        "executables": f"{draw.choice([0, 2, 50, 100])}%",
        "ignored_files": draw.randint(0, 1),
    }


@pytest.mark.parametrize("recipe", [random_recipe(seed) for seed in range(8)])
def test_other_files_come_on_top_of_the_text_files(project: Project, recipe: Json) -> None:
    repository = generate(project, recipe)
    check_storage(repository)
    listed = entries(repository)
    assert len(listed) == sum(recipe[name] for name in ("files", "binaries", "symlinks", "ignored_files"))
    assert all(path.count("/") + 1 == recipe["depth"] for *_, path in listed if path != ".gitignore")
    assert sum(mode == "100755" for mode, *_ in listed) == recipe["files"] * int(recipe["executables"][:-1]) // 100
    binaries = {path: int(size) for *_, size, path in listed if path.endswith(".bin")}
    assert list(binaries.values()) == [recipe["binary_size"]] * recipe["binaries"]

    links = [f"main:{path}\n" for mode, *_, path in listed if mode == "120000"]
    targets = repository.lines("cat-file", "--batch-check=%(objecttype)", "--follow-symlinks", stdin="".join(links))
    assert targets == ["blob"] * recipe["symlinks"]

    edits = recipe["commits"] - 1
    expected = recipe["binaries"] * min(recipe.get("binary_revisions", 1), recipe["commits"])
    expected += edits * min(recipe.get("binary_changes", 0), recipe["binaries"])
    changed = repository.lines("log", "--format=", "--numstat", "main")
    assert sum(line.startswith("-\t-\t") for line in changed) == expected
    (hot,) = (path for *_, path in listed if "_0." in path)
    assert changed.count(f"1\t1\t{hot}") == edits and f"{recipe['hot_lines']}\t0\t{hot}" in changed


def test_a_binary_is_a_random_block_and_zeros_in_each_mib(project: Project) -> None:
    size = 2 * MIB + 5000
    repository = generate(project, {"like": "shape:large_binary", "binary_size": size, "commits": 9})
    check_storage(repository)
    (path,) = (path for *_, path in entries(repository) if path.endswith(".bin"))
    history = [[version[at:][:MIB] for at in range(0, size, MIB)] for version in versions(repository, path)]
    assert len(history) == 3 and path in repository.lines("show", "--format=", "--name-only", "main")
    for before, after in zip(history, history[1:]):
        assert sum(old != new for old, new in zip(before, after)) == 1
        assert all(len(set(chunk[:4096])) > 250 and set(chunk[4096:]) == {0} for chunk in after)
    fixture = fixture_of(repository)
    assert (fixture["dirty"]["binaries"], fixture["random_binaries"]) == (1, False)


def test_the_committed_rules_ignore_what_the_fixture_says(project: Project) -> None:
    repository = generate(project, "shape:ignored_build_tree", scale=0.05)
    ignored = fixture_of(repository)["ignored"]
    assert (ignored["files_per_folder"], ignored["scattered_files"]) == (500, 500)
    repository.git("clone", ".", project.folder / "clone")
    clone = Repository(project.folder / "clone")
    paths = [f"{folder}/x" for folder in ignored["folders"]] + [f"a/x{ending}" for ending in ignored["endings"]]
    assert clone.lines("check-ignore", *paths, "a/x.c") == ["build/x", "node_modules/x", "a/x.o", "a/x.log"]
    assert len((clone.path / ".gitignore").read_text().splitlines()) == 200
    assert clone.git("ls-files", "--cached", "--ignored", "--exclude-standard") == ""


def test_scale_shrinks_the_shapes_counts_but_no_size(project: Project) -> None:
    fixture = fixture_of(generate(project, "shape:binary_assets", scale=0.05))
    recipe = fixture["recipe"]
    assert (recipe["files"], recipe["binaries"], recipe["binary_size"], recipe["scale"]) == (16, 10, 256 * 1024, 0.05)
    assert fixture["dirty"]["binaries"] == 1 and fixture["random_binaries"] and recipe["random_binaries"]
    assert fixture_of(generate(project, "shape:mass_rename", scale=0.05))["dirty"]["renamed"] == 50


def test_the_estimate_of_a_checkout_is_a_little_high(project: Project) -> None:
    repository = generate(project, {"like": "shape:monorepo", "binaries": 20, "binary_size": "1MiB"}, scale=0.02)
    clone = project.folder / "clone"
    repository.git("clone", ".", clone)
    shutil.rmtree(clone / ".git")
    blocks = sum(max(1, -(-path.lstat().st_size // 4096)) for path in clone.rglob("*"))
    assert 1 <= fixture_of(repository)["checkout_bytes"] / (blocks * 4096) < 1.3


def test_the_shapes_are_what_their_lock_pins(project: Project) -> None:
    record = project.run("--only", "fixture", "--locked", manifest="builtin:scale-shapes")
    assert len(record["steps"]) == 14


@pytest.mark.parametrize(
    "tier, needed",
    [
        *[(f"xl-{name}", XL) for name in ("history", "tree", "deep", "refs", "bigblob")],
        ("xl-combined", BOTH),
        ({"files": 300_000, "depth": 4, "commits": 1}, XL),
        ({"like": "default", "changes": 200}, XL),
        ({"like": "fresh", "min_size": "16MiB", "max_size": "16MiB", "files": 200}, XL),
        ({"like": "xl-refs", "name": "small", "commits": 60_000}, BOTH),
    ],
)
def test_an_xl_size_needs_its_switches(project: Project, tier: Json, needed: list[str]) -> None:
    declare(project, tier)
    project.engine("check", "m.yaml")
    for verb, given in ("run", needed[:-1]), ("pin", needed[1:]):
        assert f"pass {' and '.join(needed)}, or lower" in project.engine(verb, "m.yaml", *given, code=2).stderr


def test_a_switch_or_a_scale_lets_an_xl_tier_run(project: Project) -> None:
    assert set(fixture_of(generate(project, "xl-refs", scale=0.1))["skips"]) == {"clone.full", "gc"}
    project.run("--only", "fixture", "--set", "tiers=xl-refs", "--locked", *XL, manifest="builtin:scale-xl")
    declare(project, {"like": "xl-refs", "depth": 1, "files": 1, "commits": 50_001})
    project.run(*BOTH)


def test_a_repository_that_would_not_fit_is_not_started(project: Project) -> None:
    if shutil.disk_usage(project.folder).free > 250 * 2**30:
        pytest.skip("the largest recipe would fit on this disk")
    declare(project, {"like": "fresh", "binaries": 5, "binary_size": "51GiB", "random_binaries": True})
    assert "needs about 255 GiB of disk, but" in project.engine("run", "m.yaml", *XL, code=1).stderr


@pytest.mark.parametrize(
    "change, message",
    [
        ({"binaries": 1}, "needs a binary_size"),
        ({"binary_revisions": 2, "binary_changes": 1}, "keep one"),
        ({"dirty": {"binaries": 1}}, "more binaries than the 0"),
        ({"binaries": 5, "binary_size": "64GiB"}, "the limit is 256 GiB"),
    ],
)
def test_impossible_binaries_are_refused(project: Project, change: Json, message: str) -> None:
    declare(project, {"like": "fresh", **change})
    assert message in project.engine("check", "m.yaml", code=2).stderr


GROUPS = """
include: [builtin:tiers]
tiers:
  pair: [fresh, shape:tiny_text]
  more: [pair, shape:deep_tree, fresh]
vars: {tiers: [fresh]}
steps:
  fixture: {stage: generate, kind: git-repo, each: {tier: $tiers}, tier: {like: $tier}, scale: 0.01}
  size: {stage: ingest, kind: git-size, inputs: {repo: fixture.repo}, each: {tier: pair}}
  other: {stage: generate, each: {word: [pair]}, run: echo $word > $out, outputs: [out]}
"""


def test_a_group_expands_only_in_an_axis_that_chooses_tiers(project: Project) -> None:
    project.manifest(GROUPS)
    assert set(states(project.run("--set", "tiers=shape:deep_tree,more"))) == {
        *(f"fixture[tier={tier}]" for tier in ("fresh", "shape:tiny_text", "shape:deep_tree")),
        *(f"size[tier={tier}]" for tier in ("fresh", "shape:tiny_text")),
        "other[word=pair]",
    }


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("[fresh, shape:tiny_text]", "[fresh, shape:tiny_txt]", "m.yaml:5:17: unknown tier 'shape:tiny_txt'; did you"),
        ("[fresh, shape:tiny_text]", "[]", "the group 'pair' is empty"),
        ("[fresh, shape:tiny_text]", "[[fresh]]", "a list of names"),
        ("{like: $tier}", "shapes", "'shapes' is a group of tiers, which only an axis takes"),
    ],
)
def test_a_bad_group_is_refused(project: Project, old: str, new: str, message: str) -> None:
    project.manifest(GROUPS.replace(old, new))
    assert message in project.engine("check", "m.yaml", "--set", "tiers=pair", code=2).stderr


def test_a_group_is_listed_with_its_members(project: Project) -> None:
    tiers = {tier["name"]: tier for tier in json.loads(project.engine("list", "tiers", "--json").stdout)["tiers"]}
    assert tiers["shapes"]["group"]["members"] == [name for name in tiers if name.startswith("shape:")]
