"""git itself, as the builder and the oracle of repositories in tests."""

import os
import subprocess
from pathlib import Path

PERSON = "B <b@example.invalid> 1700000000 +0000"


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def create(cls, path: Path, *options: str) -> "Repository":
        path.mkdir()
        repository = cls(path)
        repository.git("init", "--initial-branch=main", "--template=", *options)
        return repository

    def git(self, *arguments: str | Path, stdin: str = "") -> str:
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": "/dev/null"}
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=env, input=stdin.encode(errors="surrogateescape"),
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="surrogateescape").removesuffix("\n")

    def lines(self, *arguments: str | Path, stdin: str = "") -> list[str]:
        return self.git(*arguments, stdin=stdin).splitlines()

    def store(self, kind: str, body: str) -> str:
        return self.git("hash-object", "-w", "--literally", "-t", kind, "--stdin", stdin=body)

    def tree(self, entries: dict[str, tuple[str, str]]) -> str:
        """Takes the mode and the id of each name."""
        kinds = {"40000": "tree", "160000": "commit"}
        rows = [f"{mode} {kinds.get(mode, 'blob')} {oid}\t{name}\0" for name, (mode, oid) in entries.items()]
        return self.git("mktree", "-z", "--missing", stdin="".join(rows))

    def commit(self, tree: str, message: str, *parents: str) -> str:
        links = "".join(f"parent {parent}\n" for parent in parents)
        return self.store("commit", f"tree {tree}\n{links}author {PERSON}\ncommitter {PERSON}\n\n{message}\n")

    def tag(self, name: str, kind: str, target: str) -> str:
        return self.store("tag", f"object {target}\ntype {kind}\ntag {name}\ntagger {PERSON}\n\n{name}\n")

    def point(self, refs: dict[str, str]) -> None:
        self.git("update-ref", "--stdin", stdin="".join(f"update refs/{name} {oid}\n" for name, oid in refs.items()))
