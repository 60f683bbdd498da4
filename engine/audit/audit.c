#include "engine/audit/auditor.h"

#include "engine/campaign/step_sharing.h"
#include "engine/signing/provenance.h"
#include "engine/signing/signature.h"

enum {
    MAX_PROBLEMS_QUOTED = 10,
};

static const Field anything = { "value", FIELD_ANY };

static const Field item_fields[] = {
    { "step", FIELD_TEXT, "The step's id; null if it is about none.", .required = true, .nullable = true },
    { "text", FIELD_TEXT, "What it is.", .required = true },
    { 0 },
};
static const Field item = { "item", FIELD_OBJECT, .fields = item_fields };

static const Field checked_fields[] = {
    { "files", FIELD_INT, "Files that were hashed.", .required = true },
    { "bytes", FIELD_INT, "Their size.", .required = true },
    { "keys", FIELD_INT, "Keys that were derived anew.", .required = true },
    { "pins", FIELD_INT, "Steps that were held against their pins.", .required = true },
    { "results", FIELD_INT, "Steps whose results were derived from their raw outputs.", .required = true },
    { "verdicts", FIELD_INT, "Gates that were judged anew.", .required = true },
    { 0 },
};

static const Field audit_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "campaign", FIELD_TEXT, "The folder or bundle.", .required = true },
    { "passed", FIELD_BOOL, "Whether there is no problem.", .required = true },
    { "problems", FIELD_LIST, "Each thing that is wrong.", .required = true, .element = &item },
    { "unchecked", FIELD_LIST, "Each thing that could not be checked.", .required = true, .element = &item },
    { "status", FIELD_TEXT, "How the campaign itself ended. A true record of a failure passes an audit." },
    { "signature", FIELD_CHOICE, "What the envelope is worth by itself.",
      .choices = (const char *const[]){ "unsigned", "bad", "untrusted", "trusted", NULL } },
    { "signer", FIELD_DIGEST, "The id of the key, if the signature is good." },
    { "checked", FIELD_OBJECT, "How much was checked.", .fields = checked_fields },
    { "lineage", FIELD_LIST, "With --lineage: the step of that output, then each that led to it, as in the record.",
      .element = &(const Field){ "step", FIELD_MAP, .element = &anything } },
    { 0 },
};

const Document audit_document = {
    .name = "audit",
    .help = "What `engine audit` prints as JSON.",
    .version = 1,
    .value = &(const Field){ "audit", FIELD_OBJECT, .fields = audit_fields },
};

static Json *findings_new(const char *name)
{
    Json *findings = document_new(&audit_document);
    json_add_text(findings, "campaign", name);
    return findings;
}

static Json *check_signature(Auditor *auditor, Json *findings)
{
    const Json *record = auditor->campaign->record;
    g_autoptr(GError) fault = NULL;
    PublicKey key;
    Json *statement = signature_statement(auditor->campaign->folder, &key, &fault);
    SignatureState state = SIGNATURE_TRUSTED;
    if (statement) {
        DigestHex id = public_key_id(&key);
        json_add_text(findings, "signer", id.text);
        if (auditor->rules->trusted && !public_keys_contain(auditor->rules->trusted, &key)) {
            state = SIGNATURE_UNTRUSTED;
            auditor_refuse(auditor, NULL,
                           "it is signed by the key %s, which is not trusted; --trust takes its .pub file", id.text);
        }
        if (!text_is(json_text(record, "signer"), id.text))
            auditor_refuse(auditor, NULL, "the record names another signer than the key that signed it");
    } else if (fault || json_has(record, "signer")) {
        state = SIGNATURE_BAD;
        auditor_refuse(auditor, NULL, "the signature in '" PROVENANCE_FILE "' is %s%s", fault ? "bad: " : "missing",
                       fault ? fault->message : "");
    } else {
        state = SIGNATURE_NONE;
        auditor_refuse(auditor, NULL, "it is unsigned, so nothing shows who made it or that it is unchanged");
    }
    json_add_text(findings, "signature", signature_state_name(state));
    return statement;
}

