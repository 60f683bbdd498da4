"""How the benchmarks print: Markdown tables, in which a ratio is marked where it misses its target."""


def heading(*titles: str, labels: int = 1) -> None:
    """Starts a table whose first `labels` columns hold text, and the others numbers."""
    print()
    row(*titles)
    print("|---" * labels + "|--:" * (len(titles) - labels) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def rounded(value: float) -> str:
    """To three significant digits, or to a whole number."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{rounded(seconds / size)} {unit}"
    return f"{rounded(seconds * 1e9)} ns"


def mebibytes(size_bytes: float) -> str:
    return f"{rounded(size_bytes / 2**20)} MiB"


def marked(text: str, met: bool) -> str:
    return text if met else f"**{text}, missed**"


def ratio(value: float, least: float = 0, most: float = float("inf")) -> str:
    return marked(f"{value:.2f}x" if value < 1 else f"{rounded(value)}x", least <= value <= most)
