#include "stages/cbst/replay/recorded_policy.h"

#include "stages/cbst/trace/originals.h"

/* Binding would have filled in the defaults and checked the ranges. */
static bool check_bound(const Json *entry, GError **error)
{
    if (!field_check(&(Field){ "policy", FIELD_OBJECT, .fields = cbst_policy_section.fields, .open = true }, entry,
                     error))
        return false;
    for (const Field *field = cbst_policy_section.fields; field->name; field++) {
        double number = json_number(entry, field->name);
        if ((field->fallback && !json_has(entry, field->name)) || number < field->min ||
            (field->max > 0 && number > field->max))
            return fail(error, "%s: missing or out of range", field->name);
    }
    return json_text(entry, "name") || fail(error, "it has no name");
}

Json *recorded_policy(const TraceHeader *header, const Json *presets, GError **error)
{
    if (header->policy) {
        g_autoptr(Json) entry = json_parse(header->policy, strlen(header->policy), error);
        if (entry && check_bound(entry, error))
            return g_steal_pointer(&entry);
        fail_prefix(error, "the policy in its header");
        return NULL;
    }
    const Original *original = original_of_repo(header->repo);
    const Json *preset = original ? json_get(presets, original->policy) : NULL;
    if (!preset)
        fail(error, "no policy is known for traces of '%.100s'; name one", header->repo);
    return cJSON_Duplicate(preset, true);
}
