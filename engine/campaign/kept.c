#include "engine/campaign/kept.h"

#include "engine/base/files.h"

const Kind *kept_kind(const Registry *registry, const Json *step)
{
    return registry_find_kind(registry, json_text(step, "stage"), json_text(step, "kind"));
}

static char *path_of(const Campaign *campaign, const Json *output)
{
    return g_build_filename(campaign->folder, json_text(output, "path"), NULL);
}

static bool is_absent(const Campaign *campaign, const Json *output)
{
    g_autofree char *path = path_of(campaign, output);
    return access(path, F_OK) < 0;
}

static bool is_json(const Json *output)
{
    return g_str_has_suffix(json_text(output, "path"), ".json");
}

static bool is_gone_with_its_rows(const Campaign *campaign, const Json *step)
{
    bool has_rows = false;
    json_each (output, json_get(step, "outputs")) {
        if (json_has(output, "path") && !is_absent(campaign, output))
            return false;
        has_rows |= json_has(output, "path") && !is_json(output);
    }
    return has_rows;
}

/* Only a judge has an input that is named STEP.OUTPUT. */
static bool was_judged(const Campaign *campaign, const Json *step, const Json *output)
{
    g_autofree char *input = g_strconcat(json_text(step, "id"), ".", output->string, NULL);
    json_each (later, json_get(campaign->record, "steps"))
        if (json_has(json_get(later, "from"), input))
            return true;
    return false;
}

bool kept_was_left_behind(const Campaign *campaign, const Json *step, const Json *output)
{
    return is_absent(campaign, output) &&
           (!is_json(output) || (is_gone_with_its_rows(campaign, step) && !was_judged(campaign, step, output)));
}

bool kept_is_whole(const Campaign *campaign, const Kind *kind, const Json *step)
{
    for (const Port *port = kind->outputs; port && port->name; port++) {
        const Json *output = json_get(json_get(step, "outputs"), port->name);
        if (!port->kept)
            continue;
        if (!json_has(output, "path") || (is_json(output) && kept_was_left_behind(campaign, step, output)))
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
        g_autofree char *path = kept_was_left_behind(campaign, step, output) ? path_of(campaign, output)
                                                                             : campaign_file(campaign, output, error);
        if (!path)
            return NULL;
        json_add_text(files, port->name, path);
    }
    return g_steal_pointer(&files);
}
