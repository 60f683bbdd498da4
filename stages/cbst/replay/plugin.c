#include "stages/cbst/replay/plugin.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <dlfcn.h>

const char *const shipped_stores[] = { STORE_MODEL, "cpu", "cuda", NULL };

bool store_is_shipped(const char *name)
{
    return g_strv_contains(shipped_stores, name);
}

static char *find_shipped(const char *name, GError **error)
{
    g_autofree char *library = installed_path(format_short("lib/engine/cbst/%s.so", name).text);
    if (access(library, F_OK) == 0)
        return g_steal_pointer(&library);
    if (text_is(name, "cuda"))
        fail(error, "the store 'cuda' is not part of this installation: it is built only where the CUDA toolkit's nvcc "
                    "is found, and runs only on an NVIDIA GPU. The store 'cpu' runs the same logic on the host");
    else
        fail_errno(error, "the store '%s': %s", name, library);
    return NULL;
}

char *store_find(const char *name_or_path, GError **error)
{
    if (store_is_shipped(name_or_path))
        return find_shipped(name_or_path, error);
    g_autofree char *here = g_get_current_dir();
    if (g_file_test(name_or_path, G_FILE_TEST_IS_REGULAR))
        return g_build_filename(*name_or_path == '/' ? "/" : here, name_or_path, NULL);
    fail_usage(error, "the store '%s' is neither model, cpu nor cuda, nor the path of a shared library", name_or_path);
    return NULL;
}

GPtrArray *store_own_libraries(const char *library, GError **error)
{
    g_autofree char *printed = NULL;
    /* What ldd refuses cannot be loaded either, which says why. */
    if (!g_spawn_sync(NULL, (char *[]){ "/usr/bin/ldd", (char *)library, NULL }, (char *[]){ NULL },
                      G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &printed, NULL, NULL, error))
        return NULL;
    g_autoptr(GRegex) line =
        g_regex_new("^\t(?:.* => )?(/(?!(?:usr/)?lib(?:64)?/).*) \\(0x", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (g_regex_match(line, printed, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_ptr_array_add(paths, g_match_info_fetch(match, 1));
    return paths;
}

static const char *missing_call(const EngineCbstStore *table)
{
    return !table->open                 ? "open"
           : !table->close              ? "close"
           : !table->create_tree        ? "create_tree"
           : !table->destroy_tree       ? "destroy_tree"
           : !table->apply              ? "apply"
           : !table->read_scalars       ? "read_scalars"
           : !table->read_keys          ? "read_keys"
           : !table->read_subtree_avail ? "read_subtree_avail"
           : !table->read_records       ? "read_records"
           : !table->read_rows          ? "read_rows"
                                        : NULL;
}

bool store_load(const char *library, OpenStore *out_store, GError **error)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return fail(error, "cannot load the store: %s", dlerror());
    const EngineCbstStore *(*entry)(void) = dlsym(handle, ENGINE_CBST_ENTRY);
    const EngineCbstStore *table = entry ? entry() : NULL;
    if (!table)
        return fail(error, "%s is no CBST store: it must export " ENGINE_CBST_ENTRY "(), which returns its table",
                    library);
    if (table->version != ENGINE_CBST_VERSION)
        return fail(error, "%s was built for version %u of engine/cbst_store.h, but this engine has version %d",
                    library, table->version, ENGINE_CBST_VERSION);
    if (missing_call(table))
        return fail(error, "the table of %s lacks '%s'", library, missing_call(table));
    EngineCbstMessage message = { 0 };
    *out_store = (OpenStore){ table, table->open(&message) };
    g_autofree char *reason = store_message(&message);
    g_autofree char *name = g_path_get_basename(library);
    return out_store->handle || fail(error, "the store %s cannot be opened: %s", name, reason);
}
