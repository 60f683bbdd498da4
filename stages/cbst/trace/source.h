/* The bytes of a plain or Zstandard file, which a thread of its own reads and decompresses ahead. */
#pragma once

#include "stages/cbst/trace/buffer.h"

typedef struct Source Source;

Source *source_open(const char *path, GError **error);
void source_free(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

/* The number of bytes taken so far, after decompression. */
uint64_t source_offset(const Source *source);

/* Takes up to `most` bytes, which last until the next call. `out_size` is 0 only at the end. */
const uint8_t *source_take(Source *source, size_t most, size_t *out_size, GError **error);
/* Appends exactly `size` bytes, of which messages speak as `what`. The buffer grows only as they arrive. */
bool source_read(Source *source, Buffer *buffer, uint64_t size, const char *what, GError **error);
bool source_at_end(Source *source, bool *out_at_end, GError **error);

/* Sets an error that names the file and the offset. */
void source_set_error(const Source *source, uint64_t offset, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
#define fail_source(...) (source_set_error(__VA_ARGS__), error_false())
