"""Prints a page with new figures: page.py PAGE PART... A part replaces what stands between its two marks."""

import sys
from pathlib import Path


def main() -> None:
    page, *parts = map(Path, sys.argv[1:])
    text = page.read_text()
    for part in parts:
        name = part.stem.removeprefix("script=")
        opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, rest = text.split(opening)
        text = f"{before}{opening}\n\n{part.read_text().strip()}\n\n{closing}{rest.split(closing)[1]}"
    print(text, end="")


if __name__ == "__main__":
    main()
