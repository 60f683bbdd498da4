#include "engine/campaign/kept.h"

const Kind *kept_kind(const Registry *registry, const Json *step)
{
    return registry_find_kind(registry, json_text(step, "stage"), json_text(step, "kind"));
}

bool kept_is_whole(const Kind *kind, const Json *step)
{
    for (const Port *port = kind->outputs; port && port->name; port++)
        if (port->kept && !json_has(json_get(json_get(step, "outputs"), port->name), "path"))
            return false;
    return true;
}

static char *path_of(const Campaign *campaign, const Json *output)
{
    return g_build_filename(campaign->folder, json_text(output, "path"), NULL);
}

bool kept_was_left_behind(const Campaign *campaign, const Json *output)
{
    g_autofree char *path = path_of(campaign, output);
    return !g_str_has_suffix(path, ".json") && !g_file_test(path, G_FILE_TEST_EXISTS);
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
