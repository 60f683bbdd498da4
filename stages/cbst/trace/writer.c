#include "stages/cbst/trace/writer.h"

#include "engine/base/text.h"
#include "stages/cbst/trace/late_hashes.h"
#include "stages/cbst/trace/originals.h"

#include <stdlib.h>

enum {
    MAX_INLINE_ELEMENTS = 4096,
    MOST_KEYS_READ_WHOLE = 128,
    FLUSH_BYTES = 2 * 1024 * 1024, /* less is not worth a thread */
    MOST_GATHERED_BYTES = 32 * 1024 * 1024,
};

struct RecordedTree {
    int64_t id;
    char *dataset;
    int32_t capacity, alignment;
    Mirror mirror;
    bool has_digest, ended;
    bool is_trusted; /* its state rests on what the store said that it touched */
    TreeHashes hashes;
};

struct TraceWriter {
    Encoder *encoder;
    OpenStore store;
    EngineCbstPolicy policy;
    TraceMode mode;
    GStrv hash_only;
    bool side_file, touched_only;
    GPtrArray *trees;
    int64_t ops;
    LateHashes late;
    Buffer ranks, gathered;
};

static void tree_free(void *data)
{
    RecordedTree *tree = data;
    mirror_clear(&tree->mirror);
    g_free(tree->dataset);
    g_free(tree);
}

static void write_header(TraceWriter *writer, const TraceRecipe *recipe)
{
    static const char *const modes[] = { "auto", "full", "digest" };
    const Original *original = original_of_policy(json_text(recipe->policy_entry, "name"));
    g_autofree char *label = recipe->label ? g_strconcat("DYNG_CBST_TRACE_LABEL=", recipe->label, NULL) : NULL;
    g_autofree char *policy = recipe->policy_entry ? json_print(recipe->policy_entry, JSON_CANONICAL) : NULL;
    Encoder *encoder = writer->encoder;
    encoder_begin_record(encoder, TAG_HEADER);
    encode_integer(encoder, "format_version", TRACE_VERSION);
    encode_string(encoder, "recorder_version", "1.0.0");
    encode_string(encoder, "repo", original ? original->repo : "engine");
    encode_string(encoder, "commit", original ? original->commit : "");
    encode_string(encoder, "mode", modes[writer->mode]);
    encode_integer(encoder, "full_max", TRACE_FULL_MAX);
    encode_string(encoder, "hash", "fnv1a64");
    encode_strings(encoder, "argv", NULL);
    encode_strings(encoder, "inputs", NULL);
    encode_strings(encoder, "env", (const char *[]){ label, NULL });
    encode_strings(encoder, "hash_only", recipe->hash_only);
    if (policy)
        encode_string(encoder, "policy", policy);
    encoder_end_record(encoder);
}

TraceWriter *trace_writer_new(const char *path, const TraceRecipe *recipe, GError **error)
{
    g_autoptr(TraceWriter) writer = g_new(TraceWriter, 1);
    *writer = (TraceWriter){ .encoder = encoder_new(path, error),
                             .store = recipe->store,
                             .policy = recipe->policy,
                             .mode = recipe->mode,
                             .hash_only = g_strdupv((char **)recipe->hash_only),
                             .side_file = recipe->side_file,
                             .touched_only = recipe->touched_only,
                             .trees = g_ptr_array_new_with_free_func(tree_free) };
    if (!writer->encoder)
        return NULL;
    write_header(writer, recipe);
    return g_steal_pointer(&writer);
}

void trace_writer_free(TraceWriter *writer)
{
    g_clear_pointer(&writer->encoder, encoder_free);
    g_strfreev(writer->hash_only);
    g_ptr_array_unref(writer->trees);
    late_hashes_clear(&writer->late);
    buffer_clear(&writer->ranks);
    buffer_clear(&writer->gathered);
    g_free(writer);
}

static void write_event(Encoder *encoder, const char *event, const RecordedTree *tree)
{
    encoder_begin_record(encoder, TAG_EVENT);
    encode_string(encoder, "event", event);
    encode_integer(encoder, "tree", tree->id);
    encode_integer(encoder, "other", 0);
    encoder_end_record(encoder);
}

