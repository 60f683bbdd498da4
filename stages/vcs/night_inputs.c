#include "stages/vcs/night_inputs.h"

#include "engine/campaign/campaign.h"
#include "engine/manifest/expanded.h"

#include <stdlib.h>

static const Json *written_in(const Json *expanded, const char *section)
{
    return json_get(json_get(json_get(expanded, "manifest"), "content"), section);
}

static const char *value_of_var(const Json *expanded, const char *name, bool *out_was_set)
{
    json_each (setting, json_get(expanded, "settings"))
        if ((*out_was_set = json_has(json_get(setting, "content"), name)))
            return json_text(json_get(setting, "content"), name);
    return json_text(written_in(expanded, "vars"), name);
}

static bool names_link(const char *text, const char *folder, const Link *link)
{
    const PlanStep *maker = link->task ? link->task->step : link->gathered;
    if (maker) {
        g_autofree char *reference = g_strconcat(maker->name->text, ".", link->output, NULL);
        return text_is(text, reference);
    }
    g_autofree char *path = scope_path(&(Node){ .where = { &(Origin){ .folder = folder } }, .text = text });
    return text_is(path, link->source);
}

static bool had_link(const Json *expanded, const Task *task, const Link *link, const char *here)
{
    const char *section = link->gathered ? "gather" : "inputs";
    const Node *now = node_get(node_get(task->step->body, section), link->name);
    if (!now)
        return true; /* the planner made it */
    const Json *step = json_get(written_in(expanded, "steps"), task->step->name->text);
    const char *written = json_text(json_get(step, section), link->name);
    if (!written)
        return false;
    g_autofree char *var = scope_reference(&(Node){ .text = written });
    g_autoptr(Json) axes = task_axes(task);
    if (var && json_has(axes, var))
        return text_is(written, now->text); /* the values of axes are in the record */
    bool was_set = false;
    const char *start = var ? value_of_var(expanded, var, &was_set) : "";
    g_autofree char *text =
        start ? g_strconcat(start, var ? written + strlen("$") + strlen(var) : written, NULL) : NULL;
    return text && names_link(text, was_set ? here : task->step->body->where.origin->folder, link);
}

bool night_had_inputs(const char *folder, const GPtrArray *tasks)
{
    g_autofree char *path = g_build_filename(folder, CAMPAIGN_MANIFEST_FILE, NULL), *here = realpath(".", NULL);
    if (access(path, F_OK) < 0)
        return true; /* early versions of the engine kept none */
    g_autoptr(Json) expanded = document_read(&expanded_document, path, NULL);
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = tasks->pdata[i];
        for (guint j = 0; j < task->links->len; j++)
            if (!had_link(expanded, task, task_link(task, j), here ? here : "/"))
                return false;
    }
    return true;
}
