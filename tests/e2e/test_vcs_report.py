"""The report of time/vcs. tests/unit/vcs/test_growth.c has the arithmetic of growth."""

import pytest
from project import Project


def test_cells_comparisons_and_growth_fit_a_page(project: Project) -> None:
    project.manifest("""
        include: [builtin:subjects, builtin:operations]
        tiers:
          small: {files: 30, depth: 2, commits: 2}
          long: {files: 30, depth: 2, commits: 4000}
        steps:
          fixture: {stage: generate, kind: git-repo, tier: $tier, each: {tier: [small, long]}}
          size: {stage: ingest, kind: git-size, inputs: {repo: fixture.repo}}
          ops:
            stage: time
            kind: vcs
            inputs: {repo: fixture.repo, stats: size.stats}
            subjects: [git, {name: other, like: git}]
            operations: [log.full]
            runs: 12
    """)
    project.run()
    lines = project.engine("report", "m").stdout.splitlines()
    assert max(len(line) for line in lines) <= 100
    rows = [line.split() for line in lines]
    assert ["long", "small", "commits", "2,000x"] in [row[:4] for row in rows]
    assert rows.count("subject runs median floor mde memory oracle t/perf".split()) == 2
    assert rows.count("subject ratio interval mde verdict".split()) == 2
    summary = project.document("ops[tier=long].summary", "summary")
    cell, comparison = [row for row in rows if row[:2] == ["log.full", "other"]][2:4]
    assert cell[-2:] == ["p0001", "p4205"]
    assert float(cell[6].rstrip("%")) == approx_percent(summary["cells"][1]["mde"])
    assert float(comparison[6].rstrip("%")) == approx_percent(summary["comparisons"][0]["mde"])


def approx_percent(share: float) -> object:
    return pytest.approx(100 * share, abs=0.51)
