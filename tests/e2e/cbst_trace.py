"""CBST traces as records that a test can edit. It shares no code with the engine's reader and writer."""

import copy
import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

HEADER, TREE, OP, EVENT, BATCH, NOTE, END = range(1, 8)
INLINE, SIDE_FILE, HASH_ONLY = range(3)
COLUMNS = "key avail length size occupancy tail_capacity value tail_base segments row_len terminated".split()
SIDE_HEAD = b"DYNGCBB1" + struct.pack("<II", 1, 0)

Fields = dict[str, Any]


def real_traces() -> Path:
    if "ENGINE_TEST_DATA" not in os.environ:
        pytest.skip("ENGINE_TEST_DATA does not name the folder that holds cbst/, the originals' traces")
    return Path(os.environ["ENGINE_TEST_DATA"]) / "cbst"


def fnv(data: bytes) -> int:
    """As a trace stores it: signed."""
    value = 0xCBF29CE484222325
    for byte in data:
        value = ((value ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return value - (value >> 63 << 64)


def pack(values: list[int], code: str = "i") -> bytes:
    return struct.pack(f"<{len(values)}{code}", *values)


@dataclass
class Array:
    values: list[int]
    code: str = "i"
    storage: int = INLINE


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def take(self, layout: str) -> Any:
        values = struct.unpack_from("<" + layout, self.data, self.at)
        self.at += struct.calcsize("<" + layout)
        return values

    def text(self, length: str = "I") -> str:
        return bytes(self.take(f"{self.take(length)[0]}s")[0]).decode()

    def field(self) -> tuple[str, Any]:
        (kind,), name = self.take("B"), self.text("H")
        if kind == 3:
            storage, size, count = self.take("BBQ")
            assert storage == INLINE
            code = "i" if size == 4 else "q"
            return name, Array(list(self.take(f"{count}{code}")), code)
        if kind == 4:
            return name, [self.text() for _ in range(self.take("I")[0])]
        return name, self.take("q")[0] if kind == 1 else self.text()


def encode_text(text: str, length: str = "I") -> bytes:
    return struct.pack("<" + length, len(text.encode())) + text.encode()


def encode_field(name: str, value: Any, side: bytearray) -> bytes:
    if isinstance(value, int):
        kind, body = 1, struct.pack("<q", value)
    elif isinstance(value, str):
        kind, body = 2, encode_text(value)
    elif isinstance(value, list):
        kind, body = 4, struct.pack("<I", len(value)) + b"".join(map(encode_text, value))
    else:
        data = pack(value.values, value.code)
        kind, body = 3, struct.pack("<BBQ", value.storage, struct.calcsize(value.code), len(value.values))
        if value.storage == SIDE_FILE:
            body += struct.pack("<Q", len(side))
            side += data
        body += data if value.storage == INLINE else struct.pack("<q", fnv(data))
    return bytes([kind]) + encode_text(name, "H") + body


def rows_of(op: Fields) -> list[list[int]]:
    values = iter(op["key.rows"].values)
    return [[next(values) for _ in range(length)] for length in op["key.row_len"].values]


@dataclass
class Trace:
    records: list[tuple[int, Fields]]

    @staticmethod
    def read(path: Path) -> "Trace":
        cursor = Cursor(subprocess.run(["zstd", "-dcf", path], check=True, capture_output=True).stdout)
        assert cursor.take("8sII") == (b"DYNGCBT1", 1, 0)
        records = []
        while cursor.at < len(cursor.data):
            tag, _, count = cursor.take("IQI")
            records.append((tag, dict(cursor.field() for _ in range(count))))
        return Trace(records)

    def tagged(self, tag: int) -> list[Fields]:
        return [fields for own, fields in self.records if own == tag]

    @property
    def ops(self) -> list[Fields]:
        return self.tagged(OP)

    def up_to(self, op_index: int, alone: bool = False) -> "Trace":
        """A whole trace that ends with that operation, to be edited; `alone` leaves out the other trees."""
        last = self.ops[op_index]
        end = next(at for at, (_, fields) in enumerate(self.records) if fields is last)
        kept = [r for r in self.records[: end + 1] if not alone or r[1].get("tree", last["tree"]) == last["tree"]]
        cut = Trace([(tag, dict(fields)) for tag, fields in kept[:-1]] + copy.deepcopy([kept[-1], self.records[-1]]))
        cut.records[-1][1]["num_ops"] = len(cut.ops)
        return cut

    def write(self, path: Path) -> Path:
        data, side = bytearray(b"DYNGCBT1" + struct.pack("<II", 1, 0)), bytearray(SIDE_HEAD)
        for tag, fields in self.records:
            if tag == END and side != SIDE_HEAD:
                fields = {**fields, "blob_bytes": len(side)}
            body = struct.pack("<I", len(fields)) + b"".join(encode_field(*item, side) for item in fields.items())
            data += struct.pack("<IQ", tag, len(body)) + body
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if side != SIDE_HEAD:
            path.with_suffix(".blob").write_bytes(side)
        return path


def rehash(op: Fields) -> None:
    """Makes the hashes of a full digest agree with what it now holds."""
    assert op["digest.mode"] == 0
    op["key.row_hash"] = Array([fnv(pack(row)) for row in rows_of(op)], "q")
    records = zip(*(op[f"key.{name}"].values for name in [*COLUMNS, "row_hash"]))
    op["state.keys_hash"] = fnv(pack(op["state.keys"].values))
    op["state.subtree_avail_hash"] = fnv(pack(op["state.subtree_avail"].values))
    head = [op[f"after.{name}"] for name in ("num_records", "fixed_size", "initial_payload_size", "alignment")]
    hashes = [fnv(struct.pack("<11iq", *record)) for record in records]
    op["state.hash"] = fnv(pack([*head, op["state.keys_hash"], op["state.subtree_avail_hash"], *hashes], "q"))
