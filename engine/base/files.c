#include "engine/base/files.h"

#include "engine/base/text.h"

#include <errno.h>
#include <stdlib.h>

enum {
    COPY_CHUNK_BYTES = 120 * 1024,
    TAIL_BYTES = 4096,
};

void fd_clear(Fd *fd)
{
    int cause = errno;
    if (*fd >= 0)
        close(fd_steal(fd));
    errno = cause;
}

bool fd_write_all(int fd, const void *data, size_t size)
{
    for (const char *next = data; size > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));
        if (written < 0)
            return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

ssize_t fd_copy_some(int from, int to, size_t most_bytes)
{
    /* Shares blocks where the file system can. The kernel refuses pipes and pairs of file systems. */
    ssize_t moved = copy_file_range(from, NULL, to, NULL, most_bytes, 0);
    if (moved >= 0)
        return moved;
    g_autofree char *buffer = g_malloc(COPY_CHUNK_BYTES);
    moved = TEMP_FAILURE_RETRY(read(from, buffer, MIN(most_bytes, COPY_CHUNK_BYTES)));
    return moved <= 0 || fd_write_all(to, buffer, (size_t)moved) ? moved : -1;
}

bool fd_copy(int from, int to)
{
    ssize_t moved;
    while ((moved = fd_copy_some(from, to, 1 << 30)) > 0)
        continue;
    return moved == 0;
}

char *file_read(const char *path, size_t limit_bytes, size_t *out_size, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) bytes = g_string_new(NULL);
    char chunk[16384];
    struct stat status;
    size_t stated_bytes = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    ssize_t got = -1;
    while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
        /* A file under /proc may state any size, but then it is small. */
        if (bytes->len + (size_t)got > limit_bytes || (got == sizeof chunk && stated_bytes > limit_bytes)) {
            fail(error, "%s: larger than the limit of %s", path, format_bytes((double)limit_bytes).text);
            return NULL;
        }
        g_string_append_len(bytes, chunk, got);
    }
    if (got < 0) {
        fail_errno(error, "%s", path);
        return NULL;
    }
    if (out_size)
        *out_size = bytes->len;
    return g_string_free(g_steal_pointer(&bytes), false);
}

char *file_tail(const char *path, int lines)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    char bytes[TAIL_BYTES];
    ssize_t end = fd < 0 ? 0 : pread(fd, bytes, sizeof bytes, MAX(0, lseek(fd, 0, SEEK_END) - TAIL_BYTES));
    while (end > 0 && bytes[end - 1] == '\n')
        end--;
    if (end <= 0)
        return g_strdup("");
    ssize_t start = end;
    while (start > 0 && (bytes[start - 1] != '\n' || --lines > 0))
        start--;
    return g_utf8_make_valid(bytes + start, end - start);
}

bool file_write(const char *path, const void *data, size_t size, GError **error)
{
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING;
    return g_file_set_contents_full(path, data, (gssize)size, flags, 0666, error);
}

bool folder_make(const char *path, GError **error)
{
    return mkdir(path, 0777) == 0 || g_mkdir_with_parents(path, 0777) == 0 ||
           fail_errno(error, "making the folder '%s'", path);
}

GPtrArray *folder_names(const char *path)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    names_sort(names);
    return names;
}

static bool empty_folder_at(int parent, const char *name)
{
    if (fchmodat(parent, name, 0700, 0) < 0)
        return false;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!text_is(entry->d_name, ".") && !text_is(entry->d_name, "..") && !path_remove_at(fd, entry->d_name))
            return false;
    return true;
}

bool path_remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    return unlinkat(parent, name, AT_REMOVEDIR) == 0 ||
           (empty_folder_at(parent, name) && unlinkat(parent, name, AT_REMOVEDIR) == 0) || errno == ENOENT;
}

bool path_remove(const char *path, GError **error)
{
    return path_remove_at(AT_FDCWD, path) || fail_errno(error, "removing '%s'", path);
}

bool path_flush(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    /* Some file systems cannot flush a folder. */
    return (fd >= 0 && fsync(fd) == 0) || errno == ENOENT || errno == EINVAL ||
           fail_errno(error, "flushing '%s'", path);
}

bool path_is_within(const char *path, const char *folder)
{
    size_t length = text_is(folder, "/") ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

char *path_relative_to(const char *path, const char *folder)
{
    GString *way = g_string_new(NULL);
    g_autofree char *common = g_strdup(folder);
    while (!path_is_within(path, common)) {
        char *slash = strrchr(common, '/');
        slash[slash == common] = '\0';
        g_string_append(way, "../");
    }
    if (way->len == 0)
        g_string_append(way, "./");
    const char *rest = path + strlen(common);
    g_string_append(way, rest + (*rest == '/'));
    return g_string_free(way, false);
}

char *path_find_program(const char *name, const char *search_path)
{
    g_auto(GStrv) folders = g_strsplit(search_path, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        struct stat status;
        if (**folder == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return NULL;
}

#define HELPERS_FOLDER "libexec/engine"

char *installed_path(const char *relative)
{
    g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(executable ? executable : "/usr/bin/engine");
    g_autofree char *prefix =
        g_canonicalize_filename(g_str_has_suffix(folder, "/" HELPERS_FOLDER) ? "../.." : "..", folder);
    return g_build_filename(prefix, relative, NULL);
}

char *installed_helper(const char *name)
{
    g_autofree char *relative = g_strconcat(HELPERS_FOLDER "/", name, NULL);
    return installed_path(relative);
}
