#include "stages/vcs/generator/batch.h"

#include <libdeflate.h>

enum {
    LONGEST_COPY = 0xffff,
    LONGEST_INSERT = 127,
    LONGEST_INSTRUCTION = 20,
    /* Below this, a delta is mostly ids and offsets, and a Huffman table costs more than it saves. */
    SMALLEST_DEFLATED_DELTA = 256,
};

Batch *batch_new(void)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){
        .objects = g_array_new(false, false, sizeof(BatchObject)),
        .plain = g_string_new(NULL),
        .packed = g_string_new(NULL),
        .sha1 = sha1_new(),
        .deflating = libdeflate_alloc_compressor(COMPRESSION_LEVEL),
        .storing = libdeflate_alloc_compressor(0),
    };
    if (!batch->deflating || !batch->storing)
        g_error("out of memory");
    return batch;
}

void batch_free(Batch *batch)
{
    g_array_unref(batch->objects);
    g_string_free(batch->plain, true);
    g_string_free(batch->packed, true);
    sha1_free(batch->sha1);
    libdeflate_free_compressor(batch->deflating);
    libdeflate_free_compressor(batch->storing);
    g_free(batch);
}

void batch_empty(Batch *batch)
{
    g_array_set_size(batch->objects, 0);
    g_string_truncate(batch->plain, 0);
    g_string_truncate(batch->packed, 0);
}

static Oid id_of(Batch *batch, ObjectType type, const char *body, size_t size)
{
    static const char *const names[] = {
        [OBJECT_COMMIT] = "commit ", [OBJECT_TREE] = "tree ", [OBJECT_BLOB] = "blob ", [OBJECT_TAG] = "tag "
    };
    char digits[24] = "";
    char *first = digits + sizeof digits - 1;
    for (size_t rest = size; rest || !*first; rest /= 10)
        *--first = (char)('0' + rest % 10);
    sha1_add(batch->sha1, names[type], strlen(names[type]));
    sha1_add(batch->sha1, first, digits + sizeof digits - first);
    sha1_add(batch->sha1, body, size);
    return sha1_finish(batch->sha1);
}

Oid batch_add(Batch *batch, ObjectType type, const char *body, size_t size)
{
    BatchObject object = { type, id_of(batch, type, body, size), .size = size };
    g_string_append_len(batch->plain, body, (gssize)size);
    g_array_append_val(batch->objects, object);
    return object.id;
}

void batch_add_streamed(Batch *batch, const Oid *id)
{
    g_array_append_vals(batch->objects, &((BatchObject){ OBJECT_BLOB, *id }), 1);
}

static void delta_copy(GString *delta, size_t from, size_t to)
{
    for (size_t size; from < to; from += size) {
        size = MIN(to - from, LONGEST_COPY);
        uint8_t *opcode = buffer_reserve(delta, LONGEST_INSTRUCTION), *at = opcode + 1;
        *opcode = 128;
        /* Four bytes of offset, then those of the size; the opcode says which are not zero. */
        for (uint64_t operands = from | (uint64_t)size << 32, bit = 1; operands; operands >>= 8, bit <<= 1)
            if (operands & 255) {
                *opcode |= bit;
                *at++ = operands;
            }
        buffer_end_at(delta, at);
    }
}

static void delta_insert(GString *delta, const char *bytes, size_t total)
{
    for (size_t done = 0, size; done < total; done += size) {
        size = MIN(total - done, LONGEST_INSERT);
        uint8_t *at = buffer_reserve(delta, 1 + size);
        *at = size;
        buffer_end_at(delta, mempcpy(at + 1, bytes + done, size));
    }
}

Oid batch_add_changed(Batch *batch, ObjectType type, const char *body, size_t size, const Span *changed, size_t count,
                      const Oid *base)
{
    GString *delta = batch->plain;
    size_t start = delta->len, done = 0;
    buffer_end_at(delta, put_varint(put_varint(buffer_reserve(delta, LONGEST_INSTRUCTION), size), size));
    for (const Span *span = changed; span < changed + count; span++) {
        delta_copy(delta, done, span->offset);
        delta_insert(delta, body + span->offset, span->size);
        done = span->offset + span->size;
    }
    delta_copy(delta, done, size);
    BatchObject object = { OBJECT_DELTA, id_of(batch, type, body, size), *base, .size = delta->len - start };
    g_array_append_val(batch->objects, object);
    return object.id;
}

void batch_compress(Batch *batch)
{
    const char *plain = batch->plain->str;
    for (guint i = 0; i < batch->objects->len; i++) {
        BatchObject *object = batch_object(batch, i);
        bool stored = object->type == OBJECT_DELTA && object->size < SMALLEST_DEFLATED_DELTA;
        struct libdeflate_compressor *compressor = stored ? batch->storing : batch->deflating;
        size_t room = libdeflate_zlib_compress_bound(compressor, object->size);
        uint8_t *at = buffer_reserve(batch->packed, room);
        object->packed_size = libdeflate_zlib_compress(compressor, plain, object->size, at, room);
        g_assert(object->packed_size > 0);
        buffer_end_at(batch->packed, at + object->packed_size);
        plain += object->size;
    }
}
