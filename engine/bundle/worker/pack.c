#include "engine/bundle/worker/tarball.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/bundle/bundle.h"
#include "engine/store/tree.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <zstd.h>

typedef struct archive_entry Header;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Header, archive_entry_free)

typedef struct {
    int fd, watched;
    struct archive *tar;
    ZSTD_CCtx *compressor;
    Hasher *written;
    char *plain, *packed; /* BLOCK_BYTES each */
} Packer;

static void packer_clear(Packer *packer)
{
    /* Freeing would pad an unfinished archive. archive_write_fail prevents that too, but leaks. */
    packer->fd = -1;
    archive_write_free(packer->tar);
    ZSTD_freeCCtx(packer->compressor);
    hasher_free(packer->written);
    g_free(packer->plain);
    g_free(packer->packed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packer, packer_clear)

/* libarchive's own zstd filter writes no checksum. Sets errno. */
static bool compress_bytes(Packer *packer, const void *data, size_t size, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = { data, size };
    size_t pending;
    do {
        ZSTD_outBuffer out = { packer->packed, BLOCK_BYTES };
        pending = ZSTD_compressStream2(packer->compressor, &out, &in, directive);
        errno = ENOMEM;
        if (ZSTD_isError(pending) || !fd_write_all(packer->fd, out.dst, out.pos))
            return false;
        hasher_add(packer->written, out.dst, out.pos);
    } while (in.pos < in.size || (directive == ZSTD_e_end && pending > 0));
    return true;
}

static la_ssize_t take_block(struct archive *tar, void *packer, const void *data, size_t size)
{
    if (((Packer *)packer)->fd >= 0 && compress_bytes(packer, data, size, ZSTD_e_continue))
        return (la_ssize_t)size;
    archive_set_error(tar, errno, "%s", g_strerror(errno));
    return -1;
}

static bool check_tar(const Packer *packer, bool fine, GError **error)
{
    return fine || fail(error, "%s", archive_error_string(packer->tar));
}

/* No owner and one fixed time, so that a campaign always gives the same bytes. */
static bool write_header(const Packer *packer, const char *name, const TreeEntry *entry, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    if (g_strv_length(parts) > MAX_DEPTH)
        return fail(error, "'%.100s...' would lie more than %d deep in it", name, MAX_DEPTH);
    g_autoptr(Header) header = archive_entry_new();
    archive_entry_copy_pathname(header, name);
    archive_entry_set_filetype(header, entry_is_file(entry) ? AE_IFREG : entry->target ? AE_IFLNK : AE_IFDIR);
    archive_entry_set_perm(header, entry->type == ENTRY_FILE ? 0644 : 0755);
    archive_entry_set_size(header, entry->stamp.size);
    archive_entry_set_mtime(header, 946684800, 0);
    if (entry->target)
        archive_entry_copy_symlink(header, entry->target);
    return check_tar(packer, archive_write_header(packer->tar, header) == ARCHIVE_OK, error);
}

static bool write_content(const Packer *packer, const char *path, int64_t size, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = -1;
    while (fd >= 0 && (got = read(fd, packer->plain, BLOCK_BYTES)) > 0 && (size -= got) >= 0)
        if (!still_wanted(packer->watched, error) ||
            !check_tar(packer, archive_write_data(packer->tar, packer->plain, (size_t)got) == got, error))
            return false;
    if (got < 0)
        return fail_errno(error, "reading '%s'", path);
    return size == 0 || fail(error, "'%s' changed while it was read", path);
}

static bool write_member(const Packer *packer, const char *name, const char *root, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(root, NULL, error);
    for (guint i = 0; tree && i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        g_autofree char *inner_name = g_build_filename(name, entry->path, NULL);
        g_autofree char *path = g_build_filename(root, entry->path, NULL);
        if (!write_header(packer, inner_name, entry, error) ||
            (entry_is_file(entry) && !write_content(packer, path, entry->stamp.size, error)))
            return false;
    }
    return tree != NULL;
}

static bool write_index(const Packer *packer, const char *index, GError **error)
{
    TreeEntry entry = { .type = ENTRY_FILE, .stamp.size = (int64_t)strlen(index) };
    return write_header(packer, BUNDLE_INDEX_FILE, &entry, error) &&
           check_tar(packer, archive_write_data(packer->tar, index, strlen(index)) == entry.stamp.size, error);
}

static bool write_end(Packer *packer, GError **error)
{
    if (!check_tar(packer, archive_write_close(packer->tar) == ARCHIVE_OK, error))
        return false;
    if (compress_bytes(packer, NULL, 0, ZSTD_e_end)) {
        Digest digest = hasher_finish(packer->written);
        if (fd_write_all(packer->fd, SEAL_FRAME SEAL_TAG, SEAL_START_BYTES) &&
            fd_write_all(packer->fd, digest.bytes, DIGEST_BYTES) && fsync(packer->fd) == 0)
            return true;
    }
    return fail(error, "%s", g_strerror(errno));
}

bool tarball_pack(int fd, const char *index, const Json *members, int watched, GError **error)
{
    g_auto(Packer) packer = {
        fd, watched, archive_write_new(), ZSTD_createCCtx(), hasher_new(), g_malloc(BLOCK_BYTES), g_malloc(BLOCK_BYTES),
    };
    ZSTD_CCtx_setParameter(packer.compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(packer.compressor, ZSTD_c_nbWorkers, parallel_cores());
    /* GNU's format takes names of any length as the bytes that they are; pax would want UTF-8. */
    archive_write_set_format_gnutar(packer.tar);
    if (!check_tar(&packer, archive_write_open(packer.tar, &packer, NULL, take_block, NULL) == ARCHIVE_OK, error) ||
        !write_index(&packer, index, error))
        return false;
    json_each (member, members)
        if (!write_member(&packer, member->string, member->valuestring, error))
            return false;
    return write_end(&packer, error);
}
