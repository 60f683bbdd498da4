#include "stages/vcs/timing/blobs.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <openssl/evp.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

enum {
    READ_BYTES = 64 * 1024,
    EDITED_BYTES = 4096,
    MAX_EDITED_BYTES = 64 * 1024 * 1024,
};

/* libcrypto is four times as fast as libgit2 at this. */
static void start_blob(EVP_MD_CTX *hasher, int64_t size)
{
    ShortText header = format_short("blob %" G_GINT64_FORMAT, size);
    EVP_DigestInit_ex(hasher, EVP_sha1(), NULL);
    EVP_DigestUpdate(hasher, header.text, strlen(header.text) + 1);
}

bool blob_id_of_file(int root, const TrackedFile *file, GBytes *start, git_oid *out_id)
{
    g_autoptr(EVP_MD_CTX) hasher = EVP_MD_CTX_new();
    char bytes[READ_BYTES];
    ssize_t got;
    if (file->mode == GIT_FILEMODE_LINK) {
        if ((got = readlinkat(root, file->path, bytes, sizeof bytes)) < 0)
            return false;
        start_blob(hasher, got);
        EVP_DigestUpdate(hasher, bytes, (size_t)got);
        return EVP_DigestFinal_ex(hasher, out_id->id, NULL);
    }
    g_auto(Fd) fd = openat(root, file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        ((status.st_mode & S_IXUSR) != 0) != (file->mode == GIT_FILEMODE_BLOB_EXECUTABLE))
        return false;
    start_blob(hasher, status.st_size);
    off_t offset = start ? (off_t)g_bytes_get_size(start) : 0;
    if (start)
        EVP_DigestUpdate(hasher, g_bytes_get_data(start, NULL), (size_t)offset);
    for (; offset < status.st_size && (got = pread(fd, bytes, sizeof bytes, offset)) > 0; offset += got)
        EVP_DigestUpdate(hasher, bytes, (size_t)got);
    return EVP_DigestFinal_ex(hasher, out_id->id, NULL);
}

static bool fail_bytes(const TrackedFile *file, GError **error)
{
    return fail(error, "the file '%s' does not hold the expected bytes", file->path);
}

static bool id_in_folder(const char *folder, const TrackedFile *file, GBytes *start, git_oid *out_id)
{
    g_auto(Fd) root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return blob_id_of_file(root, file, start, out_id);
}

bool binary_check_rest(const char *folder, const TrackedFile *file, GError **error)
{
    git_oid id;
    return (id_in_folder(folder, file, file->text, &id) && git_oid_equal(&id, &file->id)) || fail_bytes(file, error);
}

bool binary_id_with(const char *folder, const TrackedFile *file, GBytes *start, git_oid *out_id, GError **error)
{
    return binary_check_rest(folder, file, error) &&
           (id_in_folder(folder, file, start, out_id) || fail_bytes(file, error));
}

static int open_binary(const char *folder, const TrackedFile *file, int mode)
{
    g_autofree char *path = g_build_filename(folder, file->path, NULL);
    return open(path, mode | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

/* Shorter than `limit` if the file is. */
static GBytes *read_start(const char *folder, const TrackedFile *file, size_t limit)
{
    g_auto(Fd) fd = open_binary(folder, file, O_RDONLY);
    char *bytes = g_malloc(limit);
    ssize_t got = fd < 0 ? 0 : read(fd, bytes, limit);
    size_t size = (size_t)MAX(got, 0);
    return g_bytes_new_take(g_realloc(bytes, size), size);
}

bool binary_learn(const char *folder, TrackedFile *file, bool whole, GError **error)
{
    if (!file->text && binary_check_rest(folder, file, error))
        file->text = read_start(folder, file, whole ? MAX_EDITED_BYTES : EDITED_BYTES);
    return file->text != NULL;
}

bool binary_write(const char *folder, const TrackedFile *file, GBytes *start, GError **error)
{
    g_auto(Fd) fd = open_binary(folder, file, O_WRONLY);
    return (fd >= 0 && fd_write_all(fd, g_bytes_get_data(start, NULL), g_bytes_get_size(start))) ||
           fail_errno(error, "writing '%s'", file->path);
}

bool binary_check_start(const char *folder, const TrackedFile *file, GBytes *start, GError **error)
{
    g_autoptr(GBytes) found = read_start(folder, file, g_bytes_get_size(start));
    return g_bytes_equal(found, start) || fail_bytes(file, error);
}
