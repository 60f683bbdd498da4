#include "stages/vcs/time_vcs.h"

#include "stages/measure/loop/bench.h"
#include "stages/measure/report/contrast.h"
#include "stages/stages.h"
#include "stages/vcs/script.h"
#include "stages/vcs/time_vcs_present.h"

#define NAME_OF(name, function) name,
const char *const oracle_names[] = { VCS_ORACLES(NAME_OF) NULL };
const char *const parser_names[] = { VCS_PARSERS(NAME_OF) NULL };
const char *const trait_names[] = { "line-breaks-in-names", "non-utf8-names",       "submodules",
                                    "octopus-merges",       "dot-hg-paths",         "hgignored-new-files",
                                    "hg-reserved-main",     "hg-reserved-branches", NULL };

#define SCRIPT .element = &script_line_field, .verbatim = true
#define WORDS .element = &script_word_field, .verbatim = true

static const Field text_field = { "text", FIELD_TEXT };

static const Field requirement_fields[] = {
    { "run", FIELD_LIST, "A command that must succeed.", WORDS },
    { "version", FIELD_TEXT, "The oldest version that will do, as `run` prints it; by default the program's." },
    { "without", FIELD_CHOICE, "What the fixture must not have.", .choices = trait_names },
    { "max_files", FIELD_INT, "The most files that the main branch may have.", .min = 1 },
    { "reason", FIELD_TEXT, "The skip reason if it is not met.", .required = true },
    { 0 },
};

static const Field requirement_field = { "requirement", FIELD_OBJECT, .fields = requirement_fields };

static const Field older_fields[] = {
    { "if", FIELD_LIST, "A command that succeeds only where the older form exists.", .required = true, WORDS },
    { "timed", FIELD_LIST, "Takes the place of the recipe's own there.", .required = true, SCRIPT },
    { 0 },
};

static const Field recipe_fields[] = {
    { "setup", FIELD_LIST, "Untimed, before each run.", SCRIPT },
    { "timed", FIELD_LIST, "The commands whose times are added up.", SCRIPT },
    { "inspect", FIELD_LIST, "Untimed, before the oracle, which reads its output after the timed commands'.", SCRIPT },
    { "teardown", FIELD_LIST, "Untimed, after the oracle.", SCRIPT },
    { "parser", FIELD_CHOICE, "Turns the output into the oracle's items; by default its lines.",
      .choices = parser_names },
    { "oracle", FIELD_CHOICE, "Takes the place of the operation's.", .choices = oracle_names },
    { "requires", FIELD_LIST, "The operation is skipped unless all are met.", .element = &requirement_field },
    { "older", FIELD_OBJECT, "For a command that has moved; tried if `requires` is not met.", .fields = older_fields },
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
    { "cgi", FIELD_LIST, "The command that answers each request to $url.", WORDS },
    { "daemon", FIELD_LIST, "Or a server of its own, which `serve` starts. It must listen on 127.0.0.1:$port only.",
      WORDS },
    { "path", FIELD_TEXT, "What follows the daemon's port in $url.", .verbatim = true },
    { "headers", FIELD_MAP, "For each request header that it needs, the variable to hold it.", .element = &text_field },
    { "secret_header", FIELD_TEXT, "A header in which every request must bring $secret." },
    { 0 },
};

static const Field fallback_fields[] = {
    { "prepare", FIELD_LIST, "Takes the place of the subject's own.", .required = true, SCRIPT },
    { "stamps", FIELD_MAP, "For the rows of `operations`.", .element = &text_field },
    { "not_comparable", FIELD_TEXT, "Why `operations` get no ratio to a subject that was prepared otherwise." },
    { "operations", FIELD_LIST, "Those whose work it changes; by default all.", .element = &text_field },
    { 0 },
};

