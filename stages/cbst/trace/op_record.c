#include "stages/cbst/trace/op_record.h"

#include <inttypes.h>

/* In the order of the file. */
typedef enum {
    SEQ,
    TREE,
    OP,
    PRE_MATCHES,
    PRE_HASH,
    BEFORE,
    IN_NUM_RECORDS = BEFORE + SCALAR_COUNT,
    IN_FLAT_SIZE,
    IN_CAPACITY,
    IN_KEYS,
    IN_STARTS,
    IN_FLAT,
    IN_COUNTS_NULL,
    IN_COUNTS,
    IN_PAYLOAD,
    IN_PREFIX,
    COMPACT_RETURN,
    STATUS,
    EXCEPTION_TYPE,
    MAPPING,
    AFTER,
    BINS = AFTER + SCALAR_COUNT,
    DIGEST_MODE = BINS + TRACE_BIN_KINDS,
    READ_ERROR,
    NODE_COUNT,
    KEYS,
    KEYS_SAME,
    KEYS_HASH,
    SUBTREE,
    SUBTREE_SAME,
    SUBTREE_HASH,
    COLUMNS,
    ROW_HASHES = COLUMNS + COLUMN_COUNT,
    ROWS,
    KEY_HASHES,
    STATE_HASH,
    REC_BAD_SUBTREE,
    REC_UNTERMINATED,
    REC_KEY_ORDER,
    REC_UNREACHABLE,
    DUPLICATE_KEYS,
    REC_MAX_SEGMENTS,
    CHECK_ROWS,
    SLOT_COUNT,
} Slot;

#define NEEDED(name) SPEC(name, TYPE_INTEGER, .required = true)
#define INTEGER(name) SPEC(name, TYPE_INTEGER)
#define ARRAY32(name) SPEC(name, TYPE_ARRAY, 4)
#define ARRAY64(name) SPEC(name, TYPE_ARRAY, 8)
#define SCALARS(when)                                                                                                  \
    NEEDED(when ".fixed_size"), NEEDED(when ".num_records"), NEEDED(when ".initial_payload_size"),                     \
        NEEDED(when ".alignment"), NEEDED(when ".scratch_items"), NEEDED(when ".scratch_payload"),                     \
        NEEDED(when ".device_bytes"), NEEDED(when ".d")

/* The recorder's own findings are not used, but a name that is missing here is slow to skip. */
static const FieldSpec specs[] = {
    NEEDED("seq"),
    NEEDED("tree"),
    SPEC("op", TYPE_STRING, .required = true),
    INTEGER("pre.matches"),
    INTEGER("pre.hash"),
    SCALARS("before"),
    INTEGER("in.num_records"),
    INTEGER("in.flat_payload_size"),
    INTEGER("in.capacity"),
    ARRAY32("in.keys"),
    ARRAY32("in.start_offsets"),
    ARRAY32("in.flat_payload"),
    INTEGER("in.row_occupancy_null"),
    ARRAY32("in.row_occupancy"),
    ARRAY32("in.payload"),
    ARRAY32("in.prefix"),
    INTEGER("out.compact_return"),
    NEEDED("status"),
    SPEC("exception.type", TYPE_STRING),
    ARRAY32("out.mapping"),
    SCALARS("after"),
    ARRAY64("bins.fill"),
    ARRAY64("bins.reuse"),
    ARRAY64("bins.unfill"),
    INTEGER("digest.mode"),
    SPEC("digest.read_error", TYPE_STRING),
    INTEGER("state.num_records"),
    ARRAY32("state.keys"),
    INTEGER("state.keys_same"),
    INTEGER("state.keys_hash"),
    ARRAY32("state.subtree_avail"),
    INTEGER("state.subtree_avail_same"),
    INTEGER("state.subtree_avail_hash"),
    ARRAY32("key.key"),
    ARRAY32("key.avail"),
    ARRAY32("key.length"),
    ARRAY32("key.size"),
    ARRAY32("key.occupancy"),
    ARRAY32("key.tail_capacity"),
    ARRAY32("key.value"),
    ARRAY32("key.tail_base"),
    ARRAY32("key.segments"),
    ARRAY32("key.row_len"),
    ARRAY32("key.terminated"),
    ARRAY64("key.row_hash"),
    ARRAY32("key.rows"),
    ARRAY64("state.key_hashes"),
    INTEGER("state.hash"),
    INTEGER("rec.bad_subtree_avail"),
    INTEGER("rec.unterminated"),
    INTEGER("rec.key_order"),
    INTEGER("rec.unreachable"),
    INTEGER("rec.duplicate_keys"),
    INTEGER("rec.max_segments"),
    INTEGER("check.rows"),
};
G_STATIC_ASSERT(G_N_ELEMENTS(specs) == SLOT_COUNT);

