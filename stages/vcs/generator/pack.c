#include "stages/vcs/generator/pack.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "stages/vcs/generator/pack_index.h"

#include <libdeflate.h>

enum {
    HEADER_BYTES = 12,
    LONGEST_OBJECT_HEADER = 24,
    READ_BYTES = 1 << 17,
    PREFETCH_DISTANCE = 8,
};

struct Pack {
    Fd folder, pack_fd, index_fd;
    PackIndex *index;
    uint64_t written_bytes;
    GString *unwritten;
    PackEntry *streamed;
    Oid checksum;
};

Pack *pack_new(const char *folder, GError **error)
{
    g_autoptr(Pack) pack = g_new(Pack, 1);
    *pack = (Pack){ -1, -1, -1, pack_index_new(), HEADER_BYTES, g_string_new(NULL) };
    int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    pack->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (pack->folder >= 0)
        pack->pack_fd = openat(pack->folder, "pack", flags, 0444);
    if (pack->pack_fd >= 0)
        pack->index_fd = openat(pack->folder, "idx", flags, 0444);
    if (pack->index_fd >= 0 && lseek(pack->pack_fd, HEADER_BYTES, SEEK_SET) >= 0)
        return g_steal_pointer(&pack);
    fail_errno(error, "starting a pack in '%s'", folder);
    return NULL;
}

void pack_free(Pack *pack)
{
    fd_clear(&pack->folder);
    fd_clear(&pack->pack_fd);
    fd_clear(&pack->index_fd);
    pack_index_free(pack->index);
    g_string_free(pack->unwritten, true);
    g_free(pack);
}

/* Seven bits a byte, the highest first; each byte but the last stands for one more than it says. */
static uint8_t *put_distance(uint8_t *at, uint64_t distance, uint8_t more)
{
    if (distance > 127)
        at = put_distance(at, (distance >> 7) - 1, 128);
    *at = (distance & 127) | more;
    return at + 1;
}

static uint8_t *put_header(uint8_t *at, ObjectType type, uint64_t size)
{
    return put_varint(at, (size >> 4 << 7) | type << 4 | (size & 15));
}

static bool flush(Pack *pack, GError **error)
{
    size_t size = pack->unwritten->len;
    pack->written_bytes += size;
    pack->unwritten->len = 0;
    return fd_write_all(pack->pack_fd, pack->unwritten->str, size) || fail_errno(error, "writing the pack");
}

static void append_object(Pack *pack, const BatchObject *object, const char *packed)
{
    PackEntry *entry = pack_index_add(pack->index, &object->id);
    if (!entry)
        return;
    entry->offset = pack->written_bytes + pack->unwritten->len;
    uint8_t *start = buffer_reserve(pack->unwritten, LONGEST_OBJECT_HEADER + object->packed_size);
    uint8_t *at = put_header(start, object->type, object->size);
    if (object->type == OBJECT_DELTA) {
        const PackEntry *base = pack_index_find(pack->index, &object->base);
        g_assert(base && base != entry);
        at = put_distance(at, entry->offset - base->offset, 0);
    }
    at = mempcpy(at, packed, object->packed_size);
    entry->crc = libdeflate_crc32(0, start, at - start);
    buffer_end_at(pack->unwritten, at);
}

bool pack_append(Pack *pack, const Batch *batch, GError **error)
{
    const char *packed = batch->packed->str;
    for (guint i = 0; i < batch->objects->len; i++) {
        const BatchObject *ahead = batch_object(batch, MIN(i + PREFETCH_DISTANCE, batch->objects->len - 1));
        pack_index_prefetch(pack->index, &ahead->id);
        pack_index_prefetch(pack->index, &ahead->base);
        append_object(pack, batch_object(batch, i), packed);
        packed += batch_object(batch, i)->packed_size;
    }
    return flush(pack, error);
}

void pack_start_blob(Pack *pack, const Oid *id, uint64_t size)
{
    pack->streamed = pack_index_add(pack->index, id);
    g_assert(pack->streamed);
    pack->streamed->offset = pack->written_bytes;
    buffer_end_at(pack->unwritten,
                  put_header(buffer_reserve(pack->unwritten, LONGEST_OBJECT_HEADER), OBJECT_BLOB, size));
}

bool pack_continue_blob(Pack *pack, const GString *piece, GError **error)
{
    g_string_append_len(pack->unwritten, piece->str, (gssize)piece->len);
    pack->streamed->crc = libdeflate_crc32(pack->streamed->crc, pack->unwritten->str, pack->unwritten->len);
    return flush(pack, error);
}

/* The checksum starts with the number of objects, which is known only now, so the pack is read back. */
static bool seal(Pack *pack)
{
    uint32_t header[] = { GUINT32_TO_BE(0x5041434b /* PACK */), GUINT32_TO_BE(2),
                          GUINT32_TO_BE(pack_index_count(pack->index)) };
    if (lseek(pack->pack_fd, 0, SEEK_SET) < 0 || !fd_write_all(pack->pack_fd, header, sizeof header))
        return false;
    g_autoptr(Sha1) sha1 = sha1_new();
    sha1_add(sha1, header, sizeof header);
    g_autofree char *chunk = g_malloc(READ_BYTES);
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(pack->pack_fd, chunk, READ_BYTES))) > 0)
        sha1_add(sha1, chunk, got);
    pack->checksum = sha1_finish(sha1);
    return got == 0 && fd_write_all(pack->pack_fd, &pack->checksum, OID_BYTES);
}

static bool seal_or_index(size_t job, void *data, GError **error)
{
    Pack *pack = data;
    if (job == 0)
        return seal(pack) || fail_errno(error, "ending the pack");
    return pack_index_write_tables(pack->index, pack->index_fd) || fail_errno(error, "writing the pack's index");
}

static bool close_and_name(Pack *pack, Fd *fd, const char *ending)
{
    g_autofree char *name = g_strdup_printf("pack-%s.%s", oid_hex(&pack->checksum).text, ending);
    return close(fd_steal(fd)) == 0 && renameat(pack->folder, ending, pack->folder, name) == 0;
}

bool pack_finish(Pack *pack, int threads, GError **error)
{
    if (!parallel_for(2, threads, seal_or_index, pack, error))
        return false;
    return (pack_index_write_trailer(pack->index, pack->index_fd, &pack->checksum) &&
            close_and_name(pack, &pack->pack_fd, "pack") && close_and_name(pack, &pack->index_fd, "idx")) ||
           fail_errno(error, "finishing the pack and its index");
}
