/* Chooses the files that the operations work on. */
#pragma once

#include "stages/vcs/timing/facts.h"

enum {
    MAX_TEXT_BYTES = 1024 * 1024,
};

/* 0 if it cannot be read. */
size_t blob_size(git_repository *repository, const TrackedFile *file);
/* Loads the file if it is text that can be edited without changing how the tools behave. */
bool load_text(git_repository *repository, TrackedFile *file);
/* NULL if main has no such file. */
char *read_tracked_text(const Facts *facts, git_repository *repository, const char *path);
/* Fills the path sets and lists the ignored files. `fixture` may be NULL. */
bool sets_fill(Facts *facts, git_repository *repository, const Json *fixture, GError **error);
