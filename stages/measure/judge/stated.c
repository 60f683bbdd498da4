#include "stages/measure/judge/stated.h"

#include "engine/base/files.h"
#include "engine/base/text.h"

/* Another libm may round a logarithm's last digit differently. */
#define RECOMPUTE_TOLERANCE 1e-9

enum {
    MAX_FILE_BYTES = 256 << 20,
    MAX_DIFFERENCES_NAMED = 3,
    MAX_SHOWN_LETTERS = 72,
};

Json *stated_read(const Document *document, const char *path, GError **error)
{
    size_t size;
    g_autofree char *text = file_read(path, MAX_FILE_BYTES, &size, NULL);
    if (!text) {
        fail(error, "it cannot be read");
        return NULL;
    }
    g_autoptr(Json) stated = json_parse(text, size, error);
    return stated && document_check(document, stated, error) ? g_steal_pointer(&stated) : NULL;
}

static void append_value(GString *text, const Json *value)
{
    g_autofree char *printed = value ? json_print(value, JSON_LINE) : g_strdup("nothing");
    bool is_long = g_utf8_strlen(printed, -1) > MAX_SHOWN_LETTERS;
    g_string_append_len(text, printed, is_long ? g_utf8_offset_to_pointer(printed, MAX_SHOWN_LETTERS) - printed : -1);
    g_string_append(text, is_long ? "..." : "");
}

static void note_difference(const char *path, const Json *stated, const Json *derived, void *data)
{
    GPtrArray *differences = data;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s is stated as ", path);
    append_value(text, stated);
    append_value(g_string_append(text, " but the rows give "), derived);
    g_ptr_array_add(differences, g_string_free(text, false));
}

bool stated_check(const Json *stated, const Json *derived, GError **error)
{
    g_autoptr(GPtrArray) differences = g_ptr_array_new_with_free_func(g_free);
    json_diff(stated, derived, RECOMPUTE_TOLERANCE, note_difference, differences);
    guint count = differences->len;
    if (count > MAX_DIFFERENCES_NAMED) {
        g_ptr_array_set_size(differences, MAX_DIFFERENCES_NAMED);
        g_ptr_array_add(differences, g_strdup_printf("and %u more", count - MAX_DIFFERENCES_NAMED));
    }
    g_autofree char *all = names_join(differences, "; ");
    return count == 0 || fail(error, "%s", all);
}
