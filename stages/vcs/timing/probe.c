#include "stages/vcs/timing/probe.h"

#include "engine/base/files.h"
#include "stages/vcs/timing/execution.h"

/* The first line that the command printed, or NULL if it failed. */
static const char *answer_to(const Tool *tool, const Json *command)
{
    g_autofree char *key = json_print(command, JSON_LINE);
    return json_text(tool->answers, key);
}

static void ask_once(Site *site, Tool *tool, const Json *command)
{
    g_autofree char *key = command ? json_print(command, JSON_LINE) : NULL;
    if (!key || json_get(tool->answers, key))
        return;
    g_auto(GStrv) words = script_expand_words(command, values_of(site), NULL);
    g_autofree char *answer = words ? site_ask(site, words, NULL) : NULL;
    json_add_text(tool->answers, key, answer);
}

static void ask_version(Site *site, Tool *tool)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, tool->program);
    json_each (word, json_get(tool->subject, "version"))
        g_strv_builder_add(builder, word->valuestring);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autofree char *answer = site_ask(site, words, NULL);
    g_autofree char *version = answer && *answer ? g_utf8_make_valid(answer, -1) : NULL;
    json_add_text(tool->facts, "program_version", version);
}

bool probe_tool(const Ground *ground, Tool *tool, const Json *operations, GError **error)
{
    if (!tool->program)
        return true;
    g_autofree char *folder = g_canonicalize_filename("probing", NULL);
    g_autoptr(Site) site = site_new(ground, tool, folder, SITE_FOR_ERRAND, error);
    if (!site)
        return false;
    tool->answers = cJSON_CreateObject();
    ask_version(site, tool);
    json_each (requirement, json_get(tool->subject, "requires"))
        ask_once(site, tool, json_get(requirement, "run"));
    json_each (operation, operations) {
        json_each (requirement, vcs_recipe_part(tool->subject, operation, "requires"))
            ask_once(site, tool, json_get(requirement, "run"));
        ask_once(site, tool, json_get(vcs_recipe_part(tool->subject, operation, "older"), "if"));
    }
    return path_remove(folder, error);
}

static bool is_met(const Tool *tool, const Facts *facts, const Json *requirement)
{
    const Json *command = json_get(requirement, "run");
    const char *answer = command ? answer_to(tool, command) : json_text(tool->facts, "program_version");
    const char *number = answer ? strpbrk(answer, "0123456789") : NULL;
    const char *oldest = json_text(requirement, "version"), *trait = json_text(requirement, "without");
    return (!command || answer) && (!oldest || !number || strverscmp(number, oldest) >= 0) &&
           (!trait || !facts->history.traits[choice_index(trait_names, trait)]) &&
           (!json_has(requirement, "max_files") || facts->files->len <= json_int(requirement, "max_files"));
}

static const char *first_unmet(const Tool *tool, const Facts *facts, const Json *requirements)
{
    json_each (requirement, requirements)
        if (!is_met(tool, facts, requirement))
            return json_text(requirement, "reason");
    return NULL;
}

const char *probe_obstacle(const Tool *tool, const Facts *facts)
{
    return tool->program ? first_unmet(tool, facts, json_get(tool->subject, "requires")) : "subject_binary_not_found";
}

const Json *probe_timed(const Tool *tool, const Facts *facts, const Json *operation)
{
    const Json *older = vcs_recipe_part(tool->subject, operation, "older");
    if (!first_unmet(tool, facts, vcs_recipe_part(tool->subject, operation, "requires")))
        return vcs_recipe_part(tool->subject, operation, "timed");
    return older && answer_to(tool, json_get(older, "if")) ? json_get(older, "timed") : NULL;
}

const char *probe_skip_reason(const Tool *tool, const Facts *facts, const Json *operation)
{
    const char *reason = probe_obstacle(tool, facts);
    if (reason || (reason = cJSON_GetStringValue(vcs_recipe_part(tool->subject, operation, "skip"))))
        return reason;
    if (probe_timed(tool, facts, operation))
        return NULL;
    reason = first_unmet(tool, facts, vcs_recipe_part(tool->subject, operation, "requires"));
    return reason ? reason : "subject_has_no_recipe_for_operation";
}
