"""`engine audit` on sound, damaged and forged campaigns and bundles."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path
from typing import Callable, Iterator

import pytest
from evidence import (audit, copy_of, edit_json, files_in, key_of, pack, problems, public_der, reseal, run_sample,
                      sha256, sign, statement_of, stranger, texts, unpack)
from project import ROOT, Json, Project, step_of, validate


@pytest.fixture(scope="module")
def owner(tmp_path_factory: pytest.TempPathFactory) -> Project:
    project = Project(tmp_path_factory.mktemp("audit") / "project")
    run_sample(project)
    project.engine("export", "m", "-o", "m.tar.zst")
    return project


@pytest.fixture
def campaign(owner: Project, tmp_path: Path) -> Path:
    return copy_of((owner.folder / "results/m/latest").resolve(), tmp_path / "campaign")


def test_a_sound_campaign_passes_whole(owner: Project, campaign: Path) -> None:
    findings = audit(owner, "m")
    assert (findings["signature"], findings["unchecked"]) == ("trusted", [])
    assert [findings["checked"][name] for name in ("keys", "pins", "results", "verdicts")] == [6, 3, 2, 1]
    assert "Audit passed" in owner.engine("audit", "m").stdout
    validate("expanded", json.loads((campaign / "manifest.json").read_text()))
    validate("provenance", json.loads((campaign / "provenance.json").read_text()))
    assert statement_of(campaign)["predicate"]["runDetails"]["engine_steps"] == {
        "ran": ["calibration", "speed", "gate"], "reused": ["part[n=1]", "part[n=2]", "whole"], "failed": [],
        "skipped": []}


def test_a_stranger_needs_the_public_key_and_is_told_what_is_absent(owner: Project, tmp_path: Path) -> None:
    reader = stranger(tmp_path / "reader")
    for name, place in (("results/m/latest", "campaign or the work folder"), ("m.tar.zst", "bundle")):
        assert "is not trusted" in problems(reader, owner.folder / name)
        findings = audit(reader, owner.folder / name, "--trust", f"{owner.key}.pub")
        assert f"part[n=1]: output 'part' is not in the {place}" in texts(findings["unchecked"])
        assert findings["checked"]["verdicts"] == 1
    assert not reader.key.exists() and not list(reader.folder.iterdir())
    assert not list(Path(reader.env["TMPDIR"]).iterdir())


def damages(folder: Path, flips: int) -> Iterator[str]:
    """Does each damage to the folder in turn, and undoes it."""
    chance = random.Random(5)
    files = files_in(folder)
    assert len(files) >= 14
    for path in files:
        sound, mode = path.read_bytes(), path.stat().st_mode
        for place in [0, len(sound) - 1, *(chance.randrange(len(sound)) for _ in range(flips))]:
            path.write_bytes(sound[:place] + bytes([sound[place] ^ 1 << chance.randrange(8)]) + sound[place + 1:])
            yield f"flipped byte {place} of {path}"
        other = chance.choice([other for other in files if other != path and other.read_bytes() != sound])
        others = other.read_bytes()
        path.write_bytes(others)
        other.write_bytes(sound)
        yield f"swapped {path} and {other}"
        other.write_bytes(others)
        path.unlink()
        yield f"removed {path}"
        path.write_bytes(sound)
        path.chmod(mode)


def test_every_damage_to_a_campaign_is_refused(owner: Project, campaign: Path) -> None:
    for damage in damages(campaign, 2):
        print(damage)
        owner.engine("audit", campaign, code=3)
    audit(owner, campaign)


def test_every_damage_to_a_file_of_a_bundle_is_refused(owner: Project, tmp_path: Path) -> None:
    owner.engine("export", "m", "--all", "-o", tmp_path / "all.tar.zst")
    folder = unpack(tmp_path / "all.tar.zst", tmp_path / "unpacked")
    assert files_in(folder / "objects")
    for damage in damages(folder, 0):
        print(damage)
        owner.engine("audit", pack(folder, tmp_path / "b.tar.zst"), code=3)
    assert audit(owner, pack(folder, tmp_path / "b.tar.zst"))["unchecked"] == []
    (folder / "objects/note").write_text("x")
    assert "'objects/note' is in the bundle, but no part" in problems(owner, folder)


def test_every_flip_or_cut_of_the_packed_bundle_is_refused(owner: Project, tmp_path: Path) -> None:
    sound = (owner.folder / "m.tar.zst").read_bytes()
    chance, size = random.Random(6), len(sound)
    # Bit 4 of byte 4 is one that zstd ignores, and bit 0 of the last frame's first byte leaves it a frame to skip.
    flips = [(4, 4), (5, 0), (size - 56, 0), (size - 48, 0), (size - 1, 0)]
    flips += [(chance.randrange(size), chance.randrange(8)) for _ in range(20)]
    cases = [sound[:at] + bytes([sound[at] ^ 1 << bit]) + sound[at + 1:] for at, bit in flips]
    for damaged in [*cases, b"", sound[:size // 2], sound[:-1], sound[:-58], sound + b"x"]:
        (tmp_path / "b").write_bytes(damaged)
        owner.engine("audit", tmp_path / "b", code=3)


def test_no_byte_of_the_envelope_outside_its_payload_is_free(owner: Project, campaign: Path) -> None:
    path = campaign / "provenance.json"
    sound = path.read_text()
    keyid = sound.index('"keyid":"') + len('"keyid":"')
    last = sound.index('=="', sound.index('"sig"')) - 1
    for text in (sound[:-1] + " ", sound[:keyid] + "01"[sound[keyid] == "0"] + sound[keyid + 1:],
                 sound[:last] + chr(ord(sound[last]) + 1) + sound[last + 1:]):
        path.write_text(text)
        assert "changed after it was written" in problems(owner, campaign)


def test_each_problem_is_named_with_its_step(owner: Project, campaign: Path) -> None:
    site = campaign / "files/whole/site"
    (site / "run").chmod(0o644)
    (site / "link").unlink()
    (site / "link").symlink_to("run")
    (site / "empty").rmdir()
    (campaign / "steps/speed/summary.json").write_text("{}")
    (campaign / "notes.txt").write_text("")
    (campaign / "new").mkdir()
    assert sorted(problems(owner, campaign).splitlines()) == [
        "None: 'new' is an empty folder that was not signed",
        "None: 'notes.txt' was added after the campaign was signed",
        "speed: 'steps/speed/summary.json', of output 'summary', was changed after it was signed",
        "whole: 'files/whole/site/empty', of output 'site', was signed, but is missing",
        "whole: 'files/whole/site/link', of output 'site', was changed after it was signed",
        "whole: 'files/whole/site/run', of output 'site', has another executable bit, or other annotations, than were"
        " signed",
    ]


def lower_the_load(campaign: Path) -> None:
    """Edits every load value, and each digest and figure that follows, so that the folder agrees with itself."""
    renamed: dict[str, str] = {}
    for step, derived in (("calibration", "record.json"), ("speed", "summary.json")):
        path = campaign / "steps" / step / "rows.jsonl.zst"
        text = subprocess.run(["zstd", "-dc", path], check=True, capture_output=True, text=True).stdout
        for old, new in renamed.items():
            text = text.replace(old, new)
        rows = [json.loads(line) for line in text.splitlines()]
        edited = "".join(json.dumps({**row, "load_per_core": 0.001} if "load_per_core" in row else row) + "\n"
                         for row in rows)
        packed = subprocess.run(["zstd", "-c"], input=edited.encode(), check=True, capture_output=True).stdout
        renamed[sha256(path.read_bytes())] = sha256(packed)
        path.write_bytes(packed)
        text = path.with_name(derived).read_text()
        for old, new in renamed.items():
            text = text.replace(old, new)
        path.with_name(derived).write_text(text)
    edit_json(campaign / "steps/calibration/record.json", lambda record: record.update(peak_load_per_core=0.001))
    reseal(campaign)


def gate_on(project: Project, earlier: Path, require: str, code: int) -> str:
    project.manifest(f"""
        include: [builtin:policies]
        steps:
          speed: {{stage: time, subjects: ['true'], runs: 1}}
          calibration: {{stage: calibrate, of: speed, policy: shared-host, record: {earlier}}}
          gate: {{stage: publish-gate, of: [speed], require: {{{require}}}}}
    """)
    return " ".join(step.get("message", "") for step in project.run(code=code)["steps"])


def reasons_for_no_claim(project: Project) -> str:
    record, summary = (project.document("calibration.record", "calibration"),
                       project.document("speed.summary", "summary"))
    assert not record["calibrated"] and not summary["claim_eligible"]
    assert record["evidence_class"] == summary["evidence_class"] == "development_only_loaded_host"
    return " ".join(summary["reasons"])


def test_edited_and_fully_resealed_load_values_are_refused(owner: Project, campaign: Path, project: Project) -> None:
    lower_the_load(campaign)
    assert "'campaign.json' was changed after it was signed" in problems(owner, campaign)
    assert "changed after it was signed" in gate_on(project, campaign, "", 3)

    project.engine("keygen", "-o", "forger")
    sign(campaign, project.folder / "forger")
    # The forgery is perfect: only the signer gives it away.
    audit(owner, campaign, "--trust", project.folder / "forger.pub")
    assert "is not trusted" in problems(owner, campaign)
    assert "which 'trust' does not list" in gate_on(project, campaign, f"trust: {owner.key}.pub", 3)
    gate_on(project, campaign, "", 0)
    assert "neither the runner's nor in the gate's 'trust'" in reasons_for_no_claim(project)

    (campaign / "provenance.json").unlink()
    edit_json(campaign / "campaign.json", lambda record: record.pop("signer"))
    assert "it is unsigned" in problems(owner, campaign)
    assert "comes from an unsigned campaign" in gate_on(project, campaign, f"trust: {owner.key}.pub", 3)
    gate_on(project, campaign, "", 0)
    assert "no signature vouches for" in reasons_for_no_claim(project)


def test_a_refused_calibration_does_not_come_back_under_the_runners_signature(owner: Project, campaign: Path,
                                                                              project: Project) -> None:
    record = (campaign / "campaign.json").read_bytes()
    lower_the_load(campaign)
    (campaign / "campaign.json").write_bytes(record)
    assert "not the ones that its campaign recorded" in gate_on(project, campaign, "", 3)
    assert project.document("calibration.record", "calibration")["signers"] == [None]
    both = f"trust: [{project.key}.pub, {owner.key}.pub]"
    assert "itself refused" in gate_on(project, project.folder / "results/m/latest", both, 3)


def test_a_true_record_of_refusing_a_forged_calibration_passes(campaign: Path, project: Project) -> None:
    edit_json(campaign / "steps/calibration/record.json", lambda record: record.update(flush_ns=1))
    assert "does not follow from its rows" in gate_on(project, campaign, "", 3)
    assert audit(project, "m")["status"] == "refused"


def test_trust_follows_a_calibration_through_the_campaigns_that_pass_it_on(owner: Project, project: Project) -> None:
    gate_on(project, owner.folder / "m.tar.zst", f"trust: {owner.key}.pub", 0)
    assert project.document("calibration.record", "calibration")["untrusted"] == []
    assert audit(project, "m")["checked"]["verdicts"] == 1
    second_hand = (project.folder / "results/m/latest").resolve()
    assert "does not list" in gate_on(project, second_hand, f"trust: {project.key}.pub", 3)
    assert sha256(public_der(owner.key)) in reasons_for_no_claim(project)
    assert audit(project, "m")["status"] == "refused"
    gate_on(project, second_hand, f"trust: [{project.key}.pub, {owner.key}.pub]", 0)
    project.env["ENGINE_KEY"] = "third"
    project.engine("reproduce", "m", "--trust", f"{project.key}.pub", "-o", "again")
    again = json.loads((project.folder / "again/m/latest/steps/calibration/record.json").read_text())
    assert (len(again["signers"]), again["untrusted"]) == (2, [])


@pytest.mark.parametrize("command", [["reproduce"], ["export", "-o", "out"]])
def test_a_bundle_that_cannot_be_read_is_refused(owner: Project, project: Project, command: list[str]) -> None:
    (project.folder / "cut").write_bytes((owner.folder / "m.tar.zst").read_bytes()[:1000])
    assert "cut short" in project.engine(*command, "cut", code=3).stderr
    project.engine(*command, "absent", code=2)


@pytest.mark.parametrize("key, calibrated, words", [("own", True, ""), ("other", True, "made in this run"),
                                                    ("own", False, "nothing to judge")])
def test_trust_without_an_earlier_campaign(project: Project, key: str, calibrated: bool, words: str) -> None:
    project.engine("keygen", "-o", "own")
    project.engine("keygen", "-o", "other")
    project.env["ENGINE_KEY"] = "own"
    project.manifest(f"""
        include: [builtin:policies]
        steps:
          speed: {{stage: time, subjects: ['true'], runs: 1}}
          gate: {{stage: publish-gate, of: [speed], require: {{trust: ./{key}.pub}}}}
          {"calibration: {stage: calibrate, of: speed, policy: shared-host}" if calibrated else ""}
    """)
    assert words in step_of(project.run(code=3 if words else 0), "gate").get("message", "")
    audit(project, "m")


def in_step(step_id: str, change: Callable[[Json], object], rekey: bool = True) -> Callable[[Path], None]:
    def forge(record: Json) -> None:
        step = step_of(record, step_id)
        change(step)
        if rekey:
            step["key"] = key_of(step["identity"])
    return lambda folder: edit_json(folder / "campaign.json", forge)


def in_file(name: str, change: Callable[[Json], object]) -> Callable[[Path], None]:
    def forge(folder: Path) -> None:
        edit_json(folder / name, change)
        reseal(folder)
    return forge


OTHER = "ab" * 32


@pytest.mark.parametrize("forge, words", [
    (in_step("whole", lambda step: step["identity"]["programs"].update(cat=OTHER), False), "whole: its key is not"),
    (in_step("part[n=2]", lambda step: step["outputs"]["part"].update(sha256=OTHER)),
     "whole: its input 'parts' is not what part.part is"),
    (in_step("speed", lambda step: step["identity"]["inputs"]["site"].update(sha256=OTHER)),
     "speed: its input 'site' is not what whole.site is"),
    (in_step("speed", lambda step: step["from"].pop("site")), "speed: the record has nothing at from.site"),
    (in_step("speed", lambda step: step["identity"]["fields"].update(runs=60)), "speed: its recipe has 60 at runs"),
    (in_step("whole", lambda step: step.pop("pin")), "whole: the record gives its pin as 'none'"),
    (in_step("gate", lambda step: step.update(refused=True)), "gate: the record says that it refused"),
    (in_step("gate", lambda step: step.update(state="cached")), "the signed statement has"),
    (in_file("campaign.json", lambda record: record.update(status="failed")), "by its steps it is 'ok'"),
    (in_file("pins.lock", lambda lock: lock["steps"]["whole"]["outputs"].update(site=OTHER)),
     "whole: output 'site' is pinned to abab"),
    (in_file("steps/speed/summary.json", lambda summary: summary["comparisons"][0].update(ratio=0.5)),
     "speed: the summary does not follow from the rows"),
    (in_file("steps/calibration/record.json", lambda record: record.update(flush_ns=1)),
     "calibration: the calibration's record does not follow"),
    (in_file("steps/gate/verdict.json", lambda verdict: verdict["require"].update(max_regression=0.001)),
     "gate: verdict.json has 0.001 at require.max_regression"),
])
def test_a_trusted_signature_does_not_excuse_a_contradiction(owner: Project, campaign: Path,
                                                             forge: Callable[[Path], None], words: str) -> None:
    forge(campaign)
    sign(campaign, owner.key)
    found = problems(owner, campaign)
    assert words in found and "after it was signed" not in found


def test_any_value_in_a_signed_record_or_manifest_is_survived(owner: Project, campaign: Path) -> None:
    def places(value: Json) -> Iterator[tuple[Json, Json]]:
        for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []:
            yield value, key
            yield from places(value[key])

    chance = random.Random(7)
    sound = {name: (campaign / name).read_text() for name in ("campaign.json", "manifest.json")}
    for _ in range(60):
        record, manifest = (json.loads(text) for text in sound.values())
        parent, key = chance.choice(list(places(chance.choice([record, manifest]))))
        parent[key] = chance.choice([None, 1, "", "../x", [], {}, [1, {}], {"a": None}])
        (campaign / "manifest.json").write_text(json.dumps(manifest))
        record["manifest_sha256"] = sha256(json.dumps(manifest).encode())
        (campaign / "campaign.json").write_text(json.dumps(record))
        owner.engine("audit", campaign, "--lineage", "gate.verdict", code=3)


def test_a_damaged_object_of_the_work_folder_is_named(owner: Project, tmp_path: Path) -> None:
    work = copy_of(owner.folder / ".engine", tmp_path / "work")
    digest = sha256(owner.get("part[n=2].part").encode())
    path = work / "objects" / digest[:2] / digest
    path.unlink()
    path.write_text("other")
    assert "part[n=2]: output 'part' is damaged in the work folder" in problems(owner, "m", "--work", work)


def test_lineage(owner: Project) -> None:
    lineage = audit(owner, "m", "--lineage", "whole.site")["lineage"]
    assert [step["id"] for step in lineage] == ["whole", "part[n=1]", "part[n=2]"]
    text = owner.engine("audit", "m.tar.zst", "--lineage", "speed.summary").stdout
    assert sha256(b"some text\n")[:16] in text and "reused from an earlier run" in text and "gate" not in text
    assert "did you mean 'summary'" in owner.engine("audit", "m", "--lineage", "speed.sumary", code=2).stderr


def test_an_unsigned_campaign_still_opens(project: Project) -> None:
    shutil.copytree(ROOT / "fixtures/calibration/quiet", project.folder / "old")
    assert json.loads(project.get("calibration.record", "old"))["calibrated"]
    project.engine("report", "old")
    findings = audit(project, "old", code=3)
    assert findings["signature"] == "unsigned" and "it is unsigned" in texts(findings["problems"])
    project.engine("audit", "nothing", code=2)


def test_a_true_record_of_a_failure_or_of_a_direct_command_passes(project: Project) -> None:
    project.write("text", "x")
    project.manifest("""
        steps:
          bad: {stage: generate, run: echo oh; false, outputs: [o]}
          next: {stage: generate, inputs: {o: bad.o, text: ./text}, run: 'true'}
          spare: {stage: generate, run: 'true', env: ~}
    """)
    project.run("--only", "next", code=1)
    assert "left out 1 step of its manifest, such as spare" in texts(audit(project, "m")["unchecked"])
    project.engine("time", "--runs", "1", "--results", "results", "--", "echo $HOME")
    assert audit(project, "time")["checked"]["results"] == 1
    assert "caller's folder" in project.engine("reproduce", "time", code=2).stderr


@pytest.mark.parametrize("made", ["", "y"], ids=["source", "output"])
def test_a_large_object_carries_states_that_need_no_trust(project: Project, made: str) -> None:
    attribute, source = "user.engine.sha256-states-1", project.folder / "big"
    source.write_bytes(bytes(32 << 20) + b"x")
    try:
        os.setxattr(source, "user.probe", b"")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    project.manifest("steps: {a: {stage: ingest, inputs: {big: ./big}, outputs: [o], run: cp $big $o; printf y >> $o}}")
    project.run()
    digest = sha256(source.read_bytes() + made.encode())
    stored = project.folder / ".engine/objects" / digest[:2] / digest
    assert len(os.getxattr(stored, attribute)) == 64 and stored.stat().st_mode & 0o777 == 0o444
    assert os.listxattr(source) == ["user.probe"]
    stored.chmod(0o644)
    with stored.open("r+b") as file:
        for place in (0, 16 << 20):
            os.pwrite(file.fileno(), b"x", place)
            assert "is damaged in the work folder" in problems(project, "m")
            os.pwrite(file.fileno(), b"\0", place)
    os.setxattr(stored, attribute, bytes(64))
    audit(project, "m")


def test_a_large_file_is_checked_in_stretches_whose_states_need_no_trust(project: Project) -> None:
    project.manifest("steps: {a: {stage: generate, run: truncate -s 32M $o; echo >> $o, outputs: [o], publish: [o]}}")
    folder = Path(project.run()["campaign"])
    large = folder / "files/a/o"
    subject = next(subject for subject in statement_of(folder)["subject"] if subject["name"] == "files/a/o")
    assert subject["digest"]["sha256"] == sha256(large.read_bytes())
    assert len(subject["annotations"]["sha256States"]) == 2
    audit(project, "m")
    # The last stretch alone still gives the signed digest, except where that is the damaged one.
    for place in (32 << 20, (16 << 20) - 1, 16 << 20):
        with large.open("r+b") as file:
            sound = os.pread(file.fileno(), 1, place)
            os.pwrite(file.fileno(), b"x", place)
            assert "a: 'files/a/o', of output 'o', was changed" in problems(project, "m")
            os.pwrite(file.fileno(), sound, place)
