#include "stages/measure/function/function_grid.h"

#include "stages/measure/function/function_sample.h"

enum {
    MAX_SLOTS = 200000,
    MAX_OWN_METRICS = 256,
};

typedef struct {
    const FunctionProgram *program;
    FunctionSlot slot;
    const char *cell, *subject;
} Pick;

static bool matches(const Json *glob, const Json *listed)
{
    return case_matches(glob->valuestring, json_text(listed, "name"), json_text(listed, "title"));
}

static bool is_selected(const Json *globs, const Json *listed)
{
    json_each (glob, globs)
        if (matches(glob, listed))
            return true;
    return !json_first(globs);
}

static GArray *pick_cases(const GPtrArray *programs, const Json *globs)
{
    GArray *picks = g_array_new(false, false, sizeof(Pick));
    for (guint i = 0; i < programs->len; i++) {
        const FunctionProgram *program = programs->pdata[i];
        size_t index = 0;
        json_each (listed, program->cases) {
            bool by_variant = programs->len == 1 && json_has(listed, "variant");
            Pick pick = { program,
                          { listed, index++ },
                          json_text(listed, by_variant ? "name" : "title"),
                          by_variant ? json_text(listed, "variant") : program->name };
            if (is_selected(globs, listed))
                g_array_append_val(picks, pick);
        }
    }
    return picks;
}

static bool check_glob(const GPtrArray *programs, const Json *glob, GError **error)
{
    g_autoptr(GPtrArray) titles = g_ptr_array_new();
    for (guint i = 0; i < programs->len; i++) {
        json_each (listed, ((const FunctionProgram *)programs->pdata[i])->cases) {
            if (matches(glob, listed))
                return true;
            g_ptr_array_add(titles, (void *)json_text(listed, "title"));
        }
    }
    g_autofree char *suggestion = names_suggest(titles, glob->valuestring);
    return fail(error, "cases: nothing matches '%s'%s", glob->valuestring, suggestion);
}

/* Numbers start from 1, as 0 is what a table gives for a name that it lacks. */
static bool give_number(GHashTable *numbers, const char *name)
{
    return !g_hash_table_contains(numbers, name) &&
           g_hash_table_insert(numbers, (void *)name, GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
}

static size_t index_of(GHashTable *numbers, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name)) - 1;
}

static void add_subject(FunctionGrid *grid, GHashTable *numbers, const char *name, const FunctionProgram *program)
{
    if (!give_number(numbers, name))
        return;
    g_array_append_vals(grid->subjects, &(BenchSubject){ name, program->facts }, 1);
    g_ptr_array_add(grid->programs, (void *)program);
}

static bool place(FunctionGrid *grid, const Pick *pick, size_t cell, size_t subject, GError **error)
{
    bool is_window = json_bool(pick->slot.listed, "window");
    for (size_t other = 0; other < grid->subjects->len; other++) {
        const Json *listed = function_grid_slot(grid, cell, other)->listed;
        if (listed && other == subject)
            return fail(error, "two cases would both be '%s' in '%s'; rename one", pick->subject, pick->cell);
        if (listed && json_bool(listed, "window") != is_window)
            return fail(error, "'%s' is a window for only some subjects: a total cannot be compared with an iteration",
                        pick->cell);
    }
    *function_grid_slot(grid, cell, subject) = pick->slot;
    grid->has_windows |= is_window;
    grid->has_loops |= !is_window;
    return true;
}

bool function_grid_init(FunctionGrid *grid, const GPtrArray *programs, const Json *globs, GError **error)
{
    *grid = (FunctionGrid){ g_array_new(false, false, sizeof(BenchCell)),
                            g_array_new(false, false, sizeof(BenchSubject)), g_ptr_array_new() };
    grid->compares_variants = programs->len == 1;
    json_each (glob, globs)
        if (!check_glob(programs, glob, error))
            return false;
    g_autoptr(GArray) picks = pick_cases(programs, globs);
    g_autoptr(GHashTable) cells = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) subjects = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; programs->len > 1 && i < programs->len; i++)
        add_subject(grid, subjects, ((const FunctionProgram *)programs->pdata[i])->name, programs->pdata[i]);
    /* Variants first, so that one of them is the baseline. */
    for (int any = 0; any <= 1; any++) {
        for (guint i = 0; i < picks->len; i++) {
            const Pick *pick = &g_array_index(picks, Pick, i);
            if (any || json_has(pick->slot.listed, "variant"))
                add_subject(grid, subjects, pick->subject, pick->program);
            if (give_number(cells, pick->cell))
                g_array_append_vals(grid->cells, &(BenchCell){ pick->cell }, 1);
        }
    }
    if ((size_t)grid->cells->len * grid->subjects->len > MAX_SLOTS)
        return fail(error, "cells times subjects pass the limit of %s", format_count(MAX_SLOTS).text);
    grid->slots = g_new0(FunctionSlot, (size_t)grid->cells->len * grid->subjects->len);
    for (guint i = 0; i < picks->len; i++) {
        const Pick *pick = &g_array_index(picks, Pick, i);
        if (!place(grid, pick, index_of(cells, pick->cell), index_of(subjects, pick->subject), error))
            return false;
    }
    return true;
}

void function_grid_clear(FunctionGrid *grid)
{
    g_clear_pointer(&grid->cells, g_array_unref);
    g_clear_pointer(&grid->subjects, g_array_unref);
    g_clear_pointer(&grid->programs, g_ptr_array_unref);
    g_clear_pointer(&grid->slots, g_free);
}

/* By the whole catalog, so that a name does not change with the counters that a step selects. */
static bool is_taken(const Metric *metric, const Json *metrics)
{
    g_autoptr(Json) no_fields = cJSON_CreateObject();
    g_autoptr(Json) own = cJSON_CreateArray();
    metric_add(own, metric);
    return function_is_loop_metric(metric->name) || json_find(metrics, "name", metric->name) ||
           !counting_check(no_fields, own, NULL);
}

static bool add_metric(const Json *declared, Json *metrics, Json *names, GError **error)
{
    Metric metric = { json_text(declared, "name"),
                      json_text(declared, "unit"),
                      json_text(declared, "better"),
                      "quantitative",
                      "variable",
                      json_bool(declared, "rate") };
    if (json_has(names, metric.name)) {
        const Json *known = json_find(metrics, "name", json_text(names, metric.name));
        return (text_is(json_text(known, "unit"), metric.unit) && text_is(json_text(known, "better"), metric.better)) ||
               fail(error, "the metric '%s' has another unit or direction in an earlier case", metric.name);
    }
    if (json_length(names) == MAX_OWN_METRICS)
        return fail(error, "more metrics than the limit of %d", MAX_OWN_METRICS);
    g_autofree char *name = g_strconcat(is_taken(&metric, metrics) ? "user." : "", metric.name, NULL);
    json_add_text(names, metric.name, name);
    metric.name = name;
    metric_add(metrics, &metric);
    return true;
}

Json *function_grid_add_metrics(const FunctionGrid *grid, Json *metrics, GError **error)
{
    g_autoptr(Json) names = cJSON_CreateObject();
    for (size_t i = 0; i < (size_t)grid->cells->len * grid->subjects->len; i++) {
        json_each (declared, json_get(grid->slots[i].listed, "metrics")) {
            if (!add_metric(declared, metrics, names, error)) {
                fail_prefix(error, "case '%s'", json_text(grid->slots[i].listed, "title"));
                return NULL;
            }
        }
    }
    return g_steal_pointer(&names);
}
