#include "stages/cbst/trace/container.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "stages/cbst/trace/fnv.h"

#include <inttypes.h>
#include <sys/resource.h>

enum {
    MAX_FIELDS = 65536,
    MAX_STRINGS = 1 << 24,
};

struct Container {
    char *path;
    Source *source, *side;
    uint64_t max_bytes; /* of a record with its arrays from the side file */
    Buffer body, fields;
    GPtrArray *side_arrays;
};

/* What is left of a body. Once something runs past its end, everything reads as 0. */
typedef struct {
    const uint8_t *next;
    size_t left;
    bool overrun;
} Cursor;

static const uint8_t *take_bytes(Cursor *cursor, uint64_t count, size_t each_bytes)
{
    uint64_t size;
    if (__builtin_mul_overflow(count, each_bytes, &size) || size > cursor->left) {
        *cursor = (Cursor){ cursor->next, 0, true };
        return NULL;
    }
    cursor->next += size;
    cursor->left -= size;
    return cursor->next - size;
}

static inline uint64_t take_number(Cursor *cursor, size_t size)
{
    uint64_t number = 0;
    const uint8_t *bytes = take_bytes(cursor, 1, size);
    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

static bool check_head(Source *source, const char *magic, const char *what, GError **error)
{
    g_auto(Buffer) head = { 0 };
    g_autoptr(GError) cause = NULL;
    bool whole = source_read(source, &head, TRACE_HEAD_BYTES, "the head of the file", &cause);
    if (head.size > 0 && memcmp(head.data, magic, MIN(head.size, TRACE_MAGIC_BYTES)) != 0)
        return fail_source(source, 0, error, "this is no %s, plain or Zstandard: it does not start with %s", what,
                           magic);
    if (!whole) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    uint64_t version = take_number(&(Cursor){ head.data + TRACE_MAGIC_BYTES, 4 }, 4);
    return version == TRACE_VERSION || fail_source(source, TRACE_MAGIC_BYTES, error,
                                                   "the format's version is %" PRIu64 "; only 1 is known", version);
}

static uint64_t usable_memory_bytes(void)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct rlimit space, data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return MIN(bytes, MIN(space.rlim_cur, data.rlim_cur));
}

Container *container_open(const char *path, GError **error)
{
    g_autoptr(Container) container = g_new0(Container, 1);
    container->path = g_strdup(path);
    container->side_arrays = g_ptr_array_new_with_free_func(g_free);
    container->max_bytes = MIN(TRACE_MAX_BODY_BYTES, usable_memory_bytes() / 4);
    container->source = source_open(path, error);
    if (!container->source || !check_head(container->source, TRACE_MAGIC, "CBST trace", error))
        return NULL;
    return g_steal_pointer(&container);
}

void container_free(Container *container)
{
    g_clear_pointer(&container->source, source_free);
    g_clear_pointer(&container->side, source_free);
    buffer_clear(&container->body);
    buffer_clear(&container->fields);
    g_ptr_array_unref(container->side_arrays);
    g_free(container->path);
    g_free(container);
}

const Source *container_source(const Container *container)
{
    return container->source;
}

static bool open_side_file(Container *container, GError **error)
{
    g_autofree char *path = trace_find_side_path(container->path);
    container->side = source_open(path, error);
    return container->side && check_head(container->side, TRACE_SIDE_MAGIC, "side file of a trace", error);
}

/* `hash` and `copy` are optional. */
static bool pass_side_bytes(Source *side, uint64_t size, uint64_t *hash, Buffer *copy, GError **error)
{
    for (size_t got; size > 0; size -= got) {
        const uint8_t *bytes = source_take(side, size, &got, error);
        if (!bytes)
            return false;
        if (got == 0)
            return fail_source(side, source_offset(side), error, "the file is cut off");
        if (hash)
            *hash = fnv_add(*hash, bytes, got);
        if (copy)
            buffer_append(copy, bytes, got);
    }
    return true;
}

