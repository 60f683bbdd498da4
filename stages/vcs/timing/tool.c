#include "stages/vcs/timing/tool.h"

#include "engine/base/files.h"
#include "engine/store/tree.h"
#include "stages/vcs/time_vcs.h"

#include <stdlib.h>

#define VERSION_FILE "version.txt"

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

static char *ask_version(const Tool *tool, Launcher *launcher, int64_t timeout_ns)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, (void *)tool->program);
    json_each (word, json_get(tool->subject, "version"))
        g_ptr_array_add(arguments, word->valuestring);
    g_ptr_array_add(arguments, NULL);
    g_autofree char *folder = g_get_current_dir();
    Launch launch = { tool->program, (char **)arguments->pdata,   environ,
                      folder,        .output_path = VERSION_FILE, .timeout_ns = timeout_ns };
    Usage usage;
    bool answered = launcher_run(launcher, &launch, &usage, NULL) && usage.status == 0;
    g_autofree char *text = answered ? file_read(VERSION_FILE, 65536, NULL, NULL) : NULL;
    unlink(VERSION_FILE);
    return text && *text ? g_utf8_make_valid(text, (gssize)strcspn(text, "\n")) : NULL;
}

bool tool_init(Tool *tool, Step *step, const Json *subject, Launcher *launcher, GError **error)
{
    *tool = (Tool){ subject, step_program(step, json_text(subject, "program")) };
    if (tool->program && !g_file_test(tool->program, G_FILE_TEST_IS_REGULAR))
        tool->program = NULL;
    if (!tool->program)
        return true;
    Digest digest;
    if (!digest_of_file(tool->program, &digest, error))
        return false;
    tool->input = find_input(step, tool->program);
    tool->helpers = find_helpers(tool);
    tool->version = ask_version(tool, launcher, json_int(step_fields(step), "run_timeout"));
    tool->facts = cJSON_CreateObject();
    json_add_digest(tool->facts, "program_sha256", &digest);
    json_add_text(tool->facts, "program_version", tool->version);
    json_add_text(tool->facts, "program_helpers", tool->helpers);
    json_add_text(tool->facts, "twin_program", tool->input ? "own_copy" : "same_path");
    json_add_text(tool->facts, "transport", json_has(subject, "server") ? "loopback_http" : NULL);
    return true;
}

void tool_clear(Tool *tool)
{
    g_free(tool->version);
    cJSON_Delete(tool->facts);
}

static bool is_older(const Tool *tool, const char *version)
{
    const char *number = tool->version ? strpbrk(tool->version, "0123456789") : NULL;
    return number && strverscmp(number, version) < 0;
}

const char *tool_skip_reason(const Tool *tool, const Json *operation)
{
    const Json *skip = vcs_recipe_part(tool->subject, operation, "skip");
    const Json *requirement = vcs_recipe_part(tool->subject, operation, "requires");
    if (!tool->program)
        return "subject_binary_not_found";
    if (skip)
        return skip->valuestring;
    if (!vcs_recipe_part(tool->subject, operation, "timed"))
        return "subject_has_no_recipe_for_operation";
    return requirement && is_older(tool, json_text(requirement, "version")) ? json_text(requirement, "reason") : NULL;
}

/* The same bytes start faster or slower depending on how they entered the page cache. */
static void reload(const char *path)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    Digest unused;
    if (fd >= 0 && fdatasync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0)
        digest_of_fd(fd, -1, &unused);
}

char *tool_install(const Tool *tool, const char *copy, GError **error)
{
    if (!tool->input) {
        reload(tool->program);
        return g_strdup(tool->program);
    }
    /* Under its own name, by which a program may tell what to do. */
    g_autofree char *name = g_path_get_basename(tool->input);
    g_autofree char *root = g_build_filename(copy, name, NULL);
    g_autoptr(Tree) tree = tree_scan(tool->input, NULL, error);
    if (!tree || !folder_make(copy, error) || !tree_copy(tree, root, error))
        return NULL;
    for (guint i = 0; i < tree->entries->len; i++) {
        g_autofree char *path = g_build_filename(root, tree_entry(tree, i)->path, NULL);
        if (tree_entry(tree, i)->type == ENTRY_EXECUTABLE)
            reload(path);
    }
    return g_strconcat(root, tool->program + strlen(tool->input), NULL);
}
