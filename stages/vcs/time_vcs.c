#include "stages/vcs/time_vcs.h"

#include "stages/measure/bench.h"
#include "stages/stages.h"
#include "stages/vcs/script.h"
#include "stages/vcs/time_vcs_present.h"

#define NAME_OF(name, function) name,
const char *const oracle_names[] = { VCS_ORACLES(NAME_OF) NULL };
const char *const parser_names[] = { VCS_PARSERS(NAME_OF) NULL };

#define SCRIPT .element = &script_line_field, .verbatim = true
#define WORDS .element = &script_word_field, .verbatim = true

static const Field text_field = { "text", FIELD_TEXT };

static const Field requirement_fields[] = {
    { "version", FIELD_TEXT, "The oldest version of the program that can do it.", .required = true },
    { "reason", FIELD_TEXT, "The skip reason for an older one.", .required = true },
    { 0 },
};

static const Field recipe_fields[] = {
    { "setup", FIELD_LIST, "Untimed, before each run.", SCRIPT },
    { "timed", FIELD_LIST, "The commands whose times are added up.", SCRIPT },
    { "inspect", FIELD_LIST, "Untimed, before the oracle, which reads its output after the timed commands'.", SCRIPT },
    { "teardown", FIELD_LIST, "Untimed, after the oracle.", SCRIPT },
    { "parser", FIELD_CHOICE, "Turns the output into the oracle's items; by default its lines.",
      .choices = parser_names },
    { "requires", FIELD_OBJECT, "Skips the operation with a program that is too old.", .fields = requirement_fields },
    { "skip", FIELD_TEXT, "Why the subject has no such operation." },
    { 0 },
};

static const Field recipe_field = { "recipe", FIELD_OBJECT, .fields = recipe_fields };

static const Field helpers_fields[] = {
    { "variable", FIELD_TEXT, "Takes the first of the folders that holds the file.", .required = true },
    { "folders", FIELD_LIST, "Relative to the program's folder.", .required = true, .element = &text_field },
    { "file", FIELD_TEXT, "One of the helpers.", .required = true },
    { 0 },
};

static const Field server_fields[] = {
    { "cgi", FIELD_LIST, "The command that answers each request to $url.", .required = true, WORDS },
    { "headers", FIELD_MAP, "For each request header that it needs, the variable to hold it.", .element = &text_field },
    { "secret_header", FIELD_TEXT, "A header in which every request must bring $secret." },
    { 0 },
};

static const Field subject_fields[] = {
    { "program", FIELD_PROGRAM, "What $program stands for.", .required = true },
    { "family", FIELD_TEXT, "The key of its recipes in the operations." },
    { "version", FIELD_LIST, "The arguments that make the program print its version.", .fallback = "--version",
      .element = &text_field },
    { "helpers", FIELD_OBJECT, "Finds the rest of the program's installation.", .fields = helpers_fields },
    { "isolation", FIELD_MAP, "Variables that keep the host's configuration out.", .element = &script_word_field },
    { "env", FIELD_MAP, "More variables, for commands and server.", .element = &script_word_field },
    { "home", FIELD_MAP, "The files in $home, each with its text.", .element = &script_word_field },
    { "metadata", FIELD_TEXT, "The folder that it keeps at the top of a checkout." },
    { "store", FIELD_TEXT, "The git repository within a checkout, which oracles read." },
    { "server", FIELD_OBJECT, "What is behind $url.", .fields = server_fields },
    { "macros", FIELD_MAP, "Scripts that its other scripts call by name.",
      .element = &(const Field){ "macro", FIELD_LIST, SCRIPT } },
    { "prepare", FIELD_LIST, "Makes an arm's folders from $fixture.", .required = true, SCRIPT },
    { "settle", FIELD_LIST, "Brings the subject's caches up to date after `prepare`.", SCRIPT },
    { "recipes", FIELD_MAP, "By operation; each part replaces that of the family's recipe.", .element = &recipe_field },
    { 0 },
};

static const Field operation_fields[] = {
    { "oracle", FIELD_CHOICE, "What checks each run. Without one, oracle_ok is null.", .choices = oracle_names },
    { "tperf", FIELD_LIST, "The nearest scripts in git's t/perf.", .element = &text_field },
    { "recipes", FIELD_MAP, "By family of subjects.", .element = &recipe_field },
    { 0 },
};

