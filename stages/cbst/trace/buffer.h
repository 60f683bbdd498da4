/* Bytes that grow, past the 4 GiB at which GLib's arrays stop. A zeroed Buffer is empty. */
#pragma once

#include "engine/base/error.h"

#include <string.h>

/* Arrays lie at any byte offset of a trace. */
typedef int32_t Packed32 __attribute__((aligned(1), may_alias));
typedef uint64_t Packed64 __attribute__((aligned(1), may_alias));

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Buffer;

static inline void buffer_clear(Buffer *buffer)
{
    g_free(buffer->data);
    *buffer = (Buffer){ 0 };
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Buffer, buffer_clear)

/* Keeps the bytes that were there, and returns their start, which is never NULL. */
static inline void *buffer_resize(Buffer *buffer, size_t size)
{
    if (size >= buffer->capacity) {
        buffer->capacity = MAX(size + 1, buffer->capacity + buffer->capacity / 2);
        buffer->data = g_realloc(buffer->data, buffer->capacity);
    }
    buffer->size = size;
    return buffer->data;
}

/* Returns the start of the new bytes. */
static inline void *buffer_extend(Buffer *buffer, size_t size)
{
    size_t used = buffer->size;
    return (uint8_t *)buffer_resize(buffer, used + size) + used;
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t size)
{
    if (size > 0)
        memcpy(buffer_extend(buffer, size), data, size);
}

static inline void *buffer_assign(Buffer *buffer, const void *data, size_t size)
{
    buffer_resize(buffer, 0);
    buffer_append(buffer, data, size);
    return buffer->data;
}

static inline bool buffer_holds(const Buffer *buffer, const void *data, size_t size)
{
    return buffer->size == size && (size == 0 || memcmp(buffer->data, data, size) == 0);
}
