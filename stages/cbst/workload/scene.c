#include "stages/cbst/workload/scene.h"

#include "stages/cbst/model/adapter/model_store.h"

/* No expression here throws the dice twice, since C leaves the order open. */
#define below(bound) dice_below(scene->dice, bound)
#define one_in(count) dice_one_in(scene->dice, count)

static bool is_churn(const Scene *scene)
{
    return scene->kind == SCENE_CHURN;
}

static EngineCbstScalars scalars_of(const Scene *scene)
{
    EngineCbstScalars scalars;
    cbst_model_store.read_scalars(scene->model, &scalars);
    return scalars;
}

static int32_t pick_size(Scene *scene)
{
    static const int32_t edges[] = { 31, 32, 33, 1023, 1024, 1025 };
    if (is_churn(scene))
        return 1 + below(8);
    if (scene->kind == SCENE_BINS && one_in(2))
        return edges[below(G_N_ELEMENTS(edges))];
    if (one_in(scene->failed ? 2 : 6))
        return 0;
    int32_t most = one_in(8) ? 20 : 6;
    return 1 + below(most);
}

/* Few different values, so that rows repeat some. */
static int32_t pick_value(Scene *scene)
{
    if (scene->kind == SCENE_HOLES && one_in(6))
        return one_in(2) ? 0 : ENGINE_CBST_END;
    if (!is_churn(scene) && one_in(100))
        return INT32_MAX;
    return 1 + below(is_churn(scene) ? 1000000 : scene->kind == SCENE_BINS ? 2000 : 60);
}

static void add_values(Scene *scene, Draft *draft, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        values_add(draft->payload, pick_value(scene));
}

static void end_row(Scene *scene, Draft *draft, guint start)
{
    if (scene->kind == SCENE_TANGLED) {
        int32_t link = one_in(2) ? -(int32_t)start : -below(2 * (int64_t)draft->payload->len + 1);
        values_add(draft->payload, one_in(2) ? link : 7);
    } else if (scene->kind == SCENE_UNPADDED) {
        values_add(draft->payload, one_in(4) ? 0 : ENGINE_CBST_END);
    } else {
        draft_pad_row(draft, start);
    }
}

int32_t scene_capacity(Scene *scene, const Draft *build)
{
    int32_t size = (int32_t)build->payload->len;
    switch (scene->kind) {
    case SCENE_CRAMPED:
    case SCENE_UNPADDED:
        return size + below(12);
    case SCENE_TOO_SMALL:
        return build->kind == ENGINE_CBST_CONSTRUCT ? size - 1 : size;
    case SCENE_BINS:
        return size + 20000;
    default:
        /* What cannot grow needs room for the rows to lengthen. */
        return size + (scene->workload->policy.grows ? size / 8 : size) + 1024;
    }
}

Draft *scene_build(Scene *scene, EngineCbstOpKind kind)
{
    Draft *draft = draft_new(kind);
    const EngineCbstPolicy *policy = &scene->workload->policy;
    draft->has_counts = kind == ENGINE_CBST_CONSTRUCT && policy->occupancy != ENGINE_CBST_OCCUPANCY_SCAN &&
                        scene->kind != SCENE_UNCOUNTED;
    int32_t rows = is_churn(scene) ? scene->workload->keys : 1 + below(scene->workload->keys);
    if (scene->kind == SCENE_EMPTY && (kind == ENGINE_CBST_CONSTRUCT || !policy->exits) && one_in(2))
        rows = 0;
    for (int32_t row = 0, key = 0; row < rows; row++) {
        guint start = draft->payload->len;
        int32_t count = pick_size(scene);
        add_values(scene, draft, count);
        end_row(scene, draft, start);
        key += is_churn(scene) || !one_in(4) ? 1 : 3;
        draft_end_item(draft, key, start, count);
    }
    if (kind == ENGINE_CBST_REBUILD)
        draft->capacity = scene_capacity(scene, draft);
    return draft;
}

static EngineCbstRecord record_at(const Scene *scene, int32_t rank)
{
    EngineCbstRecord record;
    cbst_model_store.read_records(scene->model, (EngineCbstRanks){ &rank, 1 }, &record, NULL);
    return record;
}