static void check_predicate(Auditor *auditor, Json *statement)
{
    const Json *record = auditor->campaign->record;
    g_autoptr(Provenance) provenance = provenance_new();
    json_each (step, json_get(record, "steps"))
        provenance_add_step(provenance, step);
    g_autoptr(Json) printable = provenance_statement(provenance, record);
    g_autofree char *text = json_print(printable, JSON_LINE);
    g_autoptr(Json) derived = json_parse(text, strlen(text), NULL);
    /* The record does not repeat the subjects and dependencies in this form; the files stand for them. */
    Json *definition = (Json *)json_get(json_get(statement, "predicate"), "buildDefinition");
    cJSON_DeleteItemFromObjectCaseSensitive(definition, "resolvedDependencies");
    if (cJSON_IsObject(definition))
        json_add_array(definition, "resolvedDependencies");
    Contradiction contradiction = { auditor, NULL, "the signed statement", "the record" };
    json_each (member, derived)
        json_diff(json_get(statement, member->string), member, 0, auditor_refuse_difference, &contradiction);
}

static void add_counts(Json *findings, const Auditor *auditor)
{
    Json *checked = json_add_object(findings, "checked");
    json_add_int(checked, "files", auditor->checked.files);
    json_add_int(checked, "bytes", auditor->checked.bytes);
    json_add_int(checked, "keys", auditor->checked.keys);
    json_add_int(checked, "pins", auditor->checked.pins);
    json_add_int(checked, "results", auditor->checked.results);
    json_add_int(checked, "verdicts", auditor->checked.verdicts);
}

Json *audit_campaign(const Campaign *campaign, const AuditRules *rules)
{
    Json *findings = findings_new(campaign->bundle ? campaign->bundle : campaign->folder);
    json_add_copy(findings, "status", json_get(campaign->record, "status"));
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Auditor auditor = { campaign, rules, .places = places, cJSON_CreateArray(), cJSON_CreateArray() };
    step_index_init(&auditor.steps, campaign->record);

    g_autoptr(Json) statement = check_signature(&auditor, findings);
    audit_files(&auditor, statement);
    if (statement)
        check_predicate(&auditor, statement);
    audit_steps(&auditor);
    g_autoptr(Plan) plan = audit_recipes(&auditor);
    audit_results(&auditor, plan);

    step_index_clear(&auditor.steps);
    json_add_bool(findings, "passed", !auditor.problems->child);
    add_counts(findings, &auditor);
    json_add(findings, "problems", auditor.problems);
    json_add(findings, "unchecked", auditor.unchecked);
    return findings;
}

Json *audit_unreadable(const char *name, const GError *cause)
{
    Json *findings = findings_new(name);
    json_add_bool(findings, "passed", false);
    auditor_note(json_add_array(findings, "problems"), NULL, "%s", cause->message);
    json_add_array(findings, "unchecked");
    return findings;
}

Campaign *audit_open(const char *argument, const char *results, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const Json *previous = NULL;
    Campaign *campaign = campaign_open_reduced(argument, results, &(StepReducer){ step_share, &previous }, &cause);
    if (!campaign)
        g_set_error_literal(error, ENGINE_ERROR, error_exit_code(cause) == EXIT_USAGE ? EXIT_USAGE : EXIT_REFUSED,
                            cause->message);
    return campaign;
}

bool audit_demand(const Campaign *campaign, const AuditRules *rules, GError **error)
{
    g_autoptr(Json) findings = audit_campaign(campaign, rules);
    if (json_bool(findings, "passed"))
        return true;
    g_autoptr(GString) message = g_string_new("the campaign does not pass its audit:");
    int quoted = 0;
    json_each (problem, json_get(findings, "problems")) {
        if (quoted++ > MAX_PROBLEMS_QUOTED)
            break;
        g_autofree char *text = audit_describe_item(problem);
        g_string_append_printf(message, "\n  %s",
                               quoted <= MAX_PROBLEMS_QUOTED ? text : "`engine audit` names the rest");
    }
    g_set_error_literal(error, ENGINE_ERROR, EXIT_REFUSED, message->str);
    return false;
}

bool audit_add_lineage(Json *findings, const Campaign *campaign, const char *reference, GError **error)
{
    const Json *last;
    if (!campaign_find_output(campaign, reference, &last, error))
        return fail_prefix(error, "--lineage");
    g_auto(StepIndex) index;
    step_index_init(&index, campaign->record);
    g_autoptr(GPtrArray) steps = step_index_lineage(&index, last);
    Json *lineage = json_add_array(findings, "lineage");
    for (guint i = 0; i < steps->len; i++)
        json_add_copy(lineage, NULL, steps->pdata[i]);
    return true;
}
