#include "engine/bundle/worker/tarball.h"

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/bundle/bundle.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <sys/statvfs.h>
#include <zstd.h>

enum {
    /* Each name in a path counts as this much, so that the one limit also bounds the files and folders. */
    ENTRY_COST_BYTES = 4096,
    /* tar fills its last record with zeros. */
    MAX_PADDING_BYTES = 1 << 20,
};

typedef struct {
    int fd, watched;
    int64_t limit_bytes, cost_bytes, stream_bytes;
    const char *limit_reason;
    struct archive *tar, *disk;
    ZSTD_DCtx *decompressor;
    ZSTD_inBuffer in;
    bool frame_ended;
    Hasher *read;
    int64_t unsealed_bytes; /* before the seal, and not yet read */
    char *plain;
    GHashTable *names;
    GError *fault; /* of the stream, which explains more than what tar makes of it */
} Unpacker;

static void unpacker_clear(Unpacker *unpacker)
{
    archive_read_free(unpacker->tar);
    archive_write_free(unpacker->disk);
    ZSTD_freeDCtx(unpacker->decompressor);
    hasher_free(unpacker->read);
    g_free((void *)unpacker->in.src);
    g_free(unpacker->plain);
    g_hash_table_unref(unpacker->names);
    g_clear_error(&unpacker->fault);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unpacker, unpacker_clear)

static bool check_limit(const Unpacker *unpacker, int64_t used_bytes, int64_t more_bytes, GError **error)
{
    return (more_bytes >= 0 && more_bytes <= unpacker->limit_bytes - used_bytes) ||
           fail(error, "it unpacks to more than %s, %s", format_bytes((double)unpacker->limit_bytes).text,
                unpacker->limit_reason);
}

static bool refill(Unpacker *unpacker, GError **error)
{
    ssize_t got = read(unpacker->fd, (void *)unpacker->in.src, (size_t)MIN(BLOCK_BYTES, unpacker->unsealed_bytes));
    if (got < 0)
        return fail_errno(error, "reading it");
    hasher_add(unpacker->read, unpacker->in.src, (size_t)got);
    unpacker->unsealed_bytes -= got;
    unpacker->in = (ZSTD_inBuffer){ unpacker->in.src, (size_t)got };
    return true;
}

/* Gives no bytes only at the end. */
static bool decompress(Unpacker *unpacker, size_t *out_size, GError **error)
{
    ZSTD_outBuffer out = { unpacker->plain, BLOCK_BYTES };
    while (out.pos == 0) {
        if (!still_wanted(unpacker->watched, error) ||
            (unpacker->in.pos == unpacker->in.size && !refill(unpacker, error)))
            return false;
        bool dry = unpacker->in.size == 0;
        if (dry && unpacker->frame_ended)
            break;
        size_t pending = ZSTD_decompressStream(unpacker->decompressor, &out, &unpacker->in);
        if (ZSTD_isError(pending))
            return fail(error, "it is damaged, or no .tar.zst: %s", ZSTD_getErrorName(pending));
        unpacker->frame_ended = pending == 0;
        if (dry && out.pos == 0 && pending > 0)
            return fail(error, "it is cut short");
    }
    *out_size = out.pos;
    unpacker->stream_bytes += (int64_t)out.pos;
    return check_limit(unpacker, 0, unpacker->stream_bytes, error);
}

static la_ssize_t give_block(struct archive *tar, void *data, const void **out_block)
{
    Unpacker *unpacker = data;
    size_t size = 0;
    *out_block = unpacker->plain;
    return !unpacker->fault && decompress(unpacker, &size, &unpacker->fault) ? (la_ssize_t)size : -1;
}

static bool fail_in(Unpacker *unpacker, struct archive *archive, GError **error)
{
    const char *cause = unpacker->fault ? unpacker->fault->message : archive_error_string(archive);
    return fail(error, "%s", cause ? cause : "it is damaged");
}

