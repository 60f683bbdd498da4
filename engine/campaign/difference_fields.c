/* The shape of a difference; difference.h declares it. */
#include "engine/campaign/difference.h"

static const Field side_fields[] = {
    { "name", FIELD_TEXT, "The manifest's name.", .required = true },
    { "id", FIELD_TEXT, "The campaign's id.", .required = true },
    { "started", FIELD_TEXT, "RFC 3339, in UTC.", .required = true },
    { "status", FIELD_TEXT, "How it ended.", .required = true },
    { 0 },
};

static const Field change_fields[] = {
    { "part", FIELD_CHOICE, "What changed. 'declared' is the name of an output, 'file' lies within a folder.",
      .required = true,
      .choices = (const char *const[]){ "engine", "host", "step", "state", "kind", "field", "var", "env", "declared",
                                        "program", "resolved", "input", "output", "file", NULL } },
    { "name", FIELD_TEXT, "Which one.", .required = true, .nullable = true },
    { "before", FIELD_ANY, "Its value or digest in the first campaign.", .required = true, .nullable = true },
    { "after", FIELD_ANY, "The same in the second.", .required = true, .nullable = true },
    { "disagrees", FIELD_BOOL, "Whether it is a disagreement, and not just a possible cause.", .required = true },
    { "text", FIELD_TEXT, "The change in words.", .required = true },
    { 0 },
};

static const Field figure_fields[] = {
    { "value", FIELD_NUMBER, "A median, or a ratio.", .required = true },
    { "ci", FIELD_LIST, "Its interval.", .required = true, .nullable = true,
      .element = &(const Field){ "bound", FIELD_NUMBER } },
    { "text", FIELD_TEXT, "Both, with their unit.", .required = true },
    { 0 },
};

const Field difference_result_fields[] = {
    { "name", FIELD_TEXT, "What was measured.", .required = true },
    { "cell", FIELD_TEXT, "What was run.", .required = true },
    { "subject", FIELD_TEXT, "By whom.", .required = true },
    { "baseline", FIELD_TEXT, "The denominator, for a ratio.", .required = true, .nullable = true },
    { "metric", FIELD_TEXT, "By what it was measured.", .required = true },
    { "before", FIELD_OBJECT, "In the first campaign.", .required = true, .nullable = true, .fields = figure_fields },
    { "after", FIELD_OBJECT, "In the second.", .required = true, .nullable = true, .fields = figure_fields },
    { "outcome", FIELD_CHOICE, "Only 'differs' is a disagreement. 'moved': the host's drift may explain it.",
      .required = true, .choices = (const char *const[]){ "agrees", "differs", "moved", "unresolved", NULL } },
    { "claim_eligible", FIELD_BOOL, "Whether both measurements are.", .required = true },
    { "text", FIELD_TEXT, "The result in words.", .required = true },
    { 0 },
};

static const Field change = { "change", FIELD_OBJECT, .fields = change_fields };

static const Field step_fields[] = {
    { "id", FIELD_TEXT, "The step and its axes.", .required = true },
    { "agrees", FIELD_BOOL, "Whether no change disagrees and no result differs.", .required = true },
    { "changes", FIELD_LIST, "In its recipe, programs, inputs, ending and outputs.", .required = true,
      .element = &change },
    { "results", FIELD_LIST, "Each figure that it measured; on another host, only ratios.", .required = true,
      .element = &(const Field){ "result", FIELD_OBJECT, .fields = difference_result_fields } },
    { 0 },
};

static const Field difference_fields[] = {
    { "version", FIELD_INT, "The version of this format.", .required = true },
    { "before", FIELD_OBJECT, "The first campaign.", .required = true, .fields = side_fields },
    { "after", FIELD_OBJECT, "The second.", .required = true, .fields = side_fields },
    { "agree", FIELD_BOOL, "Whether every step agrees.", .required = true },
    { "same_host", FIELD_BOOL, "Null if no step measured in both.", .required = true, .nullable = true },
    { "unchanged_steps", FIELD_INT, "How many steps have neither changes nor results.", .required = true },
    { "equal_outputs", FIELD_INT, "How many deterministic outputs are the same.", .required = true },
    { "changes", FIELD_LIST, "In the engine and the host.", .required = true, .element = &change },
    { "steps", FIELD_LIST, "Those with changes or results.", .required = true,
      .element = &(const Field){ "step", FIELD_OBJECT, .fields = step_fields } },
    { 0 },
};

const Document difference_document = {
    .name = "difference",
    .help = "What `engine compare --json` prints.",
    .version = 1,
    .value = &(const Field){ "difference", FIELD_OBJECT, .fields = difference_fields },
};
