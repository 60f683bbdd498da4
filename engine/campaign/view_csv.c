#include "engine/campaign/entry.h"
#include "engine/campaign/render.h"

/* A spreadsheet runs what starts like a formula, even in quotes. Some split at semicolons, so those are quoted too. */
static void add_text(GString *page, const char *text)
{
    g_autofree char *line = render_line(text);
    bool is_formula = strspn(line + strspn(line, " "), "=+-@") > 0, quoted = strpbrk(line, ",;\"") != NULL;
    g_string_append_printf(page, "%s%s", quoted ? "\"" : "", is_formula ? "'" : "");
    for (const char *next = line; *next; next++)
        g_string_append_len(page, *next == '"' ? "\"\"" : next, *next == '"' ? 2 : 1);
    g_string_append(page, quoted ? "\"" : "");
}

static void add_field(GString *page, const Json *entry, const char *column)
{
    const Json *value = json_get(entry, column);
    if (value && text_is(column, "verdict") && cJSON_IsFalse(json_get(entry, "claim_eligible"))) {
        g_autofree char *marked = g_strconcat(value->valuestring, " (no claim)", NULL);
        add_text(page, marked);
    } else if (value && cJSON_IsString(value)) {
        add_text(page, value->valuestring);
    } else if (value) {
        json_append(page, value, JSON_LINE);
    }
}

char *view_as_csv(const View *view)
{
    GString *page = g_string_new(NULL);
    for (const char *const *column = entry_columns; *column; column++)
        g_string_append_printf(page, "%s%c", *column, column[1] ? ',' : '\n');
    json_each (entry, view->entries) {
        for (const char *const *column = entry_columns; *column; column++) {
            add_field(page, entry, *column);
            g_string_append_c(page, column[1] ? ',' : '\n');
        }
    }
    return g_string_free(page, false);
}
