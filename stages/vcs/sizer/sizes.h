/* The figures of one repository. */
#pragma once

#include "stages/vcs/git_size.h"
#include "stages/vcs/libgit2/repository.h"

typedef struct {
    uint64_t value;
    git_oid witness; /* zero if there is none */
    char *revision;  /* names the witness; may be NULL */
} Figure;

typedef struct {
    Figure figures[SIZE_METRIC_COUNT];
    GHashTable *refgroups; /* the number of references, by a group's static name */
} Sizes;

Sizes *sizes_new(void);
void sizes_free(Sizes *sizes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sizes, sizes_free)

void sizes_count_reference(Sizes *sizes, const char *name);
/* Raises a maximum. Of equal values the first witness stays, unless only a later one has a revision. */
void sizes_offer(Sizes *sizes, SizeMetric metric, uint64_t value, const git_oid *witness, const char *revision);
/* As git_size_document describes it. */
Json *sizes_as_json(const Sizes *sizes);
