#include "stages/vcs/timing/imports.h"

#include "engine/base/files.h"
#include "stages/vcs/timing/execution.h"
#include "stages/vcs/timing/lineup.h"
#include "stages/vcs/timing/probe.h"

#include <math.h>
#include <stdio.h>

static DigestHex identify(const Step *step, const Tool *tool)
{
    static const char *const members[] = { "import", "macros", "isolation", "env", "home" };
    g_autoptr(Json) inputs = step_input_digests(step);
    g_autoptr(Json) parts = cJSON_CreateArray();
    json_add_copy(parts, NULL, json_get(inputs, "repo"));
    json_add_copy(parts, NULL, json_get(tool->facts, "program_sha256"));
    json_add_copy(parts, NULL, json_get(tool->facts, "program_version"));
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_add_copy(parts, NULL, json_get(tool->subject, members[i]));
    Digest digest = json_hash(parts);
    return digest_hex(&digest);
}

void import_find(Step *step, Tool *tool)
{
    const char *imports = step_input(step, "imports");
    if (!imports)
        return;
    DigestHex wanted = identify(step, tool);
    g_autoptr(GPtrArray) names = folder_names(imports);
    for (guint i = 0; i < names->len && !tool->import; i++) {
        g_autofree char *path = g_build_filename(imports, names->pdata[i], "identity", NULL);
        g_autofree char *identity = file_read(path, DIGEST_HEX_LENGTH, NULL, NULL);
        if (text_is(identity, wanted.text))
            tool->import = g_build_filename(imports, names->pdata[i], "repository", NULL);
    }
    if (!tool->import)
        step_note(step, "The input 'imports' has nothing for '%s' that was made from this repository by this program.",
                  json_text(tool->subject, "name"));
}

static bool run_import(const Ground *ground, const Tool *tool, const char *folder, const char *target, GError **error)
{
    g_autofree char *made = g_build_filename(folder, "import", NULL);
    g_autoptr(Site) site = site_new(ground, tool, folder, SITE_FOR_ERRAND, error);
    if (!site)
        return false;
    site_set(site, VALUE_IMPORT, made);
    return site_run_in(site, PLACE_ARM, json_get(tool->subject, "import"), false, NULL, error) &&
           (rename(made, target) == 0 || fail_errno(error, "import: taking $import"));
}

bool import_make(Step *step, const Ground *ground, Tool *tool, const char *imports, GError **error)
{
    g_autofree char *name = text_as_file_name(json_text(tool->subject, "name"));
    g_autofree char *own = g_build_filename(imports, name, NULL);
    g_autofree char *target = g_build_filename(own, "repository", NULL);
    g_autofree char *identity = g_build_filename(own, "identity", NULL);
    g_autofree char *folder = g_canonicalize_filename("importing", NULL);
    step_progress(step, NAN, "importing for %s", json_text(tool->subject, "name"));
    if (!path_remove(folder, error) || !folder_make(own, error) || !run_import(ground, tool, folder, target, error))
        return false;
    tool->import = g_steal_pointer(&target);
    return file_write(identity, identify(step, tool).text, DIGEST_HEX_LENGTH, error) && path_remove(folder, error);
}

bool ingest_vcs(Step *step, GError **error)
{
    g_auto(Lineup) lineup = { 0 };
    const char *imports = step_output(step, "imports");
    if (!lineup_init(&lineup, step, 0, error) || !folder_make(imports, error))
        return false;
    g_autoptr(GPtrArray) tools = g_ptr_array_new();
    for (Tool *tool = lineup.tools; tool < lineup.tools + lineup.tool_count; tool++)
        if (json_has(tool->subject, "import") && !probe_obstacle(tool, lineup.facts))
            g_ptr_array_add(tools, tool);
    if (!lineup_check_room(&lineup, tools, 0, error))
        return false;
    for (guint i = 0; i < tools->len; i++)
        if (!import_make(step, &lineup.ground, tools->pdata[i], imports, error))
            return fail_prefix(error, "subject '%s'", json_text(((Tool *)tools->pdata[i])->subject, "name"));
    /* The bytes depend on which tools are installed, and hold times; the content is the fixture's. */
    g_autoptr(Json) inputs = step_input_digests(step);
    Digest content = json_hash(json_get(inputs, "repo"));
    step_set_content(step, "imports", &content);
    return true;
}
