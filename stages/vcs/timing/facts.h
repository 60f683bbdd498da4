/* What is true of a fixture, read from the repository with libgit2: the paths that operations work on, and what the
 * oracles expect. */
#pragma once

#include "engine/base/json.h"
#include "stages/vcs/libgit2/repository.h"
#include "stages/vcs/script.h"

/* The branches that the subjects' scripts make. */
#define SIDE_BRANCH "bench-side"
#define BASE_BRANCH "bench-base"
#define RIVAL_BRANCH "bench-rival"
#define TMP_BRANCH "bench-tmp"

typedef struct {
    char *path;
    git_oid id;
    git_filemode_t mode;
    GBytes *text; /* only of the hot file and those in a path set; NULL there for a path that main lacks */
    int64_t touches;
} TrackedFile;

typedef struct {
    char *main; /* the branch that HEAD names */
    git_oid tip;
    GPtrArray *branches;        /* names */
    GPtrArray *files;           /* TrackedFile: main's files and links, in git's order */
    GPtrArray *new_files;       /* TrackedFile: those in the sets that main lacks */
    GPtrArray *sets[SET_COUNT]; /* TrackedFile, borrowed; no file is in two */
    const TrackedFile *hot;     /* the text file that the most commits touch */
    int64_t commits, hot_commits;
} Facts;

/* `fixture` is the repository's fixture.json, which gives the sizes of the sets; or NULL. */
Facts *facts_read(const char *repository_path, const Json *fixture, GError **error);
void facts_free(Facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)

/* A checkout, as its difference from main: for each set the mark with which it was edited, or NULL. */
typedef struct {
    const char *marks[SET_COUNT];
} Edits;

Edits edits_dirty(const char *mark);
/* What a file of the set holds after an edit with `mark`, or in main if that is NULL. NULL if it is absent then. */
GBytes *edited_text(const TrackedFile *file, PathSet set, const char *mark);
