/* A record's steps by name, and which of them led to which. It borrows from the record. */
#pragma once

#include "engine/base/json.h"

typedef struct {
    GHashTable *by_id;
    GHashTable *instances; /* a GPtrArray for each step of the manifest */
} StepIndex;

void step_index_init(StepIndex *index, const Json *record);
void step_index_clear(StepIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StepIndex, step_index_clear)

/* The steps that a value of "from" names, of which a gather has several. Sets `out_output` to its tail. */
GPtrArray *step_index_producers(const StepIndex *index, const char *origin, const char **out_output);
/* The step, then each that led to it, the nearest first. */
GPtrArray *step_index_lineage(const StepIndex *index, const Json *step);
