"""usage: plot_sweep.py AXIS SUMMARY... Prints an SVG of each subject's median time and range along a numeric axis."""

import json
import sys
from html import escape
from pathlib import Path

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 420, 70, 620, 50, 370
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"]

axis = sys.argv[1]
summaries = sorted((json.loads(Path(path).read_text()) for path in sys.argv[2:]), key=lambda s: float(s["axes"][axis]))
points = [(float(s["axes"][axis]), cell) for s in summaries for cell in s["cells"] if cell["median_ns"] is not None]
widest = max(value for value, _ in points) or 1
slowest_ns = max(cell["max_ns"] for _, cell in points)


def x_of(value: float) -> float:
    return round(LEFT + (RIGHT - LEFT) * value / widest, 1)


def y_of(time_ns: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * time_ns / float(slowest_ns), 1)


def label(x: float, y: float, text: str, anchor: str, colour: str = "#333") -> None:
    print(f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>')


print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif"')
print('     font-size="13"><rect width="100%" height="100%" fill="white"/>')
claim = "" if all(summary["claim_eligible"] for summary in summaries) else " (not calibrated: no claim)"
label(LEFT, 25, f"Median time and range, by {axis}{claim}", "start")
for quarter in range(5):
    y = y_of(slowest_ns * quarter / 4)
    print(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>')
    label(LEFT - 8, y + 4, f"{slowest_ns * quarter / 4e6:.3g} ms", "end")
    label(x_of(widest * quarter / 4), BOTTOM + 22, f"{widest * quarter / 4:,.10g}", "middle")
for index, subject in enumerate(dict.fromkeys(cell["subject"] for _, cell in points)):
    colour = COLOURS[index % len(COLOURS)]
    own = [(x_of(value), cell) for value, cell in points if cell["subject"] == subject]
    line = " ".join(f"{x},{y_of(cell['median_ns'])}" for x, cell in own)
    print(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
    for x, cell in own:
        print(f'<path d="M{x} {y_of(cell["min_ns"])}V{y_of(cell["max_ns"])}" stroke="{colour}"/>')
        print(f'<circle cx="{x}" cy="{y_of(cell["median_ns"])}" r="3" fill="{colour}"/>')
    label(own[-1][0] + 10, y_of(own[-1][1]["median_ns"]) + 4, subject, "start", colour)
print("</svg>")
