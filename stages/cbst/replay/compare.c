#include "stages/cbst/replay/compare.h"

#include "engine/base/text.h"
#include "stages/cbst/trace/fnv.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SHOWN_BEFORE = 4, /* values of a long list, around the first that differs */
    SHOWN_VALUES = 16,
};

void comparison_add(Comparison *comparison, const char *field, int64_t key, const char *expected, const char *actual)
{
    comparison->differences++;
    comparison->tell(field, key, expected, actual, comparison->data);
}

static void add_numbers(Comparison *comparison, const char *field, int64_t key, int64_t expected, int64_t actual)
{
    comparison_add(comparison, field, key, format_short("%" PRId64, expected).text,
                   format_short("%" PRId64, actual).text);
}

static bool same_values(EngineCbstArray a, EngineCbstArray b)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.values, b.values, a.count * sizeof *a.values) == 0);
}

static char *show_values(EngineCbstArray array, int64_t first)
{
    GString *text = g_string_new(first > 0 ? "[..." : "[");
    int64_t end = MIN(first + SHOWN_VALUES, array.count);
    for (int64_t i = first; i < end; i++)
        g_string_append_printf(text, "%s%d", i > 0 ? " " : "", array.values[i]);
    g_string_append(text, end < array.count ? " ...]" : "]");
    if (first > 0 || end < array.count)
        g_string_append_printf(text, " (from index %" PRId64 " of %" PRId64 ")", first, array.count);
    return g_string_free(text, false);
}

static void compare_values(Comparison *comparison, const char *field, int64_t key, EngineCbstArray expected,
                           EngineCbstArray actual)
{
    if (same_values(expected, actual))
        return;
    int64_t first = 0;
    while (first < MIN(expected.count, actual.count) && expected.values[first] == actual.values[first])
        first++;
    first = first < SHOWN_VALUES ? 0 : first - SHOWN_BEFORE;
    g_autofree char *left = show_values(expected, first);
    g_autofree char *right = show_values(actual, first);
    comparison_add(comparison, field, key, left, right);
}

static char *show_outcome(const char *exception)
{
    return exception ? g_strconcat("throws ", exception, NULL) : g_strdup("returns");
}

bool compare_status(Comparison *comparison, const TraceOp *op, const EngineCbstResult *result)
{
    static const char *const refusals[] = { [ENGINE_CBST_EXIT] = "the process would end",
                                            [ENGINE_CBST_UNDEFINED] = "undefined",
                                            [ENGINE_CBST_UNSUPPORTED] = "unsupported" };
    bool threw = result->status == ENGINE_CBST_EXCEPTION, ran = threw || result->status == ENGINE_CBST_OK;
    if (ran && threw == (op->exception != NULL) &&
        !(threw && comparison->fields->exception_type && !text_is(op->exception, result->exception_type)))
        return true;
    g_autofree char *expected = show_outcome(op->exception);
    g_autofree char *outcome = ran ? show_outcome(threw ? result->exception_type : NULL) : NULL;
    g_autofree char *reason = result->status == ENGINE_CBST_OK ? NULL : store_message(&result->reason);
    g_autofree char *actual = g_strjoin(": ", ran ? outcome : refusals[result->status], reason, NULL);
    comparison_add(comparison, ran ? "exception" : "status", NO_KEY, expected, actual);
    return ran;
}

static void compare_scalars(Comparison *comparison, const char *when, const Scalars *expected, const Scalars *actual)
{
    for (int i = 0; i < SCALAR_COUNT; i++)
        if (expected->values[i] != actual->values[i] && comparison->fields->scalars[i] &&
            !(i == SCALAR_DEVICE_BYTES && expected->values[i] < 0))
            add_numbers(comparison, format_short("%s.%s", when, trace_scalar_names[i]).text, NO_KEY,
                        expected->values[i], actual->values[i]);
}

static char *show_bins(const int64_t *counts)
{
    return g_strdup_printf("[%" PRId64 " %" PRId64 " %" PRId64 "]", counts[0], counts[1], counts[2]);
}