const Section vcs_subjects_section = { "subjects", "subject", "time/vcs", subject_fields };
const Section vcs_operations_section = { "operations", "operation", "time/vcs", operation_fields };

static const Field time_vcs_fields[] = {
    { "subjects", FIELD_ENTRIES, "The tools to time; the first is the baseline.", .required = true,
      .section = &vcs_subjects_section },
    { "operations", FIELD_ENTRIES, "What to time; by default all that the catalog has.",
      .section = &vcs_operations_section, .all_by_default = true },
    BENCH_FIELDS,
    { 0 },
};

const Json *vcs_recipe_part(const Json *subject, const Json *operation, const char *part)
{
    const Json *own = json_get(json_get(json_get(subject, "recipes"), json_text(operation, "name")), part);
    const char *family = json_text(subject, "family");
    return own || !family ? own : json_get(json_get(json_get(operation, "recipes"), family), part);
}

static bool check_script(const Json *subject, const Json *script, bool timed, GError **error)
{
    g_autoptr(GPtrArray) instructions = script_expand(script, json_get(subject, "macros"), NULL, error);
    if (!instructions)
        return fail_prefix(error, "%s", script->string);
    if (timed && script && instructions->len == 0)
        return fail(error, "timed: there is no command");
    for (guint i = 0; timed && i < instructions->len; i++) {
        const Instruction *instruction = instructions->pdata[i];
        if (instruction->action != ACTION_COMMAND)
            return fail(error, "timed: only commands can be timed, but '%s' is an action", instruction->words[0]);
    }
    return true;
}

static bool check_recipe(const Json *subject, const Json *operation, GError **error)
{
    for (const Field *part = recipe_fields; part->name; part++)
        if (part->element == &script_line_field &&
            !check_script(subject, vcs_recipe_part(subject, operation, part->name), text_is(part->name, "timed"),
                          error))
            return fail_prefix(error, "operation '%s'", json_text(operation, "name"));
    return true;
}

static bool check_texts(const Json *subject, const char *key, GError **error)
{
    bool are_files = text_is(key, "home");
    json_each (member, json_get(subject, key)) {
        if (are_files ? !*member->string || strchr(member->string, '/') : !is_identifier(member->string))
            return fail(error, "%s: '%s' cannot name a %s", key, member->string, are_files ? "file" : "variable");
        g_autofree char *text = script_expand_text(member->valuestring, NULL, error);
        if (!text)
            return fail_prefix(error, "%s: %s", key, member->string);
    }
    return true;
}

static bool check_subject(const Json *subject, const Json *operations, GError **error)
{
    const Json *cgi = json_get(json_get(subject, "server"), "cgi");
    g_auto(GStrv) words = cgi ? script_expand_words(cgi, NULL, error) : NULL;
    if (cgi && !words)
        return fail_prefix(error, "server: cgi");
    if (!check_texts(subject, "isolation", error) || !check_texts(subject, "env", error) ||
        !check_texts(subject, "home", error) || !check_script(subject, json_get(subject, "prepare"), false, error) ||
        !check_script(subject, json_get(subject, "settle"), false, error))
        return false;
    json_each (operation, operations)
        if (!check_recipe(subject, operation, error))
            return false;
    return true;
}

static bool check_time_vcs(const Json *fields, const GPtrArray *switches, GError **error)
{
    json_each (subject, json_get(fields, "subjects"))
        if (!check_subject(subject, json_get(fields, "operations"), error))
            return fail_prefix(error, "subject '%s'", json_text(subject, "name"));
    return true;
}

const Kind kind_time_vcs = {
    .stage = &stage_time,
    .name = "vcs",
    .help = "Times version-control operations on a repository, and checks each run with an oracle.",
    .version = 1,
    .fields = time_vcs_fields,
    .inputs = (const Port[]){ { "repo", "The fixture: a bare git repository." },
                              { "stats", "Its statistics from ingest/git-size, for the rows.", .optional = true },
                              { 0 } },
    .outputs = bench_outputs,
    .takes_any_input = true,
    .worker = "engine-time-vcs",
    .check = check_time_vcs,
    .recheck = bench_recheck,
    .present = time_vcs_present,
};