RecordedTree *trace_writer_add_tree(TraceWriter *writer, const char *dataset, int32_t capacity, int32_t alignment,
                                    GError **error)
{
    RecordedTree *tree = g_new(RecordedTree, 1);
    *tree = (RecordedTree){ writer->trees->len + 1, g_strdup(dataset), capacity, alignment };
    g_ptr_array_add(writer->trees, tree);
    if (!mirror_init(&tree->mirror, writer->store, &writer->policy, dataset, capacity, alignment, error))
        return NULL;
    mirror_read_scalars(&tree->mirror);
    Encoder *encoder = writer->encoder;
    encoder_begin_record(encoder, TAG_TREE);
    encode_integer(encoder, "tree", tree->id);
    encode_string(encoder, "dataset_name", dataset);
    encode_integer(encoder, "payload_capacity", capacity);
    encode_integer(encoder, "alignment", alignment);
    encode_string(encoder, "origin", "object");
    encoder_end_record(encoder);
    write_event(encoder, "construct_object", tree);
    return tree;
}

static bool read_tree(RecordedTree *tree, bool touched_only, GError **error)
{
    return mirror_read_state(&tree->mirror, (MirrorReading){ touched_only, SIZE_MAX, SIZE_MAX }, error);
}

static bool check_whole_tree(RecordedTree *tree, GError **error)
{
    return !tree->is_trusted || tree->ended ||
           (read_tree(tree, false, error) &&
            (!state_has_changed(&tree->mirror.state) || fail(error, "the store changed more of a tree than it said")));
}

bool trace_writer_destroy_tree(TraceWriter *writer, RecordedTree *tree, GError **error)
{
    if (!check_whole_tree(tree, error))
        return false;
    mirror_clear(&tree->mirror);
    tree->ended = true;
    write_event(writer->encoder, "destroy_object", tree);
    return true;
}

/* Only the original that counts its launches accounts for its bytes. */
static void encode_scalars(TraceWriter *writer, const char *when, const Scalars *scalars)
{
    for (int i = 0; i < SCALAR_COUNT; i++)
        encode_integer(writer->encoder, format_short("%s.%s", when, trace_scalar_names[i]).text,
                       i == SCALAR_DEVICE_BYTES && !writer->policy.counts_bins ? -1 : scalars->values[i]);
}

static void encode_values(Encoder *encoder, const char *name, EngineCbstArray array, TraceStorage storage)
{
    bool small = storage == STORAGE_SIDE_FILE && array.count <= MAX_INLINE_ELEMENTS;
    encode_array(encoder, name, array.values, (size_t)array.count, 4, small ? STORAGE_INLINE : storage);
}

static bool is_hash_only(const TraceWriter *writer, const RecordedTree *tree, const char *what)
{
    return writer->hash_only && trace_lists_hash_only((const char *const *)writer->hash_only, tree->dataset, what);
}

static bool is_large(const TraceWriter *writer, int64_t count)
{
    return writer->mode == TRACE_MODE_DIGEST || (writer->mode == TRACE_MODE_AUTO && count > TRACE_FULL_MAX);
}

