"""The comparator's rules, on the originals' traces and on edited copies of the model's."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import pytest
from cbst import generated, mismatches, places, replay
from cbst_trace import BATCH, COLUMNS, EVENT, HASH_ONLY, HEADER, NOTE, SIDE_FILE, TREE
from cbst_trace import Array, Fields, Trace, real_traces, rehash, rows_of
from project import Project

FIELD_SETS = ["semantic", "offsets", "exact"]
COUNTERS = "ops compared unreplayable keys_compared hash_only_rows mappings exceptions growths compactions".split()


def published_counters() -> dict[str, list[int]]:
    cells = [line.split("|")[1:-1] for line in (real_traces() / "README.md").read_text().splitlines()]
    return {row[0].strip(" `"): [int(cell) for cell in row[1:]] for row in cells if len(row) == 10 and "`" in row[0]}


@pytest.mark.parametrize("store", ["model", "cpu"])
@pytest.mark.parametrize("fields", FIELD_SETS)
def test_the_originals_traces_agree_with_the_published_counters(project: Project, store: str, fields: str) -> None:
    report = replay(project, real_traces(), "--store", store, "--fields", fields)
    found = {t["path"].removeprefix(f"{real_traces()}/"): [t[name] for name in COUNTERS] for t in report["traces"]}
    assert len(found) == 14 and found == published_counters()


@pytest.mark.parametrize("store", ["model", "cpu"])
def test_a_wrong_preset_diverges_where_dyng_says(project: Project, store: str) -> None:
    options = [f"{real_traces()}/sets/mosp_escher_targeted", "--store", store, "--policy"]
    report = replay(project, *options, "escher_gpu", code=1)
    large, small = report["traces"]
    assert [sorted({m["op_index"] for m in t["mismatches"]}) for t in (small, large)] == [[29, 34, 36, 38, 41], [1, 6]]
    assert report["totals"]["compared"] == 43
    assert [tree["verdict"] for tree in small["trees"] + large["trees"]].count("diverged") == 7
    large, small = replay(project, *options, "dyng_default", code=1)["traces"]
    assert not large["mismatches"] and {p for p in places(small["mismatches"]) if p[0] != 36} == {(41, "exception")}
    assert (36, "growth") in places(small["mismatches"])


def sizes_of(op: Fields) -> list[int]:
    return [end - start for start, end in itertools.pairwise([0, *op["in.prefix"].values])]


def inserts(trace: Trace) -> Iterator[tuple[int, Fields, dict[int, int]]]:
    """Each insert that returned, with the lengths of the keys that were dead before it."""
    dead: dict[int, dict[int, int]] = {}
    for index, op in enumerate(trace.ops):
        if "out.mapping" in op:
            yield index, op, dead[op["tree"]]
        records = zip(op["key.key"].values, op["key.avail"].values, op["key.length"].values)
        dead[op["tree"]] = {key: length for key, avail, length in records if avail}


@pytest.fixture(params=["generated", "original"])
def with_ties(request: pytest.FixtureRequest) -> Trace:
    if request.param == "generated":
        return generated("churn")
    return Trace.read(real_traces() / "plain/escher_gpu-targeted_small.cbt")


def test_an_item_that_is_one_value_shorter_is_caught_at_its_insert(project: Project, with_ties: Trace) -> None:
    index = next(i for i, op, _ in inserts(with_ties) if len(sizes_of(op)) > 1 and sizes_of(op)[0] > 1)
    trace = with_ties.up_to(-1)
    first, *others = trace.ops[index]["in.prefix"].values
    trace.ops[index]["in.prefix"] = Array([first - 1, *others])
    found = mismatches(project, trace, "--fields", "semantic")
    assert {m["op_index"] for m in found} == {index} and (index, "row") in places(found)
    assert {(m["op"], m["tree"], m["seq"]) for m in found} == {("insert", *map(trace.ops[index].get, ("tree", "seq")))}


def test_a_reordered_tie_is_caught_at_its_insert(project: Project, with_ties: Trace) -> None:
    index, a, b = next(
        (index, a, b)
        for index, op, dead in inserts(with_ties)
        for a, b in itertools.combinations(op["out.mapping"].values, 2)
        if a in dead and dead[a] == dead.get(b)
    )
    trace = with_ties.up_to(-1)
    mapping = trace.ops[index]["out.mapping"].values
    trace.ops[index]["out.mapping"] = Array([{a: b, b: a}.get(key, key) for key in mapping])
    (found,) = mismatches(project, trace, "--fields", "semantic")
    assert (found["op_index"], found["field"], found["key"]) == (index, "mapping", -1)
    assert found["actual"] == f"[{' '.join(map(str, mapping))}]"


def first_op(trace: Trace, condition: Callable[[Fields], Any]) -> int:
    return next(index for index, op in enumerate(trace.ops) if condition(op))


def caught_by(project: Project, trace: Trace, field: str) -> list[str]:
    """The field sets that find a difference in that field of the last operation."""
    trace.write(project.folder / "t.cbt")
    catching = []
    for name in FIELD_SETS:
        output = project.start("replay", "t.cbt", "--json", "--shrink=0s", "--fields", name).communicate()[0]
        assert '"field": "trace"' not in output
        if f'"field": "{field}"' in output:
            assert f'"op_index": {len(trace.ops) - 1},' in output
            catching.append(name)
    return catching


SCALARS = "fixed_size initial_payload_size num_records alignment scratch_items scratch_payload device_bytes d".split()
NUMBERS = {
    **{f"after.{name}": "semantic" if name in SCALARS[:2] else "exact" for name in SCALARS},
    **{f"before.{name}": "exact" for name in SCALARS},
    **{f"key.{name}": "exact" for name in COLUMNS[1:] if name != "row_len"},
    **{"key.avail": "semantic", "key.length": "semantic", "key.value": "offsets", "key.tail_base": "offsets"},
    **{"state.subtree_avail": "semantic", "bins.fill": "exact", "bins.reuse": "exact", "bins.unfill": "exact"},
}


@pytest.mark.parametrize("name", NUMBERS)
def test_each_recorded_number_is_compared_from_its_field_set_on(project: Project, name: str) -> None:
    trace = generated("churn").up_to(3)
    op = trace.ops[-1]
    if isinstance(op[name], Array):
        op[name].values[1] += 1
    else:
        op[name] += 1
    rehash(op)
    field = name.removeprefix("key.").removeprefix("state.")
    assert caught_by(project, trace, field) == FIELD_SETS[FIELD_SETS.index(NUMBERS[name]) :]


@pytest.mark.parametrize(
    "dataset, storage, catching",
    [("h2V", 0, FIELD_SETS), ("V2H", 0, ["exact"]), ("V2H", HASH_ONLY, FIELD_SETS)],
)
def test_the_order_of_a_row_counts_by_dataset(project: Project, dataset: str, storage: int, catching: Any) -> None:
    trace = generated("churn").up_to(0)
    op = trace.ops[0]
    trace.tagged(TREE)[0]["dataset_name"] = dataset
    op["key.rows"].values = [value for row in rows_of(op) for value in reversed(row)]
    rehash(op)
    op["key.rows"].storage = storage
    assert caught_by(project, trace, "row") == catching


def test_a_multiset_counts_repeats(project: Project) -> None:
    trace = generated("churn").up_to(0)
    op = trace.ops[0]
    trace.tagged(TREE)[0]["dataset_name"] = "V2H"
    at = next(start for start, row in zip(op["in.start_offsets"].values, rows_of(op)) if len(row) >= 3)
    op["in.flat_payload"].values[at : at + 3] = [7, 7, 8]
    rows = rows_of(op)
    next(row for row in rows if len(row) >= 3)[:3] = [7, 8, 8]
    op["key.rows"].values = sum(rows, [])
    rehash(op)
    assert caught_by(project, trace, "row") == FIELD_SETS


def test_events_are_inferred_from_the_states(project: Project) -> None:
    source = generated("churn")
    trace = source.up_to(first_op(source, lambda op: op["op"] == "fill" and len(op["in.keys"].values) == 1))
    op = trace.ops[-1]
    op["before.fixed_size"] -= 1
    assert caught_by(project, trace, "growth") == FIELD_SETS
    for rank, key in enumerate(op["key.key"].values):
        op["key.segments"].values[rank] += 1
        rehash(op)
        assert caught_by(project, trace, "compaction") == ([] if key in op["in.keys"].values else FIELD_SETS)
        op["key.segments"].values[rank] -= 1


def test_a_missing_key_hides_no_other_field(project: Project) -> None:
    trace = generated("churn").up_to(0)
    op = trace.ops[0]
    op["key.key"].values[-1] += 5
    op["state.keys"].values[-1] += 5
    op["key.length"].values[0] += 1
    rehash(op)
    found = [(m["field"], m["key"]) for m in mismatches(project, trace)]
    assert found == [("keys", -1), ("length", op["key.key"].values[0])]


def test_exceptions_and_the_return_of_compact_are_compared(project: Project) -> None:
    source = generated("B")
    trace = source.up_to(first_op(source, lambda op: op["status"]), alone=True)
    trace.ops[-1]["exception.type"] = "std::bad_alloc"
    assert caught_by(project, trace, "exception") == FIELD_SETS
    trace = source.up_to(first_op(source, lambda op: "out.compact_return" in op), alone=True)
    trace.ops[-1]["out.compact_return"] += 1
    assert caught_by(project, trace, "compact_return") == FIELD_SETS


def test_a_diverged_tree_is_left_alone_and_the_others_go_on(project: Project) -> None:
    trace = generated("A").up_to(-1)
    trace.ops[0]["after.scratch_items"] += 1
    (report,) = replay(project, trace.write(project.folder / "t.cbt"), code=1)["traces"]
    first, *others = report["trees"]
    assert places(report["mismatches"]) == {(0, "after.scratch_items")}
    assert (first["verdict"], first["compared"]) == ("diverged", 1) and first["ops"] > 1
    assert others and all(tree["verdict"] == "agrees" and tree["compared"] == tree["ops"] for tree in others)
    assert report["ops"] == len(trace.ops) and report["compared"] == report["ops"] - first["ops"] + 1


def test_many_keys_are_counted_and_not_all_listed(project: Project) -> None:
    trace = generated("delta").up_to(0)
    trace.ops[0]["key.size"].values = [1] * 1500
    trace.ops[0]["key.occupancy"].values[-1] += 1
    rehash(trace.ops[0])
    (report,) = replay(project, trace.write(project.folder / "t.cbt"), code=1)["traces"]
    assert report["mismatch_count"] == 1501 and [m["field"] for m in report["mismatches"]][99:] == ["size", "occupancy"]
    assert "1,497 more" in project.engine("replay", "t.cbt", "--shrink=0s", code=1).stdout


def test_an_operation_that_the_store_cannot_run_fails(project: Project) -> None:
    project.write("own.yaml", "policies: {lean: {for: replay/cbst, like: mosp_escher, has_compact: false}}")
    source = generated("B")
    index = first_op(source, lambda op: op["op"] == "compact")
    (found,) = mismatches(project, source.up_to(index), "--policy", "lean", "--include", "own.yaml")
    assert (found["op_index"], found["field"]) == (index, "status") and found["actual"].startswith("unsupported")

    trace = generated("churn").up_to(first_op(generated("churn"), lambda op: op["op"] == "fill"))
    trace.ops[-1].update({"in.keys": Array([1, 1]), "in.payload": Array([5, 6]), "in.prefix": Array([1, 2])})
    assert mismatches(project, trace)[0]["actual"].startswith("undefined")

    trace = generated("delta").up_to(first_op(generated("delta"), lambda op: op["op"] == "erase"))
    trace.records = [record for record in trace.records if record[1].get("op", "erase") == "erase"]
    trace.ops[0].update({name: value for name, value in generated("delta").ops[0].items() if name[:3] in "key sta dig"})
    trace.ops[0].pop("state.key_hashes")
    assert any(m["actual"].startswith("the process would end") for m in mismatches(project, trace))


def test_a_change_between_recorded_operations_fails(project: Project) -> None:
    trace = generated("churn").up_to(5)
    trace.ops[2]["pre.matches"] = 0
    assert places(mismatches(project, trace)) == {(2, "pre.matches")}


def hash_only_rebuild(listed: bool) -> tuple[Trace, int, str]:
    source = generated("A")
    index = first_op(source, lambda op: op["op"] == "rebuild" and op["in.num_records"])
    trace = source.up_to(-1)
    op = trace.ops[index]
    op["in.flat_payload"] = Array(op["in.flat_payload"].values, storage=HASH_ONLY)
    entry = next(tree["dataset_name"] for tree in trace.tagged(TREE) if tree["tree"] == op["tree"]) + ":rebuild"
    trace.tagged(HEADER)[0]["hash_only"] = [entry] if listed else []
    return trace, index, entry


def test_an_unreplayable_tree_passes_only_where_it_is_excused(project: Project) -> None:
    trace, index, entry = hash_only_rebuild(listed=False)
    assert places(mismatches(project, trace)) == {(index, "unreplayable")}
    trace, index, entry = hash_only_rebuild(listed=True)
    (report,) = replay(project, trace.write(project.folder / "set/case/t.cbt"))["traces"]
    rest = sum(op["tree"] == trace.ops[index]["tree"] for op in trace.ops[index:])
    assert (report["unreplayable"], report["compared"]) == (rest, len(trace.ops) - rest)
    assert [tree["reason"] for tree in report["trees"] if tree["verdict"] != "agrees"] == [
        "its inputs were recorded as hashes only"
    ]
    project.write("set/info.json", '{"mode": "auto", "hash_only": []}')
    replay(project, "set", code=1)
    project.write("set/info.json", f'{{"mode": "auto", "hash_only": ["{entry}"]}}')
    replay(project, "set")


def test_a_hash_only_construct_is_never_excused(project: Project) -> None:
    trace = generated("churn").up_to(0)
    trace.ops[0]["in.keys"].storage = HASH_ONLY
    name = trace.tagged(TREE)[0]["dataset_name"]
    trace.tagged(HEADER)[0]["hash_only"] = [f"{name}:construct", f"{name}:rebuild"]
    assert places(mismatches(project, trace)) == {(0, "unreplayable")}


def test_a_trace_without_digests_passes_only_in_a_set_of_batches(project: Project) -> None:
    trace = generated("churn").up_to(4)
    trace.tagged(HEADER)[0]["mode"] = "batches"
    for op in trace.ops:
        for name in [name for name in op if name.split(".")[0] in ("pre", "digest", "state", "key", "rec", "check")]:
            del op[name]
    assert places(mismatches(project, trace)) == {(0, "unreplayable")}
    project.write("info.json", '{"mode": "batches", "hash_only": []}')
    totals = replay(project, ".")["totals"]
    assert (totals["ops"], totals["compared"], totals["unreplayable"]) == (5, 0, 5)


def test_hash_only_rows_are_counted(project: Project) -> None:
    trace = generated("delta").up_to(-1)
    for op in trace.ops:
        op["key.rows"] = Array(op["key.rows"].values, storage=HASH_ONLY)
    totals = replay(project, trace.write(project.folder / "t.cbt"))["totals"]
    assert totals["hash_only_rows"] == totals["keys_compared"] == sum(op["state.num_records"] for op in trace.ops)


def test_what_a_replay_has_no_use_for_is_skipped(project: Project) -> None:
    trace = generated("churn").up_to(5)
    op = trace.ops[0]
    op["in.flat_payload"] = Array(op["in.flat_payload"].values, storage=SIDE_FILE)
    trace.ops[-1].update({"a.later.field": "text", "status": 0})
    trace.records[3:3] = [
        (NOTE, {"seq": 0, "text": "hello"}),
        (BATCH, {"seq": 0, "hook": "escher_gpu.build", "rows.prefix": Array([1, 2], "q", SIDE_FILE)}),
        (EVENT, {"seq": 0, "event": "move_construct", "tree": 1, "other": 0}),
        (EVENT, {"seq": 0, "event": "move_assign", "tree": 1, "other": 1}),
    ]
    assert replay(project, trace.write(project.folder / "t.cbt"))["totals"]["compared"] == 6


def test_the_header_chooses_the_policy(project: Project) -> None:
    trace = generated("B").up_to(60)
    del trace.tagged(HEADER)[0]["policy"]
    assert replay(project, trace.write(project.folder / "t.cbt"))["traces"][0]["policy"] == "mosp_escher"
    trace.tagged(HEADER)[0]["repo"] = "PORT"
    assert "no policy is known for traces of 'PORT'" in mismatches(project, trace)[0]["actual"]
    assert not mismatches(project, trace, "--policy", "mosp_escher", code=0)
    trace.tagged(HEADER)[0]["policy"] = '{"name": "half", "grows": true}'
    assert "the policy in its header: compacts: missing" in mismatches(project, trace)[0]["actual"]


def test_a_field_set_of_ones_own(project: Project) -> None:
    project.write("own.yaml", "field_sets: {loose: {for: replay/cbst, like: exact, scratch_items: false}}")
    trace = generated("churn").up_to(2)
    trace.ops[-1]["after.scratch_items"] += 1
    assert not mismatches(project, trace, "--fields", "loose", "--include", "own.yaml", code=0)
    trace.ops[-1]["after.d"] += 1
    assert places(mismatches(project, trace, "--fields", "loose", "--include", "own.yaml")) == {(2, "after.d")}


def test_an_included_entry_for_another_kind_is_not_replaced_by_the_shipped_one(project: Project) -> None:
    project.write("own.yaml", "field_sets: {semantic: {like: exact}}")
    generated("churn").up_to(0).write(project.folder / "t.cbt")
    told = project.engine("replay", "t.cbt", "--fields", "semantic", "--include", "own.yaml", code=2).stderr
    assert "own.yaml:1:14: the field set 'semantic' needs 'for: replay/cbst'" in told


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["gone.cbt"], "gone.cbt: No such file"),
        (["empty"], "no file below empty is named *.cbt"),
        (["t.cbt", "--policy", "escher"], "unknown policy 'escher'"),
        (["t.cbt", "--policy", "quiet-host"], "unknown policy 'quiet-host'"),
        (["t.cbt", "--fields", "exakt"], "did you mean 'exact'?"),
        (["t.cbt", "--store", "gpu"], "neither model, cpu nor cuda"),
        (["t.cbt", "--read", "some"], "--read takes"),
        (["t.cbt", "--call-timeout", "5"], "--call-timeout takes"),
        (["t.cbt", "-j", "0"], "-j takes"),
    ],
)
def test_wrong_usage_is_told(project: Project, arguments: list[str], message: str) -> None:
    project.write("t.cbt", "")
    project.write("empty/notes.txt", "")
    assert message in project.engine("replay", *arguments, code=2).stderr
