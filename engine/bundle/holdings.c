#include "engine/bundle/holdings.h"

#include "engine/base/text.h"

static const Json *inputs_of(const Json *step)
{
    return json_has(step, "identity") ? json_get(json_get(step, "identity"), "inputs") : json_get(step, "sources");
}

bool holdings_artifact(const Json *input, Artifact *out_artifact)
{
    if (!artifact_from_json(input, out_artifact))
        return false;
    out_artifact->folder |= text_is(json_text(input, "type"), "folder");
    out_artifact->executable |= text_is(json_text(input, "type"), "executable");
    return true;
}

bool holdings_source(const Json *step, const char *input, Artifact *out_artifact)
{
    return !json_has(json_get(step, "from"), input) &&
           holdings_artifact(json_get(inputs_of(step), input), out_artifact);
}

static void add_holding(GArray *holdings, HoldingRole role, const Json *step, const Json *described)
{
    Holding holding = { role, step, described->string, role > HOLDING_TOOL ? json_text(described, "path") : NULL };
    if (holdings_artifact(described, &holding.artifact))
        g_array_append_val(holdings, holding);
}

static void add_sources(GArray *holdings, const Json *step)
{
    /* A gate has an input for each output that it judges, too many to look up one by one. */
    g_autoptr(GHashTable) made = g_hash_table_new(g_str_hash, g_str_equal);
    json_each (origin, json_get(step, "from"))
        g_hash_table_add(made, origin->string);
    json_each (input, inputs_of(step))
        if (input->string && !g_hash_table_contains(made, input->string))
            add_holding(holdings, HOLDING_SOURCE, step, input);
}

GArray *holdings_list(const Json *record)
{
    GArray *holdings = g_array_new(false, false, sizeof(Holding));
    json_each (tool, json_get(record, "tools"))
        add_holding(holdings, HOLDING_TOOL, NULL, tool);
    json_each (step, json_get(record, "steps")) {
        add_sources(holdings, step);
        HoldingRole role = json_bool(step, "ingested")        ? HOLDING_INGESTED
                           : json_bool(step, "deterministic") ? HOLDING_REPEATABLE
                                                              : HOLDING_UNREPEATABLE;
        json_each (output, json_get(step, "outputs"))
            add_holding(holdings, role, step, output);
        if (json_has(step, "log"))
            add_holding(holdings, HOLDING_LOG, step, json_get(step, "log"));
    }
    return holdings;
}

char *holding_describe(const Holding *holding)
{
    if (holding->role == HOLDING_LOG)
        return g_strdup("the log");
    const char *noun = holding->role == HOLDING_SOURCE ? "source" : holding->role == HOLDING_TOOL ? "tool" : "output";
    return g_strdup_printf("%s '%s'", noun, holding->name);
}