static void compare_bins(Comparison *comparison, const TraceOp *op, const EngineCbstBins *bins)
{
    for (int kind = 0; kind < TRACE_BIN_KINDS; kind++) {
        if (memcmp(op->bins[kind], trace_bin_counts(bins, kind), sizeof op->bins[kind]) == 0)
            continue;
        g_autofree char *expected = show_bins(op->bins[kind]);
        g_autofree char *actual = show_bins(trace_bin_counts(bins, kind));
        comparison_add(comparison, trace_bin_names[kind], NO_KEY, expected, actual);
    }
}

void compare_results(Comparison *comparison, const TraceOp *op, const EngineCbstResult *result, const Mirror *mirror)
{
    const CbstFieldSet *fields = comparison->fields;
    bool returned = result->status == ENGINE_CBST_OK;
    if (fields->mapping && op->has_mapping && returned)
        compare_values(comparison, "mapping", NO_KEY, op->mapping, store_mapping(&op->input, result));
    if (fields->compact_return && op->has_compact_return && returned && op->compact_return != result->compact_return)
        add_numbers(comparison, "compact_return", NO_KEY, op->compact_return, result->compact_return);
    if (fields->before)
        compare_scalars(comparison, "before", &op->before, &mirror->before);
    compare_scalars(comparison, "after", &op->after, &mirror->after);
    if (fields->bins && op->has_bins)
        compare_bins(comparison, op, &result->bins);
}

/* One side of an operation, as far as its events are inferred from it. */
typedef struct {
    const Scalars *before, *after;
    bool returned;
    EngineCbstArray mapping;
    const TreeState *state;
} Side;

static int32_t *sorted_copy(EngineCbstArray array)
{
    int32_t *copy = g_new(int32_t, array.count + 1);
    if (array.count > 0)
        qsort(memcpy(copy, array.values, array.count * sizeof *copy), (size_t)array.count, sizeof *copy, compare_int32);
    return copy;
}

static bool moved_unnamed_key(const TreeState *state, EngineCbstArray named)
{
    size_t count;
    const Change *changes = state_changes(state, &count);
    g_autofree int32_t *sorted = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!changes[i].moved)
            continue;
        sorted = sorted ? sorted : sorted_copy(named);
        if (!bsearch(&state->columns[COLUMN_KEY][changes[i].rank], sorted, (size_t)named.count, sizeof *sorted,
                     compare_int32))
            return true;
    }
    return false;
}

static Events infer_events(const EngineCbstOp *input, Side side)
{
    if (trace_op_builds(input->kind))
        return (Events){ 0 };
    const int64_t *before = side.before->values, *after = side.after->values;
    return (Events){
        .growth = after[SCALAR_FIXED_SIZE] > before[SCALAR_FIXED_SIZE],
        .compaction = (input->kind == ENGINE_CBST_COMPACT && side.returned) ||
                      after[SCALAR_BUMP] < before[SCALAR_BUMP] ||
                      moved_unnamed_key(side.state, trace_named_keys(input, side.mapping)),
    };
}

static void compare_event(Comparison *comparison, const char *field, bool expected, bool actual)
{
    if (expected != actual)
        comparison_add(comparison, field, NO_KEY, expected ? "yes" : "no", actual ? "yes" : "no");
}

Events compare_events(Comparison *comparison, const TraceOp *op, const TreeState *recorded,
                      const EngineCbstResult *result, const Mirror *mirror)
{
    Events expected =
        infer_events(&op->input, (Side){ &op->before, &op->after, !op->exception, op->mapping, recorded });
    Events actual = infer_events(&op->input, (Side){ &mirror->before, &mirror->after, result->status == ENGINE_CBST_OK,
                                                     store_mapping(&op->input, result), &mirror->state });
    if (comparison->fields->growth)
        compare_event(comparison, "growth", expected.growth, actual.growth);
    if (comparison->fields->compaction)
        compare_event(comparison, "compaction", expected.compaction, actual.compaction);
    return expected;
}

/* Counts a difference that is not to be listed. */
static bool has_room(Comparison *comparison, KeyColumn column)
{
    bool room = comparison->by_column[column]++ < MAX_LISTED_KEYS;
    comparison->differences += !room;
    comparison->left_out += !room;
    return room;
}

