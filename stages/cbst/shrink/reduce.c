#include "stages/cbst/shrink/reduce.h"

typedef struct {
    Script *best;
    const EngineCbstPolicy *policy;
    Probe probe;
    void *data;
    bool improved, gave_up;
} Reduction;

/* Takes the candidate. */
static bool try_script(Reduction *reduction, Script candidate)
{
    ProbeAnswer answer = reduction->gave_up ? PROBE_GIVES_UP : reduction->probe(&candidate, reduction->data);
    reduction->gave_up = answer == PROBE_GIVES_UP;
    if (answer != PROBE_SHOWS_IT) {
        script_clear(&candidate);
        return false;
    }
    script_clear(reduction->best);
    *reduction->best = candidate;
    reduction->improved = true;
    return true;
}

static const Draft *op_at(const Reduction *reduction, guint op)
{
    return reduction->best->ops->pdata[op];
}

/* One kind of thing that can be taken away, from the script or from its op `op`. */
typedef struct {
    guint (*count)(const Reduction *reduction, guint op);
    void (*try_without)(Reduction *reduction, guint op, guint first, guint end);
} Parts;

static guint count_ops(const Reduction *reduction, guint op)
{
    return reduction->best->ops->len;
}

static void try_without_ops(Reduction *reduction, guint op, guint first, guint end)
{
    try_script(reduction, script_without_ops(reduction->best, first, end));
}

/* A fault may need the free room to stay as it is, or the capacity. */
static void try_edit(Reduction *reduction, Script (*edit)(const Script *, guint, guint, guint, bool), guint op,
                     guint first, guint end)
{
    if (!try_script(reduction, edit(reduction->best, op, first, end, false)) && op_at(reduction, op)->payload->len > 0)
        try_script(reduction, edit(reduction->best, op, first, end, true));
}

static guint count_items(const Reduction *reduction, guint op)
{
    return draft_item_count(op_at(reduction, op));
}

static void try_without_items(Reduction *reduction, guint op, guint first, guint end)
{
    try_edit(reduction, script_without_items, op, first, end);
}

static guint count_values(const Reduction *reduction, guint op)
{
    return op_at(reduction, op)->payload->len;
}

static void try_without_values(Reduction *reduction, guint op, guint first, guint end)
{
    guint value = first;
    while (value < end && value_at(op_at(reduction, op)->payload, value) <= 0)
        value++;
    if (value < end)
        try_edit(reduction, script_without_values, op, first, end);
}

/* Tries ever shorter runs of parts, each size from the back, so that a removal moves none that is yet to be tried. */
static void remove_parts(Reduction *reduction, Parts parts, guint op)
{
    for (guint size = parts.count(reduction, op); size > 0; size = size > 1 ? (size + 1) / 2 : 0)
        for (guint end = parts.count(reduction, op); end > 0 && !reduction->gave_up; end -= MIN(size, end))
            if ((end = MIN(end, parts.count(reduction, op))) > 0)
                parts.try_without(reduction, op, end - MIN(size, end), end);
}

/* Ops that only led up to a state cannot go one by one, since each decides the keys and the room that the next finds.
 */
static void skip_history(Reduction *reduction)
{
    guint length = reduction->best->ops->len;
    for (guint kept = 1; kept + 1 < length && !reduction->gave_up; kept += (kept + 1) / 2) {
        g_auto(Script) candidate = script_from_snapshot(reduction->best, length - kept, reduction->policy);
        if (candidate.ops->len < length && try_script(reduction, script_without_ops(&candidate, 0, 0)))
            return;
    }
}

bool script_reduce(Script *script, const EngineCbstPolicy *policy, Probe probe, void *data)
{
    Reduction reduction = { script, policy, probe, data, .improved = true };
    while (reduction.improved && !reduction.gave_up) {
        reduction.improved = false;
        skip_history(&reduction);
        remove_parts(&reduction, (Parts){ count_ops, try_without_ops }, 0);
        for (guint op = script->ops->len; op-- > 0;)
            remove_parts(&reduction, (Parts){ count_items, try_without_items }, op);
        /* Values are many, and cost a probe each. */
        bool is_settled = !reduction.improved;
        for (guint op = script->ops->len; is_settled && op-- > 0;)
            remove_parts(&reduction, (Parts){ count_values, try_without_values }, op);
    }
    return !reduction.gave_up;
}
