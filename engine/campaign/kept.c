#include "engine/campaign/kept.h"

#include "engine/base/files.h"

enum {
    MAX_RULES_BYTES = 64 << 20,
};

const Kind *kept_kind(const Registry *registry, const Json *step)
{
    return registry_find_kind(registry, json_text(step, "stage"), json_text(step, "kind"));
}

static char *path_of(const Campaign *campaign, const Json *output)
{
    return g_build_filename(campaign->folder, json_text(output, "path"), NULL);
}

/* A campaign that passed its gate lists what git may see, with a backslash before each character of a pattern. */
static bool was_hidden_from_git(const Campaign *campaign, const char *path)
{
    g_autofree char *file = g_build_filename(campaign->folder, ".gitignore", NULL);
    g_autofree char *text = file_read(file, MAX_RULES_BYTES, NULL, NULL);
    g_autoptr(GString) rules = g_string_new(text);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "!/%s\n", path);
    g_string_replace(rules, "\\", "", 0);
    g_string_replace(line, "\\", "", 0);
    return text && !strstr(rules->str, line->str);
}

bool kept_was_left_behind(const Campaign *campaign, const Json *output)
{
    g_autofree char *path = path_of(campaign, output);
    return access(path, F_OK) < 0 &&
           (!g_str_has_suffix(path, ".json") || was_hidden_from_git(campaign, json_text(output, "path")));
}

bool kept_is_whole(const Campaign *campaign, const Kind *kind, const Json *step)
{
    for (const Port *port = kind->outputs; port && port->name; port++) {
        const Json *output = json_get(json_get(step, "outputs"), port->name);
        const char *path = json_text(output, "path");
        if (port->kept && (!path || (g_str_has_suffix(path, ".json") && kept_was_left_behind(campaign, output))))
            return false;
    }
    return true;
}

Json *kept_files(const Campaign *campaign, const Kind *kind, const Json *step, GError **error)
{
    g_autoptr(Json) files = cJSON_CreateObject();
    for (const Port *port = kind->outputs; port && port->name; port++) {
        if (!port->kept)
            continue;
        const Json *output = json_get(json_get(step, "outputs"), port->name);
        g_autofree char *path =
            kept_was_left_behind(campaign, output) ? path_of(campaign, output) : campaign_file(campaign, output, error);
        if (!path)
            return NULL;
        json_add_text(files, port->name, path);
    }
    return g_steal_pointer(&files);
}
