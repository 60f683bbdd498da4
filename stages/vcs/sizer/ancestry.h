/* The part of a repository above its trees: references, tags and commits. */
#pragma once

#include "stages/vcs/sizer/reading.h"
#include "stages/vcs/sizer/sizes.h"

/* A tree or a blob that a commit, a tag or a reference leads to. */
typedef struct {
    git_oid id;
    git_object_t type;
    git_oid commit;  /* zero if no commit leads to it */
    char *reference; /* that points at the commit, or else at the object itself; may be NULL */
} Root;

/* Fills in their figures, and returns the array of Root, parents before children; or NULL. Neither depends on how the
 * repository is packed. `trees`, unless NULL, is given a copy of the id of each commit's tree as soon as that is read.
 */
GArray *ancestry_walk(const Json *listing, Reader *reader, Sizes *sizes, GAsyncQueue *trees, GError **error);
