/* One run before its oracle, and the readers with which oracles look at it. Each function fails with the first
 * difference, or with READER_UNAVAILABLE. */
#pragma once

#include "stages/vcs/timing/site.h"

typedef enum {
    READ_OUTPUT = 1,
    READ_WORKTREE = 2,
    READ_STORE = 4,
} Reader;

typedef struct {
    Site *site;
    const Facts *facts;
    const char *parser;
    const char *mark;
    unsigned readers; /* those that have been used */
    git_repository *stores[PLACE_COUNT];
} Trial;

void trial_clear(Trial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

char *read_output(Trial *trial, size_t *out_size, GError **error);
/* What the recipe's parser makes of the output. */
GPtrArray *read_items(Trial *trial, GError **error);
bool expect_length(const GPtrArray *items, int64_t expected, GError **error);
/* In any order; sorts both. */
bool expect_same(GPtrArray *items, GPtrArray *expected, GError **error);
/* The output lists the paths that `edits` changes. */
bool expect_paths(Trial *trial, Edits edits, GError **error);
bool expect_files(Trial *trial, Placeholder place, Edits edits, GError **error);

/* These read the subject's store, or else what its `export` gives. */

/* The temporary branch ends in a commit with those edits and that many parents. */
bool expect_commit(Trial *trial, Placeholder place, Edits edits, unsigned parents, GError **error);
bool expect_committed_file(Trial *trial, Placeholder place, const char *branch, const TrackedFile *file,
                           GError **error);
/* The id of the commit at the end of a branch. */
char *read_tip_id(Trial *trial, Placeholder place, const char *branch, GError **error);
