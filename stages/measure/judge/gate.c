#include "stages/measure/judge/gate.h"

#include "engine/signing/keys.h"
#include "engine/step.h"
#include "stages/measure/judge/policy.h"
#include "stages/stages.h"

static const Field gate_fields[] = {
    { "require", FIELD_OBJECT, "What must hold beyond sound rows and passed oracles.", .fields = require_fields },
    { 0 },
};

static const Port gate_outputs[] = {
    { "verdict", "Whether it passed, each refusal, and each step's evidence class.", "verdict.json", .kept = true },
    { 0 },
};

typedef struct {
    const Json *require;
    const char *runner; /* the id of the key that signs this campaign */
    Json *refusals;
    Json *steps;
    int rechecked;
    int summaries, comparisons, calibrations; /* that the requirements were applied to */
} Gate;

G_GNUC_PRINTF(4, 5) static void refuse(Gate *gate, const char *id, const char *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Json *refusal = json_add_object(gate->refusals, NULL);
    json_add_text(refusal, "step", id);
    json_add_text(refusal, "cause", cause);
    json_add_text(refusal, "reason", reason);
}

static bool class_meets(const char *class, const char *wanted)
{
    return text_is(class, wanted) || text_is(wanted, CLASS_DEVELOPMENT) ||
           (text_is(class, CLASS_QUIET) && text_is(wanted, CLASS_SHARED));
}

static void require_class(Gate *gate, const char *id, const Json *summary)
{
    const char *class = json_text(summary, "evidence_class");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_each (wanted, json_get(gate->require, "evidence_class")) {
        if (class_meets(class, wanted->valuestring))
            return;
        g_ptr_array_add(names, wanted->valuestring);
    }
    g_autofree char *required = names_join(names, " or ");
    const Json *reason = json_first(json_get(summary, "reasons"));
    refuse(gate, id, CAUSE_UNRESOLVED, "its evidence is %s, but %s is required%s%s", class, required,
           reason ? ". " : "", reason ? reason->valuestring : "");
}

/* Not being shown slower is not enough: the interval must show that it is no slower than allowed. */
static void limit_regression(Gate *gate, const char *id, const Json *comparison)
{
    const Json *interval = json_get(comparison, "ci");
    double limit = json_number(gate->require, "max_regression");
    double low = cJSON_GetNumberValue(cJSON_GetArrayItem(interval, 0)) - 1;
    double high = cJSON_GetNumberValue(cJSON_GetArrayItem(interval, 1)) - 1;
    bool falls = text_is(json_text(comparison, "better"), "higher");
    double least_loss = falls ? -high : low, most_loss = falls ? -low : high;
    gate->comparisons++;
    bool drowned = text_is(json_text(comparison, "verdict"), "unresolved") && json_number(comparison, "floor") > limit;
    if (most_loss <= limit && !drowned)
        return;
    g_autofree char *place = cell_phrase(json_text(comparison, "cell"));
    g_autofree char *pair = g_strdup_printf("'%s' against '%s'%s, by %s,", json_text(comparison, "subject"),
                                            json_text(comparison, "baseline"), place, json_text(comparison, "metric"));
    if (isnan(high))
        refuse(gate, id, CAUSE_UNRESOLVED, "%s is unresolved (%s), so nothing shows it within %s", pair,
               json_text(comparison, "reason"), format_percent(limit).text);
    else if (most_loss <= limit)
        refuse(gate, id, CAUSE_UNRESOLVED,
               "%s is unresolved: identical subjects may differ by %s here, which could hide a loss of %s", pair,
               format_percent(json_number(comparison, "floor")).text, format_percent(limit).text);
    else
        refuse(gate, id, least_loss > limit ? CAUSE_REGRESSED : CAUSE_UNRESOLVED,
               "%s %s: the change is between %+.1f%% and %+.1f%%, and it may be at most %s worse", pair,
               least_loss > limit ? "has regressed" : "is unresolved", low * 100, high * 100,
               format_percent(limit).text);
}

static void apply_requirements(Gate *gate, const char *id, const Json *summary)
{
    gate->summaries++;
    if (json_has(gate->require, "evidence_class"))
        require_class(gate, id, summary);
    if (!json_has(gate->require, "max_regression"))
        return;
    json_each (comparison, json_get(summary, "comparisons"))
        limit_regression(gate, id, comparison);
}

static void require_signer(Gate *gate, const char *id, const char *signer, const char *when)
{
    json_each (trusted, json_get(gate->require, "trust"))
        if (signer && text_is(trusted->valuestring, signer))
            return;
    if (signer)
        refuse(gate, id, CAUSE_UNSOUND, "its calibration %s signed by the key %s, which 'trust' does not list", when,
               signer);
    else
        refuse(gate, id, CAUSE_UNSOUND,
               "its calibration comes from an unsigned campaign, but 'trust' requires a signer");
}

static void require_trust(Gate *gate, const Finished *step, bool is_timed)
{
    const char *path = json_text(step->files, step->kind->role == ROLE_REHEARSAL ? "record" : "calibrate.record");
    g_autoptr(Json) record = path ? json_read_file(path, NULL) : NULL;
    gate->calibrations += path != NULL;
    if (!path && is_timed)
        refuse(gate, step->id, CAUSE_UNSOUND, "'trust' has nothing to judge in it: it has no calibration");
    if (path && !json_first(json_get(record, "signers")))
        require_signer(gate, step->id, gate->runner, "was made in this run, which is");
    json_each (signer, json_get(record, "signers"))
        require_signer(gate, step->id, signer->valuestring, "comes from a campaign");
}

