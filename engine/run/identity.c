#include "engine/run/identity.h"

#include "engine/base/text.h"

enum {
    MAX_SHOWN_VALUE_BYTES = 40,
};

typedef struct {
    ChangeTaker take;
    void *data;
    const char *part;
} Listener;

bool identity_value_is_brief(const Json *value)
{
    return cJSON_IsNumber(value) || (cJSON_IsString(value) && strlen(value->valuestring) <= MAX_SHOWN_VALUE_BYTES &&
                                     !strchr(value->valuestring, '\n'));
}

static char *describe(const char *part, const char *name, const Json *before, const Json *now)
{
    if (!before || !now)
        return g_strdup_printf("%s '%s' %s", part, name, now ? "is new" : "is gone");
    if (!identity_value_is_brief(before) || !identity_value_is_brief(now))
        return g_strdup_printf("%s '%s' changed", part, name);
    g_autofree char *from = json_print(before, JSON_LINE);
    g_autofree char *to = json_print(now, JSON_LINE);
    return g_strdup_printf("%s '%s' changed from %s to %s", part, name, from, to);
}

static void tell(const char *name, const Json *before, const Json *now, void *data)
{
    const Listener *listener = data;
    g_autofree char *sentence = describe(listener->part, name, before, now);
    listener->take(&(Change){ listener->part, name, before, now, sentence }, listener->data);
}

static void compare_inputs(const Json *before, const Json *now, const Json *origins, Listener *listener)
{
    json_each (new, now) {
        const Json *old = json_get(before, new->string);
        const char *origin = json_text(origins, new->string);
        if (old && (cJSON_IsNull(new) || cJSON_Compare(old, new, true)))
            continue;
        g_autofree char *sentence = old && origin ? g_strdup_printf("input '%s' (%s) changed", new->string, origin)
                                                  : describe(listener->part, new->string, old, new);
        listener->take(&(Change){ listener->part, new->string, old, new, sentence }, listener->data);
    }
    json_each (old, before)
        if (!json_get(now, old->string))
            tell(old->string, old, NULL, listener);
}

void identity_compare(const Json *before, const Json *now, const Json *origins, ChangeTaker take, void *data)
{
    static const char *const parts[][2] = {
        { "fields", "field" },   { "vars", "var" },         { "env", "env" },
        { "outputs", "output" }, { "programs", "program" }, { "resolved", "resolved" },
    };
    if (!text_is(json_text(before, "kind"), json_text(now, "kind")) ||
        json_int(before, "version") != json_int(now, "version")) {
        take(&(Change){ "kind", json_text(now, "kind"), json_get(before, "version"), json_get(now, "version"),
                        "its kind, or the engine's version of that kind, changed" },
             data);
        return;
    }
    if (json_int(before, "mends") != json_int(now, "mends"))
        take(&(Change){ "kind", json_text(now, "kind"), json_get(before, "mends"), json_get(now, "mends"),
                        "the engine has mended a fault of its kind" },
             data);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        json_diff(json_get(before, parts[i][0]), json_get(now, parts[i][0]), 0, tell,
                  &(Listener){ take, data, parts[i][1] });
    compare_inputs(json_get(before, "inputs"), json_get(now, "inputs"), origins, &(Listener){ take, data, "input" });
}
