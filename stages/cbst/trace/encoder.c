#include "stages/cbst/trace/encoder.h"

#include "engine/base/files.h"
#include "stages/cbst/trace/buffer.h"
#include "stages/cbst/trace/fnv.h"

#include <zstd.h>

enum {
    /* A digest mostly repeats the one before it, which must still be in the window. */
    WINDOW_LOG = 23,
    OUTPUT_BYTES = 128 * 1024,
};

typedef struct {
    char *path;
    Fd fd;
    ZSTD_CCtx *compressor;
    uint8_t *output;
    int64_t size; /* uncompressed */
} Sink;

struct Encoder {
    GThread *thread; /* while it runs, the next three are its own */
    Sink trace;
    Hasher *content;
    Buffer flushed;

    Sink side;
    char *side_path;
    Buffer gathered;
    size_t record_start;
    uint32_t field_count;
    int64_t next_seq;
    GError *error;
};

static bool sink_write(Sink *sink, const void *data, size_t size, ZSTD_EndDirective directive, GError **error)
{
    sink->size += (int64_t)size;
    if (!sink->compressor)
        return fd_write_all(sink->fd, data, size) || fail_errno(error, "writing '%s'", sink->path);
    ZSTD_inBuffer input = { data, size };
    for (size_t pending = 1; input.pos < size || (directive == ZSTD_e_end && pending > 0);) {
        ZSTD_outBuffer output = { sink->output, OUTPUT_BYTES };
        pending = ZSTD_compressStream2(sink->compressor, &output, &input, directive);
        if (ZSTD_isError(pending))
            return fail(error, "compressing '%s': %s", sink->path, ZSTD_getErrorName(pending));
        if (!fd_write_all(sink->fd, sink->output, output.pos))
            return fail_errno(error, "writing '%s'", sink->path);
    }
    return true;
}

/* `content` is optional. */
static bool sink_open(Sink *sink, const char *path, const char *magic, Hasher *content, GError **error)
{
    *sink = (Sink){ g_strdup(path), open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) };
    if (sink->fd < 0)
        return fail_errno(error, "creating '%s'", path);
    if (g_str_has_suffix(path, ".zst")) {
        sink->compressor = ZSTD_createCCtx();
        sink->output = g_malloc(OUTPUT_BYTES);
        ZSTD_CCtx_setParameter(sink->compressor, ZSTD_c_windowLog, WINDOW_LOG);
        ZSTD_CCtx_setParameter(sink->compressor, ZSTD_c_checksumFlag, 1);
    }
    uint8_t head[TRACE_HEAD_BYTES] = { [TRACE_MAGIC_BYTES] = TRACE_VERSION };
    memcpy(head, magic, TRACE_MAGIC_BYTES);
    if (content)
        hasher_add(content, head, sizeof head);
    return sink_write(sink, head, sizeof head, ZSTD_e_continue, error);
}

static bool sink_finish(Sink *sink, GError **error)
{
    return !sink->path || (sink_write(sink, "", 0, ZSTD_e_end, error) &&
                           (close(fd_steal(&sink->fd)) == 0 || fail_errno(error, "writing '%s'", sink->path)));
}

static void sink_clear(Sink *sink)
{
    if (sink->path)
        fd_clear(&sink->fd);
    ZSTD_freeCCtx(sink->compressor);
    g_free(sink->output);
    g_free(sink->path);
}

Encoder *encoder_new(const char *path, GError **error)
{
    Encoder *encoder = g_new0(Encoder, 1);
    encoder->content = hasher_new();
    encoder->side_path = trace_side_path(path);
    if (!sink_open(&encoder->trace, path, TRACE_MAGIC, encoder->content, error))
        g_clear_pointer(&encoder, encoder_free);
    return encoder;
}

static void *write_flushed(void *data)
{
    Encoder *encoder = data;
    GError *error = NULL;
    hasher_add(encoder->content, encoder->flushed.data, encoder->flushed.size);
    sink_write(&encoder->trace, encoder->flushed.data, encoder->flushed.size, ZSTD_e_continue, &error);
    return error;
}

/* Tells the first error so far. */
static bool await_thread(Encoder *encoder, GError **error)
{
    g_autoptr(GError) cause = encoder->thread ? g_thread_join(g_steal_pointer(&encoder->thread)) : NULL;
    if (!encoder->error)
        encoder->error = g_steal_pointer(&cause);
    return !encoder->error || fail(error, "%s", encoder->error->message);
}

size_t encoder_gathered_bytes(const Encoder *encoder)
{
    return encoder->gathered.size;
}

