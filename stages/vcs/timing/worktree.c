#include "stages/vcs/timing/worktree.h"

#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "stages/vcs/timing/blobs.h"

#include <errno.h>

enum {
    /* More than there are cores: where freed blocks are discarded, removal mostly waits for the disk. */
    REMOVAL_THREADS = 16,
    REMOVAL_DEPTH = 3,
};

/* A new file, since ext4 starts writing a truncated one to disk as soon as it is closed. */
static bool replace_file(const char *path, GBytes *text, mode_t mode, GError **error)
{
    if (unlink(path) < 0 && errno != ENOENT)
        return fail_errno(error, "removing '%s'", path);
    if (!text)
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (!folder_make(parent, error))
        return false;
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return (fd >= 0 && fd_write_all(fd, g_bytes_get_data(text, NULL), g_bytes_get_size(text))) ||
           fail_errno(error, "writing '%s'", path);
}

bool worktree_write(const Facts *facts, const char *folder, PathSet set, const char *mark, GError **error)
{
    for (guint i = 0; i < facts->sets[set]->len; i++) {
        const TrackedFile *file = facts->sets[set]->pdata[i];
        if (set == SET_BINARIES && !file->text)
            return fail(error, "binaries cannot be edited before `prepare` has ended");
        g_autofree char *path = g_build_filename(folder, file->path, NULL);
        g_autoptr(GBytes) text = edited_text(file, set, mark);
        mode_t mode = file->mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0777 : 0666;
        if (set == SET_BINARIES ? !binary_write(folder, file, text, error) : !replace_file(path, text, mode, error))
            return false;
    }
    return true;
}

bool worktree_furnish(const Facts *facts, const char *folder, GError **error)
{
    g_autoptr(GBytes) text = g_bytes_new_take(g_strnfill(facts->ignored_bytes, '\n'), facts->ignored_bytes);
    for (guint i = 0; i < facts->ignored->len; i++) {
        g_autofree char *path = g_build_filename(folder, facts->ignored->pdata[i], NULL);
        if (!replace_file(path, text, 0666, error))
            return false;
    }
    for (guint i = 0; i < facts->sets[SET_BINARIES]->len; i++)
        if (!binary_learn(folder, facts->sets[SET_BINARIES]->pdata[i], facts->random_binaries, error))
            return false;
    return true;
}

bool worktree_check_ignored(const Facts *facts, const char *folder, GError **error)
{
    g_auto(Fd) root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (guint i = 0; i < facts->ignored->len; i++)
        if (faccessat(root, facts->ignored->pdata[i], F_OK, 0) < 0)
            return fail(error, "the ignored file '%s' was removed", (const char *)facts->ignored->pdata[i]);
    return true;
}

void worktree_age(const Facts *facts, const char *folder)
{
    g_auto(Fd) root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    time_t now = time(NULL);
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = now - 1 } };
    for (guint i = 0; root >= 0 && i < facts->files->len; i++) {
        const TrackedFile *file = facts->files->pdata[i];
        struct stat status;
        if (fstatat(root, file->path, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mtime >= now)
            utimensat(root, file->path, times, AT_SYMLINK_NOFOLLOW);
    }
}

static bool remove_part(size_t index, void *data, GError **error)
{
    return path_remove(((GPtrArray *)data)->pdata[index], error);
}

static void add_subfolders(GPtrArray *parts, const char *path, int depth)
{
    g_autoptr(DIR) folder = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_type != DT_DIR || text_is(entry->d_name, ".") || text_is(entry->d_name, ".."))
            continue;
        g_autofree char *child = g_build_filename(path, entry->d_name, NULL);
        if (depth > 1)
            add_subfolders(parts, child, depth - 1);
        else
            g_ptr_array_add(parts, g_steal_pointer(&child));
    }
}

bool worktree_remove(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    add_subfolders(parts, folder, REMOVAL_DEPTH);
    /* What this leaves, for want of a permission further up, the last call removes or reports. */
    parallel_for(parts->len, REMOVAL_THREADS, remove_part, parts, NULL);
    return path_remove(folder, error);
}

bool worktree_check_file(const char *folder, const TrackedFile *file, GBytes *expected, GError **error)
{
    g_autofree char *path = g_build_filename(folder, file->path, NULL);
    if (!expected)
        return access(path, F_OK) < 0 || fail(error, "the file '%s' should be absent", file->path);
    size_t size = 0;
    g_autofree char *text = file_read(path, g_bytes_get_size(expected), &size, NULL);
    return (text && size == g_bytes_get_size(expected) && memcmp(text, g_bytes_get_data(expected, NULL), size) == 0) ||
           fail(error, "the file '%s' does not hold the expected bytes", file->path);
}

bool worktree_check_edits(const Facts *facts, const char *folder, const Edits *edits, GError **error)
{
    for (int set = 0; set < SET_COUNT; set++) {
        for (guint i = 0; i < facts->sets[set]->len; i++) {
            g_autoptr(GBytes) expected = edited_text(facts->sets[set]->pdata[i], set, edits->marks[set]);
            if (!(set == SET_BINARIES ? binary_check_start : worktree_check_file)(folder, facts->sets[set]->pdata[i],
                                                                                  expected, error))
                return false;
        }
    }
    return true;
}

typedef struct {
    const Facts *facts;
    int root;
    const char *metadata;
    size_t found; /* entries other than folders */
} Checkout;

static size_t count_files(int parent, const char *name, const char *left_out)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    size_t count = folder ? 0 : 1;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!text_is(entry->d_name, ".") && !text_is(entry->d_name, "..") && !text_is(entry->d_name, left_out))
            count += entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN ? count_files(fd, entry->d_name, NULL) : 1;
    return count;
}

/* Part 0 counts what is there while the other threads hash. */
static bool check_part(size_t index, void *data, GError **error)
{
    Checkout *checkout = data;
    if (index == 0) {
        checkout->found = count_files(checkout->root, ".", checkout->metadata);
        return true;
    }
    const TrackedFile *file = checkout->facts->files->pdata[index - 1];
    git_oid id;
    return (blob_id_of_file(checkout->root, file, NULL, &id) && git_oid_equal(&id, &file->id)) ||
           fail(error, "the file '%s' is missing, or differs from that of '%s'", file->path, checkout->facts->main);
}

bool worktree_check_whole(const Facts *facts, const char *folder, const char *metadata, GError **error)
{
    g_auto(Fd) root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return fail_errno(error, "opening the checkout");
    Checkout checkout = { facts, root, metadata };
    return parallel_for(facts->files->len + 1, parallel_cores(), check_part, &checkout, error) &&
           (checkout.found == facts->files->len ||
            fail(error, "the checkout has %zu files, but '%s' has %u", checkout.found, facts->main, facts->files->len));
}
