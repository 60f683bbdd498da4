#include "engine/audit/auditor.h"

enum {
    MAX_SHOWN_LETTERS = 70,
};

void step_index_init(StepIndex *index, const Json *record)
{
    index->by_id = g_hash_table_new(g_str_hash, g_str_equal);
    index->instances = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    json_each (step, json_get(record, "steps")) {
        g_hash_table_insert(index->by_id, (char *)json_text(step, "id"), (Json *)step);
        GPtrArray *instances = g_hash_table_lookup(index->instances, json_text(step, "step"));
        if (!instances)
            g_hash_table_insert(index->instances, (char *)json_text(step, "step"), instances = g_ptr_array_new());
        g_ptr_array_add(instances, (Json *)step);
    }
}

void step_index_clear(StepIndex *index)
{
    g_hash_table_unref(index->by_id);
    g_hash_table_unref(index->instances);
}

GPtrArray *step_index_producers(const StepIndex *index, const char *origin, bool gathered, const char **out_output)
{
    const char *dot = strrchr(origin, '.');
    *out_output = dot ? dot + 1 : origin;
    g_autofree char *name = g_strndup(origin, dot ? (size_t)(dot - origin) : 0);
    void *found = g_hash_table_lookup(gathered ? index->instances : index->by_id, name);
    if (found && gathered)
        return g_ptr_array_ref(found);
    GPtrArray *producers = g_ptr_array_new();
    if (found)
        g_ptr_array_add(producers, found);
    return producers;
}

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