static bool same_multisets(EngineCbstArray a, EngineCbstArray b)
{
    if (a.count != b.count)
        return false;
    g_autofree int32_t *left = sorted_copy(a);
    g_autofree int32_t *right = sorted_copy(b);
    return same_values((EngineCbstArray){ left, a.count }, (EngineCbstArray){ right, b.count });
}

static void compare_row(Comparison *comparison, const TreeState *recorded, size_t at, EngineCbstArray actual)
{
    EngineCbstArray expected = { state_row(recorded, at), recorded->columns[COLUMN_ROW_LEN][at] };
    int32_t key = recorded->columns[COLUMN_KEY][at];
    if (expected.values) {
        if (!same_values(expected, actual) && (comparison->rows_in_order || !same_multisets(expected, actual)) &&
            has_room(comparison, COLUMN_KEY))
            compare_values(comparison, "row", key, expected, actual);
        return;
    }
    uint64_t hash = fnv_add(FNV_START, actual.values, actual.count * sizeof *actual.values);
    if ((hash != recorded->row_hashes[at] || expected.count != actual.count) && has_room(comparison, COLUMN_KEY))
        comparison_add(
            comparison, "row", key,
            format_short("%" PRId64 " values, hash %016" PRIx64, expected.count, recorded->row_hashes[at]).text,
            format_short("%" PRId64 " values, hash %016" PRIx64, actual.count, hash).text);
}

static void compare_key(Comparison *comparison, const TreeState *recorded, size_t at, const TreeState *stored,
                        size_t rank)
{
    for (KeyColumn column = COLUMN_KEY + 1; column < COLUMN_COUNT; column++) {
        int32_t expected = recorded->columns[column][at], actual = stored->columns[column][rank];
        if (expected != actual && comparison->fields->columns[column] && has_room(comparison, column))
            add_numbers(comparison, trace_column_names[column], recorded->columns[COLUMN_KEY][at], expected, actual);
    }
    if (comparison->fields->row)
        compare_row(comparison, recorded, at,
                    (EngineCbstArray){ state_row(stored, rank), stored->columns[COLUMN_ROW_LEN][rank] });
}

static void compare_changed_keys(Comparison *comparison, const TreeState *recorded, const TreeState *stored)
{
    size_t left_count, right_count;
    const Change *left = state_changes(recorded, &left_count), *right = state_changes(stored, &right_count);
    for (size_t l = 0, r = 0; l < left_count || r < right_count;) {
        int32_t rank = MIN(l < left_count ? left[l].rank : INT32_MAX, r < right_count ? right[r].rank : INT32_MAX);
        l += l < left_count && left[l].rank == rank;
        r += r < right_count && right[r].rank == rank;
        compare_key(comparison, recorded, (size_t)rank, stored, (size_t)rank);
    }
}

static void compare_common_keys(Comparison *comparison, const TreeState *recorded, const TreeState *stored)
{
    for (size_t at = 0; at < recorded->count; at++) {
        int64_t rank = state_find(stored, recorded->columns[COLUMN_KEY][at]);
        if (rank >= 0)
            compare_key(comparison, recorded, at, stored, (size_t)rank);
    }
}

static EngineCbstArray keys_of(const TreeState *state)
{
    return (EngineCbstArray){ state->columns[COLUMN_KEY], (int64_t)state->count };
}

static EngineCbstArray subtree_of(const TreeState *state)
{
    return (EngineCbstArray){ (const int32_t *)state->subtree.data, (int64_t)(state->subtree.size / sizeof(int32_t)) };
}

void compare_states(Comparison *comparison, const TreeState *recorded, const TreeState *stored)
{
    bool aligned = !(recorded->keys_changed || stored->keys_changed) || same_values(keys_of(recorded), keys_of(stored));
    if (!aligned)
        compare_values(comparison, "keys", NO_KEY, keys_of(recorded), keys_of(stored));
    if (comparison->fields->subtree_avail && (recorded->subtree_changed || stored->subtree_changed))
        compare_values(comparison, "subtree_avail", NO_KEY, subtree_of(recorded), subtree_of(stored));
    (aligned ? compare_changed_keys : compare_common_keys)(comparison, recorded, stored);
}
