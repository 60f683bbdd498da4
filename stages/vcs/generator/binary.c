/* A binary is a row of chunks, each some random bytes and then zeros. Its zlib stream is put together from stored
 * blocks for the random bytes and one deflated run of zeros, used again and again. */
#include "stages/vcs/generator/binary.h"

#include "engine/base/text.h"
#include "stages/vcs/generator/splitmix.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <zlib.h>

enum {
    CHUNK_BYTES = 1 << 20,
    RANDOM_BLOCK_BYTES = 4096,
    LONGEST_STORED_BLOCK = 0xffff,
    DEFLATED_ZEROS_BYTES = 4096, /* a chunk of zeros takes a quarter of it */
};

typedef struct {
    const Tier *tier;
    Version version;
    uint32_t next;
    uint8_t *bytes;
    uint32_t size, random_size;
} Chunks;

static void chunks_clear(Chunks *chunks)
{
    g_free(chunks->bytes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chunks, chunks_clear)

static Chunks chunks_of(const Tier *tier, Version version)
{
    return (Chunks){ tier, version, .bytes = g_malloc0(MIN(tier->binary_size, CHUNK_BYTES) + sizeof(uint64_t)) };
}

static bool chunks_next(Chunks *chunks)
{
    const Tier *tier = chunks->tier;
    uint32_t count = (tier->binary_size + CHUNK_BYTES - 1) / CHUNK_BYTES, index = chunks->next++;
    if (index == count)
        return false;
    chunks->size = MIN(tier->binary_size - (uint64_t)index * CHUNK_BYTES, CHUNK_BYTES);
    chunks->random_size = tier->random_binaries ? chunks->size : MIN(chunks->size, RANDOM_BLOCK_BYTES);

    /* An edit replaces all of a random binary. In the others, edits go round the chunks. */
    uint32_t revision = chunks->version.revision;
    uint32_t edits = tier->random_binaries ? revision : (revision + count - 1 - index) / count;
    SplitMix file = splitmix_stream(tier->seed, STREAM_BINARY, chunks->version.file);
    SplitMix random = splitmix_stream(splitmix_next(&file) + edits, STREAM_CHUNK, index);
    for (uint32_t at = 0; at < chunks->random_size; at += sizeof(uint64_t)) {
        uint64_t bits = splitmix_next(&random);
        memcpy(chunks->bytes + at, &(uint64_t){ GUINT64_TO_LE(bits) }, sizeof bits);
    }
    /* Tools know a binary by an early NUL. */
    if (index == 0)
        chunks->bytes[0] = 0;
    return true;
}

Oid binary_id(const Tier *tier, Version version)
{
    g_autoptr(Sha1) sha1 = sha1_new();
    ShortText header = format_short("blob %" PRIu64, tier->binary_size);
    sha1_add(sha1, header.text, strlen(header.text) + 1);
    g_auto(Chunks) chunks = chunks_of(tier, version);
    while (chunks_next(&chunks))
        sha1_add(sha1, chunks.bytes, chunks.size);
    return sha1_finish(sha1);
}

typedef struct {
    uint32_t count, size;
    uint8_t deflated[DEFLATED_ZEROS_BYTES];
} Zeros;

/* With zlib, as libdeflate can only end a stream. After a flush the blocks end on a byte. */
static void deflate_zeros(Zeros *zeros, uint8_t *bytes, uint32_t count)
{
    z_stream stream = {
        .next_in = bytes, .avail_in = count, .next_out = zeros->deflated, .avail_out = sizeof zeros->deflated
    };
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL, Z_RLE) != Z_OK)
        g_error("out of memory");
    int status = deflate(&stream, Z_SYNC_FLUSH);
    g_assert(status == Z_OK && stream.avail_out > 0);
    zeros->count = count;
    zeros->size = stream.total_out;
    deflateEnd(&stream);
}

static void put_stored(GString *out, const uint8_t *bytes, uint32_t size, bool last)
{
    uint8_t header[] = { last, size, size >> 8, ~size, ~size >> 8 };
    g_string_append_len(out, (const char *)header, sizeof header);
    g_string_append_len(out, (const char *)bytes, size);
}

static void put_chunk(GString *out, const Chunks *chunks, Zeros *zeros)
{
    for (uint32_t at = 0; at < chunks->random_size; at += LONGEST_STORED_BLOCK)
        put_stored(out, chunks->bytes + at, MIN(chunks->random_size - at, LONGEST_STORED_BLOCK), false);
    uint32_t count = chunks->size - chunks->random_size;
    if (count == 0)
        return;
    if (count != zeros->count)
        deflate_zeros(zeros, chunks->bytes + chunks->random_size, count);
    g_string_append_len(out, (const char *)zeros->deflated, zeros->size);
}

bool binary_append(const Tier *tier, Version version, const Oid *id, Pack *pack, GError **error)
{
    pack_start_blob(pack, id, tier->binary_size);
    g_auto(Chunks) chunks = chunks_of(tier, version);
    g_autoptr(GString) out = g_string_new("\x78\x01");
    Zeros zeros = { 0 };
    uint32_t adler = 1;
    while (chunks_next(&chunks)) {
        adler = libdeflate_adler32(adler, chunks.bytes, chunks.size);
        put_chunk(out, &chunks, &zeros);
        if (!pack_continue_blob(pack, out, error))
            return false;
        g_string_truncate(out, 0);
    }
    put_stored(out, chunks.bytes, 0, true);
    g_string_append_len(out, (const char *)&(uint32_t){ GUINT32_TO_BE(adler) }, sizeof adler);
    return pack_continue_blob(pack, out, error);
}
