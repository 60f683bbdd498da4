"""Reads the README and the pages under docs/: their blocks, commands, files and links."""

import re
from dataclasses import dataclass
from pathlib import Path

from project import ROOT

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.S | re.M)


@dataclass(frozen=True)
class Command:
    text: str
    shown: list[str]  # the output that the page prints below it


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def is_manifest(self) -> bool:
        return self.language == "yaml" and bool(re.search("^version:", self.text, re.M))

    @property
    def file(self) -> str | None:
        """A file has its name in a comment on its first line. A manifest goes by its `name`."""
        named = re.match(r"(?:#|/\*) (\S+\.\w+)(?:\s|$)", self.text)
        if named:
            return named[1]
        named = re.search(r"^name: (\S+)", self.text, re.M)
        return f"{named[1]}.yaml" if named and self.is_manifest else None

    @property
    def commands(self) -> list[Command]:
        prompted = self.language == "console" or self.text.startswith("$ ")
        if not prompted and (self.language not in ("sh", "bash", "shell") or self.file):
            return []
        commands: list[Command] = []
        for line in re.sub(r"\\\n *", "", self.text).splitlines():
            if prompted and not line.startswith("$ "):
                commands[-1].shown.append(line)
            elif text := re.sub(r"(^|\s+)# .*", "", line.removeprefix("$ ")):
                commands.append(Command(text, []))
        return commands


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem
        self.text = path.read_text()
        self.prose = FENCE.sub("", self.text)
        self.blocks = [
            Block(language, re.sub(f"(?m)^{indent}", "", text)) for indent, language, text in FENCE.findall(self.text)
        ]
        assert "```" not in self.prose, f"{path} has a fence that is not understood"

    @property
    def commands(self) -> list[Command]:
        """Those of its blocks, then those within sentences that have an argument and no placeholder."""
        whole = [span for span in self.spans if re.fullmatch(r"engine [a-z]+ [^A-Z]+", span)]
        within = [Command(span, []) for span in dict.fromkeys(whole) if not re.fullmatch(r"\S+ \S+ --\S+", span)]
        return [command for block in self.blocks for command in block.commands] + within

    @property
    def spans(self) -> list[str]:
        """The code within its sentences and tables."""
        return [" ".join(span.split()) for span in re.findall("`([^`]+)`", self.prose)]

    @property
    def links(self) -> list[str]:
        targets = re.findall(r"\]\(([^)\s]+)\)", re.sub("`[^`]+`", "", self.prose))
        return [target for target in targets if "://" not in target]

    @property
    def anchors(self) -> set[str]:
        """As GitHub makes them from headings."""
        headings = re.findall("^#+ (.*)", self.prose, re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def file(self, name: str) -> str:
        return next(block.text for block in self.blocks if block.file == name)


PAGES = {path.stem: Page(path) for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
