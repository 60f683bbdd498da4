#include "stages/measure/command/sweep.h"

#include "engine/base/text.h"

#include <math.h>

enum {
    MAX_COMBINATIONS = 1000,
    MAX_DECIMALS = 9,
};

Json *sweep_new(void)
{
    Json *sweep = cJSON_CreateArray();
    json_add_object(sweep, NULL);
    return sweep;
}

static bool fail_too_many(GError **error)
{
    return fail_usage(error, "the parameters give more than the limit of %d combinations", MAX_COMBINATIONS);
}

static bool multiply(Json **sweep, const char *name, const GPtrArray *values, GError **error)
{
    if (json_has((*sweep)->child, name))
        return fail_usage(error, "the parameter '%s' is given twice", name);
    if ((size_t)json_length(*sweep) * values->len > MAX_COMBINATIONS)
        return fail_too_many(error);
    g_autoptr(Json) earlier = *sweep;
    *sweep = cJSON_CreateArray();
    for (guint i = 0; i < values->len; i++)
        json_each (combination, earlier)
            json_add_text(json_add_copy(*sweep, NULL, combination), name, values->pdata[i]);
    return true;
}

bool sweep_add_list(Json **sweep, const char *name, const char *values, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) item = g_string_new(NULL);
    for (const char *next = values;; next++) {
        if (*next == '\\' && (next[1] == ',' || next[1] == '\\')) {
            g_string_append_c(item, *++next);
        } else if (*next && *next != ',') {
            g_string_append_c(item, *next);
        } else {
            g_ptr_array_add(items, g_strdup(item->str));
            g_string_truncate(item, 0);
            if (!*next)
                return multiply(sweep, name, items, error);
        }
    }
}

bool sweep_add_scan(Json **sweep, const char *name, const char *first, const char *last, const char *stride,
                    GError **error)
{
    const char *texts[] = { first, last, stride ? stride : "1" };
    double numbers[G_N_ELEMENTS(texts)];
    int decimals = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const char *point = strchr(texts[i], '.');
        decimals = MAX(decimals, point ? (int)strlen(point + 1) : 0);
        if (!parse_number(texts[i], &numbers[i]) || strpbrk(texts[i], "eE") || decimals > MAX_DECIMALS ||
            fabs(numbers[i]) * pow(10, decimals) > 1e15)
            return fail_usage(error, "--parameter-scan takes plain decimal numbers, but found '%s'", texts[i]);
    }
    if (decimals > 0 && !stride)
        return fail_usage(error, "--parameter-scan of fractions needs --parameter-step-size");
    double scale = pow(10, decimals);
    int64_t from = llround(numbers[0] * scale), to = llround(numbers[1] * scale), step = llround(numbers[2] * scale);
    if (step <= 0 || to < from)
        return fail_usage(error, "--parameter-scan %s %s %s has no values", name, first, last);
    if ((to - from) / step >= MAX_COMBINATIONS)
        return fail_too_many(error);
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (int64_t value = from; value <= to; value += step)
        g_ptr_array_add(values, g_strdup_printf("%.*f", decimals, (double)value / scale));
    return multiply(sweep, name, values, error);
}

char *sweep_fill(const char *text, const Json *combination)
{
    GString *filled = g_string_new(NULL);
    for (const char *next = text; *next; next++) {
        const char *end = *next == '{' ? strchr(next, '}') : NULL;
        g_autofree char *name = end ? g_strndup(next + 1, (size_t)(end - next - 1)) : NULL;
        if (name && json_has(combination, name)) {
            g_string_append(filled, json_text(combination, name));
            next = end;
        } else {
            g_string_append_c(filled, *next);
        }
    }
    return g_string_free(filled, false);
}
