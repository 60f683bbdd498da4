#include "stages/cbst/timing/trial.h"

#include "engine/base/clock.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/workload/dice.h"
#include "stages/cbst/workload/draft.h"
#include "stages/measure/judge/statistics.h"

typedef struct {
    int32_t rows, batch, degree;
    Dice dice;
    GPtrArray *ops; /* Draft: a construct first, the timed one last */
    int32_t capacity;
} Trial;

static void add_item(Trial *trial, Draft *draft, int32_t key, int32_t most_values)
{
    guint start = draft->payload->len;
    int32_t count = 1 + dice_below(&trial->dice, most_values);
    for (int32_t i = 0; i < count; i++)
        values_add(draft->payload, 1 + dice_below(&trial->dice, INT32_MAX));
    if (draft_builds(draft))
        draft_pad_row(draft, start);
    draft_end_item(draft, key, start, count);
}

static void add_build(Trial *trial, EngineCbstOpKind kind)
{
    Draft *draft = draft_new(kind);
    draft->has_counts = kind == ENGINE_CBST_CONSTRUCT;
    for (int32_t row = 0; row < trial->rows; row++)
        add_item(trial, draft, row + 1, 2 * trial->degree - 1);
    /* Room for any one batch, so that no operation grows the payload or compacts it. */
    trial->capacity = (int32_t)draft->payload->len + trial->batch * (2 * trial->degree + 8);
    draft->capacity = kind == ENGINE_CBST_REBUILD ? trial->capacity : 0;
    g_ptr_array_add(trial->ops, draft);
}

static void add_batch(Trial *trial, EngineCbstOpKind kind)
{
    const Draft *construct = trial->ops->pdata[0];
    Draft *draft = draft_new(kind);
    for (int32_t i = 0, first = dice_below(&trial->dice, trial->rows); i < trial->batch; i++) {
        /* The stride is a prime above any number of rows, so no key comes twice. */
        int32_t rank = (int32_t)((first + i * INT64_C(2147483659)) % trial->rows);
        guint start = draft->payload->len;
        if (kind == ENGINE_CBST_UNFILL)
            values_add(draft->payload, value_at(construct->payload, value_at(construct->starts, rank)));
        if (kind == ENGINE_CBST_UNFILL || kind == ENGINE_CBST_ERASE)
            draft_end_item(draft, rank + 1, start, 0);
        else
            add_item(trial, draft, rank + 1, kind == ENGINE_CBST_FILL ? 4 : 2 * trial->degree - 1);
    }
    g_ptr_array_add(trial->ops, draft);
}

static void plan(Trial *trial, EngineCbstOpKind kind)
{
    add_build(trial, ENGINE_CBST_CONSTRUCT);
    if (kind == ENGINE_CBST_COMPACT)
        add_batch(trial, ENGINE_CBST_FILL);
    if (kind == ENGINE_CBST_INSERT || kind == ENGINE_CBST_COMPACT)
        add_batch(trial, ENGINE_CBST_ERASE);
    if (kind == ENGINE_CBST_COMPACT) {
        g_ptr_array_add(trial->ops, draft_new(kind));
    } else if (kind == ENGINE_CBST_REBUILD) {
        trial->dice = (Dice){ 0 };
        add_build(trial, kind);
    } else if (kind != ENGINE_CBST_CONSTRUCT) {
        add_batch(trial, kind);
    }
}

typedef struct {
    double *wall, *cpu, *device; /* nanoseconds, for each sample */
} Times;

/* Runs every op. The last one's times and mapping stay. */
static bool take_sample(const Trial *trial, const Mirror *mirror, int32_t *mapping, Times times, size_t sample,
                        GError **error)
{
    for (guint i = 0; i < trial->ops->len; i++) {
        EngineCbstOp op = draft_op(trial->ops->pdata[i]);
        EngineCbstResult result = { .mapping = mapping };
        int64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID), start_ns = monotonic_ns();
        mirror->table->apply(mirror->tree, &op, &result);
        times.wall[sample] = (double)(monotonic_ns() - start_ns);
        times.cpu[sample] = (double)(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns);
        times.device[sample] = (double)result.device_ns;
        if (result.status != ENGINE_CBST_OK) {
            g_autofree char *reason = store_message(&result.reason);
            return fail(error, "its %s failed: %s", trace_op_names[op.kind], reason);
        }
    }
    return true;
}

/* Of what the field set `semantic` compares. */
static Digest digest_state(const Mirror *mirror, const int32_t *mapping, size_t items)
{
    static const KeyColumn columns[] = { COLUMN_KEY, COLUMN_AVAIL, COLUMN_LENGTH, COLUMN_ROW_LEN };
    const TreeState *state = &mirror->state;
    g_autoptr(Hasher) hasher = hasher_new();
    hasher_add(hasher, mapping, items * sizeof *mapping);
    hasher_add(hasher, &mirror->after.values[SCALAR_FIXED_SIZE], sizeof(int64_t));
    hasher_add(hasher, &mirror->after.values[SCALAR_BUMP], sizeof(int64_t));
    hasher_add(hasher, state->subtree.data, state->subtree.size);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        hasher_add(hasher, state->columns[columns[i]], state->count * sizeof(int32_t));
    for (size_t rank = 0; rank < state->count; rank++)
        hasher_add(hasher, state_row(state, rank), (size_t)state->columns[COLUMN_ROW_LEN][rank] * sizeof(int32_t));
    return hasher_finish(hasher);
}

static Json *measure(const Trial *trial, Mirror *mirror, size_t samples, GError **error)
{
    g_autofree int32_t *mapping = g_new0(int32_t, trial->batch);
    g_autofree double *all = g_new0(double, 3 * (samples + 1));
    Times times = { all, all + samples + 1, all + 2 * (samples + 1) };
    for (size_t sample = 0; sample <= samples; sample++)
        if (!take_sample(trial, mirror, mapping, times, sample, error))
            return NULL;
    mirror_read_scalars(mirror);
    MirrorReading reading = { false, (size_t)trial->rows + (size_t)trial->batch, (size_t)trial->capacity };
    if (!mirror_read_state(mirror, reading, error))
        return NULL;
    Digest state = digest_state(mirror, mapping, (size_t)trial->batch);
    Json *report = cJSON_CreateObject();
    json_add_digest(report, "state", &state);
    /* The first sample pays for loading kernels and for the store's buffers. */
    json_add_number(report, "wall", stats_median((Values){ times.wall + 1, samples }));
    json_add_number(report, "cpu", stats_median((Values){ times.cpu + 1, samples }));
    if (times.device[samples] > 0)
        json_add_number(report, "device", stats_median((Values){ times.device + 1, samples }));
    return report;
}

Json *trial_run(OpenStore store, const Json *fields, EngineCbstOpKind kind, GError **error)
{
    EngineCbstPolicy policy;
    if (!cbst_policy_read(json_get(fields, "policy"), &policy, error))
        return NULL;
    g_autoptr(GPtrArray) ops = g_ptr_array_new_with_free_func((GDestroyNotify)draft_unref);
    Trial trial = { (int32_t)json_int(fields, "rows"), (int32_t)json_int(fields, "batch"),
                    (int32_t)json_int(fields, "degree"), .ops = ops };
    plan(&trial, kind);
    Mirror mirror = { 0 };
    Json *report = mirror_init(&mirror, store, &policy, "H2V", trial.capacity, 4, error)
                       ? measure(&trial, &mirror, (size_t)json_int(fields, "samples"), error)
                       : NULL;
    mirror_clear(&mirror);
    return report;
}