static bool read_side_array(Container *container, RawField *field, uint64_t start, bool keep, GError **error)
{
    if (!container->side && !open_side_file(container, error))
        return false;
    Source *side = container->side;
    if (start < source_offset(side))
        return fail_source(side, start, error, "the array overlaps what comes before it");
    if (field->count > container->max_bytes / field->element_bytes)
        return fail_source(side, start, error, "an array of %" PRIu64 " elements is above the limit of %s",
                           field->count, format_bytes((double)container->max_bytes).text);
    g_auto(Buffer) copy = { 0 };
    uint64_t hash = FNV_START;
    if (!pass_side_bytes(side, start - source_offset(side), NULL, NULL, error) ||
        !pass_side_bytes(side, field->count * field->element_bytes, &hash, keep ? &copy : NULL, error))
        return false;
    if (hash != (uint64_t)field->integer)
        return fail_source(side, start, error, "the array hashes to %016" PRIx64 ", not to %016" PRIx64, hash,
                           (uint64_t)field->integer);
    if (keep) {
        field->storage = STORAGE_INLINE;
        field->integer = 0;
        field->data = buffer_resize(&copy, copy.size);
        g_ptr_array_add(container->side_arrays, g_steal_pointer(&copy.data));
    }
    return true;
}

bool container_end_side_file(Container *container, int64_t stated_bytes, GError **error)
{
    Source *side = container->side;
    bool at_end = true;
    if (side && !source_at_end(side, &at_end, error))
        return false;
    return !side || (at_end && source_offset(side) == (uint64_t)stated_bytes) ||
           fail_source(side, source_offset(side), error,
                       "its last array ends here, %s, and the trace gives its size as %" PRId64,
                       at_end ? "as does the file" : "but the file goes on", stated_bytes);
}

static bool parse_array(Container *container, Cursor *cursor, TraceTag tag, RawField *field, GError **error)
{
    field->storage = take_number(cursor, 1);
    field->element_bytes = take_number(cursor, 1);
    field->count = take_number(cursor, 8);
    if (cursor->overrun)
        return true;
    if (field->element_bytes != 4 && field->element_bytes != 8)
        return fail(error, "unknown element size %d", field->element_bytes);
    uint64_t start = field->storage == STORAGE_SIDE_FILE ? take_number(cursor, 8) : 0;
    switch (field->storage) {
    case STORAGE_INLINE:
        field->data = take_bytes(cursor, field->count, field->element_bytes);
        return true;
    case STORAGE_SIDE_FILE:
        field->integer = (int64_t)take_number(cursor, 8);
        return cursor->overrun || read_side_array(container, field, start, tag == TAG_OP, error);
    case STORAGE_HASH_ONLY:
        field->integer = (int64_t)take_number(cursor, 8);
        return true;
    case STORAGE_NULL:
        field->count = 0;
        field->data = cursor->next;
        return true;
    default:
        return fail(error, "unknown storage %d", field->storage);
    }
}

static bool parse_value(Container *container, Cursor *cursor, TraceTag tag, RawField *field, GError **error)
{
    switch (field->type) {
    case TYPE_INTEGER:
        field->integer = (int64_t)take_number(cursor, 8);
        return true;
    case TYPE_STRING:
        field->count = take_number(cursor, 4);
        field->data = take_bytes(cursor, field->count, 1);
        return true;
    case TYPE_ARRAY:
        return parse_array(container, cursor, tag, field, error);
    case TYPE_STRINGS:
        field->count = take_number(cursor, 4);
        field->data = cursor->next;
        for (uint64_t i = 0; i < field->count && !cursor->overrun; i++)
            take_bytes(cursor, take_number(cursor, 4), 1);
        return cursor->overrun || field->count <= MAX_STRINGS || fail(error, "more than %d strings", MAX_STRINGS);
    default:
        return cursor->overrun || fail(error, "unknown type %d", field->type);
    }
}

static bool refuse_field(const Container *container, const RawField *field, const char *cause, GError **error)
{
    g_autofree char *name = g_strndup(field->name ? field->name : "", MIN(field->name_bytes, 60));
    g_autofree char *printable = text_printable(name);
    return fail_source(container->source, field->offset, error, "the field '%s': %s", printable, cause);
}

static bool parse_body(Container *container, RawRecord *record, GError **error)
{
    Cursor cursor = { container->body.data, container->body.size };
    uint64_t end = source_offset(container->source);
    record->field_count = take_number(&cursor, 4);
    if (cursor.overrun)
        return fail_source(container->source, record->offset, error, "the record is too short to count its fields");
    if (record->field_count > MAX_FIELDS)
        return fail_source(container->source, record->offset, error, "%zu fields are above the limit of %d a record",
                           record->field_count, MAX_FIELDS);
    RawField *fields = buffer_resize(&container->fields, record->field_count * sizeof *fields);
    record->fields = fields;
    g_autoptr(GError) cause = NULL;
    for (RawField *field = fields; field < fields + record->field_count; field++) {
        *field = (RawField){ .offset = end - cursor.left };
        field->type = take_number(&cursor, 1);
        field->name_bytes = take_number(&cursor, 2);
        field->name = (const char *)take_bytes(&cursor, field->name_bytes, 1);
        if (!parse_value(container, &cursor, record->tag, field, &cause) || cursor.overrun)
            return refuse_field(container, field, cause ? cause->message : "it runs past the end of its record", error);
    }
    return true;
}