static const Field subject_fields[] = {
    { "program", FIELD_PROGRAM, "What $program stands for.", .required = true },
    { "family", FIELD_TEXT, "The key of its recipes in the operations." },
    { "version", FIELD_LIST, "The arguments that make the program print its version.", .fallback = "--version",
      .element = &text_field },
    { "requires", FIELD_LIST, "Every operation is skipped unless all are met.", .element = &requirement_field },
    { "untested", FIELD_TEXT, "Says, on its rows, that its recipes have not been run against the real program." },
    { "helpers", FIELD_OBJECT, "Finds the rest of the program's installation.", .fields = helpers_fields },
    { "isolation", FIELD_MAP, "Variables that keep the host's configuration out.", .element = &script_word_field },
    { "env", FIELD_MAP, "More variables, for commands and server.", .element = &script_word_field },
    { "home", FIELD_MAP, "The files in $home, each with its text.", .element = &script_word_field },
    { "metadata", FIELD_TEXT, "The folder that it keeps at the top of a checkout." },
    { "store", FIELD_TEXT, "The git repository within a checkout, which oracles read." },
    { "export", FIELD_LIST,
      "Without a store: writes the files of $branch to $export, and prints its commit's id and its parents'.", SCRIPT },
    { "server", FIELD_OBJECT, "What is behind $url.", .fields = server_fields },
    { "macros", FIELD_MAP, "Scripts that its other scripts call by name.",
      .element = &(const Field){ "macro", FIELD_LIST, SCRIPT } },
    { "import", FIELD_LIST, "Makes $import, the fixture in the subject's own format.", SCRIPT },
    { "prepare", FIELD_LIST, "Makes an arm's folders from $fixture or $import.", .required = true, SCRIPT },
    { "fallbacks", FIELD_LIST, "Tried in turn if `prepare` fails.",
      .element = &(const Field){ "fallback", FIELD_OBJECT, .fields = fallback_fields } },
    { "each_branch", FIELD_LIST, "After `prepare`, for each $branch of the fixture but the main one.", SCRIPT },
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

/* `command` may be NULL. */
static bool check_command(const Json *command, GError **error)
{
    g_auto(GStrv) words = command ? script_expand_words(command, NULL, error) : NULL;
    return !command || words || fail_prefix(error, "%s", command->string);
}

/* Checks the scripts and commands in `value`, which was bound to `field`. */
static bool check_value(const Json *subject, const Field *field, const Json *value, GError **error)
{
    if (!value || field->element == &recipe_field || text_is(field->name, "macros"))
        return true;
    if (field->element == &script_line_field)
        return check_script(subject, value, text_is(field->name, "timed"), error);
    if (field->type == FIELD_LIST && field->element == &script_word_field)
        return check_command(value, error);
    bool fine = true;
    if (field->type == FIELD_TEXT && field->verbatim) {
        g_autofree char *text = script_expand_text(value->valuestring, NULL, error);
        fine = text != NULL;
    }
    json_each (member, value) {
        const Field *inner = field->element ? field->element : field_find(field->fields, member->string);
        fine = fine && check_value(subject, inner, member, error);
    }
    return fine || (value->string && fail_prefix(error, "%s", value->string));
}

static bool check_recipe(const Json *subject, const Json *operation, GError **error)
{
    for (const Field *part = recipe_fields; part->name; part++)
        if (!check_value(subject, part, vcs_recipe_part(subject, operation, part->name), error))
            return fail_prefix(error, "operation '%s'", json_text(operation, "name"));
    return true;
}

static bool check_keys(const Json *subject, const char *key, GError **error)
{
    bool are_files = text_is(key, "home");
    json_each (member, json_get(subject, key))
        if (are_files ? !*member->string || strstr(member->string, "..") : !is_identifier(member->string))
            return fail(error, "%s: '%s' cannot name a %s", key, member->string, are_files ? "file" : "variable");
    return true;
}

static bool check_subject(const Json *subject, const Json *operations, GError **error)
{
    const Json *server = json_get(subject, "server");
    if (server && json_has(server, "cgi") == json_has(server, "daemon"))
        return fail(error, "server: expected either 'cgi' or 'daemon'");
    if (!check_keys(subject, "isolation", error) || !check_keys(subject, "env", error) ||
        !check_keys(subject, "home", error))
        return false;
    for (const Field *field = subject_fields; field->name; field++)
        if (!check_value(subject, field, json_get(subject, field->name), error))
            return false;
    json_each (operation, operations)
        if (!check_recipe(subject, operation, error))
            return false;
    return true;
}

static bool check_subjects(const Json *fields, const GPtrArray *switches, GError **error)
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
    .inputs =
        (const Port[]){ { "repo", "The fixture: a bare git repository." },
                        { "stats", "Its statistics from ingest/git-size, for the rows.", .optional = true },
                        { "imports", "What ingest/vcs made of it; else the step imports it itself.", .optional = true },
                        { 0 } },
    .outputs = bench_outputs,
    .takes_any_input = true,
    .worker = "engine-time-vcs",
    .check = check_subjects,
    .recheck = bench_recheck,
    .present = time_vcs_present,
    .compare = contrast_steps,
};

static const Field ingest_vcs_fields[] = {
    { "subjects", FIELD_ENTRIES, "The tools to import it for; those without an `import` or a program are passed over.",
      .required = true, .section = &vcs_subjects_section },
    { 0 },
};

const Kind kind_ingest_vcs = {
    .stage = &stage_ingest,
    .name = "vcs",
    .help = "Imports a git repository for the subjects of time/vcs that have a format of their own.",
    .version = 1,
    .fields = ingest_vcs_fields,
    .inputs = (const Port[]){ { "repo", "The fixture: a bare git repository." }, { 0 } },
    .outputs = (const Port[]){ { "imports", "A folder for each of those subjects.", .file = "imports" }, { 0 } },
    .takes_any_input = true,
    .worker = "engine-time-vcs",
    .check = check_subjects,
};
