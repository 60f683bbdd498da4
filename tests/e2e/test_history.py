"""`engine history`, on real campaigns whose judged figure is read from a file."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from project import Json, Project, validate
from timing import git

BEFORE = [1000, 1004, 997, 1002, 995, 1008, 1001, 999, 1003, 996, 1080, 1005, 998, 1000, 1006, 994, 1002, 1001, 997,
          1003]
RECENT = [1041, 1038, 1046, 1035, 1043]


def start(project: Project) -> None:
    project.manifest("""
        steps:
          trend:
            stage: time
            inputs: {old: ./old, new: ./new, data: ./data}
            subjects: {reference: cat $old $data, tonight: cat $new $data}
            metrics: {cost: {pattern: "([0-9]+)", better: lower}}
            judge: cost
            runs: 1
            warmup: 0
    """)
    project.write("old", "1000")
    project.write("data", " small")


def night(project: Project, cost: int = 1000) -> Path:
    project.write("new", str(cost))
    return Path(json.loads(project.engine("run", "m.yaml", "--json").stdout)["campaign"])


def history(project: Project, *options: str) -> Json:
    value = json.loads(project.engine("history", "m", "--json", *options).stdout)
    validate("history", value)
    return value


def test_a_step_is_suspected_at_its_first_night(project: Project) -> None:
    start(project)
    ids = [night(project, cost).name for cost in BEFORE + RECENT]
    series, = history(project)["series"]
    assert [round(1000 * point["ratio"]) for point in series["points"]] == BEFORE + RECENT
    suspect, = series["suspects"]
    assert (suspect["before"], suspect["campaign"], suspect["u"], suspect["worse"]) == (ids[19], ids[20], 95, True)
    assert suspect["shift"] == pytest.approx(1.039960, abs=1e-6)
    for form in ("text", "md", "html"):
        text = project.engine("history", "m", "--format", form).stdout
        assert "1 suspected change point in 25 campaigns" in text and "Suspect (no claim): +4.0%" in text
        assert text.count("dot hollow" if form == "html" else "○") == 25
    assert "too few rounds to compare" in project.engine("compare", "m", "m").stdout.splitlines()[0]
    assert ids[-1] in project.engine("history", "m").stdout
    assert "needs 1 more" in project.engine("history", "m", "--last", "24").stdout
    series, = history(project, "--confirmed", ids[20])["series"]
    assert not series["suspects"] and [point["segment"] for point in series["points"]] == [0] * 20 + [1] * 5


def test_a_new_reference_or_fixture_starts_a_segment_and_a_new_subject_does_not(project: Project) -> None:
    start(project)
    for name, text in (("new", ""), ("new", ""), ("old", "900"), ("data", " large"), ("new", "")):
        project.write(name, text)
        night(project, 1000 + len(list(project.folder.glob("results/m/2*"))))
    assert [point.get("starts_segment") for point in history(project)["series"][0]["points"]] == [
        None, None, "new reference (input 'old')", "new fixture (input 'data')", None]


def test_a_reference_that_is_built_again_into_other_bytes_is_the_same_one(project: Project) -> None:
    start(project)
    text = (project.folder / "m.yaml").read_text().replace("old: ./old", "old: build.out")
    project.write("m.yaml", text.replace("steps:", """steps:
  build: {stage: generate, inputs: {old: ./old}, run: cat $old > $out; echo " $PWD" >> $out, outputs: [out]}"""))
    builds = set()
    for source in ("1000", "1000", "900"):
        project.write("old", source)
        night(project)
        builds.add(project.get("build.out"))
        shutil.rmtree(project.folder / ".engine")
    assert len(builds) == 3
    assert [point["segment"] for point in history(project)["series"][0]["points"]] == [0, 0, 1]


def test_only_sound_campaigns_are_read(project: Project) -> None:
    start(project)
    sound, edited, resealed, cut = (night(project) for _ in range(4))
    for path in (edited / "steps/trend/summary.json", resealed / "campaign.json"):
        path.write_text(path.read_text() + " ")
    (cut / "campaign.json").write_text("{")
    shutil.copytree(sound, sound.with_name("3000"))
    value = history(project)
    assert [point["campaign"] for point in value["series"][0]["points"]] == [sound.name]
    assert [entry["campaign"] for entry in value["left_out"]] == [edited.name, resealed.name, cut.name, "3000"]
    assert "Left out as not sound: 4 campaigns" in project.engine("history", "m").stdout
    night(project)
    assert [point["segment"] for point in history(project, "--confirmed", cut.name)["series"][0]["points"]] == [0, 1]


def test_a_night_counts_once_and_has_the_commits_behind_a_gather(project: Project) -> None:
    git(project.folder, "init", "-q", "repo")
    git(project.folder / "repo", "commit", "-qm", "first", "--allow-empty")
    project.manifest("""
        steps:
          source: {stage: ingest, kind: git-revision, repository: repo, revision: HEAD}
          part: {stage: generate, each: {n: [1, 2]}, inputs: {tree: source.tree}, run: touch $o, outputs: [o]}
          trend: {stage: time, gather: {parts: part.o}, subjects: ['true', ls], judge: [wall, wall], runs: 1}
    """)
    project.run()
    point, = history(project)["series"][0]["points"]
    head = git(project.folder / "repo", "rev-parse", "HEAD").strip()
    assert point["commits"] == [{"revision": "HEAD", "commit": head}]


def test_without_a_trusted_signature_the_summary_must_follow_from_the_rows(project: Project) -> None:
    start(project)
    project.engine("keygen", "-o", "other")
    own_key, project.env["ENGINE_KEY"] = project.env["ENGINE_KEY"], str(project.folder / "other")
    folder = night(project, 2000)
    project.env["ENGINE_KEY"] = own_key
    assert (history(project)["untrusted"], history(project, "--trust", "other.pub")["untrusted"]) == (1, 0)

    record = json.loads((folder / "campaign.json").read_text())
    del record["signer"]
    (folder / "provenance.json").unlink()
    (folder / "campaign.json").write_text(json.dumps(record))
    assert history(project)["campaigns"] == 1
    summary = folder / "steps/trend/summary.json"
    summary.write_text(summary.read_text().replace('"ratio": 2', '"ratio": 1'))
    record["steps"][0]["outputs"]["summary"]["sha256"] = hashlib.sha256(summary.read_bytes()).hexdigest()
    (folder / "campaign.json").write_text(json.dumps(record))
    assert "does not follow from the rows" in history(project)["left_out"][0]["reason"]


def test_a_lone_subject_shows_its_times_and_a_wrong_name_is_refused(project: Project) -> None:
    project.manifest("steps:\n  t: {stage: time, subjects: {only: 'true'}, runs: 1}")
    project.run()
    assert "no reference" in project.engine("history", "m").stdout
    assert "no campaigns named 'n'" in project.engine("history", "n", code=2).stderr
    assert "--confirmed" in project.engine("history", "m", "--confirmed", "x", code=2).stderr
