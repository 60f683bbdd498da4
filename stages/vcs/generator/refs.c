#include "stages/vcs/generator/refs.h"

#include "stages/vcs/fixture.h"

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const Ref *)a)->name.text, ((const Ref *)b)->name.text);
}

static char *line_of(const Ref *ref)
{
    return g_strconcat(oid_hex(&ref->id).text, " ", ref->name.text, "\n", NULL);
}

char *refs_packed(GArray *refs)
{
    g_array_sort(refs, compare_names);
    GString *text = g_string_new("# pack-refs with: peeled fully-peeled sorted \n");
    for (guint i = 0; i < refs->len; i++) {
        const Ref *ref = &g_array_index(refs, Ref, i);
        g_autofree char *line = line_of(ref);
        g_string_append(text, line);
        if (ref->is_tag)
            g_string_append_printf(text, "^%s\n", oid_hex(&ref->tagged).text);
    }
    return g_string_free(text, false);
}

Digest refs_digest(const GArray *refs)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < refs->len; i++)
        g_ptr_array_add(lines, line_of(&g_array_index(refs, Ref, i)));
    return fixture_manifest(lines);
}
