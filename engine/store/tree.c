#include "engine/store/tree.h"

#include "engine/base/clock.h"
#include "engine/base/files.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/store/intake.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/statfs.h>

enum {
    MAX_DEPTH = 500,
    /* Starting a thread costs as much as this much work. */
    ENTRIES_PER_THREAD = 16,
    BYTES_PER_THREAD = 1 << 20,
};

#define LONGEST_TICK_NS (20 * NS_PER_MS)

/* 2000-01-01. One time for all stored files and their copies keeps it out of archives that steps make. */
static const struct timespec fixed_times[2] = { { .tv_sec = 946684800 }, { .tv_sec = 946684800 } };

typedef struct {
    Tree *tree;
    const char *const *excluded_paths;
    GArray *excluded; /* their Stamps, taken once the root turns out to be a folder */
} Scan;

static Stamp stamp_of(const struct stat *status)
{
    return (Stamp){ status->st_dev, status->st_ino, status->st_size, timespec_ns(status->st_mtim),
                    timespec_ns(status->st_ctim) };
}

static char *path_below(const char *root, const char *path)
{
    return *root && *path ? g_strconcat(root, "/", path, NULL) : g_strconcat(root, path, NULL);
}

static void find_excluded(Scan *scan)
{
    for (const char *const *path = scan->excluded_paths; path && *path; path++) {
        struct stat status;
        if (stat(*path, &status) == 0) {
            Stamp stamp = stamp_of(&status);
            g_array_append_val(scan->excluded, stamp);
        }
    }
}

static bool is_excluded(const Scan *scan, const struct stat *status)
{
    for (guint i = 0; i < scan->excluded->len; i++) {
        const Stamp *stamp = &g_array_index(scan->excluded, Stamp, i);
        if (stamp->device == status->st_dev && stamp->inode == status->st_ino)
            return true;
    }
    return false;
}

static bool read_names(DIR *folder, GPtrArray *names)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        if (!text_is(entry->d_name, ".") && !text_is(entry->d_name, ".."))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    bool complete = errno == 0;
    names_sort(names);
    return complete;
}

static bool scan_entry(Scan *scan, int parent, const char *name, char *path, int depth, GError **error);

static bool fail_reading(const Scan *scan, const char *path, GError **error)
{
    return fail_errno(error, "reading '%s%s%s'", scan->tree->root, *path ? "/" : "", path);
}

static bool scan_folder(Scan *scan, int parent, const char *name, const char *path, int depth, GError **error)
{
    if (depth > MAX_DEPTH)
        return fail(error, "'%s' has folders more than %d deep", scan->tree->root, MAX_DEPTH);
    if (depth == 0)
        find_excluded(scan);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(DIR) folder = fd < 0 ? NULL : fdopendir(fd);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (!folder || !read_names(folder, names))
        return fail_reading(scan, path, error);
    for (guint i = 0; i < names->len; i++)
        if (!scan_entry(scan, fd, names->pdata[i], path_below(path, names->pdata[i]), depth + 1, error))
            return false;
    return true;
}

