"""Prints the summaries of benchmarks.yaml as one Markdown table: table.py FOLDER..."""

import json
import sys
from pathlib import Path


def duration(ns: float) -> str:
    return f"{ns / 1e9:.2f} s" if ns >= 1e9 else f"{ns / 1e6:.0f} ms"


def main() -> None:
    print("| job | usual | memory | tenfold | memory | growth |\n|---|--:|--:|--:|--:|--:|")
    for path in (path for folder in sys.argv[1:] for path in sorted(Path(folder).iterdir())):
        summary = json.loads(path.read_text())
        usual, tenfold = summary["cells"]
        figures = (f"{duration(cell['median_ns'])} | {cell['max_rss_bytes'] >> 20} MiB" for cell in (usual, tenfold))
        growth = tenfold["median_ns"] / usual["median_ns"]
        print(f"| `{summary['axes']['job']}` | {' | '.join(figures)} | {growth:.1f}x |")


if __name__ == "__main__":
    main()
