"""Keys, what is kept out of campaigns, verification without the engine, and what git sees."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from evidence import audit, copy_of, files_in, public_der, run_sample, sha256, unpack
from project import ROOT, Project, step_of
from timing import git

BOM = b"\xef\xbb\xbf"
TRIVIAL = "steps: {a: {stage: generate, run: 'true'}}"


def test_keygen_writes_what_openssl_reads_and_replaces_nothing(project: Project) -> None:
    made = json.loads(project.engine("keygen", "-o", "keys/k", "--json").stdout)
    key = project.folder / "keys/k"
    assert key.stat().st_mode & 0o777 == 0o600 and made["id"] == sha256(public_der(key))
    assert subprocess.check_output(["openssl", "pkey", "-in", key, "-pubout"]) == Path(f"{key}.pub").read_bytes()
    before = key.read_bytes()
    assert "never replaced" in project.engine("keygen", "-o", key, code=2).stderr
    assert key.read_bytes() == before and len(list(key.parent.iterdir())) == 2


def test_engines_that_start_together_make_one_key_in_the_configuration_folder(project: Project) -> None:
    del project.env["ENGINE_KEY"]
    project.env["XDG_CONFIG_HOME"] = str(project.folder / "config")
    project.manifest(TRIVIAL)
    runs = [project.start("run", "m.yaml", "--json", "--results", f"r{i}", umask=0) for i in range(6)]
    signers = {json.loads(run.communicate()[0])["signer"] for run in runs}
    key = project.folder / "config/engine/runner.key"
    assert signers == {sha256(public_der(key))}
    assert (key.stat().st_mode & 0o777, key.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert sorted(path.name for path in key.parent.iterdir()) == ["runner.key", "runner.key.pub"]


def test_a_run_never_replaces_the_public_half_of_a_missing_key(project: Project) -> None:
    project.engine("keygen", "-o", project.key)
    public = Path(f"{project.key}.pub").read_bytes()
    project.key.unlink()
    project.manifest(TRIVIAL)
    assert "is missing, but its public half" in project.engine("run", "m.yaml", code=1).stderr
    assert Path(f"{project.key}.pub").read_bytes() == public and not project.key.exists()


def test_keys_from_openssl_work_as_people_save_them(project: Project) -> None:
    subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", project.key], check=True)
    public = subprocess.check_output(["openssl", "pkey", "-in", project.key, "-pubout"])
    project.key.write_bytes(BOM + project.key.read_bytes().replace(b"\n", b"\r\n"))
    project.manifest(TRIVIAL)
    project.run()
    project.key.rename(project.folder / "private")
    saved = project.folder / "k.pub"
    project.engine("keygen", "-o", "other")
    other = (project.folder / "other.pub").read_bytes()
    for text in (BOM + public.replace(b"\n", b"\r\n"), b"# the lab\n" + public.rstrip(), public.replace(b"\n", b"\r"),
                 BOM + other + BOM + public):
        saved.write_bytes(text)
        audit(project, "m", "--trust", saved)
    for text, words in ((public.decode().encode("utf-16"), "in ASCII or UTF-8"), (b"  " + public, "not indented"),
                        (other + public[:-30], "block 2 is damaged"), (other.rstrip() + public, "block 1 is damaged")):
        saved.write_bytes(text)
        assert words in project.engine("audit", "m", "--trust", saved, code=2).stderr
    assert "block named PRIVATE KEY" in project.engine("audit", "m", "--trust", "private", code=2).stderr


def test_a_bad_key_stops_a_run_before_its_first_step(project: Project) -> None:
    project.manifest(f"steps: {{a: {{stage: generate, run: touch {project.folder}/ran}}}}")
    subprocess.run(["openssl", "genpkey", "-algorithm", "x25519", "-out", project.key], check=True)
    assert "another type of PRIVATE KEY" in project.engine("run", "m.yaml", code=1).stderr
    project.env["ENGINE_KEY"] = project.key.read_text()
    message = project.engine("run", "m.yaml", code=2).stderr
    assert "not the key itself" in message and "BEGIN" not in message and not (project.folder / "ran").exists()


def all_bytes(folder: Path) -> bytes:
    return b"".join(subprocess.check_output(["zstd", "-dc", path]) if path.suffix == ".zst" else path.read_bytes()
                    for path in files_in(folder))


def test_neither_the_key_nor_the_environment_nor_the_location_is_recorded(project: Project, tmp_path: Path) -> None:
    project.env.update(TOKEN="canary", HOME="/canary", USER="canary", PATH=project.env["PATH"] + ":/canary/bin")
    run_sample(project)
    project.engine("export", "m", "--all", "-o", "b.tar.zst")
    held = all_bytes(unpack(project.folder / "b.tar.zst", tmp_path / "unpacked"))
    assert b"some text" in held
    for secret in ("canary", project.key.read_text().splitlines()[1], str(tmp_path), str(ROOT)):
        assert secret.encode() not in held


def test_a_key_that_a_source_an_output_or_a_log_holds_goes_no_further(project: Project) -> None:
    project.engine("keygen", "-o", project.key)
    secret = project.key.read_text().splitlines()[1]
    # It lies across the end of the first piece that is read.
    project.write("source/backup", "x" * (120 * 1024 - 40) + project.key.read_text())
    project.manifest("""
        steps:
          copy: {stage: generate, inputs: {s: ./source}, run: cp $s/backup $o, outputs: [o], publish: [o]}
          tell: {stage: generate, inputs: {s: ./source}, run: tail -3 $s/backup; false}
    """)
    done = project.engine("run", "m.yaml", "-k", "--json", code=1)
    assert "'o' of copy is left out of the campaign: it holds the private signing key" in done.stderr
    assert "path" not in step_of(json.loads(done.stdout), "tell")["log"]
    assert secret.encode() not in all_bytes(project.folder / "results")
    audit(project, "m")
    project.env["ENGINE_KEY"] = "someone-elses"
    assert "source 's': its file 'backup' holds" in project.engine("export", "m", "-o", "b", code=1).stderr
    assert not list(project.folder.glob("b*"))


@pytest.mark.parametrize("damage", ["", "key", "file", "missing", "payload"])
def test_the_documented_script_verifies_without_the_engine(project: Project, tmp_path: Path, damage: str) -> None:
    project.manifest(r"""
        steps:
          a:
            stage: generate
            run: mkdir -p $o/empty; ln -s x $o/link; for name in x 'é \y' $'new\nline'; do echo hi > "$o/$name"; done
            outputs: [o]
            publish: [o]
    """)
    folder = copy_of(Path(project.run()["campaign"]), tmp_path / "copy")
    script = re.search(r"```sh\n(# verify\.sh.*?)```", (ROOT / "docs/audit.md").read_text(), re.S)
    assert script
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("openssl", "jq", "sha256sum"):
        (tools / name).symlink_to(f"/usr/bin/{name}")
    if damage == "key":
        project.key = project.folder / "other"
        project.engine("keygen", "-o", project.key)
    elif damage == "file":
        (folder / "files/a/o/new\nline").write_text("ho\n")
    elif damage == "missing":
        (folder / "manifest.json").unlink()
    elif damage == "payload":
        envelope = folder / "provenance.json"
        envelope.write_text(envelope.read_text().replace('"payload":"eyJz', '"payload":"eyJt'))
    done = subprocess.run(["/bin/sh", "-c", script[1], "verify.sh", folder, f"{project.key}.pub"], cwd=tmp_path,
                          env={"PATH": str(tools)}, capture_output=True, text=True)
    assert (done.returncode == 0) == (not damage), done.stdout + done.stderr
    assert damage or done.stdout.count(": OK") == len(files_in(folder)) - 1


def test_git_sees_only_the_summaries_that_passed_a_gate(project: Project) -> None:
    project.manifest("""
        vars: {check: 'true'}
        steps:
          speed: {stage: time, each: {n: ['[a]* b']}, subjects: ['true'], check: $check, runs: 1, publish: [rows]}
          spare: {stage: time, subjects: ['true'], runs: 1}
          gate: {stage: publish-gate, of: [speed]}
    """)
    passed = Path(project.run()["campaign"]).name
    project.run("--set", "check=false", code=3)
    project.run("--only", "speed")
    git(project.folder, "init", "-q")
    git(project.folder, "add", "results")
    assert git(project.folder, "ls-files").splitlines() == [
        f"results/m/{passed}/{name}" for name in (".gitattributes", ".gitignore", "campaign.json", "provenance.json",
                                                  "steps/gate/verdict.json", "steps/speed/n=[a]* b/summary.json")]


def test_a_campaign_from_git_can_be_reported(project: Project, tmp_path: Path) -> None:
    name = run_sample(project).relative_to(project.folder)
    git(project.folder, "init", "-q")
    git(project.folder, "add", "results")
    git(project.folder, "checkout-index", "-a", f"--prefix={tmp_path}/clone/")
    assert not list((tmp_path / "clone").rglob("*.zst"))
    report = project.engine("report", tmp_path / "clone" / name).stdout
    assert "Passed" in report and "median floor" in report and "Shown as recorded" in report
    results = tmp_path / "clone/results"
    copy_of(tmp_path / "clone" / name, results / "m/19990101T000000.000000Z-1")
    for arguments in (["m", "--results", str(results)], [str(results / "m")]):
        assert json.loads(project.engine("report", "--json", *arguments).stdout)["campaign"].endswith(str(name))
