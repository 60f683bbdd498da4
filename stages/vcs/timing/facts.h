/* What is true of a fixture, read from the repository with libgit2: the paths that operations work on, and what the
 * oracles expect. */
#pragma once

#include "engine/base/json.h"
#include "stages/vcs/libgit2/repository.h"
#include "stages/vcs/script.h"
#include "stages/vcs/time_vcs.h"

/* The domain of the error that says that there is no telling, as opposed to something being wrong. */
#define READER_UNAVAILABLE g_quark_from_static_string("reader-unavailable")
#define fail_unreadable(error, format, ...)                                                                            \
    (g_set_error(error, READER_UNAVAILABLE, 0, "reader_unavailable: " format, ##__VA_ARGS__), error_false())

typedef struct {
    char *path;
    git_oid id;
    git_filemode_t mode;
    /* Only of the hot file and those in a path set; NULL there for an added one. Of a binary, the start that an edit
     * overwrites, once binary_learn has seen it. */
    GBytes *text;
    int64_t touches;
} TrackedFile;

/* Of the commits that can be reached from main. Ids are in hex. */
typedef struct {
    GHashTable *parents;     /* for each commit, its parents' ids in one text */
    GHashTable *hot_commits; /* the set that git's log of the hot file shows */
    bool hot_is_plain;       /* no merge, removal or change of mode gives tools room to show another */
    bool traits[TRAIT_COUNT];
} History;

typedef struct {
    char *main; /* the branch that HEAD names */
    git_oid tip;
    char *prefix;                    /* of all that the operations make; no branch, tag or file starts with it */
    char *side, *base, *rival, *tmp; /* the branches that the subjects' scripts make */
    GPtrArray *branches;             /* names */
    GPtrArray *files;                /* TrackedFile: main's files and links, in git's order */
    GPtrArray *new_files;            /* TrackedFile: those in the sets that main lacks */
    GPtrArray *sets[SET_COUNT];      /* TrackedFile, borrowed; no file is in two */
    const TrackedFile *hot;          /* the text file that the most commits touch */
    History history;
    char *ignore_rules;    /* the text of the top .gitignore */
    GPtrArray *ignored;    /* the paths of the ignored files that a workspace gets */
    int64_t ignored_bytes; /* of each */
    bool random_binaries;
    bool has_attributes;
    int64_t checkout_bytes; /* on disk, roughly */
} Facts;

/* `fixture` is the repository's fixture.json, which gives the sizes of the sets; or NULL. */
Facts *facts_read(git_repository *repository, const Json *fixture, GError **error);
void facts_free(Facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Facts, facts_free)

/* A checkout, as its difference from main: for each set the mark with which it was edited, or NULL. */
typedef struct {
    const char *marks[SET_COUNT];
} Edits;

/* The format of an edited text's first line, from the mark and the path. */
#define EDITED_LINE "%s: %s"

Edits edits_dirty(const char *mark);
/* What a file of the set holds after an edit with `mark`, or in main if that is NULL. NULL if it is absent then. For
 * a binary it is only the start. */
GBytes *edited_text(const TrackedFile *file, PathSet set, const char *mark);
