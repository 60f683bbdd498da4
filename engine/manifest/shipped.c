/* The YAML files of the installation; the declarations are in manifest.h. */
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/manifest/manifest.h"

GPtrArray *shipped_names(const char *shelf)
{
    g_autofree char *manifests = installed_path("share/engine/manifests");
    g_autofree char *folder = g_build_filename(manifests, shelf, NULL);
    g_autoptr(GPtrArray) files = folder_names(folder);
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < files->len; i++)
        if (g_str_has_suffix(files->pdata[i], ".yaml"))
            g_ptr_array_add(names, g_strndup(files->pdata[i], strlen(files->pdata[i]) - strlen(".yaml")));
    return names;
}

char *shipped_path(const char *shelf, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = shipped_names(shelf);
    g_autofree char *manifests = installed_path("share/engine/manifests");
    if (names_contain(names, name))
        return g_strdup_printf("%s/%s%s%s.yaml", manifests, shelf, *shelf ? "/" : "", name);
    g_autofree char *suggestion = names_suggest(names, name);
    fail_usage(error, "nothing is shipped as '%s'%s%s%s", name, suggestion, names->len ? "" : " in ",
               names->len ? "" : manifests);
    return NULL;
}
