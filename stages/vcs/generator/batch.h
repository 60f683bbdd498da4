/* Objects on their way into a pack: add them, compress, then pack_append. A batch belongs to one thread at a time. */
#pragma once

#include "stages/vcs/generator/content.h"
#include "stages/vcs/generator/sha1.h"

#define COMPRESSION_LEVEL 1

/* Numbered as in a pack. */
typedef enum {
    OBJECT_COMMIT = 1,
    OBJECT_TREE = 2,
    OBJECT_BLOB = 3,
    OBJECT_TAG = 4,
    OBJECT_DELTA = 6,
} ObjectType;

typedef struct {
    ObjectType type;
    Oid id;
    Oid base;           /* of a delta */
    size_t size;        /* of its part of `plain` */
    size_t packed_size; /* of its part of `packed` */
} BatchObject;

typedef struct {
    GArray *objects;
    GString *plain, *packed; /* the bodies or deltas, one after another */
    Sha1 *sha1;
    struct libdeflate_compressor *deflating, *storing;
} Batch;

Batch *batch_new(void);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
void batch_empty(Batch *batch);

Oid batch_add(Batch *batch, ObjectType type, const char *body, size_t size);
/* Adds an object that differs from `base`, which has the same size, only in the `changed` spans, in rising order.
 * The base must reach the pack first. */
Oid batch_add_changed(Batch *batch, ObjectType type, const char *body, size_t size, const Span *changed, size_t count,
                      const Oid *base);
/* Stands in for a blob that reaches the pack by pack_start_blob, before the batch does. */
void batch_add_streamed(Batch *batch, const Oid *id);
void batch_compress(Batch *batch);

static inline BatchObject *batch_object(const Batch *batch, size_t index)
{
    return &g_array_index(batch->objects, BatchObject, index);
}

/* Makes room for `size` more bytes, to be written at the returned place and then counted with buffer_end_at. */
static inline uint8_t *buffer_reserve(GString *buffer, size_t size)
{
    size_t used = buffer->len;
    if (used + size >= buffer->allocated_len)
        g_string_set_size(buffer, used + size)->len = used;
    return (uint8_t *)buffer->str + used;
}

static inline void buffer_end_at(GString *buffer, const uint8_t *end)
{
    buffer->len = (const char *)end - buffer->str;
}

/* Seven bits a byte, the lowest first. */
static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value > 127; value >>= 7)
        *at++ = value | 128;
    *at = value;
    return at + 1;
}