bool encoder_flush(Encoder *encoder, GError **error)
{
    if (!await_thread(encoder, error))
        return false;
    Buffer written = encoder->flushed;
    encoder->flushed = encoder->gathered;
    encoder->gathered = (Buffer){ written.data, 0, written.capacity };
    encoder->thread = g_thread_new("trace", write_flushed, encoder);
    return true;
}

void encoder_free(Encoder *encoder)
{
    await_thread(encoder, NULL);
    sink_clear(&encoder->trace);
    sink_clear(&encoder->side);
    hasher_free(encoder->content);
    buffer_clear(&encoder->flushed);
    buffer_clear(&encoder->gathered);
    g_free(encoder->side_path);
    g_clear_error(&encoder->error);
    g_free(encoder);
}

static void put_number(Encoder *encoder, uint64_t number, size_t size)
{
    buffer_append(&encoder->gathered, &number, size);
}

static void put_text(Encoder *encoder, const char *text, size_t length_bytes)
{
    put_number(encoder, strlen(text), length_bytes);
    buffer_append(&encoder->gathered, text, strlen(text));
}

static void begin_field(Encoder *encoder, TraceType type, const char *name)
{
    encoder->field_count++;
    put_number(encoder, type, 1);
    put_text(encoder, name, 2);
}

void encode_integer(Encoder *encoder, const char *name, int64_t value)
{
    begin_field(encoder, TYPE_INTEGER, name);
    put_number(encoder, (uint64_t)value, 8);
}

Blank encode_blank(Encoder *encoder, const char *name)
{
    encode_integer(encoder, name, 0);
    return encoder->gathered.size - sizeof(uint64_t);
}

void encoder_fill(Encoder *encoder, Blank blank, uint64_t value)
{
    memcpy(encoder->gathered.data + blank, &value, sizeof value);
}

void encode_string(Encoder *encoder, const char *name, const char *text)
{
    begin_field(encoder, TYPE_STRING, name);
    put_text(encoder, text, 4);
}

void encode_strings(Encoder *encoder, const char *name, const char *const *texts)
{
    begin_field(encoder, TYPE_STRINGS, name);
    put_number(encoder, texts ? g_strv_length((char **)texts) : 0, 4);
    for (; texts && *texts; texts++)
        put_text(encoder, *texts, 4);
}

static void put_aside(Encoder *encoder, const void *data, size_t size)
{
    if (encoder->error || (!encoder->side.path &&
                           !sink_open(&encoder->side, encoder->side_path, TRACE_SIDE_MAGIC, NULL, &encoder->error)))
        return;
    put_number(encoder, (uint64_t)encoder->side.size, 8);
    sink_write(&encoder->side, data, size, ZSTD_e_continue, &encoder->error);
}

void encode_array(Encoder *encoder, const char *name, const void *elements, size_t count, int element_bytes,
                  TraceStorage storage)
{
    size_t size = count * (size_t)element_bytes;
    storage = count > 0 ? storage : STORAGE_INLINE;
    begin_field(encoder, TYPE_ARRAY, name);
    put_number(encoder, storage, 1);
    put_number(encoder, (uint64_t)element_bytes, 1);
    put_number(encoder, count, 8);
    if (storage == STORAGE_SIDE_FILE)
        put_aside(encoder, elements, size);
    if (storage == STORAGE_INLINE)
        buffer_append(&encoder->gathered, elements, size);
    else
        put_number(encoder, fnv_add(FNV_START, elements, size), 8);
}

void encoder_begin_record(Encoder *encoder, TraceTag tag)
{
    encoder->record_start = encoder->gathered.size;
    encoder->field_count = 0;
    put_number(encoder, tag, 4);
    put_number(encoder, 0, 8);
    put_number(encoder, 0, 4);
    encode_integer(encoder, "seq", encoder->next_seq++);
}

void encoder_end_record(Encoder *encoder)
{
    size_t body = encoder->record_start + TRACE_RECORD_HEAD_BYTES;
    encoder_fill(encoder, body - sizeof(uint64_t), encoder->gathered.size - body);
    memcpy(encoder->gathered.data + body, &encoder->field_count, sizeof encoder->field_count);
}

int64_t encoder_side_bytes(const Encoder *encoder)
{
    return encoder->side.size;
}

bool encoder_finish(Encoder *encoder, Digest *out_content, GError **error)
{
    if (!encoder_flush(encoder, error) || !await_thread(encoder, error))
        return false;
    if (out_content)
        *out_content = hasher_finish(encoder->content);
    return sink_finish(&encoder->side, error) && sink_finish(&encoder->trace, error);
}
