#include "stages/vcs/timing/tool.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"
#include "stages/measure/host/page_cache.h"

#include <stdlib.h>

char *tool_path_beside(const char *program, const char *relative)
{
    g_autofree char *real = realpath(program, NULL);
    g_autofree char *folder = g_path_get_dirname(real ? real : program);
    return g_canonicalize_filename(relative, folder);
}

static const char *find_helpers(const Tool *tool)
{
    const Json *helpers = json_get(tool->subject, "helpers");
    json_each (folder, json_get(helpers, "folders")) {
        g_autofree char *relative = g_build_filename(folder->valuestring, json_text(helpers, "file"), NULL);
        g_autofree char *path = tool_path_beside(tool->program, relative);
        if (access(path, X_OK) == 0)
            return folder->valuestring;
    }
    return NULL;
}

static const char *find_input(const Step *step, const char *program)
{
    g_autoptr(Json) inputs = step_input_digests(step);
    json_each (input, inputs)
        if (path_is_within(program, step_input(step, input->string)))
            return step_input(step, input->string);
    return NULL;
}

bool tool_init(Tool *tool, Step *step, const Json *subject, GError **error)
{
    *tool = (Tool){ subject, step_program(step, json_text(subject, "program")) };
    if (tool->program && !g_file_test(tool->program, G_FILE_TEST_IS_REGULAR))
        tool->program = NULL;
    const char *written = json_text(subject, "program");
    if (!tool->program)
        return !strchr(written, '/') || fail(error, "the program '%s' is missing, or is no executable file", written);
    Digest digest;
    if (!digest_of_file(tool->program, &digest, error))
        return false;
    tool->input = find_input(step, tool->program);
    tool->helpers = find_helpers(tool);
    const char *variable = json_text(json_get(subject, "helpers"), "variable");
    tool->borrows_helpers = variable && !tool->helpers && !json_has(json_get(subject, "env"), variable);
    tool->facts = cJSON_CreateObject();
    json_add_digest(tool->facts, "program_sha256", &digest);
    json_add_text(tool->facts, "program_helpers", tool->helpers);
    json_add_text(tool->facts, "twin_program", tool->input ? "own_copy" : "same_path");
    json_add_text(tool->facts, "transport", json_has(subject, "server") ? "loopback_http" : NULL);
    if (json_has(subject, "untested"))
        json_add_copy(tool->facts, "recipes_untested", json_get(subject, "untested"));
    return true;
}

void tool_clear(Tool *tool)
{
    g_free(tool->import);
    g_free(tool->fault);
    cJSON_Delete(tool->answers);
    cJSON_Delete(tool->facts);
}

char *tool_install(const Tool *tool, const char *copy, bool *out_reloaded, GError **error)
{
    *out_reloaded = tool->input || page_cache_reload(tool->program);
    if (!tool->input)
        return g_strdup(tool->program);
    /* Under its own name, by which a program may tell what to do. */
    g_autofree char *name = g_path_get_basename(tool->input);
    g_autofree char *root = g_build_filename(copy, name, NULL);
    g_autoptr(Tree) tree = tree_scan(tool->input, NULL, error);
    if (!tree || !folder_make(copy, error) || !tree_copy(tree, root, error))
        return NULL;
    for (guint i = 0; i < tree->entries->len; i++) {
        g_autofree char *path = g_build_filename(root, tree_entry(tree, i)->path, NULL);
        if (tree_entry(tree, i)->type == ENTRY_EXECUTABLE)
            *out_reloaded &= page_cache_reload(path);
    }
    return g_strconcat(root, tool->program + strlen(tool->input), NULL);
}
