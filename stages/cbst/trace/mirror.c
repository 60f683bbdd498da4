#include "stages/cbst/trace/mirror.h"

#include "engine/base/text.h"

#include <inttypes.h>

G_STATIC_ASSERT(sizeof(EngineCbstRecord) == COLUMN_COUNT * sizeof(int32_t));
G_STATIC_ASSERT(offsetof(EngineCbstScalars, node_count) == sizeof(Scalars));

enum {
    /* Fills what a store must write, so that what it leaves out is never right by chance. */
    UNWRITTEN = 0xa5,
    GUARD_BYTES = 64, /* of that, after each buffer */
    PIECE_KEYS = 128,
};

EngineCbstArray store_mapping(const EngineCbstOp *op, const EngineCbstResult *result)
{
    bool given = op->kind == ENGINE_CBST_INSERT && result->status == ENGINE_CBST_OK;
    return (EngineCbstArray){ result->mapping, given ? op->keys.count : 0 };
}

char *store_message(const EngineCbstMessage *message)
{
    g_autofree char *text = g_strndup(message->text, sizeof message->text);
    return text_printable(*text ? text : "it gave no reason");
}

static bool call_failed(const char *call, const EngineCbstMessage *message, GError **error)
{
    g_autofree char *text = store_message(message);
    return fail(error, "%s failed: %s", call, text);
}

static void *blank_answer(Buffer *buffer, size_t size)
{
    return memset(buffer_resize(buffer, size + GUARD_BYTES), UNWRITTEN, size + GUARD_BYTES);
}

static bool check_guard(const Buffer *buffer, const char *call, GError **error)
{
    const uint8_t *guard = buffer->data + buffer->size - GUARD_BYTES;
    return (*guard == UNWRITTEN && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0) ||
           fail(error, "%s wrote past the end of its buffer", call);
}

static bool check_answer(const Buffer *answer, bool given, const char *call, const EngineCbstMessage *message,
                         GError **error)
{
    return given ? check_guard(answer, call, error) : call_failed(call, message, error);
}

/* Fletcher's sums, which also tell when values have changed places. */
static uint64_t sum_inputs(const EngineCbstOp *op)
{
    const EngineCbstArray arrays[] = { op->keys, op->payload, op->prefix, op->starts, op->counts };
    uint64_t sum = 0, sum_of_sums = 0;
    for (size_t array = 0; array < G_N_ELEMENTS(arrays); array++)
        for (int64_t i = 0; i < arrays[array].count; i++)
            sum_of_sums += sum += (uint32_t)arrays[array].values[i];
    return sum_of_sums ^ sum << 32;
}

void mirror_read_scalars(Mirror *mirror)
{
    EngineCbstScalars scalars;
    memset(&scalars, UNWRITTEN, sizeof scalars);
    mirror->table->read_scalars(mirror->tree, &scalars);
    memcpy(&mirror->after, &scalars, sizeof mirror->after);
    mirror->node_count = scalars.node_count;
}

bool mirror_init(Mirror *mirror, OpenStore store, const EngineCbstPolicy *policy, const char *dataset, int32_t capacity,
                 int32_t alignment, GError **error)
{
    EngineCbstMessage message = { 0 };
    *mirror = (Mirror){ store.table };
    mirror->tree = store.table->create_tree(store.handle, policy, dataset, capacity, alignment, &message);
    return mirror->tree || call_failed("create_tree", &message, error);
}

void mirror_clear(Mirror *mirror)
{
    if (mirror->tree)
        mirror->table->destroy_tree(g_steal_pointer(&mirror->tree));
    state_clear(&mirror->state);
    buffer_clear(&mirror->mapping);
    buffer_clear(&mirror->answer);
    buffer_clear(&mirror->rows);
}

bool mirror_apply(Mirror *mirror, const EngineCbstOp *op, EngineCbstResult *out_result, GError **error)
{
    mirror_read_scalars(mirror);
    mirror->before = mirror->after;
    int32_t *mapping = blank_answer(&mirror->mapping, op->kind == ENGINE_CBST_INSERT ? op->keys.count * 4 : 0);
    *out_result = (EngineCbstResult){ .mapping = mapping };
    uint64_t inputs = sum_inputs(op);
    mirror->table->apply(mirror->tree, op, out_result);
    out_result->mapping = mapping;
    out_result->exception_type[sizeof out_result->exception_type - 1] = '\0';
    out_result->reason.text[sizeof out_result->reason.text - 1] = '\0';
    if (!check_guard(&mirror->mapping, "apply", error))
        return false;
    if (sum_inputs(op) != inputs)
        return fail(error, "apply changed its inputs, which are the caller's");
    if ((unsigned)out_result->status > ENGINE_CBST_BROKEN)
        return fail(error, "apply gave the unknown status %d", (int)out_result->status);
    if (out_result->status == ENGINE_CBST_BROKEN)
        return call_failed("apply", &out_result->reason, error);
    if (out_result->status == ENGINE_CBST_OK || out_result->status == ENGINE_CBST_EXCEPTION)
        mirror_read_scalars(mirror);
    return true;
}

