#include "stages/cbst/trace/reader.h"

#include "engine/base/text.h"
#include "stages/cbst/trace/op_record.h"

#include <inttypes.h>

enum {
    MAX_DATASET_NAME_BYTES = 4096,
    MAX_TREES = 100000, /* a report lists each */
};

struct TraceReader {
    Container *container;
    TraceHeader header;
    GHashTable *trees; /* those that live, by id */
    TraceTree *destroyed;
    int64_t ops, declared_trees;
    char *last_note;
    OpTexts texts;
};

#define refuse(reader, record, error, ...)                                                                             \
    fail_source(container_source((reader)->container), (record)->offset, error, __VA_ARGS__)

static void tree_free(void *data)
{
    TraceTree *tree = data;
    g_free(tree->dataset);
    g_free(tree);
}

static bool read_header(TraceReader *reader, GError **error)
{
    static const FieldSpec specs[] = {
        SPEC("repo", TYPE_STRING, .required = true),
        SPEC("mode", TYPE_STRING, .required = true),
        SPEC("hash", TYPE_STRING),
        SPEC("hash_only", TYPE_STRINGS),
        SPEC("policy", TYPE_STRING),
    };
    const RawField *fields[G_N_ELEMENTS(specs)];
    RawRecord record;
    if (!container_next(reader->container, &record, error))
        return false;
    if (record.tag != TAG_HEADER)
        return refuse(reader, &record, error, "the trace %s", record.tag ? "has no header" : "is cut off");
    if (!container_pick(reader->container, &record, specs, G_N_ELEMENTS(specs), fields, error))
        return false;
    reader->header =
        (TraceHeader){ raw_string(fields[0]), raw_string(fields[1]), raw_strings(fields[3]), raw_string(fields[4]) };
    return !fields[2] || raw_is(fields[2], "fnv1a64") || refuse(reader, fields[2], error, "the hash is not fnv1a64");
}

