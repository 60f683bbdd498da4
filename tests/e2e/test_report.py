"""`engine report` in each format, read back with parsers that share no code with the engine."""

import csv
import html.parser
import io
import json
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from project import Json, Project

FORMATS = ["text", "md", "html", "csv", "json", "junit"]
ODD_NAMES = ["<script>alert(1)</script> & \"x\"", "=HYPERLINK(\"http://x.invalid\",1)", "@octocat #1 | [a](b)",
             "\x1b[2Jbell\x07 \u202e\uffff"]


def costs(subjects: dict[str, int]) -> Json:
    """A time step whose judged figures are the ones given, whatever the host's load."""
    return {"stage": "time", "subjects": {name: f"echo {cost}" for name, cost in subjects.items()}, "runs": 8,
            "warmup": 0, "metrics": {"cost": {"pattern": "([0-9]+)", "better": "lower"}}, "judge": "cost"}


def run(project: Project, steps: Json, code: int = 0, **top: Json) -> Json:
    project.write("m.yaml", json.dumps({"version": 1, "name": "m", "steps": steps, **top}))
    return project.run("-k", code=code)


def report(project: Project, form: str, campaign: str | Path = "m") -> str:
    return project.engine("report", campaign, "--format", form).stdout


class Page(html.parser.HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.texts: list[str] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    def of_class(self, name: str) -> list[dict[str, str | None]]:
        return [attributes for _, attributes in self.tags if name in (attributes.get("class") or "").split()]


def junit_cases(project: Project) -> dict[str, ElementTree.Element]:
    root = ElementTree.fromstring(report(project, "junit"))
    cases = root.findall("testsuite/testcase")
    assert int(root.attrib["tests"]) == len(cases)
    assert int(root.attrib["failures"]) == len(root.findall(".//failure"))
    assert int(root.attrib["skipped"]) == len(root.findall(".//skipped"))
    return {case.attrib["name"]: case[0] for case in cases}


@pytest.fixture(scope="module")
def odd(tmp_path_factory: pytest.TempPathFactory) -> Project:
    project = Project(tmp_path_factory.mktemp("odd") / "project")
    speed = costs({"base": 100, **{name: 150 for name in ODD_NAMES}})
    run(project, {"speed": speed, "gate": {"stage": "publish-gate", "of": ["speed"]}}, description=ODD_NAMES[0])
    return project


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_marks_what_is_no_claim(odd: Project, form: str) -> None:
    text = report(odd, form)
    assert "development_only_loaded_host" in text
    if form == "json":
        assert json.loads(text)["steps"][0]["documents"]["summary"]["claim_eligible"] is False
        return
    verdicts = re.findall(r"(?:1\.50x worse|,slower)(.{11})", text)
    assert len(verdicts) >= len(ODD_NAMES) and set(verdicts) == {" (no claim)"}
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e\uffff]", text)


def test_html_is_one_page_with_names_as_text_and_its_parts_in_order(odd: Project) -> None:
    text = report(odd, "html")
    page = Page(text)
    assert set(ODD_NAMES[:3]) < set(page.texts)
    assert not {"script", "link", "img", "iframe"} & {tag for tag, _ in page.tags}
    assert all((attributes.get("href") or "#").startswith("#") for _, attributes in page.tags)
    assert "url(" not in text and "@import" not in text
    for drawing in re.findall("<svg.*?</svg>", text, re.S):
        ElementTree.fromstring(drawing)
    body = text.partition("</header>")[2]
    parts = ["Passed the gate", "development_only", "Ratios", "Distributions", "<h2>Steps", "signed by the trusted key"]
    assert sorted(parts, key=body.index) == parts
    assert len(page.of_class("hollow")) == len(ODD_NAMES)


def test_csv_has_the_figures_and_no_formula(odd: Project) -> None:
    rows = list(csv.DictReader(io.StringIO(report(odd, "csv"))))
    ratios = [row for row in rows if row["type"] == "ratio"]
    assert [row["subject"] for row in ratios[:3]] == [ODD_NAMES[0], "'" + ODD_NAMES[1], "'" + ODD_NAMES[2]]
    assert [float(ratios[0][key]) for key in ("value", "low", "high")] == pytest.approx([1.5] * 3)
    figures = {row["metric"]: row["value"] for row in rows if row["type"] == "figure" and row["subject"] == "base"}
    assert figures["cost"] == "100"
    assert float(figures["wall"]) == odd.document("speed.summary", "summary")["cells"][0]["median_ns"]