/* The name without "." and doubled slashes, which is empty for the root; NULL if it may lead elsewhere. */
static char *plain_name(const char *written, int *out_depth)
{
    if (*written == '/' || strlen(written) >= PATH_MAX)
        return NULL;
    g_auto(GStrv) parts = g_strsplit(written, "/", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (char **part = parts; *part; part++)
        if (**part && !text_is(*part, "."))
            g_ptr_array_add(kept, *part);
    *out_depth = (int)kept->len;
    return names_contain(kept, "..") || kept->len > MAX_DEPTH ? NULL : names_join(kept, "/");
}

static bool charge(Unpacker *unpacker, int64_t bytes, GError **error)
{
    if (!check_limit(unpacker, unpacker->cost_bytes, bytes, error))
        return false;
    unpacker->cost_bytes += bytes;
    return true;
}

/* Notes the name, and those of the folders above it that no entry has made. */
static bool claim_name(Unpacker *unpacker, const char *name, bool is_folder, GError **error)
{
    if (!is_folder && g_hash_table_contains(unpacker->names, name))
        return fail(error, "it holds '%s' twice", name);
    g_autofree char *rest = g_strdup(name);
    for (char *end = rest; end && g_hash_table_add(unpacker->names, g_strdup(rest));) {
        if (!charge(unpacker, ENTRY_COST_BYTES, error))
            return false;
        if ((end = strrchr(rest, '/')))
            *end = '\0';
    }
    return true;
}

static bool unpack_entry(Unpacker *unpacker, struct archive_entry *header, GError **error)
{
    const char *written = archive_entry_pathname(header);
    int depth = 0;
    g_autofree char *name = written ? plain_name(written, &depth) : NULL;
    if (!name)
        return fail(error, "the name '%.200s' leads out of it, or is too long", written ? written : "");
    mode_t type = archive_entry_filetype(header);
    /* Links are data within a stored folder, and never on the way to one. */
    if (archive_entry_hardlink(header) || (type != AE_IFREG && type != AE_IFDIR && (type != AE_IFLNK || depth < 4)))
        return fail(error, "'%s' is a link or a special file, which a bundle cannot have there", name);
    if (depth == 0)
        return type == AE_IFDIR || fail(error, "it has a file without a name");
    if (!claim_name(unpacker, name, type == AE_IFDIR, error) || !charge(unpacker, archive_entry_size(header), error))
        return false;
    archive_entry_copy_pathname(header, name);
    archive_entry_set_perm(header, type == AE_IFDIR || (archive_entry_perm(header) & S_IXUSR) ? 0700 : 0600);
    return archive_read_extract2(unpacker->tar, header, unpacker->disk) == ARCHIVE_OK ||
           fail_in(unpacker, unpacker->tar, error) || fail_prefix(error, "'%s'", name);
}

static bool unpack_entries(Unpacker *unpacker, GError **error)
{
    archive_read_support_format_tar(unpacker->tar);
    archive_write_disk_set_options(unpacker->disk, ARCHIVE_EXTRACT_SECURE_SYMLINKS | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                                                       ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS |
                                                       ARCHIVE_EXTRACT_NO_OVERWRITE);
    int status = archive_read_open(unpacker->tar, unpacker, NULL, give_block, NULL);
    /* A warning is about a name that is not ASCII, whose bytes come through all the same. */
    for (struct archive_entry *header; status == ARCHIVE_OK || status == ARCHIVE_WARN;) {
        status = archive_read_next_header(unpacker->tar, &header);
        if ((status == ARCHIVE_OK || status == ARCHIVE_WARN) && !unpack_entry(unpacker, header, error))
            return false;
    }
    return status == ARCHIVE_EOF || fail_in(unpacker, unpacker->tar, error);
}

/* zstd's checksum comes after the end of the archive. */
static bool read_to_end(Unpacker *unpacker, GError **error)
{
    int64_t end = unpacker->stream_bytes + MAX_PADDING_BYTES;
    for (size_t size = 1; size > 0;)
        if (!decompress(unpacker, &size, error) ||
            !(unpacker->stream_bytes <= end || fail(error, "more data follows its archive")))
            return false;
    return true;
}

static void choose_limit(Unpacker *unpacker, int64_t limit_bytes)
{
    struct statvfs volume;
    double room_bytes = statvfs(".", &volume) == 0 ? 0.9 * (double)volume.f_bavail * (double)volume.f_frsize : 0;
    bool crowded = room_bytes > 0 && room_bytes < (double)limit_bytes;
    unpacker->limit_bytes = crowded ? (int64_t)room_bytes : limit_bytes;
    unpacker->limit_reason =
        crowded ? "which is all the room in TMPDIR" : "the limit, which " BUNDLE_LIMIT_VARIABLE " can raise";
}

bool tarball_unpack(int fd, int64_t limit_bytes, int watched, GError **error)
{
    g_auto(Unpacker) unpacker = {
        fd,
        watched,
        .tar = archive_read_new(),
        .disk = archive_write_disk_new(),
        .decompressor = ZSTD_createDCtx(),
        .in = { g_malloc(BLOCK_BYTES) },
        .read = hasher_new(),
        .plain = g_malloc(BLOCK_BYTES),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    choose_limit(&unpacker, limit_bytes);
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(error, "reading it");
    /* One that was packed again with tar has no seal. Either half of its start shows that there is one. */
    char seal[SEAL_BYTES];
    bool sealed = status.st_size > SEAL_BYTES &&
                  pread(fd, seal, SEAL_BYTES, status.st_size - SEAL_BYTES) == SEAL_BYTES &&
                  (memcmp(seal, SEAL_FRAME, SEAL_FRAME_BYTES) == 0 ||
                   memcmp(seal + SEAL_FRAME_BYTES, SEAL_TAG, strlen(SEAL_TAG)) == 0);
    unpacker.unsealed_bytes = status.st_size - (sealed ? SEAL_BYTES : 0);
    if (!unpack_entries(&unpacker, error) || !read_to_end(&unpacker, error))
        return false;
    Digest digest = hasher_finish(unpacker.read);
    return !sealed ||
           (memcmp(seal, SEAL_FRAME SEAL_TAG, SEAL_START_BYTES) == 0 &&
            memcmp(seal + SEAL_START_BYTES, digest.bytes, DIGEST_BYTES) == 0) ||
           fail(error, "it is damaged: its bytes do not have the digest at its end");
}
