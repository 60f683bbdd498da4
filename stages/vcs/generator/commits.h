/* Turns the blobs of a planned history, taken in order, into trees, commits, tags and refs. Every commit id depends
 * on it. One thread at a time may call it. */
#pragma once

#include "stages/vcs/generator/batch.h"

typedef struct Commits Commits;

/* Borrows the tier and its history_plan. */
Commits *commits_new(const Tier *tier, const GArray *versions, int threads);
void commits_free(Commits *commits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Commits, commits_free)

/* Takes the batch's object `index` as the blob of the plan's next version, gives it its base if it is a delta, and
 * adds all that it completes. */
void commits_take_blob(Commits *commits, Batch *batch, size_t index);
/* The array of Ref, which is complete after the last blob. Borrowed. */
GArray *commits_refs(const Commits *commits);