bool container_next(Container *container, RawRecord *out_record, GError **error)
{
    Source *source = container->source;
    *out_record = (RawRecord){ .offset = source_offset(source) };
    g_ptr_array_set_size(container->side_arrays, 0);
    bool at_end;
    if (!source_at_end(source, &at_end, error))
        return false;
    if (at_end)
        return true;
    buffer_resize(&container->body, 0);
    if (!source_read(source, &container->body, TRACE_RECORD_HEAD_BYTES, "the head of a record", error))
        return false;
    Cursor head = { container->body.data, TRACE_RECORD_HEAD_BYTES };
    uint64_t tag = take_number(&head, 4), size = take_number(&head, 8);
    if (tag < TAG_HEADER || tag > TAG_END)
        return fail_source(source, out_record->offset, error, "unknown record tag %" PRIu64, tag);
    if (size > container->max_bytes)
        return fail_source(source, out_record->offset, error,
                           "a record of %" PRIu64 " bytes is above the limit of %s, a quarter of the usable memory",
                           size, format_bytes((double)container->max_bytes).text);
    out_record->tag = tag;
    buffer_resize(&container->body, 0);
    return source_read(source, &container->body, size, "a record's body", error) &&
           parse_body(container, out_record, error);
}

static const char *describe_type(const FieldSpec *spec)
{
    static const char *const expectations[] = { [TYPE_INTEGER] = "it must be an integer",
                                                [TYPE_STRING] = "it must be a string",
                                                [TYPE_STRINGS] = "it must be a list of strings" };
    if (spec->type != TYPE_ARRAY)
        return expectations[spec->type];
    return spec->element_bytes == 4 ? "it must be an array of 32-bit values" : "it must be an array of 64-bit values";
}

/* Searches from `first` on and round to it; `count` if none has the name. */
static size_t find_spec(const FieldSpec *specs, size_t count, size_t first, const RawField *field)
{
    for (size_t i = first; i < first + count; i++) {
        const FieldSpec *spec = &specs[i < count ? i : i - count];
        if (spec->name_bytes == field->name_bytes && memcmp(spec->name, field->name, field->name_bytes) == 0)
            return (size_t)(spec - specs);
    }
    return count;
}

bool container_pick(const Container *container, const RawRecord *record, const FieldSpec *specs, size_t count,
                    const RawField **out_fields, GError **error)
{
    memset(out_fields, 0, count * sizeof *out_fields);
    size_t expected = 0;
    for (const RawField *field = record->fields; field < record->fields + record->field_count; field++) {
        size_t found = find_spec(specs, count, expected, field);
        if (found == count || out_fields[found])
            continue;
        const FieldSpec *spec = &specs[found];
        if (field->type != spec->type || (field->count > 0 && field->element_bytes != spec->element_bytes))
            return refuse_field(container, field, describe_type(spec), error);
        out_fields[found] = field;
        expected = found + 1;
    }
    for (size_t i = 0; i < count; i++)
        if (specs[i].required && !out_fields[i])
            return fail_source(container->source, record->offset, error, "the record lacks the field '%s'",
                               specs[i].name);
    return true;
}

const int32_t *raw_take_aligned(const RawField *array)
{
    uint8_t *aligned = (uint8_t *)array->data - (uintptr_t)array->data % sizeof(int32_t);
    return memmove(aligned, array->data, array->count * sizeof(int32_t));
}

bool raw_is(const RawField *string, const char *text)
{
    return string->count == strlen(text) && memcmp(string->data, text, string->count) == 0;
}

char *raw_string(const RawField *string)
{
    return string ? g_utf8_make_valid((const char *)string->data, (gssize)string->count) : NULL;
}

GStrv raw_strings(const RawField *list)
{
    GStrv strings = g_new0(char *, list ? list->count + 1 : 1);
    Cursor cursor = { list ? list->data : NULL, SIZE_MAX };
    for (uint64_t i = 0; list && i < list->count; i++) {
        RawField string = { .count = take_number(&cursor, 4) };
        string.data = take_bytes(&cursor, string.count, 1);
        strings[i] = raw_string(&string);
    }
    return strings;
}
