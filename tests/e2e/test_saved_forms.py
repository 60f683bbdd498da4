"""Files as editors, Windows and git save them give the same result, or a message that names the cause."""

import json
import shutil
from pathlib import Path
from typing import Callable

import pytest
from evidence import run_sample
from project import ROOT, Project
from timing import git

RELEASE = ROOT / "fixtures/releases/0.2.0"
FORMS: dict[str, Callable[[str], bytes]] = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no last line feed": lambda text: text.rstrip().encode(),
    "blank lines at the end": lambda text: (text + " \n\n").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_changes_nothing(project: Project, form: str) -> None:
    shutil.copytree(RELEASE, project.folder, dirs_exist_ok=True)
    project.write("catalog.yaml", "field_sets:\n  all:\n    for: replay/command\n    compare: [a]\n")
    project.write("profile.yaml", "partition: short\ntime: 10m\n")
    project.write("more/a/golden", '{\n  "a": 1\n}\n')
    project.write("more/a/status", "3\n")
    project.manifest("""
        include: [./catalog.yaml]
        steps:
          parity:
            stage: replay
            inputs: {cases: ./more}
            fields: all
            run: |
              echo '{"a": 1}'
              exit 3
    """)
    for name in ("release.yaml", "release.lock", "runner.key.pub", "m.yaml", "catalog.yaml", "profile.yaml",
                 "more/a/golden", "more/a/status"):
        (project.folder / name).write_bytes(FORMS[form]((project.folder / name).read_text()))
    project.run("--locked", "--only", "all", manifest="release.yaml")
    project.engine("audit", "campaign", "--trust", "runner.key.pub")
    project.engine("run", "m.yaml", "--executor", "slurm", "--profile", "profile.yaml", "--dry-run")
    project.run()


def test_a_golden_that_only_looks_right_names_the_cause(project: Project) -> None:
    cases = {"golden": (b"a\n", b"a\r\n", "golden has CRLF"), "input": (b"a\r\n", b"a\n", "case may have CRLF"),
             "marked": (b"a\n", "a\n".encode("utf-16"), "byte order mark"),
             "composed": ("\u00e9\n".encode(), "e\u0301\n".encode(), "NFC and NFD")}
    for name, (given, golden, _) in cases.items():
        project.write(f"cases/{name}/input", "").write_bytes(given)
        project.write(f"cases/{name}/golden", "").write_bytes(golden)
    project.manifest("steps: {parity: {stage: replay, inputs: {cases: ./cases}, run: cat}}")
    project.run(code=1)
    for case in project.document("parity.report", "replay-command")["cases"]:
        assert cases[case["name"]][2] in case["divergence"]["note"]


def test_published_results_outlast_a_checkout_with_autocrlf(project: Project, tmp_path: Path) -> None:
    run_sample(project)
    git(project.folder, "init", "-q")
    git(project.folder, "add", "results", "m.yaml")
    git(project.folder, "-c", "core.autocrlf=true", "checkout-index", "-a", f"--prefix={tmp_path}/clone/")
    assert b"\r\n" in (tmp_path / "clone/m.yaml").read_bytes()
    assert "trusted key" in project.engine("report", "m", "--results", tmp_path / "clone/results", "--format=md").stdout


def test_a_record_in_another_layout_gives_the_same_report(project: Project) -> None:
    folder = Path(shutil.copytree(ROOT / "fixtures/releases/0.1.0/campaign", project.folder / "c"))
    written = (folder / "campaign.json").read_text()
    reports = []
    for text in (written, json.dumps(json.loads(written), indent=2), written.replace('{"id":"all"', '{\n"id":"all"')):
        (folder / "campaign.json").write_text(text)
        reports.append([project.engine("report", "c", "--format", form).stdout for form in ("md", "csv", "json")])
    assert reports[0] == reports[1] == reports[2]
    assert reports[0][2] == json.dumps(json.loads(reports[0][2]), indent=2, ensure_ascii=False) + "\n"
    (folder / "campaign.json").write_text(written.replace('"step":"all"', '"step":1'))
    assert "steps: item 3: step: expected text" in project.engine("report", "c", code=1).stderr