TraceReader *trace_reader_open(const char *path, GError **error)
{
    g_autoptr(TraceReader) reader = g_new0(TraceReader, 1);
    reader->trees = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, tree_free);
    reader->container = container_open(path, error);
    return reader->container && read_header(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void trace_reader_free(TraceReader *reader)
{
    g_clear_pointer(&reader->container, container_free);
    g_free(reader->header.repo);
    g_free(reader->header.mode);
    g_strfreev(reader->header.hash_only);
    g_free(reader->header.policy);
    g_hash_table_unref(reader->trees);
    g_clear_pointer(&reader->destroyed, tree_free);
    g_free(reader->last_note);
    op_texts_clear(&reader->texts);
    g_free(reader);
}

const TraceHeader *trace_reader_header(const TraceReader *reader)
{
    return &reader->header;
}

char *trace_reader_locate(const TraceReader *reader, uint64_t offset, const char *cause)
{
    g_autoptr(GError) error = NULL;
    source_set_error(container_source(reader->container), offset, &error, "%s", cause);
    return g_strdup(error->message);
}

static bool read_tree(TraceReader *reader, const RawRecord *record, TraceEntry *entry, GError **error)
{
    static const FieldSpec specs[] = {
        SPEC("tree", TYPE_INTEGER, .required = true),
        SPEC("dataset_name", TYPE_STRING, .required = true),
        SPEC("payload_capacity", TYPE_INTEGER, .required = true),
        SPEC("alignment", TYPE_INTEGER, .required = true),
    };
    const RawField *fields[G_N_ELEMENTS(specs)];
    if (!container_pick(reader->container, record, specs, G_N_ELEMENTS(specs), fields, error))
        return false;
    int64_t id = fields[0]->integer, capacity = fields[2]->integer, alignment = fields[3]->integer;
    if (id < 1 || id > INT32_MAX || g_hash_table_contains(reader->trees, &id))
        return refuse(reader, record, error, "the tree id %" PRId64 " is out of range or in use", id);
    if (++reader->declared_trees > MAX_TREES)
        return refuse(reader, record, error, "a trace may have %d trees", MAX_TREES);
    if (fields[1]->count > MAX_DATASET_NAME_BYTES)
        return refuse(reader, fields[1], error, "a dataset's name may have %d bytes", MAX_DATASET_NAME_BYTES);
    if (capacity < 0 || capacity > INT32_MAX || alignment != (int32_t)alignment)
        return refuse(reader, record, error, "no tree can have the capacity %" PRId64 " and the alignment %" PRId64,
                      capacity, alignment);
    TraceTree *tree = g_new(TraceTree, 1);
    *tree = (TraceTree){ id, raw_string(fields[1]), (int32_t)capacity, (int32_t)alignment };
    g_hash_table_insert(reader->trees, &tree->id, tree);
    entry->type = ENTRY_TREE;
    entry->tree = tree;
    return true;
}

static bool find_tree(TraceReader *reader, const RawRecord *record, int64_t id, TraceEntry *entry, GError **error)
{
    entry->tree = g_hash_table_lookup(reader->trees, &id);
    return entry->tree || refuse(reader, record, error, "the tree %" PRId64 " was never declared, or is gone", id);
}

static bool read_op(TraceReader *reader, const RawRecord *record, TraceEntry *entry, GError **error)
{
    int64_t id;
    if (!op_record_parse(reader->container, record, &reader->texts, &id, &entry->op, error))
        return false;
    entry->type = ENTRY_OP;
    entry->op.index = reader->ops++;
    return find_tree(reader, record, id, entry, error);
}

static bool read_event(TraceReader *reader, const RawRecord *record, TraceEntry *entry, GError **error)
{
    static const FieldSpec specs[] = {
        SPEC("event", TYPE_STRING, .required = true),
        SPEC("tree", TYPE_INTEGER, .required = true),
        SPEC("other", TYPE_INTEGER),
    };
    const RawField *fields[G_N_ELEMENTS(specs)];
    if (!container_pick(reader->container, record, specs, G_N_ELEMENTS(specs), fields, error))
        return false;
    const RawField *gone = raw_is(fields[0], "destroy_object") ? fields[1]
                           : raw_is(fields[0], "move_assign")  ? fields[2]
                                                               : NULL;
    /* An object that was moved from, or onto itself, takes no tree with it. */
    if (!gone || (gone == fields[2] && gone->integer == fields[1]->integer) ||
        !g_hash_table_steal_extended(reader->trees, &gone->integer, NULL, (void **)&reader->destroyed))
        return true;
    entry->type = ENTRY_DESTROY;
    entry->tree = reader->destroyed;
    return true;
}

static bool read_note(TraceReader *reader, const RawRecord *record, GError **error)
{
    const RawField *text;
    if (!container_pick(reader->container, record, &(const FieldSpec)SPEC("text", TYPE_STRING), 1, &text, error))
        return false;
    g_free(reader->last_note);
    reader->last_note = raw_string(text);
    return true;
}

static bool read_end(TraceReader *reader, const RawRecord *record, GError **error)
{
    static const FieldSpec specs[] = {
        SPEC("exit", TYPE_STRING, .required = true),
        SPEC("num_ops", TYPE_INTEGER, .required = true),
        SPEC("blob_bytes", TYPE_INTEGER, .required = true),
    };
    const RawField *fields[G_N_ELEMENTS(specs)];
    if (!container_pick(reader->container, record, specs, G_N_ELEMENTS(specs), fields, error))
        return false;
    g_autofree char *how = raw_string(fields[0]);
    if (!text_is(how, "normal"))
        return refuse(reader, record, error, "the recorded process did not end normally, but with '%.100s'%s%.300s",
                      how, reader->last_note ? ": " : "", reader->last_note ? reader->last_note : "");
    if (fields[1]->integer != reader->ops)
        return refuse(reader, record, error, "the end record counts %" PRId64 " operations, but the trace has %" PRId64,
                      fields[1]->integer, reader->ops);
    RawRecord next;
    return container_end_side_file(reader->container, fields[2]->integer, error) &&
           container_next(reader->container, &next, error) &&
           (!next.tag || refuse(reader, &next, error, "a record follows the end record"));
}

/* Leaves the entry without a tree if a replay has no use for the record. */
static bool read_record(TraceReader *reader, const RawRecord *record, TraceEntry *entry, GError **error)
{
    switch (record->tag) {
    case TAG_HEADER:
        return refuse(reader, record, error, "the trace has a second header");
    case TAG_TREE:
        return read_tree(reader, record, entry, error);
    case TAG_OP:
        return read_op(reader, record, entry, error);
    case TAG_EVENT:
        return read_event(reader, record, entry, error);
    case TAG_BATCH:
        return true;
    case TAG_NOTE:
        return read_note(reader, record, error);
    case TAG_END:
        return read_end(reader, record, error);
    default:
        return refuse(reader, record, error, "the trace is cut off: it has no end record");
    }
}

bool trace_reader_next(TraceReader *reader, TraceEntry *out_entry, GError **error)
{
    g_clear_pointer(&reader->destroyed, tree_free);
    out_entry->type = ENTRY_END;
    out_entry->tree = NULL;
    RawRecord record = { 0 };
    while (!out_entry->tree && record.tag != TAG_END)
        if (!container_next(reader->container, &record, error) || !read_record(reader, &record, out_entry, error))
            return false;
    return true;
}
