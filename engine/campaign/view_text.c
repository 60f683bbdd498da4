#include "engine/campaign/render.h"

enum {
    PAGE_COLUMNS = 100,
    GAP_COLUMNS = 2,
    LEAST_WRAPPED_COLUMNS = 40,
};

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
    g_autofree char *line = render_line(text);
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

/* Row -1 holds the titles. */
static const char *text_at(const Block *table, int row, guint column)
{
    return row < 0 ? table_column(table, column)->title : table_at(table, (guint)row, column)->text;
}

/* The last column wraps if it holds text. */
static void append_row(GString *page, const Block *table, const GArray *shown, const size_t *widths, int row)
{
    size_t used = 0;
    for (guint i = 0; i < shown->len; i++) {
        guint column = g_array_index(shown, guint, i);
        bool numeric = table_column(table, column)->type == COLUMN_NUMBER;
        if (column + 1 == table->columns->len && !numeric) {
            append_wrapped(page, text_at(table, row, column), used);
            return;
        }
        g_autofree char *cell = render_line(text_at(table, row, column));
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
    g_autoptr(GArray) shown = table_shown_columns(table, MEDIUM_TERMINAL);
    g_autofree size_t *widths = g_new0(size_t, shown->len);
    int rows = (int)table_rows(table);
    for (guint i = 0; i < shown->len; i++) {
        for (int row = -1; row < rows; row++) {
            g_autofree char *cell = render_line(text_at(table, row, g_array_index(shown, guint, i)));
            widths[i] = MAX(widths[i], width_of(cell));
        }
    }
    bool titled = false;
    for (guint column = 0; column < table->columns->len; column++)
        titled |= *text_at(table, -1, column) != '\0';
    for (int row = titled ? -1 : 0; shown->len > 0 && row < rows; row++)
        append_row(page, table, shown, widths, row);
}

static void append_heading(GString *page, const char *text)
{
    g_autofree char *line = render_line(text);
    g_string_append_printf(page, "%s\n", line);
    append_repeated(page, '-', MIN(width_of(line), PAGE_COLUMNS));
    end_line(page);
}

static void append_block(GString *page, const Block *block)
{
    if (block->type == BLOCK_HEADING || block->type == BLOCK_BANNER) {
        append_heading(page, block->text);
    } else if (block->cells) {
        append_table(page, block);
    } else if (block->chart) {
        g_autofree char *drawing = chart_as_text(block->chart);
        g_string_append(page, drawing);
    } else if (block->type == BLOCK_ITEM) {
        append_wrapped(g_string_append(page, "  - "), block->text, 4);
    } else {
        append_wrapped(page, block->text, 0);
    }
}

char *view_as_text(const View *view)
{
    GString *page = g_string_new(NULL);
    const Block *before = NULL;
    for (guint i = 0; i < view->blocks->len; i++) {
        const Block *block = view->blocks->pdata[i];
        if (block_is_only_drawn(block))
            continue;
        bool follows_heading = before && (before->type == BLOCK_HEADING || before->type == BLOCK_BANNER);
        if (before && !follows_heading && (block->type != BLOCK_ITEM || before->cells || before->chart))
            end_line(page);
        append_block(page, block);
        before = block;
    }
    return g_string_free(page, false);
}