/* Takes `path`. */
static bool scan_entry(Scan *scan, int parent, const char *name, char *path, int depth, GError **error)
{
    g_autofree char *owned_path = path;
    struct stat status;
    if (fstatat(parent, name, &status, depth > 0 ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return fail_reading(scan, path, error);
    if (depth > 0 && is_excluded(scan, &status))
        return true;

    TreeEntry entry = { .type = ENTRY_FOLDER };
    if (S_ISREG(status.st_mode)) {
        entry.type = status.st_mode & S_IXUSR ? ENTRY_EXECUTABLE : ENTRY_FILE;
        entry.stamp = stamp_of(&status);
        entry.shared = status.st_nlink > 1;
        scan->tree->size_bytes += status.st_size;
    } else if (S_ISLNK(status.st_mode)) {
        char target[PATH_MAX];
        ssize_t length = readlinkat(parent, name, target, sizeof target);
        if (length < 0)
            return fail_reading(scan, path, error);
        entry.type = ENTRY_LINK;
        entry.target = g_strndup(target, (size_t)length);
        entry.digest = digest_of_text(entry.target);
    } else if (!S_ISDIR(status.st_mode)) {
        return fail(error, "'%s%s%s' is a pipe, socket or device; only files, folders and links can be stored",
                    scan->tree->root, *path ? "/" : "", path);
    }
    entry.path = g_steal_pointer(&owned_path);
    g_array_append_val(scan->tree->entries, entry);
    return entry.type != ENTRY_FOLDER || scan_folder(scan, parent, name, path, depth, error);
}

static void entry_clear(void *data)
{
    TreeEntry *entry = data;
    g_free(entry->path);
    g_free(entry->target);
}

Tree *tree_scan(const char *root, const char *const *excluded, GError **error)
{
    g_autoptr(Tree) tree = g_new0(Tree, 1);
    tree->root = g_strdup(root);
    tree->entries = g_array_new(false, false, sizeof(TreeEntry));
    g_array_set_clear_func(tree->entries, entry_clear);

    g_autoptr(GArray) stamps = g_array_new(false, false, sizeof(Stamp));
    Scan scan = { tree, excluded, stamps };
    return scan_entry(&scan, AT_FDCWD, root, g_strdup(""), 0, error) ? g_steal_pointer(&tree) : NULL;
}

void tree_free(Tree *tree)
{
    g_free(tree->root);
    g_array_unref(tree->entries);
    g_free(tree);
}

Digest tree_fingerprint(const Tree *tree)
{
    g_autoptr(Hasher) hasher = hasher_new();
    for (guint i = 0; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        hasher_add(hasher, &entry->type, sizeof entry->type);
        hasher_add(hasher, entry->path, strlen(entry->path) + 1);
        if (entry->type == ENTRY_LINK)
            hasher_add(hasher, &entry->digest, sizeof entry->digest);
        else
            hasher_add(hasher, &entry->stamp, sizeof entry->stamp);
    }
    return hasher_finish(hasher);
}

bool tree_fingerprint_at(const char *root, const char *const *excluded, Digest *out_fingerprint, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(root, excluded, error);
    if (tree)
        *out_fingerprint = tree_fingerprint(tree);
    return tree != NULL;
}

/* The kernel makes such files up as they are read, and their times never change. */
static bool is_made_up(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
                                          system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

bool tree_settle(const Tree *tree)
{
    if (is_made_up(tree->root))
        return false;
    int64_t settled_ns = 0;
    for (guint i = 0; i < tree->entries->len; i++) {
        int64_t changed_ns = tree_entry(tree, i)->stamp.changed_ns;
        /* A time without a fraction suggests a file system that keeps whole seconds, or pairs of them. */
        settled_ns = MAX(settled_ns, changed_ns + (changed_ns % NS_PER_SECOND ? 1 : 2 * NS_PER_SECOND));
    }
    for (int64_t left_ns; (left_ns = settled_ns - clock_read_ns(CLOCK_REALTIME_COARSE)) > 0; g_usleep(1000))
        if (left_ns > LONGEST_TICK_NS)
            return false;
    return true;
}

typedef struct {
    const Tree *tree;
    const char *copy;
    bool hashing; /* a copy made while hashing is sealed */
} Transfer;

static mode_t mode_of(const TreeEntry *entry, bool sealed)
{
    return (entry->type == ENTRY_EXECUTABLE ? 0555 : 0444) | (sealed ? 0 : S_IWUSR);
}

static bool copy_bytes(const Transfer *transfer, int from, int to, TreeEntry *entry)
{
    bool large = entry->stamp.size >= INTAKE_LEAST_BYTES;
    if (transfer->hashing)
        return (large ? intake_file : digest_of_fd)(from, to, &entry->digest);
    return (large && transfer->tree->read_once ? intake_pass_on : fd_copy)(from, to);
}

static bool hash_in_place(const Tree *tree, int fd, TreeEntry *entry)
{
    return tree->sealed && entry->stamp.size >= INTAKE_LEAST_BYTES ? intake_in_place(fd, &entry->digest)
                                                                   : digest_of_fd(fd, -1, &entry->digest);
}

static bool transfer_file(size_t index, void *data, GError **error)
{
    const Transfer *transfer = data;
    TreeEntry *entry = tree_entry(transfer->tree, index);
    if (!entry_is_file(entry))
        return true;
    g_autofree char *from_path = path_below(transfer->tree->root, entry->path);
    g_auto(Fd) from = open(from_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (from < 0 || (!transfer->copy && !hash_in_place(transfer->tree, from, entry)))
        return fail_errno(error, "reading '%s'", from_path);
    if (!transfer->copy)
        return true;

    g_autofree char *to_path = path_below(transfer->copy, entry->path);
    g_auto(Fd) to = open(to_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode_of(entry, transfer->hashing));
    bool copied = to >= 0 && copy_bytes(transfer, from, to, entry);
    return (copied && futimens(to, fixed_times) == 0 && close(fd_steal(&to)) == 0) ||
           fail_errno(error, "copying '%s' to '%s'", from_path, to_path);
}

static bool make_folders_and_links(const Tree *tree, const char *copy, GError **error)
{
    for (guint i = 0; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        if (entry_is_file(entry))
            continue;
        g_autofree char *path = path_below(copy, entry->path);
        if ((entry->type == ENTRY_LINK ? symlink(entry->target, path) : mkdir(path, 0755)) < 0)
            return fail_errno(error, "making '%s'", path);
    }
    return true;
}

static void date_folders_and_links(const Tree *tree, const char *copy)
{
    for (guint i = 0; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        g_autofree char *path = entry_is_file(entry) ? NULL : path_below(copy, entry->path);
        if (path)
            utimensat(AT_FDCWD, path, fixed_times, AT_SYMLINK_NOFOLLOW);
    }
}

static bool transfer_files(Transfer transfer, GError **error)
{
    const Tree *tree = transfer.tree;
    int64_t useful = 1 + tree->entries->len / ENTRIES_PER_THREAD + tree->size_bytes / BYTES_PER_THREAD;
    int threads = useful > 1 ? (int)MIN(useful, parallel_cores()) : 1;
    return (!transfer.copy || make_folders_and_links(tree, transfer.copy, error)) &&
           parallel_for(tree->entries->len, threads, transfer_file, &transfer, error);
}

size_t tree_end_of(const Tree *tree, size_t index)
{
    const char *folder = tree_entry(tree, index)->path;
    size_t end = index > 0 ? index + 1 : tree->entries->len;
    while (end < tree->entries->len && path_is_within(tree_entry(tree, end)->path, folder))
        end++;
    return end;
}

Digest tree_digest_of(const Tree *tree, size_t index)
{
    const TreeEntry *top = tree_entry(tree, index);
    if (top->type != ENTRY_FOLDER)
        return top->digest;
    static const char heading[] = "engine-folder 1\n";
    g_autoptr(Hasher) hasher = hasher_new();
    hasher_add(hasher, heading, strlen(heading));
    size_t prefix = index > 0 ? strlen(top->path) + strlen("/") : 0;
    for (size_t i = index + 1, end = tree_end_of(tree, index); i < end; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        hasher_add(hasher, (char[]){ (char)entry->type, ' ' }, 2);
        hasher_add(hasher, digest_hex(&entry->digest).text, DIGEST_HEX_LENGTH);
        hasher_add(hasher, " ", 1);
        hasher_add(hasher, entry->path + prefix, strlen(entry->path + prefix) + 1);
    }
    return hasher_finish(hasher);
}

bool tree_hash(Tree *tree, const char *copy, Digest *out_digest, GError **error)
{
    if (!transfer_files((Transfer){ tree, copy, .hashing = true }, error))
        return false;
    *out_digest = tree_digest_of(tree, 0);
    return true;
}

bool tree_copy(const Tree *tree, const char *copy, GError **error)
{
    if (!transfer_files((Transfer){ tree, copy, .hashing = false }, error))
        return false;
    date_folders_and_links(tree, copy);
    return true;
}

bool tree_seal(Tree *tree, GError **error)
{
    tree->sealed = true;
    for (guint i = 0; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        if (entry->type == ENTRY_LINK)
            continue;
        g_autofree char *path = path_below(tree->root, entry->path);
        /* Folders stay writable, so that an ordinary `rm -r` removes a work folder. */
        if (chmod(path, entry_is_file(entry) ? mode_of(entry, true) : 0755) < 0 ||
            utimensat(AT_FDCWD, path, fixed_times, 0) < 0)
            return fail_errno(error, "sealing '%s'", path);
    }
    return true;
}