/* Mostly values that the row holds. Where its occupancy may be wrong, often enough of them for a warp. */
static void add_removals(Scene *scene, Draft *draft, int32_t rank, const EngineCbstRecord *record)
{
    g_autofree int32_t *row = g_new(int32_t, record->row_len);
    cbst_model_store.read_rows(scene->model, (EngineCbstRanks){ &rank, 1 }, row, record->row_len, NULL);
    int32_t count = !is_churn(scene) && one_in(record->occupancy != record->row_len ? 2 : 8) ? 32 : pick_size(scene);
    for (int32_t i = 0; i < count; i++) {
        bool is_held = record->row_len > 0 && !one_in(4) && (count < 32 || below(2 * count) < record->row_len);
        values_add(draft->payload, is_held ? row[below(record->row_len)] : 1 + below(1000000));
    }
}

static void add_item(Scene *scene, Draft *draft, int32_t key)
{
    guint start = draft->payload->len;
    if (draft->kind != ENGINE_CBST_ERASE)
        add_values(scene, draft, pick_size(scene));
    draft_end_item(draft, key, start, 0);
}

static void add_item_for_node(Scene *scene, Draft *draft, int32_t rank, bool is_alone)
{
    EngineCbstRecord record = record_at(scene, rank);
    if (is_churn(scene) && record.avail)
        return;
    if (draft->kind != ENGINE_CBST_ERASE && record.occupancy > record.tail_capacity) {
        if (!is_alone)
            return;
        scene->entangled = true;
    }
    if (draft->kind == ENGINE_CBST_UNFILL) {
        guint start = draft->payload->len;
        add_removals(scene, draft, rank, &record);
        draft_end_item(draft, record.key, start, 0);
    } else {
        add_item(scene, draft, record.key);
    }
}

static Draft *draft_batch(Scene *scene, EngineCbstOpKind kind)
{
    Draft *draft = draft_new(kind);
    int64_t nodes = scalars_of(scene).node_count;
    int32_t count = 1 + below(scene->entangled ? 1 : scene->workload->batch);
    if (!is_churn(scene) && one_in(40))
        count = 0;
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (int32_t i = 0; i < count; i++) {
        int32_t rank = below(nodes);
        if (kind == ENGINE_CBST_INSERT)
            add_item(scene, draft, i + 1);
        else if (nodes == 0 || (!is_churn(scene) && one_in(12)))
            add_item(scene, draft, one_in(2) ? 0 : INT32_MAX);
        else if (g_hash_table_add(named, GINT_TO_POINTER(rank)) || kind == ENGINE_CBST_ERASE)
            add_item_for_node(scene, draft, rank, count == 1);
    }
    return draft;
}

static EngineCbstOpKind pick_churn(Scene *scene)
{
    if (one_in(2))
        return one_in(2) ? ENGINE_CBST_FILL : ENGINE_CBST_UNFILL;
    EngineCbstScalars scalars = scalars_of(scene);
    bool is_short = scalars.node_count - MAX(scalars.d, 0) < scene->workload->keys;
    return one_in(4) == is_short ? ENGINE_CBST_ERASE : ENGINE_CBST_INSERT;
}

static EngineCbstOpKind pick_kind(Scene *scene)
{
    static const EngineCbstOpKind common[] = { ENGINE_CBST_INSERT, ENGINE_CBST_ERASE, ENGINE_CBST_FILL,
                                               ENGINE_CBST_UNFILL };
    const EngineCbstPolicy *policy = &scene->workload->policy;
    EngineCbstScalars scalars = scalars_of(scene);
    if (scalars.node_count < scalars.num_records || (scalars.node_count == 0 && one_in(4)))
        return policy->has_rebuild && one_in(2) ? ENGINE_CBST_REBUILD : ENGINE_CBST_CONSTRUCT;
    if (scalars.node_count == 0 && policy->exits)
        return one_in(2) ? ENGINE_CBST_FILL : ENGINE_CBST_UNFILL;
    /* Only an insert meets the counts that a failed one left stale. */
    if (scene->failed && one_in(2))
        return ENGINE_CBST_INSERT;
    if (one_in(scene->kind == SCENE_EMPTY ? 6 : 60))
        return policy->has_rebuild && one_in(2) ? ENGINE_CBST_REBUILD : ENGINE_CBST_CONSTRUCT;
    if (policy->has_compact && one_in(scene->kind == SCENE_UNPADDED && scene->ops < 4 ? 2 : 16))
        return ENGINE_CBST_COMPACT;
    return common[below(G_N_ELEMENTS(common))];
}

Draft *scene_next_op(Scene *scene)
{
    EngineCbstOpKind kind = is_churn(scene) ? pick_churn(scene) : pick_kind(scene);
    if (trace_op_builds(kind))
        return scene_build(scene, kind);
    return kind == ENGINE_CBST_COMPACT ? draft_new(kind) : draft_batch(scene, kind);
}