static void judge_step(Gate *gate, const Finished *step)
{
    static const char *const labels[] = { "evidence_class", "claim_eligible", "reasons" };
    g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    Findings findings = { refusals };
    bool recomputed = step->kind->recheck && step->kind->recheck(step, &findings, &error);
    g_autoptr(Json) summary = findings.summary;
    if (error)
        refuse(gate, step->id, CAUSE_UNSOUND, "%s", error->message);
    for (guint i = 0; i < refusals->len; i++)
        refuse(gate, step->id, CAUSE_UNSOUND, "%s", (const char *)refusals->pdata[i]);
    if (step->mismatch && !error && refusals->len == 0)
        refuse(gate, step->id, CAUSE_UNSOUND, "%s", step->mismatch);
    gate->rechecked += step->kind->recheck != NULL;

    Json *entry = json_add_object(gate->steps, NULL);
    json_add_text(entry, "id", step->id);
    json_add_bool(entry, "recomputed", recomputed);
    for (size_t i = 0; summary && i < G_N_ELEMENTS(labels); i++)
        json_add_copy(entry, labels[i], json_get(summary, labels[i]));
    if (summary)
        apply_requirements(gate, step->id, summary);
    if (recomputed && json_has(gate->require, "trust"))
        require_trust(gate, step, summary != NULL);
}

Json *gate_judge(const GArray *judged, const Json *require, const char *runner)
{
    Gate gate = { require, runner, cJSON_CreateArray(), cJSON_CreateArray() };
    for (guint i = 0; i < judged->len; i++)
        judge_step(&gate, &g_array_index(judged, Finished, i));
    if (gate.rechecked == 0)
        refuse(&gate, NULL, CAUSE_UNSOUND, "there is nothing to judge: none of the steps has raw rows to recompute");
    if (json_has(require, "evidence_class") && gate.summaries == 0)
        refuse(&gate, NULL, CAUSE_UNSOUND, "'evidence_class' has nothing to judge: none of the steps is a time step");
    if (json_has(require, "max_regression") && gate.comparisons == 0)
        refuse(&gate, NULL, CAUSE_UNSOUND, "'max_regression' has nothing to judge: no step compared two subjects");
    if (json_has(require, "trust") && gate.calibrations == 0 && !gate.refusals->child)
        refuse(&gate, NULL, CAUSE_UNSOUND, "'trust' has nothing to judge: none of the steps has a calibration");

    Json *verdict = document_new(&verdict_document);
    json_add_bool(verdict, "passed", !gate.refusals->child);
    json_add_all(json_add_object(verdict, "require"), require);
    json_add(verdict, "refusals", gate.refusals);
    json_add(verdict, "steps", gate.steps);
    return verdict;
}

/* Puts the ids of the keys in place of their files. */
static bool read_trust(const Step *step, Json *require, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(PublicKey));
    for (int i = 1; i <= json_length(json_get(require, "trust")); i++)
        if (!public_keys_read(step_input(step, format_short(".trust.%d", i).text), keys, error))
            return fail_prefix(error, "'trust', file %d", i);
    cJSON_DeleteItemFromObjectCaseSensitive(require, "trust");
    Json *ids = json_add_array(require, "trust");
    for (guint i = 0; i < keys->len; i++)
        json_add_text(ids, NULL, public_key_id(&g_array_index(keys, PublicKey, i)).text);
    return true;
}

/* No step sees the runner's key, so its id is found out beforehand. */
static Json *resolve_runner(const Kind *kind, const Json *fields, const Occasion *occasion, GError **error)
{
    g_autoptr(Json) resolved = cJSON_CreateObject();
    if (!json_has(json_get(fields, "require"), "trust"))
        return g_steal_pointer(&resolved);
    g_autoptr(PrivateKey) key = runner_key(error);
    if (key)
        json_add_text(json_add_object(resolved, "key"), "runner", public_key_id(private_key_public(key)).text);
    return key ? g_steal_pointer(&resolved) : NULL;
}

static bool run_gate(Step *step, GError **error)
{
    g_autoptr(Json) require = cJSON_Duplicate(json_get(step_fields(step), "require"), true);
    if (json_has(require, "trust") && !read_trust(step, require, error))
        return false;
    const char *runner = json_text(json_get(step_resolved(step), "key"), "runner");
    g_autoptr(Json) verdict = gate_judge(step_judged(step), require, runner);
    const Json *refusals = json_get(verdict, "refusals");
    if (refusals->child) {
        g_autofree char *first = verdict_describe_refusal(refusals->child);
        g_autofree char *reason = refusals->child->next
                                      ? g_strdup_printf("%s; the verdict has %d more", first, json_length(refusals) - 1)
                                      : NULL;
        step_refuse(step, reason ? reason : first);
    }
    return json_write_file(step_output(step, "verdict"), verdict, error);
}

static bool check_gate(const Json *fields, const GPtrArray *switches, GError **error)
{
    json_each (required, json_get(fields, "require"))
        if (cJSON_IsArray(required) && !required->child)
            return fail(error, "'%s' names no %s", required->string,
                        text_is(required->string, "trust") ? "key" : "class");
    return true;
}

const Kind kind_publish_gate = {
    .stage = &stage_publish_gate,
    .help = "Recomputes steps from their raw rows, and refuses what does not hold.",
    .version = 1,
    .role = ROLE_JUDGE,
    .fields = gate_fields,
    .outputs = gate_outputs,
    .reads_in_place = true,
    .run = run_gate,
    .check = check_gate,
    .resolve = resolve_runner,
    .present = verdict_present,
};
