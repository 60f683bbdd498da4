#include "engine/campaign/view.h"

enum {
    PAGE_COLUMNS = 100,
    GAP_COLUMNS = 2,
    LEAST_WRAPPED_COLUMNS = 40,
};

static char *as_line(const char *text)
{
    return g_strdelimit(text_printable(text), "\n\t", ' ');
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (const char *next = text; *next; next = g_utf8_next_char(next)) {
        gunichar letter = g_utf8_get_char(next);
        width += g_unichar_iswide(letter) ? 2 : !g_unichar_iszerowidth(letter);
    }
    return width;
}

static void append_repeated(GString *page, char letter, size_t count)
{
    while (count-- > 0)
        g_string_append_c(page, letter);
}

static void end_line(GString *page)
{
    while (page->len > 0 && page->str[page->len - 1] == ' ')
        g_string_truncate(page, page->len - 1);
    g_string_append_c(page, '\n');
}

/* The page's last line already holds `indent` columns. */
static void append_wrapped(GString *page, const char *text, size_t indent)
{
    g_autofree char *line = as_line(text);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    size_t used = 0, room = MAX(PAGE_COLUMNS, indent + LEAST_WRAPPED_COLUMNS) - indent;
    for (char **word = words; *word; word++) {
        if (used > 0 && used + width_of(*word) > room) {
            end_line(page);
            append_repeated(page, ' ', indent);
            used = 0;
        }
        g_string_append_c(g_string_append(page, *word), ' ');
        used += width_of(*word) + 1;
    }
    end_line(page);
}

/* The last column wraps if it holds text. */
static void append_row(GString *page, const Block *table, const size_t *widths, void *const *cells)
{
    size_t used = 0;
    for (guint i = 0; i < table->columns->len; i++) {
        bool numeric = g_array_index(table->numeric, bool, i);
        if (widths[i] == 0)
            continue;
        if (i + 1 == table->columns->len && !numeric) {
            append_wrapped(page, cells[i], used);
            return;
        }
        g_autofree char *cell = as_line(cells[i]);
        size_t padding = widths[i] - width_of(cell);
        append_repeated(page, ' ', numeric ? padding : 0);
        g_string_append(page, cell);
        append_repeated(page, ' ', (numeric ? 0 : padding) + GAP_COLUMNS);
        used += widths[i] + GAP_COLUMNS;
    }
    end_line(page);
}

static void append_table(GString *page, const Block *table)
{
    guint count = table->columns->len;
    if (count == 0 || table->cells->len == 0)
        return;
    g_autofree size_t *widths = g_new0(size_t, count);
    for (guint i = 0; i < table->cells->len; i++) {
        g_autofree char *cell = as_line(table->cells->pdata[i]);
        widths[i % count] = MAX(widths[i % count], width_of(cell));
    }
    bool titled = false;
    for (guint i = 0; i < count; i++) {
        g_autofree char *title = as_line(table->columns->pdata[i]);
        widths[i] = widths[i] > 0 ? MAX(widths[i], width_of(title)) : 0;
        titled |= *title != '\0';
    }
    if (titled)
        append_row(page, table, widths, table->columns->pdata);
    for (guint i = 0; i + count <= table->cells->len; i += count)
        append_row(page, table, widths, table->cells->pdata + i);
}

static void append_heading(GString *page, const char *text)
{
    g_autofree char *line = as_line(text);
    g_string_append_printf(page, "%s\n", line);
    append_repeated(page, '-', MIN(width_of(line), PAGE_COLUMNS));
    end_line(page);
}

char *view_as_text(const View *view)
{
    GString *page = g_string_new(NULL);
    for (guint i = 0; i < view->blocks->len; i++) {
        const Block *block = view->blocks->pdata[i];
        const Block *before = i > 0 ? view->blocks->pdata[i - 1] : NULL;
        if (before && before->type != BLOCK_HEADING && (block->type != BLOCK_ITEM || before->type == BLOCK_TABLE))
            end_line(page);
        if (block->type == BLOCK_HEADING)
            append_heading(page, block->text);
        else if (block->type == BLOCK_TABLE)
            append_table(page, block);
        else if (block->type == BLOCK_ITEM)
            append_wrapped(g_string_append(page, "  - "), block->text, 4);
        else
            append_wrapped(page, block->text, 0);
    }
    return g_string_free(page, false);
}
