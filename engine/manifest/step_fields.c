#include "engine/manifest/step_fields.h"

static const Field text = { "text", FIELD_TEXT };
static const Field program = { "program", FIELD_PROGRAM };

const Field range_fields[] = {
    { "from", FIELD_INT, "The first value.", .required = true, .min = -1e15, .max = 1e15 },
    { "to", FIELD_INT, "The last value.", .required = true, .min = -1e15, .max = 1e15 },
    { "step", FIELD_INT, "The distance between values.", .fallback = "1", .min = 1 },
    { 0 },
};

static const Field axis_forms[] = {
    { "values", FIELD_LIST, .element = &text },
    { "range", FIELD_OBJECT, .fields = range_fields },
    { 0 },
};
static const Field axis = { "axis", FIELD_ONE_OF, .fields = axis_forms };

const Field common_step_fields[] = {
    { "stage", FIELD_TEXT, "The stage that the step belongs to.", .required = true, .structural = true },
    { "kind", FIELD_TEXT, "What it does within its stage.", .structural = true },
    { "env", FIELD_MAP, "More environment variables.", .element = &text },
    { "tools", FIELD_LIST, "Programs and folders that it uses in place; for a command, by default cc and c++.",
      .element = &program },
    { "publish", FIELD_LIST, "Outputs to copy into the campaign's files/ folder.", .element = &text },
    { "timeout", FIELD_DURATION, "Fails the step if it runs longer.", .min = 1 },
    { "threads", FIELD_INT, "How many of the -j slots it takes; a command reads it as $threads.", .min = 1,
      .max = 4096 },
    { "deterministic", FIELD_BOOL, "If false, it is cached but never pinned or compared.", .fallback = "true" },
    { "cache", FIELD_BOOL, "If false, it runs every time.", .fallback = "true" },
    { 0 },
};

static const Field input_fields[] = {
    { "each", FIELD_MAP, "Axes of a matrix: each a list of values or a range {from, to}.", .element = &axis,
      .structural = true },
    { "inputs", FIELD_MAP, "Named inputs: each STEP.OUTPUT, or a path that starts with ./ ../ or /.", .element = &text,
      .structural = true },
    { "gather", FIELD_MAP, "Named folders, each with an entry for every instance of a STEP.OUTPUT.", .element = &text,
      .structural = true },
    { 0 },
};

static const Field output_forms[] = {
    { "names", FIELD_LIST, .element = &text },
    { "files", FIELD_MAP, .element = &text },
    { 0 },
};

static const Field output_fields[] = {
    { "outputs", FIELD_ONE_OF, "The names of its outputs, or a map from names to file names.", .fields = output_forms,
      .structural = true },
    { 0 },
};

static const Field rehearsal_fields[] = {
    { "of", FIELD_TEXT, "The measuring step that it comes before.", .required = true, .structural = true },
    { 0 },
};

static const Field judge_fields[] = {
    { "of", FIELD_LIST, "The steps that it judges, with all their instances.", .required = true, .element = &text,
      .structural = true },
    { 0 },
};

StepTables step_tables(const Kind *kind)
{
    StepTables result = { 0 };
    const Field **next = result.tables;
    if (kind->role != ROLE_ORDINARY)
        *next++ = kind->role == ROLE_REHEARSAL ? rehearsal_fields : judge_fields;
    if (kind->fields)
        *next++ = kind->fields;
    if (!kind->outputs)
        *next++ = output_fields;
    if (kind->role == ROLE_ORDINARY)
        *next++ = input_fields;
    *next = common_step_fields;
    return result;
}
