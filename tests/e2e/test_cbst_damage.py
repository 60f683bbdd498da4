"""A cut, damaged or oversized trace gets a message with file and offset."""

import re
import struct
import subprocess

import pytest
from cbst import generated, mismatches, places, replay
from cbst_trace import END, EVENT, NOTE, SIDE_FILE, Array, Trace
from project import Project


def complaint(project: Project, name: str = "t.cbt") -> str:
    (found,) = replay(project, name, code=1)["traces"][0]["mismatches"]
    assert found["field"] == "trace" and re.match(rf"{name}: offset \d+", found["actual"])
    return str(found["actual"])


def small_bytes(project: Project) -> bytes:
    return generated("churn").up_to(3).write(project.folder / "t.cbt").read_bytes()


def compress(data: bytes, *options: str) -> bytes:
    return subprocess.run(["zstd", "-q", *options], input=data, check=True, capture_output=True).stdout


@pytest.mark.parametrize(
    "start, replacement, message",
    [
        (0, b"\xef\xbb\xbf", "offset 0: this is no CBST trace"),
        (8, b"\x02", "offset 8: the format's version is 2"),
        (16, b"\x09", "offset 16: unknown record tag 9"),
        (16, b"\x02", "offset 16: the trace has no header"),
        (20, struct.pack("<Q", 2**40 + 1), "offset 16: a record of 1099511627777 bytes is above the limit"),
        (20, struct.pack("<Q", 2**26), "offset 28: the file is cut off"),
        (28, struct.pack("<I", 2**32 - 1), "offset 16: 4294967295 fields are above the limit"),
        (32, b"\x05", "offset 32: the field 'seq': unknown type 5"),
    ],
)
def test_a_damaged_container(project: Project, start: int, replacement: bytes, message: str) -> None:
    data = small_bytes(project)
    (project.folder / "t.cbt").write_bytes(data[:start] + replacement + data[start + len(replacement) :])
    assert message in complaint(project)


@pytest.mark.parametrize("count", [10**6, 2**62, 2**64 - 1])
def test_an_array_that_is_longer_than_its_record(project: Project, count: int) -> None:
    data = small_bytes(project)
    at = data.index(b"in.keys") + len(b"in.keys") + 2
    (project.folder / "t.cbt").write_bytes(data[:at] + struct.pack("<Q", count) + data[at + 8 :])
    assert f"offset {at - 12}: the field 'in.keys': it runs past the end" in complaint(project)


def test_a_compressed_trace_may_have_a_long_window_and_several_frames(project: Project) -> None:
    data = small_bytes(project)
    (project.folder / "t.cbt.zst").write_bytes(compress(data[:100], "--long=28") + compress(data[100:]))
    assert replay(project, "t.cbt.zst")["totals"]["compared"] == 4


def test_a_compressed_trace_is_checked_to_its_last_byte(project: Project) -> None:
    data = compress(small_bytes(project))
    for damaged, message in [
        (data[:-1], "cut off inside a Zstandard frame"),
        (data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (data + b"junk", "Unknown frame"),
    ]:
        (project.folder / "t.cbt.zst").write_bytes(damaged)
        assert message in complaint(project, "t.cbt.zst")


def test_a_trace_must_end_as_its_end_record_says(project: Project) -> None:
    *body, (_, end) = generated("churn").up_to(3).records
    note = (NOTE, {"seq": 9, "text": "exit during op fill"})
    for records, message in [
        (body, "it has no end record"),
        (body + [note, (END, {**end, "exit": "exit-during-op"})], "'exit-during-op': exit during op fill"),
        (body[:-1] + [(END, end)], "counts 4 operations, but the trace has 3"),
        (body + [(END, end), note], "a record follows the end record"),
        (body[:-1] + [(EVENT, {"event": "destroy_object", "tree": 1}), body[-1]], "the tree 1 was never declared"),
    ]:
        Trace(records).write(project.folder / "t.cbt")
        assert message in complaint(project)


def test_a_cut_trace_still_reports_what_came_before(project: Project) -> None:
    (project.folder / "t.cbt").write_bytes(small_bytes(project)[:-400])
    (report,) = replay(project, "t.cbt", code=1)["traces"]
    assert report["compared"] == report["trees"][0]["compared"] == report["mismatches"][0]["op_index"] == 3


HASHED = "pre.hash state.keys_hash state.subtree_avail_hash state.hash key.row_hash key.rows key.size".split()
HASHED += ["after.fixed_size", "state.num_records", "rec.duplicate_keys"]


@pytest.mark.parametrize(
    "workload, name",
    [(workload, name) for workload in ("churn", "delta") for name in HASHED]
    + [("delta", "state.key_hashes"), ("churn", "state.keys"), ("churn", "state.subtree_avail")],
)
def test_every_recorded_hash_is_checked(project: Project, workload: str, name: str) -> None:
    trace = generated(workload).up_to(6)
    op = trace.ops[3]
    assert op["digest.mode"] == (workload == "delta")
    old = op[name]
    op[name] = Array([*old.values[:-1], old.values[-1] ^ 64], old.code) if isinstance(old, Array) else old ^ 64
    found = mismatches(project, trace, "--fields", "semantic")
    assert (3, "trace") in places(found) and min(places(found))[0] == 3


def test_a_delta_that_leaves_out_a_change_is_caught(project: Project) -> None:
    trace = generated("delta").up_to(3)
    for name in [name for name in trace.ops[3] if name.startswith("key.")]:
        trace.ops[3][name].values = []
    assert places(mismatches(project, trace)) == {(3, "trace")}


def test_the_side_file_is_checked(project: Project) -> None:
    trace = generated("churn").up_to(0)
    trace.ops[0]["in.flat_payload"].storage = SIDE_FILE
    side = trace.write(project.folder / "t.cbt").with_suffix(".blob")
    data = side.read_bytes()
    for damaged, message in [
        (data[:-1], "the file is cut off"),
        (data[:-1] + b"\x01", "t.blob: offset 16: the array hashes to"),
        (data + b"\0", "the file goes on"),
        (b"DYNGCBT1" + data[8:], "this is no side file"),
    ]:
        side.write_bytes(damaged)
        assert message in replay(project, "t.cbt", code=1)["traces"][0]["mismatches"][0]["actual"]
    side.unlink()
    assert "t.blob: No such file" in complaint(project)
    side.with_suffix(".blob.zst").write_bytes(compress(data))
    replay(project, "t.cbt")
