#include "engine/audit/auditor.h"

enum {
    MAX_SHOWN_LETTERS = 70,
};

void auditor_note(Json *list, const Json *step, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Json *item = json_add_object(list, NULL);
    json_add_text(item, "step", json_text(step, "id"));
    json_add_text(item, "text", text);
}

static char *show(const Json *value)
{
    g_autofree char *text = value ? json_print(value, JSON_LINE) : g_strdup("nothing");
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    if (g_utf8_strlen(valid, -1) <= MAX_SHOWN_LETTERS)
        return g_steal_pointer(&valid);
    *g_utf8_offset_to_pointer(valid, MAX_SHOWN_LETTERS) = '\0';
    return g_strconcat(valid, "...", NULL);
}

void auditor_refuse_difference(const char *path, const Json *stated, const Json *derived, void *contradiction)
{
    const Contradiction *found = contradiction;
    g_autofree char *left = show(stated);
    g_autofree char *right = show(derived);
    auditor_refuse(found->auditor, found->step, "%s has %s%s%s, but %s gives %s", found->subject, left,
                   *path ? " at " : "", path, found->source, right);
}
