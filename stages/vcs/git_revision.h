/* ingest/git-revision. The worker is in revision/. */
#pragma once

#include "engine/plan/plan.h"

#define REVISION_PREFIX "engine:"
#define REVISION_LAST_PASSED REVISION_PREFIX "last-passed"
#define REVISION_FIRST_PASSED REVISION_PREFIX "first-passed"

extern const Kind kind_git_revision;
extern const Document commit_document;

/* What the task asks for; NULL if it is of another kind. */
const char *git_revision_of_task(const Task *task);
const char *git_revision_repository(const Task *task);

/* The commit that `revision` names in this run: an object with its "commit", "subject" and "committed". */
Json *git_revision_find(const char *repository, const char *revision, const Occasion *occasion, GError **error);
/* The commits that `bad` reaches and `good` does not, `bad` first, each with its "parents" too. Both are commit ids.
 * Fails unless `good` is an ancestor of `bad`. */
Json *git_revision_range(const char *repository, const char *good, const char *bad, GError **error);
