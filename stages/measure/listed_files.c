#include "stages/measure/listed_files.h"

#include "engine/store/tree.h"

static void listed_file_clear(void *data)
{
    ListedFile *file = data;
    g_free(file->path);
    g_free(file->name);
}

static bool has_ending(const char *name, const char *const *endings)
{
    while (*endings && !g_str_has_suffix(name, *endings))
        endings++;
    return *endings != NULL;
}

GArray *listed_files(const char *root, const char *const *endings, GError **error)
{
    g_autoptr(Tree) tree = tree_scan(root, NULL, error);
    if (!tree)
        return NULL;
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(ListedFile));
    g_array_set_clear_func(files, listed_file_clear);
    bool has_others = false;
    for (guint i = 0; i < tree->entries->len; i++) {
        const TreeEntry *entry = tree_entry(tree, i);
        if (entry->type == ENTRY_FOLDER)
            continue;
        if (i > 0 && !has_ending(entry->path, endings)) {
            has_others = true;
            continue;
        }
        ListedFile file = { g_build_filename(root, entry->path, NULL),
                            i == 0 ? g_path_get_basename(root) : g_strdup(entry->path) };
        g_array_append_val(files, file);
    }
    if (files->len > 0 || !has_others)
        return g_steal_pointer(&files);
    g_autofree char *name = g_path_get_basename(root), *patterns = g_strjoinv(", *", (char **)endings);
    fail(error, "the folder '%s' holds no file named *%s", name, patterns);
    return NULL;
}

GArray *listed_sources(const char *root, GError **error)
{
    static const char *const endings[] = { ".c", ".cc", ".cpp", ".cxx", NULL };
    g_autoptr(GArray) files = listed_files(root, endings, error);
    if (files && files->len > 0 && has_ending(g_array_index(files, ListedFile, 0).name, endings))
        return g_steal_pointer(&files);
    if (files)
        fail(error, "'%s' is not, and does not hold, a file named *.c, *.cc, *.cpp or *.cxx", root);
    return NULL;
}