static bool read_lists(Mirror *mirror, const EngineCbstTouched *touched, GError **error)
{
    EngineCbstMessage message = { 0 };
    size_t count = (size_t)mirror->node_count;
    bool resized = count != mirror->state.count;
    if (touched->everything || touched->keys || resized) {
        int32_t *keys = blank_answer(&mirror->answer, count * sizeof *keys);
        if (!check_answer(&mirror->answer, mirror->table->read_keys(mirror->tree, keys, &message), "read_keys",
                          &message, error))
            return false;
        if (!state_set_keys(&mirror->state, keys, count, error))
            return fail_prefix(error, "read_keys");
    }
    if (touched->everything || touched->subtree_avail || resized) {
        int32_t *counts = blank_answer(&mirror->answer, count * sizeof *counts);
        if (!check_answer(&mirror->answer, mirror->table->read_subtree_avail(mirror->tree, counts, &message),
                          "read_subtree_avail", &message, error))
            return false;
        state_set_subtree(&mirror->state, counts, count);
    }
    return true;
}

static bool check_ranks(EngineCbstRanks nodes, int64_t node_count, GError **error)
{
    bool valid = nodes.count >= 0 && nodes.count <= node_count;
    for (int64_t i = 0; valid && nodes.ranks && i < nodes.count; i++)
        valid = nodes.ranks[i] > (i ? nodes.ranks[i - 1] : -1) && nodes.ranks[i] < node_count;
    return valid || fail(error, "read_touched gave ranks that do not ascend within the tree");
}

/* Into `answer`. Adds up the rows' lengths. */
static bool read_records(Mirror *mirror, EngineCbstRanks nodes, size_t *values, GError **error)
{
    EngineCbstMessage message = { 0 };
    EngineCbstRecord *records = blank_answer(&mirror->answer, (size_t)nodes.count * sizeof *records);
    if (nodes.count > 0 &&
        !check_answer(&mirror->answer, mirror->table->read_records(mirror->tree, nodes, records, &message),
                      "read_records", &message, error))
        return false;
    for (int64_t i = 0; i < nodes.count; i++) {
        int32_t key = mirror->state.columns[COLUMN_KEY][nodes.ranks ? nodes.ranks[i] : i];
        if (records[i].key != key || records[i].row_len < 0)
            return fail(error, "read_records gave the key %d and a row of %d values for the key %d", records[i].key,
                        records[i].row_len, key);
        *values += (size_t)records[i].row_len;
    }
    return true;
}

static bool read_rows(Mirror *mirror, EngineCbstRanks nodes, size_t values, GError **error)
{
    EngineCbstMessage message = { 0 };
    int32_t *rows = blank_answer(&mirror->rows, values * sizeof *rows);
    return values == 0 ||
           check_answer(&mirror->rows, mirror->table->read_rows(mirror->tree, nodes, rows, (int64_t)values, &message),
                        "read_rows", &message, error);
}

/* Turns them into columns a piece at a time, which stays in the cache. */
static bool put_records(Mirror *mirror, size_t count, GError **error)
{
    const Packed32 *fields = (const Packed32 *)mirror->answer.data, *row = (const Packed32 *)mirror->rows.data;
    int32_t columns[COLUMN_COUNT][PIECE_KEYS];
    Records piece = { 0 };
    for (int column = 0; column < COLUMN_COUNT; column++)
        piece.columns[column] = columns[column];
    for (; count > 0; count -= piece.count) {
        piece.count = MIN(count, PIECE_KEYS);
        piece.rows = row;
        for (size_t i = 0; i < piece.count; i++, row += fields[COLUMN_ROW_LEN], fields += COLUMN_COUNT)
            for (int column = 0; column < COLUMN_COUNT; column++)
                columns[column][i] = fields[column];
        if (!state_put(&mirror->state, &piece, error))
            return false;
    }
    return state_end(&mirror->state, error) || fail_prefix(error, "read_touched left out a new node");
}

static bool read_nodes(Mirror *mirror, EngineCbstRanks nodes, size_t max_row_values, GError **error)
{
    size_t values = 0;
    if (!read_records(mirror, nodes, &values, error))
        return false;
    if (values > max_row_values)
        return fail(error, "read_records gave rows of %zu values in all, far more than there should be", values);
    return read_rows(mirror, nodes, values, error) && put_records(mirror, (size_t)nodes.count, error);
}

bool mirror_read_state(Mirror *mirror, MirrorReading reading, GError **error)
{
    if (mirror->node_count < 0 || (size_t)mirror->node_count > MIN(reading.max_keys, INT32_MAX))
        return fail(error, "read_scalars gave %" PRId64 " as the number of nodes", mirror->node_count);
    EngineCbstTouched touched = { .everything = !reading.touched_only || !mirror->table->read_touched };
    if (!touched.everything)
        mirror->table->read_touched(mirror->tree, &touched);
    if (touched.everything)
        touched.nodes = (EngineCbstRanks){ NULL, mirror->node_count };
    state_begin(&mirror->state);
    return check_ranks(touched.nodes, mirror->node_count, error) && read_lists(mirror, &touched, error) &&
           read_nodes(mirror, touched.nodes, reading.max_row_values, error);
}
