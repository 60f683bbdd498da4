/* An operation that owns its inputs, to be built up or edited. */
#pragma once

#include "stages/cbst/trace/format.h"

/* The arrays hold int32_t. */
typedef struct {
    EngineCbstOpKind kind;
    GArray *keys, *payload, *prefix, *starts, *counts;
    bool has_counts;
    int32_t capacity;
} Draft;

Draft *draft_new(EngineCbstOpKind kind);
Draft *draft_copy(const EngineCbstOp *op);
Draft *draft_ref(Draft *draft);
void draft_unref(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_unref)

/* It borrows the draft's arrays. */
EngineCbstOp draft_op(const Draft *draft);

static inline bool draft_builds(const Draft *draft)
{
    return trace_op_builds(draft->kind);
}

static inline void values_add(GArray *values, int32_t value)
{
    g_array_append_val(values, value);
}

#define value_at(values, index) g_array_index(values, int32_t, index)

/* Makes one item, or one row, of what was added to the payload from `start` on. Each operation keeps only what it
 * takes: an erase nothing but the key, a rebuild no key, and only a construct the `count` of the row's values. */
void draft_end_item(Draft *draft, int32_t key, guint start, int32_t count);
/* Ends a row of the flat payload with zeros and an end mark, in a multiple of four slots. */
void draft_pad_row(Draft *draft, guint start);
