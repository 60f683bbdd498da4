#include "engine/campaign/entry.h"
#include "engine/campaign/render.h"

#include "engine/base/text.h"

/* A spreadsheet runs what starts like a formula, even in quotes. Some split at semicolons, so those are quoted too. */
void render_csv(GString *page, const char *text)
{
    g_autoptr(GString) cell = g_string_new(text);
    if (strspn(text + strspn(text, " "), "=+-@\t\r") > 0 && !parse_number(text, &(double){ 0 }))
        g_string_prepend_c(cell, '\'');
    if (strpbrk(text, ",;\"\r\n")) {
        g_string_replace(cell, "\"", "\"\"", 0);
        g_string_append_c(g_string_prepend_c(cell, '"'), '"');
    }
    g_string_append(page, cell->str);
}

static void add_text(GString *page, const char *text)
{
    g_autofree char *line = render_line(text);
    render_csv(page, line);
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
