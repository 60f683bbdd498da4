#include "stages/measure/judge/verdict.h"

#include "engine/campaign/view.h"
#include "stages/measure/judge/policy.h"

enum {
    MAX_REFUSALS_SHOWN = 30,
};

const Field require_fields[] = {
    { "evidence_class", FIELD_LIST, "The classes to accept; a quiet host also meets " CLASS_SHARED ".",
      .element = &(const Field){ "evidence class", FIELD_CHOICE, .choices = evidence_classes } },
    { "max_regression", FIELD_PERCENT, "Each comparison's whole interval must be at most this much worse." },
    { "trust", FIELD_LIST, "Files of public keys; each calibration must have been signed by one of them.",
      .element = &(const Field){ "key file", FIELD_SOURCE } },
    { 0 },
};

static const Field refusal_fields[] = {
    { "step", FIELD_TEXT, "The step's id; null if it is about none.", .required = true, .nullable = true },
    { "cause", FIELD_CHOICE, "Whether it is shown to be too much worse, lacks evidence, or is wrong in another way.",
      .choices = (const char *const[]){ CAUSE_REGRESSED, CAUSE_UNRESOLVED, CAUSE_UNSOUND, NULL } },
    { "reason", FIELD_TEXT, "Why.", .required = true },
    { 0 },
};

static const Field judged_fields[] = {
    { "id", FIELD_TEXT, "The step and its axes.", .required = true },
    { "recomputed", FIELD_BOOL, "Whether its results were derived anew, and agreed.", .required = true },
    { "evidence_class", FIELD_CHOICE, "As derived here, for a time step.", .choices = evidence_classes },
    { "claim_eligible", FIELD_BOOL, "As derived here." },
    { "reasons", FIELD_LIST, "Why it is not claim_eligible.", .element = &(const Field){ "reason", FIELD_TEXT } },
    { 0 },
};

static const Field verdict_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "passed", FIELD_BOOL, "Whether there is no refusal.", .required = true },
    { "require", FIELD_OBJECT, "What the manifest required, with the id of each trusted key in place of its file.",
      .required = true, .fields = require_fields },
    { "refusals", FIELD_LIST, "Each reason not to publish.", .required = true,
      .element = &(const Field){ "refusal", FIELD_OBJECT, .fields = refusal_fields } },
    { "steps", FIELD_LIST, "What was judged.", .required = true,
      .element = &(const Field){ "step", FIELD_OBJECT, .fields = judged_fields } },
    { 0 },
};

const Document verdict_document = {
    .name = "verdict",
    .help = "verdict.json, the decision of a publish-gate step.",
    .version = 1,
    .value = &(const Field){ "verdict", FIELD_OBJECT, .fields = verdict_fields },
};

char *verdict_describe_refusal(const Json *refusal)
{
    const char *id = json_text(refusal, "step");
    return g_strconcat(id ? id : "", id ? ": " : "", json_text(refusal, "reason"), NULL);
}

static bool is_same_fault(const Json *refusal, const Json *other)
{
    return json_has(refusal, "step") && text_is(json_text(refusal, "step"), json_text(other, "step")) &&
           text_is(json_text(refusal, "cause"), CAUSE_UNSOUND) && text_is(json_text(other, "cause"), CAUSE_UNSOUND);
}

/* A step's own part of the report lists its mismatches and failed runs, so one line stands for them here. */
static void present_refusals(View *view, const Json *refusals)
{
    int shown = 0;
    json_each (refusal, refusals) {
        g_autofree char *text = verdict_describe_refusal(refusal);
        int more = 0;
        for (; is_same_fault(refusal, refusal->next); more++)
            refusal = refusal->next;
        if (++shown > MAX_REFUSALS_SHOWN) {
            view_item(view, "more are in the verdict");
            return;
        }
        view_item(view, "%s%s", text, more ? format_short(" (and %d more in the verdict)", more).text : "");
    }
}

static void present_verdict(View *view, const Json *verdict)
{
    int recomputed = 0, timed = 0, eligible = 0;
    json_each (step, json_get(verdict, "steps")) {
        recomputed += json_bool(step, "recomputed");
        timed += json_has(step, "claim_eligible");
        eligible += json_bool(step, "claim_eligible");
    }
    if (json_bool(verdict, "passed")) {
        const char *label = eligible == timed ? ""
                            : eligible == 0   ? " The figures are labelled as no claim."
                                              : " Some figures are labelled as no claim.";
        view_paragraph(view, "Passed: %s recomputed from raw rows, and no oracle failed.%s",
                       format_plural(recomputed, "step").text, label);
        return;
    }
    view_paragraph(view, "Refused:");
    present_refusals(view, json_get(verdict, "refusals"));
}

bool verdict_present(const Finished *instances, size_t count, View *view, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(Json) verdict = document_read(&verdict_document, json_text(instances[i].files, "verdict"), error);
        if (!verdict)
            return false;
        view_heading(view, "%s", instances[i].id);
        present_verdict(view, verdict);
    }
    return true;
}
