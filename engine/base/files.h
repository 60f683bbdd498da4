/* Descriptors, whole files and folders. */
#pragma once

#include "engine/base/error.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* g_auto(Fd) closes the descriptor when it goes out of scope, leaving errno alone. */
typedef int Fd;
void fd_clear(Fd *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fd, fd_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static inline int fd_steal(Fd *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

/* These two leave the cause in errno. fd_copy goes from the current offset of `from` to its end. */
bool fd_write_all(int fd, const void *data, size_t size);
bool fd_copy(int from, int to);
/* One step of that. Like read(), returns how many bytes, 0 at the end, or -1. */
ssize_t fd_copy_some(int from, int to, size_t most_bytes);

/* The bytes of a file, followed by a NUL that `out_size` (optional) does not count. Refuses more than `limit_bytes`. */
char *file_read(const char *path, size_t limit_bytes, size_t *out_size, GError **error);
/* At most the last `lines` lines of a file, as valid UTF-8; empty if it cannot be read. */
char *file_tail(const char *path, int lines);
/* Replaces the file in one step: readers see the old bytes or the new. */
bool file_write(const char *path, const void *data, size_t size, GError **error);

/* Makes the folder and its missing parents. */
bool folder_make(const char *path, GError **error);
/* The names in a folder in byte order; none if it cannot be read. */
GPtrArray *folder_names(const char *path);
/* Removes a file or a folder with all that is in it, whatever its permissions. Never follows a link. What is
 * already gone is no error. */
bool path_remove(const char *path, GError **error);
/* The same in an open folder. Leaves the cause in errno. */
bool path_remove_at(int parent, const char *name);

/* Writes a file, or a folder's list of names, to the disk. What is gone is no error. */
bool path_flush(const char *path, GError **error);

/* Whether `path` is `folder` or lies below it. Both are absolute and without dots. */
bool path_is_within(const char *path, const char *folder);
/* The way from `folder` to `path`, starting with ./ or ../ . Both are absolute and without dots. */
char *path_relative_to(const char *path, const char *folder);
/* The first executable file of that name in the absolute entries of a PATH value, or NULL. */
char *path_find_program(const char *name, const char *search_path);

/* A file of this installation, such as "share/engine/manifests", found from the running executable. */
char *installed_path(const char *relative);
/* A program of its libexec folder. */
char *installed_helper(const char *name);
