#include "stages/cbst/workload/workload.h"

#include "stages/cbst/model/adapter/model_store.h"
#include "stages/cbst/workload/scene.h"

enum {
    OPS_OF_A_SCENE = 40,
    TREES_AT_ONCE = 2,
};

typedef struct {
    Scene scene;
    void *sunk; /* the sink's tree, or NULL between trees */
    Draft *construct;
} Actor;

typedef struct {
    const Workload *workload;
    const WorkloadSink *sink;
    Dice dice;
    int64_t ops, trees;
} Show;

Workload workload_defaults(WorkloadProfile profile, EngineCbstPolicy policy, uint64_t seed)
{
    return (Workload){ profile, policy, seed, .ops = 4000, .keys = profile == WORKLOAD_CHURN ? 4000 : 16, .batch = 8 };
}

static bool start_tree(Show *show, Actor *actor, GError **error)
{
    /* Rows are compared in order under the first name, and as multisets under the second. */
    static const char *const names[] = { "H2V", "edges" };
    static const int32_t alignments[] = { 1, 2, 3, 8 };
    SceneKind kind = show->workload->profile == WORKLOAD_CHURN ? SCENE_CHURN : show->trees % RULE_SCENES;
    const char *name = names[show->trees++ % G_N_ELEMENTS(names)];
    Scene *scene = &actor->scene;
    *scene = (Scene){ kind, show->workload, &show->dice, .entangled = kind == SCENE_TANGLED };
    actor->construct = scene_build(scene, ENGINE_CBST_CONSTRUCT);
    int32_t capacity = scene_capacity(scene, actor->construct);
    int32_t alignment = kind == SCENE_UNPADDED ? alignments[dice_below(&show->dice, G_N_ELEMENTS(alignments))] : 4;
    if (kind == SCENE_EMPTY)
        g_clear_pointer(&actor->construct, draft_unref);
    EngineCbstMessage problem;
    scene->model = cbst_model_store.create_tree(NULL, &show->workload->policy, name, capacity, alignment, &problem);
    if (!scene->model)
        return fail(error, "%s", problem.text);
    actor->sunk = show->sink->create_tree(show->sink->data, name, capacity, alignment, error);
    return actor->sunk != NULL;
}

static bool end_tree(Show *show, Actor *actor, GError **error)
{
    g_clear_pointer(&actor->construct, draft_unref);
    g_clear_pointer(&actor->scene.model, cbst_model_store.destroy_tree);
    return !actor->sunk || show->sink->destroy_tree(show->sink->data, g_steal_pointer(&actor->sunk), error);
}

static bool advance(Show *show, Actor *actor, GError **error)
{
    if (!actor->sunk && !start_tree(show, actor, error))
        return false;
    Scene *scene = &actor->scene;
    g_autoptr(Draft) draft = actor->construct ? g_steal_pointer(&actor->construct) : scene_next_op(scene);
    EngineCbstOp op = draft_op(draft);
    g_autofree int32_t *mapping = g_new(int32_t, op.keys.count);
    EngineCbstResult result = { .mapping = mapping };
    cbst_model_store.apply(scene->model, &op, &result);
    if (result.status == ENGINE_CBST_BROKEN)
        return fail(error, "%s", result.reason.text);
    scene->failed = result.status == ENGINE_CBST_EXCEPTION;
    if (result.status != ENGINE_CBST_OK && !scene->failed)
        return end_tree(show, actor, error);
    show->ops++;
    return show->sink->apply(show->sink->data, actor->sunk, &op, error) &&
           (scene->kind == SCENE_CHURN || ++scene->ops < OPS_OF_A_SCENE || end_tree(show, actor, error));
}

bool workload_run(const Workload *workload, const WorkloadSink *sink, GError **error)
{
    Show show = { workload, sink, { workload->seed } };
    Actor actors[TREES_AT_ONCE] = { 0 };
    int count = workload->profile == WORKLOAD_CHURN ? 1 : TREES_AT_ONCE;
    bool fine = true;
    while (fine && show.ops < workload->ops)
        fine = advance(&show, &actors[dice_below(&show.dice, count)], error);
    for (int i = 0; i < count; i++)
        fine = end_tree(&show, &actors[i], fine ? error : NULL) && fine;
    return fine;
}
