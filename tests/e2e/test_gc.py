"""What `engine gc` frees and what it spares."""

import json
import shutil
from pathlib import Path

from ordeal import EXPECTED, write_ordeal
from project import Json, Project, ran
from steps import Pause, command, write_steps


def gc(project: Project, *options: str) -> Json:
    return json.loads(project.engine("gc", "--json", *options).stdout)


def contents(project: Project) -> list[str]:
    return sorted(path.read_text().strip() for path in project.folder.glob(".engine/objects/*/*"))


def run_three(project: Project) -> list[Path]:
    project.write("in.txt", "source")
    write_steps(project, {"n": 0}, s=command("echo log$n; echo out$n > $out", inputs={"x": "./in.txt"}))
    return [Path(project.run("--set", f"n={n}")["campaign"]) for n in (1, 2, 3)]


def test_by_default_only_what_no_campaign_names_is_freed(project: Project) -> None:
    shutil.rmtree(run_three(project)[0])
    before = contents(project)
    assert gc(project, "--dry-run")["freed"] == {"objects": 2, "bytes": 10} and contents(project) == before
    assert "Freed 2 objects" in project.engine("gc").stdout
    assert contents(project) == ["log2", "log3", "out2", "out3", "source"]
    assert len((project.folder / ".engine/journal").read_text().split()) == 2 * 3
    assert ran(project.run("--set", "n=2")) == [] and ran(project.run("--set", "n=1")) == ["s"]


def test_a_campaign_is_released_only_if_every_rule_allows_it(project: Project) -> None:
    campaigns = run_three(project)
    campaigns[0].rename(campaigns[0].with_name("20200101T000000.000000Z-1"))
    assert gc(project, "--keep", "3", "--older-than", "365d")["campaigns_released"] == 0
    assert gc(project, "--keep", "1", "--older-than", "365d")["campaigns_released"] == 1
    assert contents(project) == ["log2", "log3", "out2", "out3", "source"]
    assert gc(project, "--keep", "1")["campaigns_released"] == 2
    assert contents(project) == ["log3", "out3", "source"] and campaigns[1].exists()
    gc(project, "--older-than", "0s")
    assert contents(project) == []


def test_campaigns_in_another_results_folder_are_kept_even_after_a_move(project: Project) -> None:
    write_steps(project, s=command("echo other > $out"))
    project.run("--results", "elsewhere")
    moved = Project(project.folder.rename(project.folder.with_name("moved")))
    gc(moved, "--keep", "0")
    assert contents(moved) == ["other"]


def test_a_running_campaign_keeps_what_it_has_made_or_found(project: Project) -> None:
    pause = Pause(project)
    write_steps(
        project,
        found=command("echo found > $out"),
        made=command("echo made > $out"),
        slow=command(f"{pause.shell}; : > $out", inputs={"a": "found.out", "b": "made.out"}),
        last=command("cat $a $b > $out", inputs={"a": "found.out", "b": "made.out", "c": "slow.out"}),
    )
    project.run("--only", "found")
    with project.start("run", "m.yaml") as process:
        pause.await_step()
        assert gc(project, "--keep", "0")["freed"]["objects"] == 0
        pause.release()
        process.communicate()
    assert process.returncode == 0 and project.get("last.out") == "found\nmade\n"


def test_rival_runs_and_collectors_never_fail(project: Project) -> None:
    write_ordeal(project)
    for _ in range(5):
        rivals = [project.start("run", "m.yaml", "--json") for _ in range(2)]
        while any(rival.poll() is None for rival in rivals):
            gc(project, "--keep", "0")
        for rival in rivals:
            stdout, stderr = rival.communicate()
            assert rival.returncode == 0, stderr
            assert Path(json.loads(stdout)["campaign"], "files/all/out").read_text() == EXPECTED


def test_bad_options_are_named_and_no_work_folder_is_made(project: Project) -> None:
    assert "--keep" in project.engine("gc", "--keep", "-1", code=2).stderr
    assert "30d" in project.engine("gc", "--older-than", "30", code=2).stderr
    assert gc(project)["freed"]["objects"] == 0 and not (project.folder / ".engine").exists()
