/* Git LFS files, from the objects that git-lfs has fetched. git-lfs itself is not run. */
#pragma once

#include "engine/base/digest.h"
#include "stages/vcs/libgit2/repository.h"

/* Whether a blob is a pointer, and to which content. */
bool lfs_read_pointer(const char *bytes, size_t size, Digest *out_content);
/* Writes the content to `fd`, and checks it. */
bool lfs_write_content(git_repository *repository, const Digest *content, int fd, GError **error);
