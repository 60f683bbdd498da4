#include "stages/measure/command/arm_folder.h"

#include "engine/base/files.h"
#include "engine/plan/words.h"
#include "engine/store/tree.h"

enum {
    LEAST_SHARED_BYTES = 32 << 20,
};

Place arm_folder_common_place(const Step *step)
{
    const char *caller = step_caller_folder(step);
    Place place = { caller ? g_strdup(caller) : g_get_current_dir(), g_get_environ(),
                    caller ? cJSON_CreateObject() : cJSON_Duplicate(step_variables(step), true) };
    /* The step's outputs are the loop's to write. */
    json_each (variable, caller ? NULL : step_variables(step))
        if (step_output(step, variable->string))
            place.environment = g_environ_unsetenv(place.environment, variable->string);
    return place;
}

static void list_programs(const Tree *tree, const char *root, GPtrArray *programs)
{
    for (guint i = 0; tree && i < tree->entries->len; i++)
        if (tree_entry(tree, i)->type == ENTRY_EXECUTABLE)
            g_ptr_array_add(programs, g_build_filename(root, tree_entry(tree, i)->path, NULL));
}

static char *shared_folder(const char *input)
{
    g_autofree char *relative = g_strconcat("../in/", input, NULL);
    return g_canonicalize_filename(relative, NULL);
}

/* Directly, or through a variable that leads into it. */
static bool is_mentioned(const Step *step, GHashTable *names, const char *input)
{
    g_autofree char *way = g_strconcat("../in/", input, "/", NULL);
    json_each (variable, step_variables(step))
        if (strstr(variable->valuestring, way) && !step_input(step, variable->string))
            return true;
    return g_hash_table_contains(names, input);
}

GPtrArray *arm_folder_program_inputs(const Step *step, const char *const *commands)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *const *command = commands; *command; command++)
        words_find_names(*command, names);
    GPtrArray *inputs = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Json) all = step_input_digests(step);
    json_each (input, all) {
        g_autoptr(Tree) tree =
            is_mentioned(step, names, input->string) ? tree_scan(step_input(step, input->string), NULL, NULL) : NULL;
        g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(g_free);
        list_programs(tree, "", programs);
        if (programs->len > 0)
            g_ptr_array_add(inputs, g_strdup(input->string));
    }
    return inputs;
}

bool arm_input_changed(ArmInput *input)
{
    g_autoptr(Tree) tree = tree_scan(input->path, NULL, NULL);
    Digest before = input->fingerprint;
    input->fingerprint = tree ? tree_fingerprint(tree) : (Digest){ 0 };
    return !digest_equal(&before, &input->fingerprint);
}

static void arm_input_clear(void *data)
{
    ArmInput *input = data;
    g_free(input->name);
    g_free(input->path);
}

static bool add_input(const Step *step, ArmInput *input, bool holds_program, GPtrArray *programs, GError **error)
{
    g_autofree char *original = shared_folder(input->name);
    g_autoptr(Tree) tree = tree_scan(original, NULL, error);
    if (!tree)
        return false;
    /* A gather is that folder itself, and find or du would stop at a link. */
    input->shared =
        !holds_program && tree->size_bytes >= LEAST_SHARED_BYTES && !text_is(step_input(step, input->name), original);
    list_programs(holds_program ? tree : NULL, input->path, programs);
    bool made = input->shared ? symlink(original, input->path) == 0 || fail_errno(error, "linking '%s'", input->path)
                              : tree_copy(tree, input->path, error);
    arm_input_changed(input);
    return made;
}

GArray *arm_folder_make(const Step *step, const char *folder, const GPtrArray *program_inputs, Place *place,
                        GPtrArray *programs, GError **error)
{
    static const char *const parts[][2] = { { "in" }, { "home", "HOME" }, { "tmp", "TMPDIR" }, { "work" } };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_free(place->folder);
        place->folder = g_build_filename(folder, parts[i][0], NULL);
        if (!folder_make(place->folder, error))
            return NULL;
        if (parts[i][1] && !json_has(step_variables(step), parts[i][1]))
            place->environment = g_environ_setenv(place->environment, parts[i][1], place->folder, true);
    }
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(ArmInput));
    g_array_set_clear_func(inputs, arm_input_clear);
    g_autoptr(Json) names = step_input_digests(step);
    json_each (name, names) {
        ArmInput input = { g_strdup(name->string), g_build_filename(folder, "in", name->string, NULL) };
        bool added = add_input(step, &input, names_contain(program_inputs, input.name), programs, error);
        g_array_append_val(inputs, input);
        if (!added)
            return NULL;
    }
    /* Or the kernel would write the copies out half a minute later, during some run. */
    g_auto(Fd) here = inputs->len > 0 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (here >= 0)
        syncfs(here);
    return g_steal_pointer(&inputs);
}