def test_junit_skips_what_is_no_claim(odd: Project) -> None:
    cases = junit_cases(odd)
    assert cases[f"{ODD_NAMES[0]} / base, cost"].tag == "skipped"
    assert (cases["gate"].tag, cases["base"].tag) == ("system-out", "system-out")


def test_a_claim_is_drawn_where_its_figures_say_and_fails_only_by_the_gate(project: Project) -> None:
    steps = {"speed": costs({"old": 100, "half": 50, "twice": 200}),
             "calibration": {"stage": "calibrate", "of": "speed", "policy": "lax"},
             "gate": {"stage": "publish-gate", "of": ["speed"], "require": {"max_regression": "5%"}}}
    run(project, steps, code=3, policies={"lax": {"min_runs": 10}})
    if not project.document("speed.summary", "summary")["claim_eligible"]:
        pytest.skip("the twins' wall times differed by chance")
    page = Page(report(project, "html"))
    assert "Refused" in page.texts and not any("no claim)" in text for text in page.texts)
    half, twice = (float((dot["cx"] or "").rstrip("%")) for dot in page.of_class("dot"))
    one = float((page.of_class("one")[0]["x1"] or "").rstrip("%"))
    assert half < one and one - half == pytest.approx(twice - one, abs=0.02)
    cases = junit_cases(project)
    assert [name for name, case in cases.items() if case.tag == "failure"] == ["gate"]
    assert "'twice' against 'old'" in cases["gate"].attrib["message"]


def test_failures_and_mismatches_of_a_matrix(project: Project) -> None:
    project.write("cases/sum/golden", "3\n")
    steps = {"seeds": {"stage": "generate", "each": {"n": {"from": 1, "to": 30}}, "outputs": ["out"],
                       "run": "echo went wrong at $n; test $n != 7; touch $out"},
             "all": {"stage": "generate", "gather": {"parts": "seeds.out"}, "run": "true"},
             "parity": {"stage": "replay", "inputs": {"cases": "./cases"}, "run": "echo 4"}}
    run(project, steps, code=1)
    cases = junit_cases(project)
    assert {name for name, case in cases.items() if case.tag == "failure"} == {"seeds[n=7]", "parity", "sum"}
    assert cases["all"].tag == "skipped" and "went wrong at 7" in (cases["seeds[n=7]"].text or "")
    page = Page(report(project, "html"))
    assert len(page.of_class("name")) == len(steps) and "1 failed, 29 ran" in page.texts
    assert "| sum |" in report(project, "md").partition("### Mismatches")[2].partition("<details>")[0]


def test_a_checkout_of_published_results_has_reports_and_a_history(project: Project) -> None:
    run(project, {"speed": costs({"a": 1, "b": 2}), "ungated": costs({"c": 1, "d": 2}),
                  "gate": {"stage": "publish-gate", "of": ["speed"]}})
    for command in ("init -q", "add results", "checkout-index -a --prefix=clone/"):
        subprocess.run(["git", *command.split()], cwd=project.folder, check=True)
    shutil.rmtree(project.folder / "results")
    folder, = (project.folder / "clone/results/m").glob("2*")
    for form in FORMATS:
        assert "cost" in report(project, form, folder)
    text = report(project, "text", folder)
    assert "This copy of the campaign lacks 3 files" in text and "Against a" in text and "Against c" not in text
    assert "speed, b / a, cost" in project.engine("history", folder.parent).stdout
    (folder / "steps/speed/summary.json").unlink()
    assert "summary.json" in project.engine("report", folder, code=1).stderr


def test_a_bundle_reports_like_its_folder(odd: Project) -> None:
    odd.engine("export", "m", "-o", "m.tar.zst")
    assert report(odd, "html", "m.tar.zst") == report(odd, "html")


def test_an_edited_record_and_an_unknown_format_are_refused(project: Project) -> None:
    record = Path(run(project, {"s": {"stage": "generate", "run": "false"}}, code=1)["campaign"]) / "campaign.json"
    assert "text, md, html, json, csv, junit" in project.engine("report", "m", "--format", "pdf", code=2).stderr
    record.write_text(record.read_text().replace('"failed"', '"ok"', 1))
    assert "changed since it was signed" in project.engine("report", "m", "--format", "html", code=1).stderr


def test_the_graph_has_no_edge_from_a_step_whose_name_only_starts_alike(project: Project) -> None:
    project.manifest("""
        steps:
          a: {stage: generate, run: 'true'}
          a.b: {stage: generate, run: touch $out, outputs: [out]}
          c: {stage: generate, inputs: {x: a.b.out}, run: 'true'}
    """)
    project.run()
    page = project.engine("report", "m", "--format=html").stdout
    assert page.split('<path d="')[1].split('"')[0].count("M") == 1