static void encode_layout(TraceWriter *writer, const RecordedTree *tree, const EngineCbstOp *op)
{
    Encoder *encoder = writer->encoder;
    const int64_t *before = tree->mirror.before.values;
    bool constructs = op->kind == ENGINE_CBST_CONSTRUCT;
    bool aside = writer->side_file && is_large(writer, before[SCALAR_NUM_RECORDS]);
    TraceStorage storage = is_hash_only(writer, tree, trace_op_names[op->kind]) ? STORAGE_HASH_ONLY
                           : aside                                              ? STORAGE_SIDE_FILE
                                                                                : STORAGE_INLINE;
    encode_integer(encoder, "in.num_records", constructs ? op->keys.count : op->starts.count);
    encode_integer(encoder, "in.flat_payload_size", op->payload_size);
    encode_integer(encoder, "in.capacity", constructs ? before[SCALAR_FIXED_SIZE] : op->capacity);
    if (constructs) {
        encode_integer(encoder, "in.alignment", before[SCALAR_ALIGNMENT]);
        encode_string(encoder, "in.dataset_name", tree->dataset);
        encode_values(encoder, "in.keys", op->keys, storage);
    }
    encode_values(encoder, "in.start_offsets", op->starts, storage);
    encode_values(encoder, "in.flat_payload", op->payload, storage);
    if (constructs && (op->has_counts || writer->policy.occupancy != ENGINE_CBST_OCCUPANCY_SCAN)) {
        encode_integer(encoder, "in.row_occupancy_null", !op->has_counts);
        encode_values(encoder, "in.row_occupancy", op->has_counts ? op->counts : (EngineCbstArray){ 0 }, storage);
    }
}

static void encode_input(TraceWriter *writer, const RecordedTree *tree, const EngineCbstOp *op)
{
    if (trace_op_builds(op->kind)) {
        encode_layout(writer, tree, op);
        return;
    }
    if (op->kind != ENGINE_CBST_COMPACT)
        encode_values(writer->encoder, "in.keys", op->keys, STORAGE_INLINE);
    if (op->kind != ENGINE_CBST_COMPACT && op->kind != ENGINE_CBST_ERASE) {
        encode_values(writer->encoder, "in.payload", op->payload, STORAGE_INLINE);
        encode_values(writer->encoder, "in.prefix", op->prefix, STORAGE_INLINE);
    }
}

static void encode_result(Encoder *encoder, const EngineCbstOp *op, const EngineCbstResult *result)
{
    bool returned = result->status == ENGINE_CBST_OK;
    if (returned && op->kind == ENGINE_CBST_COMPACT)
        encode_integer(encoder, "out.compact_return", result->compact_return);
    encode_integer(encoder, "status", !returned);
    if (!returned) {
        encode_string(encoder, "exception.type", result->exception_type);
        encode_string(encoder, "exception.what", result->reason.text);
    }
    if (returned && op->kind == ENGINE_CBST_INSERT)
        encode_array(encoder, "out.mapping", result->mapping, (size_t)op->keys.count, 4, STORAGE_INLINE);
}

/* Returns the field of its hash. */
static Blank encode_list(Encoder *encoder, const char *name, const void *values, size_t count, bool written)
{
    if (written)
        encode_array(encoder, name, values, count, 4, STORAGE_INLINE);
    else
        encode_integer(encoder, format_short("%s_same", name).text, 1);
    return encode_blank(encoder, format_short("%s_hash", name).text);
}

/* The ranks of a delta: the keys that changed and those that the operation names. */
static EngineCbstRanks choose_ranks(TraceWriter *writer, const TreeState *state, EngineCbstArray named)
{
    size_t changed, count = 0, kept = 0;
    const Change *changes = state_changes(state, &changed);
    int32_t *ranks = buffer_resize(&writer->ranks, (changed + (size_t)named.count) * sizeof *ranks);
    for (size_t i = 0; i < changed; i++)
        ranks[count++] = changes[i].rank;
    for (int64_t i = 0; i < named.count; i++)
        ranks[count++] = (int32_t)state_find(state, named.values[i]);
    qsort(ranks, count, sizeof *ranks, compare_int32);
    for (size_t i = 0; i < count; i++)
        if (ranks[i] >= 0 && (kept == 0 || ranks[kept - 1] != ranks[i]))
            ranks[kept++] = ranks[i];
    return (EngineCbstRanks){ ranks, (int64_t)kept };
}

static void encode_column(TraceWriter *writer, const char *name, const void *column, int element_bytes,
                          EngineCbstRanks nodes)
{
    writer->gathered.size = 0;
    for (int64_t i = 0; nodes.ranks && i < nodes.count; i++)
        buffer_append(&writer->gathered, (const uint8_t *)column + (size_t)nodes.ranks[i] * element_bytes,
                      (size_t)element_bytes);
    encode_array(writer->encoder, format_short("key.%s", name).text, nodes.ranks ? writer->gathered.data : column,
                 (size_t)nodes.count, element_bytes, STORAGE_INLINE);
}

