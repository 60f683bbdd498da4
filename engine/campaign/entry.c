#include "engine/campaign/entry.h"

const char *const entry_columns[] = { "type",           "step",  "cell", "subject", "baseline",
                                      "metric",         "unit",  "runs", "value",   "low",
                                      "high",           "floor", "mde",  "verdict", "claim_eligible",
                                      "evidence_class", "note",  NULL };

Entry entry_new(const char *type, const char *step)
{
    return (Entry){ type, step, .runs = NAN, .value = NAN, .low = NAN, .high = NAN, .floor = NAN, .mde = NAN };
}

void view_add_entry(View *view, const Entry *entry)
{
    if (!view->entries)
        return;
    const char *const texts[][2] = {
        { "type", entry->type },       { "step", entry->step },         { "cell", entry->cell },
        { "subject", entry->subject }, { "baseline", entry->baseline }, { "metric", entry->metric },
        { "unit", entry->unit },       { "verdict", entry->verdict },   { "note", entry->note },
        { "name", entry->name },       { "wording", entry->wording },   { "evidence_class", entry->evidence_class },
        { "log", entry->log },
    };
    const struct {
        const char *key;
        double value;
    } numbers[] = {
        { "runs", entry->runs },   { "value", entry->value }, { "low", entry->low },   { "high", entry->high },
        { "floor", entry->floor }, { "mde", entry->mde },     { "tone", entry->tone }, { "result", entry->result },
    };
    /* There is a row for each step, so they share their keys. */
    Json *row = json_add_object(view->entries, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i][1])
            cJSON_AddItemToObjectCS(row, texts[i][0], cJSON_CreateString(texts[i][1]));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (isfinite(numbers[i].value))
            cJSON_AddItemToObjectCS(row, numbers[i].key, cJSON_CreateNumber(numbers[i].value));
    if (entry->evidence_class)
        json_add_bool(row, "claim_eligible", entry->claim_eligible);
}

EntryEvidence entries_evidence(const View *view)
{
    EntryEvidence evidence = { 0 };
    g_autoptr(GPtrArray) classes = g_ptr_array_new();
    json_each (entry, view->entries) {
        const char *class = json_text(entry, "evidence_class");
        evidence.has_claims |= class && json_bool(entry, "claim_eligible");
        evidence.lacks_claims |= class && !json_bool(entry, "claim_eligible");
        if (class && !names_contain(classes, class))
            g_ptr_array_add(classes, (char *)class);
    }
    evidence.classes = classes->len > 0 ? names_join(classes, ", ") : NULL;
    return evidence;
}

void entry_evidence_clear(EntryEvidence *evidence)
{
    g_free(evidence->classes);
}
