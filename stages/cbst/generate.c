#include "stages/cbst/generate.h"

#include "engine/step.h"
#include "stages/cbst/model/adapter/model_store.h"
#include "stages/cbst/policy.h"
#include "stages/cbst/trace/writer.h"
#include "stages/cbst/workload/workload.h"
#include "stages/stages.h"

static const Field fields[] = {
    { "policy", FIELD_ENTRY, "How the store behaves; the trace remembers it.", .required = true,
      .section = &cbst_policy_section },
    { "workload", FIELD_CHOICE, "rules: small trees in every odd state; churn: one large tree in ordinary use.",
      .fallback = "rules", .choices = (const char *const[]){ "rules", "churn", NULL } },
    { "seed", FIELD_INT, "Decides every operation.", .fallback = "1" },
    { "ops", FIELD_INT, "How many operations to record; by default 4000.", .min = 1, .max = 1e9 },
    { "keys", FIELD_INT, "The keys of a new tree: by default 4000 in a churn, and else up to 16.", .min = 1,
      .max = 1e7 },
    { "batch", FIELD_INT, "The most items of an operation; by default 8.", .min = 1, .max = 1e6 },
    { 0 },
};

static Workload workload_of(const Json *bound, EngineCbstPolicy policy)
{
    WorkloadProfile profile = text_is(json_text(bound, "workload"), "churn") ? WORKLOAD_CHURN : WORKLOAD_RULES;
    Workload workload = workload_defaults(profile, policy, (uint64_t)json_int(bound, "seed"));
    if (json_has(bound, "ops"))
        workload.ops = json_int(bound, "ops");
    if (json_has(bound, "keys"))
        workload.keys = (int32_t)json_int(bound, "keys");
    if (json_has(bound, "batch"))
        workload.batch = (int32_t)json_int(bound, "batch");
    return workload;
}

static bool check(const Json *bound, const GPtrArray *switches, GError **error)
{
    EngineCbstPolicy policy;
    if (!cbst_policy_read(json_get(bound, "policy"), &policy, error))
        return false;
    Workload workload = workload_of(bound, policy);
    if (workload.profile == WORKLOAD_RULES && workload.ops > WORKLOAD_MOST_RULE_OPS)
        return fail_usage(error, "the workload 'rules' takes at most %d ops; use more seeds", WORKLOAD_MOST_RULE_OPS);
    return workload.profile == WORKLOAD_CHURN || MAX(workload.keys, workload.batch) <= WORKLOAD_MOST_RULE_KEYS ||
           fail_usage(error, "the workload 'rules' takes at most %d for keys and batch; 'churn' makes larger trees",
                      WORKLOAD_MOST_RULE_KEYS);
}

typedef struct {
    Step *step;
    TraceWriter *writer;
    int64_t ops, planned_ops;
} Recording;

static void *create_tree(void *data, const char *dataset_name, int32_t capacity, int32_t alignment, GError **error)
{
    return trace_writer_add_tree(((Recording *)data)->writer, dataset_name, capacity, alignment, error);
}

static bool record(void *data, void *tree, const EngineCbstOp *op, GError **error)
{
    Recording *recording = data;
    if (recording->ops++ % (recording->planned_ops / 20 + 1) == 0)
        step_progress(recording->step, (double)recording->ops / (double)recording->planned_ops, "recording");
    EngineCbstResult result;
    return trace_writer_apply(recording->writer, tree, op, &result, error) &&
           (result.status != ENGINE_CBST_BROKEN || fail(error, "%s", result.reason.text));
}

static bool destroy_tree(void *data, void *tree, GError **error)
{
    return trace_writer_destroy_tree(((Recording *)data)->writer, tree, error);
}

static bool run(Step *step, GError **error)
{
    TraceRecipe recipe = { .store = { &cbst_model_store },
                           .policy_entry = json_get(step_fields(step), "policy"),
                           .touched_only = true };
    if (!cbst_policy_read(recipe.policy_entry, &recipe.policy, error))
        return false;
    Workload workload = workload_of(step_fields(step), recipe.policy);
    g_autoptr(TraceWriter) writer = trace_writer_new(step_output(step, "trace"), &recipe, error);
    Recording recording = { step, writer, .planned_ops = workload.ops };
    Digest content;
    if (!writer || !workload_run(&workload, &(WorkloadSink){ &recording, create_tree, record, destroy_tree }, error) ||
        !trace_writer_finish(writer, &content, error))
        return false;
    step_set_content(step, "trace", &content);
    return true;
}

const Kind kind_cbst_trace = {
    .stage = &stage_generate,
    .name = "cbst-trace",
    .help = "Records what the CBST host model does on a seeded workload.",
    .version = 1,
    .fields = fields,
    .outputs = (const Port[]){ { "trace", "The trace, for replay/cbst.", .file = "trace.cbt.zst" }, { 0 } },
    .run = run,
    .check = check,
};
