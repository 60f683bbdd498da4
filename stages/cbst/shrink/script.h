/* The life of one tree, as inputs alone, and the edits that make it smaller. */
#pragma once

#include "stages/cbst/workload/draft.h"

typedef struct {
    const char *dataset_name;
    int32_t capacity, alignment;
    GPtrArray *ops; /* Draft, each holding a reference */
} Script;

Script script_new(const char *dataset_name, int32_t capacity, int32_t alignment);
void script_clear(Script *script);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Script, script_clear)

/* A row of a construct or rebuild counts as an item. */
guint draft_item_count(const Draft *draft);

/* Each returns a new script, without those from `first` up to `end`. Values are those of one op's payload, and its
 * slots that hold none stay. With `keep_room`, a payload that gets shorter takes its capacity down with it. */
Script script_without_ops(const Script *script, guint first, guint end);
Script script_without_items(const Script *script, guint op, guint first, guint end, bool keep_room);
Script script_without_values(const Script *script, guint op, guint first, guint end, bool keep_room);

/* In place of its first `count` ops: a construct of the keys, rows and free room that the model has after them, and an
 * erase of its dead keys. Chains are not kept. */
Script script_from_snapshot(const Script *script, guint count, const EngineCbstPolicy *policy);
