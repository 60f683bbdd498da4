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

Json *kept_files(const Campaign *campaign, const Kind *kind, const Json *step, GError **error)
{
    g_autoptr(Json) files = cJSON_CreateObject();
    for (const Port *port = kind->outputs; port && port->name; port++) {
        if (!port->kept)
            continue;
        g_autofree char *path = campaign_file(campaign, json_get(json_get(step, "outputs"), port->name), error);
        if (!path)
            return NULL;
        json_add_text(files, port->name, path);
    }
    return g_steal_pointer(&files);
}