/* It notes only the first fault, and goes on with zeros. */
typedef struct {
    const Source *source;
    const RawRecord *record;
    const RawField *fields[SLOT_COUNT];
    TraceOp *op;
    OpTexts *texts;
    GError *error;
} Parser;

void op_texts_clear(OpTexts *texts)
{
    g_clear_pointer(&texts->exception, g_free);
    g_clear_pointer(&texts->read_error, g_free);
}

static void refuse(Parser *parser, Slot slot, const char *cause)
{
    const RawField *field = parser->fields[slot];
    if (!parser->error)
        source_set_error(parser->source, field ? field->offset : parser->record->offset, &parser->error,
                         "the field '%s' %s", specs[slot].name, cause);
}

static const RawField *need(Parser *parser, Slot slot)
{
    static const RawField nothing = { .data = (const uint8_t *)"" };
    if (!parser->fields[slot])
        refuse(parser, slot, "is missing");
    return parser->fields[slot] ? parser->fields[slot] : &nothing;
}

static int64_t need_up_to(Parser *parser, Slot slot, int64_t most)
{
    int64_t value = need(parser, slot)->integer;
    if (value < 0 || value > most)
        refuse(parser, slot, "is out of range");
    return value;
}

/* `count` -1 takes any. */
static const void *need_elements(Parser *parser, Slot slot, int64_t count)
{
    const RawField *field = need(parser, slot);
    if (!field->data)
        refuse(parser, slot, "must have its elements");
    else if (count >= 0 && field->count != (uint64_t)count)
        refuse(parser, slot, "has the wrong number of elements");
    return parser->error ? NULL : field->data;
}

static EngineCbstArray take_array(Parser *parser, Slot slot)
{
    const RawField *field = need(parser, slot);
    if (field->data)
        return (EngineCbstArray){ raw_take_aligned(field), (int64_t)field->count };
    parser->op->lacking = "its inputs were recorded as hashes only";
    parser->op->hash_only = true;
    return (EngineCbstArray){ 0 };
}

static void parse_layout(Parser *parser)
{
    EngineCbstOp *input = &parser->op->input;
    int64_t records = need(parser, IN_NUM_RECORDS)->integer, size = need(parser, IN_FLAT_SIZE)->integer;
    input->payload_size = (int32_t)CLAMP(size, INT32_MIN, INT32_MAX);
    input->starts = take_array(parser, IN_STARTS);
    input->payload = take_array(parser, IN_FLAT);
    bool sized = input->starts.count == records && input->payload_size == size;
    if (input->kind == ENGINE_CBST_REBUILD) {
        input->capacity = (int32_t)need_up_to(parser, IN_CAPACITY, INT32_MAX);
    } else {
        input->keys = take_array(parser, IN_KEYS);
        input->has_counts = parser->fields[IN_COUNTS_NULL] && !parser->fields[IN_COUNTS_NULL]->integer;
        if (input->has_counts)
            input->counts = take_array(parser, IN_COUNTS);
        sized = sized && input->keys.count == records && input->payload.count == size;
    }
    if (!sized && !parser->op->lacking)
        parser->op->lacking = "its input arrays do not have the recorded sizes";
}

static void parse_input(Parser *parser)
{
    EngineCbstOp *input = &parser->op->input;
    int kind = 0;
    while (kind < TRACE_OP_KINDS && !raw_is(parser->fields[OP], trace_op_names[kind]))
        kind++;
    if (kind == TRACE_OP_KINDS) {
        refuse(parser, OP, "names no known operation");
        return;
    }
    input->kind = kind;
    if (trace_op_builds(kind))
        parse_layout(parser);
    else if (kind != ENGINE_CBST_COMPACT)
        input->keys = take_array(parser, IN_KEYS);
    if (kind == ENGINE_CBST_INSERT || kind == ENGINE_CBST_FILL || kind == ENGINE_CBST_UNFILL) {
        input->payload = take_array(parser, IN_PAYLOAD);
        input->prefix = take_array(parser, IN_PREFIX);
    }
}

