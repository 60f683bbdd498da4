"""The shipped manifests and templates that time commands, at small sizes."""

from xml.etree import ElementTree

from project import Project


def test_commands(project: Project) -> None:
    project.run("--set", "lines=2000", manifest="builtin:commands")
    cells = project.document("speed.summary", "summary", "commands")["cells"]
    assert [cell["oracle_ok"] for cell in cells] == [True] * 3


def test_server(project: Project) -> None:
    project.env["PATH"] = "/usr/bin:/bin"
    project.run("--set", "requests=20", "--only", "load", manifest="builtin:server")
    summary = project.document("load.summary", "summary", "server")
    assert [comparison["metric"] for comparison in summary["comparisons"]] == ["throughput", "latency"]
    assert all(cell["metrics"]["throughput"]["min"] > 0 for cell in summary["cells"])


def test_sweep_publishes_its_plot(project: Project) -> None:
    project.run("--set", "sizes=100,2000", manifest="builtin:sweep")
    chart = ElementTree.parse(project.folder / "results/sweep/latest/files/plot/sweep.svg")
    assert len(chart.findall("{*}circle")) == 4
    assert {"fast", "best"} < {text.text for text in chart.findall("{*}text")}


def test_the_timing_template(project: Project) -> None:
    project.engine("init")
    project.run("--set", "lines=1000", "--only", "calibration", manifest="timing.yaml")
    record = project.document("calibration.record", "calibration", "timing")
    assert [subject["subject"] for subject in record["subjects"]] == ["usual", "fast"]
