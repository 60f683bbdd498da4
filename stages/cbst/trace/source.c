#include "stages/cbst/trace/source.h"

#include "engine/base/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <zstd.h>

enum {
    CHUNK_BYTES = 256 * 1024,
    CHUNKS = 8,
    MAX_WINDOW_LOG = 31,
    ZSTD_MAGIC_BYTES = 4,
};

typedef struct {
    size_t size;
    bool last;
    const char *failure; /* of the last one; static */
    uint8_t bytes[CHUNK_BYTES];
} Chunk;

struct Source {
    char *path;
    bool compressed;
    GThread *thread;
    GAsyncQueue *empty, *filled;
    atomic_bool closing;
    Chunk *chunks;

    /* The thread's. */
    Fd fd;
    ZSTD_DCtx *decoder;
    ZSTD_inBuffer input;
    uint8_t *input_bytes;
    bool inside_frame;

    /* The caller's. */
    Chunk *current;
    size_t taken;
    uint64_t offset;
};

static size_t read_into(Source *source, Chunk *chunk, uint8_t *bytes, size_t size)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, bytes, size));
    chunk->failure = got < 0 ? g_strerror(errno) : NULL;
    chunk->last = got <= 0;
    return (size_t)MAX(got, 0);
}

static void fill_plain(Source *source, Chunk *chunk)
{
    chunk->size = source->input.size - source->input.pos;
    memcpy(chunk->bytes, source->input_bytes, chunk->size);
    source->input.pos = source->input.size;
    chunk->size += read_into(source, chunk, chunk->bytes + chunk->size, CHUNK_BYTES - chunk->size);
}

static void fill_decompressed(Source *source, Chunk *chunk)
{
    ZSTD_outBuffer output = { chunk->bytes, CHUNK_BYTES };
    ZSTD_inBuffer *input = &source->input;
    while (output.pos < output.size && !chunk->last) {
        size_t written = output.pos, consumed = input->pos;
        size_t hint = ZSTD_decompressStream(source->decoder, &output, input);
        if (ZSTD_isError(hint)) {
            chunk->failure = ZSTD_getErrorName(hint);
            chunk->last = true;
        } else if (output.pos > written || input->pos > consumed) {
            source->inside_frame = hint != 0;
        } else {
            *input = (ZSTD_inBuffer){ input->src, read_into(source, chunk, source->input_bytes, CHUNK_BYTES) };
            if (chunk->last && !chunk->failure && source->inside_frame)
                chunk->failure = "the file is cut off inside a Zstandard frame";
        }
    }
    chunk->size = output.pos;
}

static void *read_ahead(void *data)
{
    Source *source = data;
    for (bool last = false; !last;) {
        Chunk *chunk = g_async_queue_pop(source->empty);
        if (source->closing)
            break;
        (source->compressed ? fill_decompressed : fill_plain)(source, chunk);
        last = chunk->last;
        g_async_queue_push(source->filled, chunk);
    }
    return NULL;
}

static bool read_magic(Source *source)
{
    ssize_t got = 1;
    while (got > 0 && source->input.size < ZSTD_MAGIC_BYTES) {
        got = TEMP_FAILURE_RETRY(
            read(source->fd, source->input_bytes + source->input.size, ZSTD_MAGIC_BYTES - source->input.size));
        source->input.size += (size_t)MAX(got, 0);
    }
    uint32_t magic = 0;
    memcpy(&magic, source->input_bytes, source->input.size);
    source->compressed = magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return got >= 0;
}

Source *source_open(const char *path, GError **error)
{
    g_autoptr(Source) source = g_new0(Source, 1);
    source->path = g_strdup(path);
    source->input.src = source->input_bytes = g_malloc(CHUNK_BYTES);
    source->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0 || !read_magic(source)) {
        fail_errno(error, "%s", path);
        return NULL;
    }
    if (source->compressed) {
        source->decoder = ZSTD_createDCtx();
        ZSTD_DCtx_setParameter(source->decoder, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    }
    source->empty = g_async_queue_new();
    source->filled = g_async_queue_new();
    source->chunks = g_new0(Chunk, CHUNKS);
    source->current = source->chunks;
    for (int i = 1; i < CHUNKS; i++)
        g_async_queue_push(source->empty, &source->chunks[i]);
    source->thread = g_thread_new("trace", read_ahead, source);
    return g_steal_pointer(&source);
}

void source_free(Source *source)
{
    if (source->thread) {
        source->closing = true;
        g_async_queue_push(source->empty, source->current);
        g_thread_join(source->thread);
        g_async_queue_unref(source->empty);
        g_async_queue_unref(source->filled);
    }
    ZSTD_freeDCtx(source->decoder);
    fd_clear(&source->fd);
    g_free(source->chunks);
    g_free(source->input_bytes);
    g_free(source->path);
    g_free(source);
}

uint64_t source_offset(const Source *source)
{
    return source->offset;
}

bool source_at_end(Source *source, bool *out_at_end, GError **error)
{
    while (source->taken == source->current->size && !source->current->last) {
        g_async_queue_push(source->empty, source->current);
        source->current = g_async_queue_pop(source->filled);
        source->taken = 0;
    }
    *out_at_end = source->taken == source->current->size;
    return !*out_at_end || !source->current->failure ||
           fail_source(source, source->offset, error, "cannot read on: %s", source->current->failure);
}

const uint8_t *source_take(Source *source, size_t most, size_t *out_size, GError **error)
{
    bool at_end;
    if (!source_at_end(source, &at_end, error))
        return NULL;
    const uint8_t *bytes = source->current->bytes + source->taken;
    *out_size = MIN(most, source->current->size - source->taken);
    source->taken += *out_size;
    source->offset += *out_size;
    return bytes;
}

bool source_read(Source *source, Buffer *buffer, uint64_t size, const char *what, GError **error)
{
    uint64_t start = source->offset;
    for (uint64_t left = size; left > 0;) {
        size_t got;
        const uint8_t *bytes = source_take(source, left, &got, error);
        if (!bytes)
            return false;
        if (got == 0)
            return fail_source(source, start, error, "the file is cut off: %s has %" PRIu64 " of its %" PRIu64 " bytes",
                               what, size - left, size);
        buffer_append(buffer, bytes, got);
        left -= got;
    }
    return true;
}

void source_set_error(const Source *source, uint64_t offset, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail(error, "%s: offset %" PRIu64 "%s: %s", source->path, offset, source->compressed ? " (uncompressed)" : "",
         cause);
}
