"""What each release wrote must open in every later one. Nothing here depends on the machine."""

import json
import shutil
from pathlib import Path

import pytest
from evidence import audit, copy_of, texts
from project import ROOT, Project, validate

RELEASES = sorted(path for path in (ROOT / "fixtures/releases").iterdir() if path.is_dir())
SIGNED = [release for release in RELEASES if release.name != "0.1.0"]


def name(release: Path) -> str:
    return release.name


def test_this_release_has_a_folder(project: Project) -> None:
    assert project.engine("--version").stdout.split()[1] in map(name, RELEASES)


@pytest.mark.parametrize("release", RELEASES, ids=name)
def test_its_campaign_is_reported(project: Project, release: Path) -> None:
    for campaign in [release / "campaign", *release.glob("*.tar.zst")]:
        for form in ("text", "md", "html", "csv", "junit"):
            assert "sort" in project.engine("report", campaign, "--format", form).stdout
        record = json.loads(project.engine("report", campaign, "--json").stdout)
        validate("campaign", record)
        assert (record["engine"], record["status"]) == (release.name, "ok")
        assert project.get("all.text", str(campaign)).split() == [str(n) for n in [*range(1, 21), *range(2, 21)]]
        project.engine("compare", RELEASES[0] / "campaign", campaign)


@pytest.mark.parametrize("release", RELEASES, ids=name)
def test_its_manifest_still_meets_its_lock(project: Project, release: Path) -> None:
    shutil.copytree(release, project.folder, dirs_exist_ok=True)
    project.engine("check", "release.yaml")
    record = project.run("--locked", "--only", "all", manifest="release.yaml")
    assert [step["pin"] for step in record["steps"]] == ["applies"] * 3


def test_a_mended_kind_runs_again_and_keeps_its_pins(project: Project) -> None:
    shutil.copytree(RELEASES[1], project.folder, dirs_exist_ok=True)
    (step,) = project.run("--locked", "--only", "parity", manifest="release.yaml")["steps"]
    assert (step["identity"]["mends"], step["pin"]) == (1, "applies")
    assert audit(project, "release")["checked"]["pins"] == 1
    assert "mended a fault" in project.engine("compare", "release.tar.zst", "release").stdout


@pytest.mark.parametrize("release", SIGNED, ids=name)
def test_its_campaign_is_audited_in_full(project: Project, release: Path) -> None:
    trust = ("--trust", str(release / "runner.key.pub"))
    whole = audit(project, release / "release.tar.zst", *trust)
    assert whole["unchecked"] == []
    assert [whole["checked"][what] for what in ("keys", "pins", "results", "verdicts")] == [8, 4, 3, 2]
    assert texts(audit(project, release / "campaign", *trust)["unchecked"]).splitlines() == [
        "numbers[first=1]: output 'text' is not in the campaign or the work folder",
        "numbers[first=2]: output 'text' is not in the campaign or the work folder",
        "None: the run left out 2 steps of its manifest, such as parity"]


def test_the_unsigned_campaign_has_no_other_fault(project: Project) -> None:
    findings = audit(project, RELEASES[0] / "campaign", code=3)
    assert [problem["text"][:14] for problem in findings["problems"]] == ["it is unsigned"]
    assert (findings["checked"]["keys"], findings["checked"]["results"]) == (6, 2)
    assert "did not keep its manifest" in texts(findings["unchecked"])


def test_what_another_version_keeps_from_being_checked_is_said_first(project: Project) -> None:
    folder = copy_of(RELEASES[0] / "campaign", project.folder / "c")
    record = json.loads((folder / "campaign.json").read_text())
    record["steps"][:0] = [{**record["steps"][0], "id": f"copy{i}"} for i in range(20)]
    (folder / "campaign.json").write_text(json.dumps(record))
    findings = project.engine("audit", "c", code=3).stdout
    assert "Not checked\n-----------\n  - its recipes, graph and verdicts" in findings
