#!/usr/bin/python3 -S
"""Stands in for oak, to test how the engine drives it. It proves nothing about oak itself.

A checkout keeps each branch's files in .oak/state. Its server only listens: the clients read and write its data folder,
which they find through $HOME. MOCK_OAK holds words that change it: `old`, `capped` and `serverless`."""

import marshal
import os
import sys

Files = dict[str, bytes]
MODES = os.environ.get("MOCK_OAK", "").split()
COMPACT, SHOW = (("maintenance", "compact"), ("file", "inspect")) if "old" in MODES else (
    ("doctor", "compact"), ("doctor", "file"))


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def write(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(data)


def scan(top: str = ".") -> Files:
    paths = (os.path.relpath(f"{folder}/{name}", top) for folder, _, names in os.walk(top) for name in names)
    return {path: read(f"{top}/{path}") for path in paths if not path.startswith((".oak/", ".git/"))}


def changed(old: Files, new: Files) -> list[str]:
    return sorted(path for path in {*old, *new} if old.get(path) != new.get(path))


def check_out(files: Files) -> None:
    for path in changed(scan(), files):
        if path in files:
            write(path, files[path])
        else:
            os.remove(path)


def on_server(repo: str, branch: str) -> str:
    return f"{read(os.environ['HOME'] + '/data').decode()}/{repo}/{branch}"


class Checkout:
    def __init__(self, main: Files | None = None, repo: str = "", log: list[list[str]] | None = None) -> None:
        self.repo, self.log, self.current = repo, log or [], "home"
        self.branches: dict[str, Files] = {"main": main or {}, "home": main or {}}
        self.closed: list[str] = []
        self.pushed: Files = {}
        if main is None:
            vars(self).update(marshal.loads(read(".oak/state")))

    def save(self) -> None:
        write(".oak/state", marshal.dumps(vars(self)))

    def fetch(self, branch: str) -> Files:
        files: Files = marshal.loads(read(on_server(self.repo, branch)))
        return files

    def push(self, branch: str) -> None:
        self.pushed = self.branches[self.current]
        write(on_server(self.repo, branch), marshal.dumps(self.pushed))


def clone(source: str, folder: str) -> None:
    if source.endswith(".git"):
        import subprocess
        subprocess.run(["git", "clone", "-q", source, folder], check=True)
        os.chdir(folder)
        log = subprocess.check_output(["git", "log", "--name-only", "--format=%x00"], text=True).split("\0")[1:]
        return Checkout(scan(), log=[commit.split() for commit in log]).save()
    os.mkdir(folder)
    os.chdir(folder)
    checkout = Checkout({}, source.removeprefix(os.environ["OAK_REMOTE"]))
    checkout.branches = dict.fromkeys(checkout.branches, checkout.fetch("main"))
    check_out(checkout.branches["main"])
    return checkout.save()


def serve(data: str, port: str) -> None:
    import socket
    write(os.environ["HOME"] + "/data", data.encode())
    with socket.create_server(("127.0.0.1", int(port))) as listener:
        while True:
            listener.accept()[0].close()


def print_json(value: object) -> None:
    import json
    print(json.dumps(value))


def work(here: Checkout, words: list[str]) -> None:
    head, main = here.branches[here.current], here.branches["main"]
    match words:
        case ["status", "--porcelain"]:
            sys.stdout.writelines(f"M {path}\n" for path in changed(head, scan()))
        case ["diff", *branch, "--print"]:
            before, after = (main, here.branches[branch[0]]) if branch else (head, scan())
            for path in changed(before, after):
                print(f"diff --oak a/{path} b/{path}")
                print("+" + after.get(path, b"").partition(b"\n")[0].decode())
        case ["reset", "-f"]:
            check_out(head)
        case ["commit", *options]:
            here.branches[here.current] = scan()
            if "--push" in options:
                here.push(here.current)
        case ["switch", "-c", name]:
            assert name not in here.branches
            here.current, here.branches[name] = name, main
            check_out(main)
        case ["switch", name]:
            here.current, here.branches[name] = name, here.branches.get(name) or here.fetch(name)
            check_out(here.branches[name])
        case ["close", name]:
            here.closed.append(name)
        case ["push", "-r", url, "--repo", repo]:
            here.repo = repo
            assert url == os.environ["OAK_REMOTE"]
            if "capped" in MODES and len(here.log) > 1:
                sys.exit("too many blobs")
            here.push("main")
        case ["push", *_]:
            here.push(here.current)
        case ["pull"]:
            theirs = here.fetch(here.current)
            here.branches[here.current] = head | {path: theirs[path] for path in changed(here.pushed, theirs)}
            check_out(here.branches[here.current])
        case ["merge"]:
            here.push("main")
        case ["merge", "--dry-run", "--json"]:
            both = sorted({*changed(main, head)} & {*changed(main, here.fetch("main"))})
            print_json({"merge_would_succeed": not both, "conflict_files": both})
        case ["log", "--oneline", "-n", count, *path]:
            sys.stdout.writelines(["commit\n" for commit in here.log if not path or path[1] in commit][:int(count)])
        case ["branch", "--show-current"]:
            print(here.current)
        case ["branch", "list", "--json"]:
            status = {name: "closed" if name in here.closed else "open" for name in here.branches}
            print_json([{"name": name, "status": status[name]} for name in status])
        case ["export", "--tree-only", "--at", "HEAD", folder]:
            for name, data in head.items():
                write(f"{folder}/{name}", data)
        case [group, verb, "--at", "HEAD", "--json", "--output", target, "--", name] if (group, verb) == SHOW:
            write(target, head[name])
        case _ if tuple(words) != COMPACT:
            sys.exit(2)
    here.save()


assert os.environ["OAK_REMOTE"].startswith("http://127.0.0.1:") and os.environ["OAK_NO_UPDATE_CHECK"] == "1"
match sys.argv[1:]:
    case ["--version"]:
        print("oak 0.0 (mock)")
    case ["serve", *_] if "serverless" in MODES:
        sys.exit(2)
    case [*command, "--help"]:
        sys.exit(0 if tuple(command) in (("serve",), COMPACT, SHOW) else 2)
    case ["serve", "-d", data_folder, "-p", port_number]:
        serve(data_folder, port_number)
    case ["clone", origin, destination]:
        clone(origin, destination)
    case ["init"]:
        Checkout({}).save()
    case arguments:
        work(Checkout(), arguments)
