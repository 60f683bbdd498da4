"""`engine export`, bundles as arguments, and `engine reproduce`."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from evidence import audit, problems, run_sample, stranger, texts, unpack
from project import BUILD, Json, Project, states, validate
from timing import git


def reproduce(project: Project, *arguments: str | Path, code: int = 0) -> Json:
    difference = json.loads(project.engine("reproduce", "--json", *arguments, code=code).stdout)
    validate("difference", difference)
    return difference


def changes(difference: Json) -> str:
    return "\n".join(f"{step['id']}: {item['text']}" for step in difference["steps"]
                     for item in step["changes"] + step["results"])


def hand_over(project: Project, tmp_path: Path) -> tuple[Project, list[str]]:
    """Gives a stranger the bundle, and removes the project."""
    reader = stranger(tmp_path / "reader")
    project.engine("export", "m", "-o", reader.folder / "b.tar.zst")
    shutil.rmtree(project.folder)
    return reader, ["b.tar.zst", "--trust", f"{project.key}.pub"]


def test_every_command_takes_a_bundle_and_a_campaign_folder_reproduces_too(project: Project, tmp_path: Path) -> None:
    copy = shutil.copytree(run_sample(project), tmp_path / "copy", symlinks=True)
    summary = project.get("speed.summary")
    reader, trusted = hand_over(project, tmp_path)
    assert reader.get("speed.summary", "b.tar.zst") == summary
    assert "export --all" in reader.engine("get", "b.tar.zst", "part[n=1].part", code=1).stderr
    assert "speed" in reader.engine("report", "b.tar.zst").stdout
    reader.engine("compare", "b.tar.zst", copy)
    reader.engine("export", "b.tar.zst", "-o", "again.tar.zst")
    assert (reader.folder / "again.tar.zst").read_bytes() == (reader.folder / "b.tar.zst").read_bytes()
    assert reproduce(reader, copy, *trusted[1:], "-o", "mine")["equal_outputs"] == 3
    audit(reader, "mine/m")
    assert not list(Path(reader.env["TMPDIR"]).iterdir()) and not (reader.folder / "results").exists()


def test_reproduce_needs_nothing_of_the_project(project: Project, tmp_path: Path) -> None:
    project.write("repo/a", "committed\n")
    git(project.folder / "repo", "init", "-q")
    git(project.folder / "repo", "add", ".")
    git(project.folder / "repo", "commit", "-qm", "first")
    (project.folder / "large").write_bytes(bytes(5 << 20))
    project.write("odd/tool", "#!/bin/sh\necho ran\n", executable=True)
    (project.folder / "odd/é").write_text("accent")
    (project.folder / os.fsdecode(b"odd/caf\xe9" + b"n" * 200)).write_text("latin")
    (project.folder / "odd/link").symlink_to("../outside")
    project.write("lib/bin/tool", "#!/bin/sh\n", executable=True)
    project.write("lib/catalog.yaml", """
        include: [builtin:tiers]
        tiers: {default: {like: default, files: 5, commits: 3}}
    """)
    project.write("sub/m.yaml", """
        version: 1
        name: m
        include: [../lib/catalog.yaml]
        vars: {words: [a], repository: none, tool: none}
        steps:
          tiny: {stage: generate, kind: git-repo, tier: {like: default, branches: 1, tags: 0, depth: 1}}
          real: {stage: ingest, kind: git-repo, repository: $repository}
          size: {stage: ingest, kind: git-size, inputs: {repo: real.repo}}
          use:
            stage: generate
            each: {word: $words, blank: [null]}
            inputs: {large: ../large, odd: ../odd, program: ../odd/tool, repo: real.repo}
            tools: [$tool]
            run: (wc -c < $large; cat $odd/caf*; $program; git -C $repo show HEAD:a; echo $word $blank) > $o
            outputs: [o]
    """)
    project.run("--set", "words=b,c", "--set", "repository=repo", "--set", "tool=lib/bin/tool", manifest="sub/m.yaml")
    assert "source 'large': it is not in the campaign" in project.engine("reproduce", "m", "--work", "w", code=1).stderr
    reader, trusted = hand_over(project, tmp_path)
    assert "source" not in texts(audit(reader, *trusted)["unchecked"])
    difference = reproduce(reader, *trusted, "-o", "again")
    assert (difference["equal_outputs"], changes(difference)) == (5, "")
    again = states(json.loads((reader.folder / "again/m/latest/campaign.json").read_text()))
    assert again.pop("real") == "cached" and set(again.values()) == {"ran"}

    folder = unpack(reader.folder / "b.tar.zst", tmp_path / "unpacked")
    next(path for path in folder.glob("objects/*/*") if path.stat().st_size == 5 << 20).unlink()
    assert "of source 'large', is missing" in problems(reader, folder, *trusted[1:])


def test_reproduce_goes_on_past_differences_and_names_them(project: Project, tmp_path: Path) -> None:
    tool = tmp_path / "bin/tool"
    tool.parent.mkdir()
    tool.write_text("#!/bin/sh\necho 100\n")
    tool.chmod(0o755)
    project.env["PATH"] = f"{tool.parent}:{project.env['PATH']}"
    project.manifest("""
        steps:
          a: {stage: generate, run: mkdir $o; tool > $o/figure; echo > $o/same, outputs: [o], publish: [o]}
          b: {stage: generate, inputs: {i: a.o}, run: cp $i/same $o, outputs: [o]}
          c: {stage: generate, run: test $(tool) = 100}
          luck: {stage: generate, run: date +%N > $o, outputs: [o], deterministic: false}
          speed: {stage: time, subjects: {old: echo 100, new: tool}, runs: 8, judge: [cost],
                  metrics: {cost: {pattern: '[0-9]+', better: lower}}}
    """)
    project.engine("pin", "m.yaml")
    project.run()
    reader, trusted = hand_over(project, tmp_path)
    reader.env["PATH"] = project.env["PATH"]
    tool.write_text("#!/bin/sh\necho 200\n")
    difference = reproduce(reader, *trusted, code=1)
    assert sorted(step["id"] for step in difference["steps"] if not step["agrees"]) == ["a", "c", "speed"]
    for words in ("a: program 'tool' changed", "a: 'figure' in output 'o' changed", "c: it went from passed to failed"):
        assert words in changes(difference)


def test_nothing_of_an_untrusted_bundle_is_run(project: Project, tmp_path: Path) -> None:
    mark = tmp_path / "mark"
    project.manifest(f"""
        steps:
          s: {{stage: time, subjects: [touch {mark}], runs: 1}}
          gate: {{stage: publish-gate, of: [s]}}
    """)
    project.run()
    reader, trusted = hand_over(project, tmp_path)
    mark.unlink()
    audit(reader, *trusted)
    reader.engine("report", "b.tar.zst")
    assert "is not trusted" in reader.engine("reproduce", "b.tar.zst", code=3).stderr
    assert not mark.exists()


def test_export_refuses_a_damaged_campaign_and_a_place_inside_it(project: Project) -> None:
    project.manifest("steps: {a: {stage: generate, run: 'true'}}")
    folder = Path(project.run()["campaign"])
    assert "inside the campaign" in project.engine("export", "m", "-o", folder / "new/b", code=2).stderr
    audit(project, "m")
    (folder / "extra").write_text("")
    assert "'extra' was added" in project.engine("export", "m", "-o", "b", code=3).stderr


def test_export_writes_no_bundle_that_is_too_deep_to_unpack(project: Project) -> None:
    project.manifest("steps: {a: {stage: generate, run: mkdir -p $o/%s, outputs: [o]}}" % ("d/" * 498))
    project.run()
    assert "more than 500 deep" in project.engine("export", "m", "--all", "-o", "b", code=1).stderr
    assert not list(project.folder.glob("b*"))
    subprocess.run(["rm", "-r", project.folder / ".engine"], check=True)  # too deep for Python


def entry(name: str, kind: bytes = tarfile.REGTYPE, target: str = "", size: int = 0) -> tarfile.TarInfo:
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.size = kind, target, size
    return info


def test_unpacking_stays_in_its_folder_and_within_its_limit(tmp_path: Path) -> None:
    reader = stranger(tmp_path / "reader")
    reader.env["ENGINE_BUNDLE_LIMIT"] = "1MiB"
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_text("mine")
    deep = "campaign/files/a/link"
    cases = [
        ([entry("../../outside/new")], "leads out of it"),
        ([entry(f"{outside}/new")], "leads out of it"),
        ([entry("campaign", tarfile.SYMTYPE, str(outside))], "is a link"),
        ([entry(deep, tarfile.SYMTYPE, str(outside)), entry(f"{deep}/new")], "symlink"),
        ([entry(deep, tarfile.SYMTYPE, f"{outside}/file"), entry(deep)], "twice"),
        ([entry(deep, tarfile.SYMTYPE, str(outside)), entry(deep, tarfile.DIRTYPE), entry(f"{deep}/new")], ""),
        ([entry(deep, tarfile.LNKTYPE, f"{outside}/file")], "is a link"),
        ([entry("campaign/campaign.json", tarfile.FIFOTYPE)], "special file"),
        ([entry("huge", size=1 << 40)], "more than 1.00 MiB"),
        ([entry(f"{i}") for i in range(300)], "more than 1.00 MiB"),
        ([entry("a/" * 600)], "too long"),
    ]
    for entries, words in cases:
        archive = io.BytesIO(b"".join(info.tobuf(tarfile.GNU_FORMAT) for info in entries) + bytes(1024))
        subprocess.run(["zstd", "-qfo", reader.folder / "b"], input=archive.getvalue(), check=True)
        assert words in problems(reader, "b")
        assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("file", "mine")]
        assert not list(Path(reader.env["TMPDIR"]).iterdir())


@pytest.mark.parametrize("signal", [2, 9])
def test_a_killed_reader_leaves_no_unpacked_bundle(project: Project, tmp_path: Path, signal: int) -> None:
    project.manifest("steps: {a: {stage: generate, run: seq 100000 > $o, outputs: [o], publish: [o]}}")
    project.run()
    reader, _ = hand_over(project, tmp_path)
    with reader.start("get", "b.tar.zst", "a.o", start_new_session=True) as process:
        assert process.stdout and process.stdout.readline() == "1\n"
        assert list(Path(reader.env["TMPDIR"]).iterdir())
        os.killpg(process.pid, signal)
    deadline = time.monotonic() + 60
    while list(Path(reader.env["TMPDIR"]).iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_step_with_a_plugin_runs_again_with_the_plugin_that_it_had(project: Project, tmp_path: Path) -> None:
    shutil.copy(BUILD / "lib/engine/cbst/model.so", project.folder / "mine.so")
    project.write("sub/m.yaml", """
        version: 1
        name: m
        include: [builtin:policies]
        vars: {store: none}
        steps:
          t: {stage: generate, kind: cbst-trace, policy: escher_gpu, ops: 20}
          own: {stage: replay, kind: cbst, inputs: {traces: t.trace}, store: $store}
          shipped: {stage: replay, kind: cbst, inputs: {traces: t.trace}, store: model}
          gate: {stage: publish-gate, of: [own, shipped]}
    """)
    project.run("--set", "store=mine.so", manifest="sub/m.yaml")
    reader, trusted = hand_over(project, tmp_path)
    assert audit(reader, *trusted)["checked"]["results"] == 2
    assert changes(reproduce(reader, *trusted, "-o", "again")) == ""
    again = json.loads((reader.folder / "again/m/latest/campaign.json").read_text())
    assert {(step["state"], step.get("ingested")) for step in again["steps"]} == {("ran", None)}


def test_reproduce_leaves_out_what_a_failed_campaign_had_skipped(project: Project) -> None:
    project.manifest("steps: {a: {stage: generate, run: 'false'}, b: {stage: generate, run: 'true'}}")
    assert states(project.run("-j1", code=1)) == {"a": "failed", "b": "skipped"}
    assert changes(reproduce(project, "m")) == ""
    assert "Not run: 1 step that the campaign had skipped" in project.engine("reproduce", "m").stderr
