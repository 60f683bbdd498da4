#include "stages/vcs/time_vcs_present.h"

#include "stages/measure/judge/summary.h"
#include "stages/measure/report/present.h"
#include "stages/measure/report/wording.h"
#include "stages/vcs/growth_view.h"
#include "stages/vcs/instance_label.h"

/* Git knows a script by its number: p0005-status is p0005. */
static char *list_scripts(const Json *cell)
{
    GString *text = g_string_new(NULL);
    json_each (script, json_get(json_get(cell, "facts"), "tperf"))
        if (cJSON_IsString(script))
            g_string_append_printf(text, "%s%.*s", text->len ? " " : "", (int)strcspn(script->valuestring, "-"),
                                   script->valuestring);
    return g_string_free(text, false);
}

static void add_cell(const Page *page, Block *table, const Json *cell)
{
    g_autofree char *scripts = list_scripts(cell);
    page_start_row(page, table, cell);
    table_cell(table, json_has(cell, "median_ns") ? format_count(json_int(cell, "runs")).text : "-");
    table_cell(table, wording_figure(json_number(cell, "median_ns"), "ns").text);
    table_cell(table, page_share(page_floor(cell)).text);
    table_cell(table, page_share(json_number(cell, "mde")).text);
    table_cell(table, page_memory(cell).text);
    page_distribution_cell(page, table, cell, NULL);
    page_oracle_cell(table, cell);
    table_cell(table, scripts);
}

static void add_cells(const Page *page)
{
    static const char *const titles[] = { "runs", "median", "floor", "mde", "memory" };
    Block *table = page_start_table(page);
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_number_column(table, titles[i]);
    page_distribution_column(page, table);
    table_text_column(table, "oracle");
    table_text_column(table, "t/perf");
    json_each (cell, page->cells)
        if (!json_has(cell, "skip_reason"))
            add_cell(page, table, cell);
}

static bool agree_on(const Json *summary, const Json *other, const char *key)
{
    return cJSON_Compare(json_get(summary, key), json_get(other, key), true);
}

static void add_instance(View *view, const char *id, const Json *summary, const Json *previous)
{
    Page page = page_begin(view, id, summary);
    page.shows_mde = true;
    add_cells(&page);
    page_add_details(&page);
    if (json_length(json_get(summary, "reasons")) > 0 && agree_on(summary, previous, "evidence_class") &&
        agree_on(summary, previous, "reasons"))
        view_paragraph(view, "Evidence: %s, for the same reasons.", json_text(summary, "evidence_class"));
    else
        page_add_evidence(&page);
}

/* Each is named once, however many instances ran it. */
static void add_versions(View *view, const Json *summary, GHashTable *named)
{
    view_begin(view, TOPIC_VERDICT);
    json_each (subject, json_get(summary, "subjects")) {
        const char *version = json_text(json_get(subject, "facts"), "program_version");
        char *text = version ? g_strdup_printf("'%s' is %s.", json_text(subject, "name"), version) : NULL;
        if (text && g_hash_table_add(named, text))
            view_paragraph(view, "%s", text);
    }
}

bool time_vcs_present(const Finished *instances, size_t count, View *view, GError **error)
{
    g_autoptr(Json) summaries = cJSON_CreateObject();
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Json *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        Json *summary = document_read(&summary_document, json_text(instances[i].files, "summary"), error);
        if (!summary)
            return false;
        g_autofree char *label = instance_label(&instances[i]);
        add_versions(view, summary, named);
        add_instance(view, instances[i].id, json_add(summaries, label, summary), previous);
        previous = summary;
    }
    view_begin(view, TOPIC_TIMES);
    view_paragraph(view, "A floor is how far identical twins may be apart, and an mde about the least slowdown that "
                         "the rounds would show. Each is left out where the runs are too few for it.");
    growth_view_add(view, summaries);
    return true;
}
