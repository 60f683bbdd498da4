"""What the tests of signatures, audits and bundles share. Nothing here uses the engine's code."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable

from project import Json, Project, validate

PAYLOAD_TYPE = "application/vnd.in-toto+json"

STEPS = """
    include: [builtin:policies]
    vars: {word: pear}
    steps:
      part:
        stage: generate
        each: {n: [1, 2]}
        inputs: {text: ./text, folder: ./folder}
        run: cat $text $folder/a > $part; echo $n $word | tee -a $part
        outputs: [part]
      whole:
        stage: generate
        gather: {parts: part.part}
        run: mkdir -p $site/empty; cat $parts/* > $site/all; ln -s all $site/link; install -m755 $site/all $site/run
        outputs: [site]
        publish: [site]
      speed:
        stage: time
        inputs: {site: whole.site}
        subjects: {old: echo 100, new: echo 101}
        metrics: {cost: {pattern: '[0-9]+', better: lower}}
        judge: [cost]
        runs: 6
      calibration: {stage: calibrate, of: speed, policy: shared-host}
      gate: {stage: publish-gate, of: [speed], require: {max_regression: 5%}}
"""


def run_sample(project: Project) -> Path:
    """A pinned campaign with sources, a matrix, a gather, a published folder, a calibration and a gate."""
    project.write("text", "some text\n")
    project.write("folder/a", "a file in a folder\n")
    project.manifest(STEPS)
    project.engine("pin", "m.yaml")
    return Path(project.run("--set", "word=pear")["campaign"])


def audit(project: Project, *arguments: str | Path, code: int = 0) -> Json:
    findings = json.loads(project.engine("audit", "--json", *arguments, code=code).stdout)
    validate("audit", findings)
    assert findings["passed"] == (code == 0)
    return findings


def texts(items: list[Json]) -> str:
    return "\n".join(f"{item['step']}: {item['text']}" for item in items)


def problems(project: Project, *arguments: str | Path) -> str:
    return texts(audit(project, *arguments, code=3)["problems"])


def copy_of(folder: Path, to: Path) -> Path:
    shutil.rmtree(to, ignore_errors=True)
    return Path(shutil.copytree(folder, to, symlinks=True))


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def statement_of(folder: Path) -> Json:
    return json.loads(base64.b64decode(json.loads((folder / "provenance.json").read_text())["payload"]))


def edit_json(path: Path, change: Callable[[Json], object]) -> None:
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def key_of(identity: Json) -> str:
    return sha256(json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode())


def reseal(folder: Path) -> None:
    """Gives the record the digest of each kept file as it is now, wherever the old one stood, and new keys."""
    record = folder / "campaign.json"
    text = record.read_text()
    for step in json.loads(text)["steps"]:
        for output in step["outputs"].values():
            if "path" in output and not output.get("folder"):
                text = text.replace(output["sha256"], sha256((folder / output["path"]).read_bytes()))
    record.write_text(text)
    edit_json(record, lambda value: [step.update(key=key_of(step["identity"])) for step in value["steps"]])


def public_der(key: Path) -> bytes:
    command = ["openssl", "pkey", "-in", str(key), "-pubout", "-outform", "DER"]
    return subprocess.run(command, check=True, capture_output=True).stdout


def sign(folder: Path, key: Path, change: Callable[[Json], object] = lambda statement: None) -> None:
    """Signs the folder's files as they are now, as a holder of `key` could."""
    der = public_der(key)
    edit_json(folder / "campaign.json", lambda record: record.update(signer=sha256(der)))
    statement = statement_of(folder)
    statement["predicate"]["runDetails"]["builder"]["id"] = f"urn:engine:runner:{sha256(der)}"
    for subject in statement["subject"]:
        if "sha256" in subject["digest"]:
            subject["digest"]["sha256"] = sha256((folder / subject["name"]).read_bytes())
    change(statement)
    body = json.dumps(statement).encode()
    signed = folder.parent / "signed-bytes"
    signed.write_bytes(f"DSSEv1 {len(PAYLOAD_TYPE)} {PAYLOAD_TYPE} {len(body)} ".encode() + body)
    command = ["openssl", "pkeyutl", "-sign", "-rawin", "-inkey", str(key), "-in", str(signed)]
    signature = subprocess.run(command, check=True, capture_output=True).stdout
    entry = {"keyid": sha256(der), "sig": base64.b64encode(signature).decode(),
             "engine_public_key": base64.b64encode(der[-32:]).decode()}
    envelope = {"payloadType": PAYLOAD_TYPE, "payload": base64.b64encode(body).decode(), "signatures": [entry]}
    (folder / "provenance.json").write_text(json.dumps(envelope, separators=(",", ":")) + "\n")


def unpack(bundle: Path, to: Path) -> Path:
    to.mkdir()
    subprocess.run(["tar", "--zstd", "-xf", bundle, "-C", to], check=True)
    return to


def pack(folder: Path, bundle: Path) -> Path:
    subprocess.run(["tar", "--zstd", "-cf", bundle, "-C", folder, "."], check=True)
    return bundle


def stranger(folder: Path) -> Project:
    """Someone with another key and an empty folder, whose temporary files can be watched."""
    project = Project(folder)
    project.env["TMPDIR"] = f"{folder}.tmp"
    os.mkdir(project.env["TMPDIR"])
    return project
