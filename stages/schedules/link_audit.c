#include "stages/schedules/link_audit.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

#include <stdlib.h>

#define INSTRUMENTED_SYMBOL "__tsan_init" /* the constructor of each instrumented file calls it */

/* The toolchain's own parts, and shared libraries, which are judged when they are loaded. */
static bool needs_no_instrumentation(const char *name)
{
    static const char *const patterns[] = {
        "crt?.o",      "?crt1.o",        "crtbegin*.o",   "crtend*.o",  "crtfastmath.o",
        "libgcc*.a(*", "lib*san.a(*",    "libclang_rt.*", "<internal>", "lib*_nonshared.a(*",
        "explore.o",   "libstdc++*.a(*", "*.so",          "*.so.*",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    return false;
}

static void add_once(GPtrArray *names, const char *name)
{
    if (!names_contain(names, name))
        g_ptr_array_add(names, g_strdup(name));
}

/* The compiler's temporary objects have random names, which must not get into the program. */
static void add_object(GPtrArray *unseen, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    bool is_temporary = g_str_has_suffix(name, ".o") && !g_file_test(path, G_FILE_TEST_EXISTS) &&
                        (g_pattern_match_simple("cc??????.o", name) || g_pattern_match_simple("*-??????.o", name));
    if (!needs_no_instrumentation(name))
        add_once(unseen, is_temporary ? "an assembly file" : name);
}

/* The table has a line for each file that defines or uses a symbol. A file's name ends the line; the symbol's starts
 * the first of them. Either may hold spaces, so a file goes by its last word. */
static bool add_plain_objects(GPtrArray *unseen, const char *output, const char *map, GError **error)
{
    g_autofree char *text = file_read(map, SIZE_MAX, NULL, error);
    if (!text)
        return false;
    char *table = strstr(text, "Cross Reference Table\n"), *rest;
    if (!table || !(table = strstr(table, "File\n"))) {
        add_once(unseen, "code that the linker did not list");
        return true;
    }
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    bool instruments = false;
    for (char *line = strtok_r(strchr(table, '\n'), "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *space = strrchr(line, ' ');
        if (*line != ' ')
            instruments = g_str_has_prefix(line, INSTRUMENTED_SYMBOL " ");
        if (space && (instruments || !g_hash_table_contains(files, space + 1)))
            g_hash_table_insert(files, space + 1, GINT_TO_POINTER(instruments));
    }
    /* It stands for the symbols that the linker defines. */
    g_hash_table_remove(files, strrchr(output, ' ') ? strrchr(output, ' ') + 1 : output);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, files);
    for (void *path, *instrumented; g_hash_table_iter_next(&iterator, &path, &instrumented);)
        if (!instrumented)
            add_object(unseen, path);
    return true;
}

static bool run_tool(const char *const *words, char **out_text, GError **error)
{
    int status;
    return (g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, out_text, NULL, &status, error) &&
            g_spawn_check_wait_status(status, error)) ||
           fail_prefix(error, "running %s", words[0]);
}

static bool is_atomic(const char *instruction)
{
    bool is_fence = g_str_has_suffix(instruction, "$0x0,(%rsp)");
    return (g_str_has_prefix(instruction, "lock ") && !is_fence) ||
           (g_str_has_prefix(instruction, "xchg") && strchr(instruction, '('));
}

/* The compiler turns every atomic into a call, and the runtime's code is in a section of its own. */
static bool add_atomic_instructions(GPtrArray *unseen, const char *output, GError **error)
{
    g_autofree char *text = NULL;
    const char *const words[] = { "objdump", "-d", "-j.text", "--no-show-raw-insn", "--no-addresses", output, NULL };
    if (!run_tool(words, &text, error))
        return false;
    const char *function = "<.text>:";
    for (char *rest, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (*line == '<' && g_str_has_suffix(line, ">:"))
            function = line;
        if (*line != '\t' || !is_atomic(line + 1))
            continue;
        g_autofree char *name = g_strdup_printf("the assembly code in %.*s", (int)strlen(function) - 3, function + 1);
        add_once(unseen, name);
    }
    return true;
}

/* The map has served, and carries the section's content. */
static bool add_section(const char *output, const char *map, GPtrArray *unseen, GError **error)
{
    names_sort(unseen);
    g_autofree char *lines = names_join(unseen, "\n"), *section = g_strconcat(UNSEEN_SECTION "=", map, NULL);
    return file_write(map, lines, strlen(lines) + 1, error) &&
           run_tool((const char *const[]){ "objcopy", "--add-section", section, output, NULL }, NULL, error);
}

bool link_audit(const char *output, const char *map, bool is_partial, GError **error)
{
    g_autoptr(GPtrArray) unseen = g_ptr_array_new_with_free_func(g_free);
    if (!add_plain_objects(unseen, output, map, error))
        return false;
    const char *renaming = "--redefine-sym=" INSTRUMENTED_SYMBOL "=" INSTRUMENTED_SYMBOL "_in_part";
    if (is_partial)
        return !unseen->len || run_tool((const char *const[]){ "objcopy", renaming, output, NULL }, NULL, error);
    return (unseen->len || add_atomic_instructions(unseen, output, error)) && add_section(output, map, unseen, error);
}
