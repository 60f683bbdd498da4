"""Prints the summaries of the time steps of benchmarks.yaml as one table: table.py FOLDER..."""

import json
import sys
from pathlib import Path

from figures import duration, heading, ratio, row


def main() -> None:
    heading("job", "usual", "memory", "tenfold", "memory", "growth")
    for path in (path for folder in sys.argv[1:] for path in sorted(Path(folder).iterdir())):
        summary = json.loads(path.read_text())
        usual, tenfold = cells = summary["cells"]
        costs = (f"{duration(cell['median_ns'] / 1e9)} | {cell['max_rss_bytes'] >> 20} MiB" for cell in cells)
        row(f"`{summary['axes']['job']}`", *costs, ratio(tenfold["median_ns"] / usual["median_ns"]))


if __name__ == "__main__":
    main()