static void encode_records(TraceWriter *writer, const TreeState *state, EngineCbstRanks nodes, TraceStorage storage)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        encode_column(writer, trace_column_names[column], state->columns[column], 4, nodes);
    encode_column(writer, "row_hash", state->row_hashes, 8, nodes);
    writer->gathered.size = 0;
    for (int64_t i = 0; i < nodes.count; i++) {
        size_t rank = nodes.ranks ? (size_t)nodes.ranks[i] : (size_t)i;
        buffer_append(&writer->gathered, state_row(state, rank), (size_t)state->columns[COLUMN_ROW_LEN][rank] * 4);
    }
    encode_array(writer->encoder, "key.rows", writer->gathered.data, writer->gathered.size / 4, 4, storage);
}

/* Heap positions whose count is not the node's own `avail` plus its children's counts. `next_rank` walks in order. */
static int64_t count_stale(const TreeState *state, size_t position, size_t *next_rank)
{
    if (position >= state->count)
        return 0;
    const int32_t *counts = (const int32_t *)state->subtree.data;
    size_t left = 2 * position + 1, right = left + 1;
    int64_t stale = count_stale(state, left, next_rank);
    int64_t sum = (int64_t)state->columns[COLUMN_AVAIL][(*next_rank)++] + (left < state->count ? counts[left] : 0) +
                  (right < state->count ? counts[right] : 0);
    return stale + (sum != counts[position]) + count_stale(state, right, next_rank);
}

/* The mirror has refused keys that do not ascend, and there is no checker of the original's to run. */
static void encode_findings(Encoder *encoder, const TreeState *state)
{
    int64_t unterminated = 0, max_segments = 0;
    for (size_t rank = 0; rank < state->count; rank++) {
        unterminated += !state->columns[COLUMN_TERMINATED][rank];
        max_segments = MAX(max_segments, state->columns[COLUMN_SEGMENTS][rank]);
    }
    encode_integer(encoder, "rec.bad_subtree_avail", count_stale(state, 0, &(size_t){ 0 }));
    encode_integer(encoder, "rec.unterminated", unterminated);
    encode_integer(encoder, "rec.key_order", 0);
    encode_integer(encoder, "rec.unreachable", 0);
    encode_integer(encoder, "rec.duplicate_keys", 0);
    encode_integer(encoder, "rec.max_segments", max_segments);
    encode_integer(encoder, "check.rows", -1);
}

static void encode_digest(TraceWriter *writer, RecordedTree *tree, EngineCbstArray named, LateOp *late)
{
    Encoder *encoder = writer->encoder;
    TreeState *state = &tree->mirror.state;
    state_hash_changes(state);
    bool large = is_large(writer, (int64_t)MAX(state->count, state->row_values)), full = !large || !tree->has_digest;
    encode_integer(encoder, "digest.mode", !full);
    encode_integer(encoder, "state.num_records", (int64_t)state->count);
    late->new_keys = !tree->has_digest || state->keys_changed;
    late->new_subtree = !tree->has_digest || state->subtree_changed;
    late->keys = encode_list(encoder, "state.keys", state->columns[COLUMN_KEY], state->count, full || late->new_keys);
    late->subtree =
        encode_list(encoder, "state.subtree_avail", state->subtree.data, state->count, full || late->new_subtree);
    encode_records(writer, state,
                   full ? (EngineCbstRanks){ NULL, (int64_t)state->count } : choose_ranks(writer, state, named),
                   large && is_hash_only(writer, tree, "rows") ? STORAGE_HASH_ONLY : STORAGE_INLINE);
    if (!full)
        encode_array(encoder, "state.key_hashes", state->record_hashes, state->count, 8, STORAGE_INLINE);
    late->state = encode_blank(encoder, "state.hash");
    encode_findings(encoder, state);
    tree->has_digest = true;
}