static void parse_outcome(Parser *parser)
{
    TraceOp *op = parser->op;
    for (int i = 0; i < SCALAR_COUNT; i++) {
        op->before.values[i] = parser->fields[BEFORE + i]->integer;
        op->after.values[i] = parser->fields[AFTER + i]->integer;
    }
    if (need_up_to(parser, STATUS, 1))
        op->exception = parser->texts->exception = raw_string(need(parser, EXCEPTION_TYPE));
    op->has_mapping = op->input.kind == ENGINE_CBST_INSERT && !op->exception;
    if (op->has_mapping && need_elements(parser, MAPPING, -1))
        op->mapping = take_array(parser, MAPPING);
    op->has_compact_return = op->input.kind == ENGINE_CBST_COMPACT && !op->exception;
    if (op->has_compact_return)
        op->compact_return = need(parser, COMPACT_RETURN)->integer;
    op->has_bins = parser->fields[BINS] || parser->fields[BINS + 1] || parser->fields[BINS + 2];
    for (int i = 0; op->has_bins && i < TRACE_BIN_KINDS; i++) {
        const void *counts = need_elements(parser, BINS + i, 3);
        if (counts)
            memcpy(op->bins[i], counts, sizeof op->bins[i]);
    }
}

/* The slots of its mark of sameness and of its hash follow that of a list. */
static TraceList parse_list(Parser *parser, Slot slot, bool full)
{
    TraceList list = { .hash = (uint64_t)need(parser, slot + 2)->integer };
    const RawField *same = parser->fields[slot + 1];
    if (parser->fields[slot] || full || !same || same->integer != 1) {
        list.values = need_elements(parser, slot, -1);
        list.count = need(parser, slot)->count;
    }
    return list;
}

static void parse_records(Parser *parser, Records *records)
{
    records->count = need(parser, COLUMNS)->count;
    for (int column = 0; column < COLUMN_COUNT; column++)
        records->columns[column] = need_elements(parser, COLUMNS + column, (int64_t)records->count);
    records->row_hashes = need_elements(parser, ROW_HASHES, (int64_t)records->count);
    records->rows = (const Packed32 *)need(parser, ROWS)->data;
    if (parser->error)
        return;
    uint64_t values = 0;
    int32_t signs = 0;
    for (size_t i = 0; i < records->count; i++) {
        values += (uint32_t)records->columns[COLUMN_ROW_LEN][i];
        signs |= records->columns[COLUMN_ROW_LEN][i];
    }
    if (signs < 0 || values != parser->fields[ROWS]->count)
        refuse(parser, ROWS, "does not have the sizes in 'key.row_len'");
}

static void parse_digest(Parser *parser)
{
    TraceDigest *digest = &parser->op->digest;
    digest->full = need_up_to(parser, DIGEST_MODE, 1) == 0;
    digest->read_error = parser->texts->read_error = raw_string(parser->fields[READ_ERROR]);
    digest->node_count = need(parser, NODE_COUNT)->integer;
    digest->keys = parse_list(parser, KEYS, digest->full);
    digest->subtree = parse_list(parser, SUBTREE, digest->full);
    parse_records(parser, &digest->records);
    if (!digest->full || parser->fields[KEY_HASHES]) {
        digest->key_hashes = need_elements(parser, KEY_HASHES, -1);
        digest->key_hash_count = need(parser, KEY_HASHES)->count;
    }
    digest->hash = (uint64_t)need(parser, STATE_HASH)->integer;
    digest->duplicate_keys = need(parser, DUPLICATE_KEYS)->integer;
}

bool op_record_parse(const Container *container, const RawRecord *record, OpTexts *texts, int64_t *out_tree,
                     TraceOp *out_op, GError **error)
{
    Parser parser = { container_source(container), record, .op = out_op, texts };
    op_texts_clear(texts);
    if (!container_pick(container, record, specs, SLOT_COUNT, parser.fields, error))
        return false;
    *out_tree = parser.fields[TREE]->integer;
    *out_op = (TraceOp){ .seq = parser.fields[SEQ]->integer, .offset = record->offset };
    parse_input(&parser);
    parse_outcome(&parser);
    out_op->has_digest = parser.fields[DIGEST_MODE] != NULL;
    if (out_op->has_digest)
        parse_digest(&parser);
    out_op->pre_matches = out_op->has_digest ? need_up_to(&parser, PRE_MATCHES, PRE_FIRST) : -1;
    if (out_op->pre_matches == PRE_SAME || out_op->pre_matches == PRE_CHANGED)
        out_op->pre_hash = (uint64_t)need(&parser, PRE_HASH)->integer;
    if (parser.error)
        g_propagate_error(error, parser.error);
    return !parser.error;
}