static LateOp encode_op(TraceWriter *writer, RecordedTree *tree, const EngineCbstOp *op, const EngineCbstResult *result)
{
    Encoder *encoder = writer->encoder;
    LateOp late = { &tree->hashes, tree->mirror.after };
    encoder_begin_record(encoder, TAG_OP);
    encode_integer(encoder, "tree", tree->id);
    encode_string(encoder, "op", trace_op_names[op->kind]);
    encode_integer(encoder, "pre.matches", tree->has_digest ? PRE_SAME : PRE_FIRST);
    if (tree->has_digest)
        late.pre = encode_blank(encoder, "pre.hash");
    encode_scalars(writer, "before", &tree->mirror.before);
    encode_input(writer, tree, op);
    encode_result(encoder, op, result);
    encode_scalars(writer, "after", &tree->mirror.after);
    for (int kind = 0; writer->policy.counts_bins && kind < TRACE_BIN_KINDS; kind++)
        encode_array(encoder, trace_bin_names[kind], trace_bin_counts(&result->bins, kind), 3, 8, STORAGE_INLINE);
    encode_digest(writer, tree, trace_named_keys(op, store_mapping(op, result)), &late);
    encoder_end_record(encoder);
    return late;
}

bool trace_writer_apply(TraceWriter *writer, RecordedTree *tree, const EngineCbstOp *op, EngineCbstResult *out_result,
                        GError **error)
{
    g_assert(!tree->ended);
    if (!mirror_apply(&tree->mirror, op, out_result, error))
        return false;
    tree->ended = out_result->status != ENGINE_CBST_OK && out_result->status != ENGINE_CBST_EXCEPTION;
    if (tree->ended)
        return true;
    bool touched_only = writer->touched_only && tree->mirror.state.count > MOST_KEYS_READ_WHOLE;
    tree->is_trusted |= touched_only;
    if (!read_tree(tree, touched_only, error))
        return false;
    writer->ops++;
    LateOp late = encode_op(writer, tree, op, out_result);
    bool is_due = late_hashes_add(&writer->late, &late, &tree->mirror.state);
    size_t gathered_bytes = encoder_gathered_bytes(writer->encoder);
    if (!is_due && gathered_bytes < MOST_GATHERED_BYTES)
        return true;
    late_hashes_fill(&writer->late, writer->encoder);
    return gathered_bytes < FLUSH_BYTES || encoder_flush(writer->encoder, error);
}

static void encode_tree_table(Encoder *encoder, const GPtrArray *trees)
{
    size_t count = trees->len;
    g_autofree int64_t *numbers = g_new(int64_t, 3 * count + 1);
    g_autofree const char **names = g_new0(const char *, count + 1);
    g_autofree const char **origins = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const RecordedTree *tree = trees->pdata[i];
        numbers[i] = tree->id;
        numbers[count + i] = tree->capacity;
        numbers[2 * count + i] = tree->alignment;
        names[i] = tree->dataset;
        origins[i] = "object";
    }
    encode_array(encoder, "trees.id", numbers, count, 8, STORAGE_INLINE);
    encode_strings(encoder, "trees.name", names);
    encode_array(encoder, "trees.capacity", numbers + count, count, 8, STORAGE_INLINE);
    encode_array(encoder, "trees.alignment", numbers + 2 * count, count, 8, STORAGE_INLINE);
    encode_strings(encoder, "trees.origin", origins);
}

bool trace_writer_finish(TraceWriter *writer, Digest *out_content, GError **error)
{
    for (guint i = 0; i < writer->trees->len; i++)
        if (!check_whole_tree(writer->trees->pdata[i], error))
            return false;
    Encoder *encoder = writer->encoder;
    encoder_begin_record(encoder, TAG_END);
    encode_string(encoder, "exit", "normal");
    encode_integer(encoder, "num_ops", writer->ops);
    encode_integer(encoder, "blob_bytes", encoder_side_bytes(encoder));
    encode_tree_table(encoder, writer->trees);
    encoder_end_record(encoder);
    late_hashes_fill(&writer->late, encoder);
    return encoder_finish(encoder, out_content, error);
}
