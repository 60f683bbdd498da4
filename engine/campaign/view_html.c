#include "engine/campaign/render.h"
#include "engine/campaign/svg.h"

enum {
    /* A topic's later parts start folded, and many of them as one. */
    OPEN_HEADINGS = 8,
    OPEN_ROWS = 40,
    LISTED_HEADINGS = 24,
    DIGEST_LIKE_LETTERS = 16,
    LONG_LETTERS = 32, /* a longer cell may wrap */
};

static void add_element(GString *page, const char *name, const char *class, const char *text)
{
    g_string_append_printf(page, class ? "<%s class=\"%s\">" : "<%s>", name, class);
    render_markup(page, text);
    g_string_append_printf(page, "</%s>", name);
}

static const char *cell_class(const Column *column, const char *text)
{
    if (column->type != COLUMN_TEXT)
        return column->type == COLUMN_PLOT ? "plot" : "number";
    if (strspn(text, "0123456789abcdef") >= DIGEST_LIKE_LETTERS)
        return "long digest";
    return g_utf8_strlen(text, (gssize)strlen(text)) > LONG_LETTERS ? "long" : "text";
}

static void add_cell(GString *page, const Column *column, const Cell *cell, const Axis *axis, bool labelled)
{
    /* Spaces that align figures in a terminal would only make them ragged here. */
    const char *unpadded = cell->text + strspn(cell->text, " ");
    const char *text = g_ascii_isalpha(*unpadded) ? cell->text : unpadded;
    g_string_append_printf(page, "<td class=\"%s\"", cell_class(column, cell->text));
    if (labelled && *column->title && *text && column->type != COLUMN_PLOT) {
        render_markup(g_string_append(page, " data-title=\""), column->title);
        g_string_append_c(page, '"');
    }
    g_string_append_c(page, '>');
    if (cell->mark)
        svg_mark(page, axis, cell->mark);
    else if (cell->tone && *cell->text)
        add_element(page, "span", format_short("tag %s", tone_class(cell->tone)).text, text);
    else
        render_markup(page, text);
    g_string_append(page, "</td>");
}

static void add_titles(GString *page, const Block *table, const GArray *shown, const Axis *axes)
{
    g_string_append(page, "<thead><tr>");
    for (guint i = 0; i < shown->len; i++) {
        const Column *column = table_column(table, g_array_index(shown, guint, i));
        g_string_append_printf(page, "<th class=\"%s\">", cell_class(column, ""));
        render_markup(page, column->title);
        if (column->type == COLUMN_PLOT)
            svg_ruler(page, &axes[i]);
        g_string_append(page, "</th>");
    }
    g_string_append(page, "</tr></thead>\n");
}

static void add_table(GString *page, const Block *table)
{
    g_autoptr(GArray) shown = table_shown_columns(table, MEDIUM_DRAWN_PAGE);
    g_autofree Axis *axes = g_new0(Axis, shown->len);
    bool titled = false;
    for (guint i = 0; i < shown->len; i++) {
        guint column = g_array_index(shown, guint, i);
        titled |= *table_column(table, column)->title || table_column(table, column)->type == COLUMN_PLOT;
        if (table_column(table, column)->type == COLUMN_PLOT)
            axes[i] = axis_of_column(table, column);
    }
    g_string_append_printf(page, "<div class=\"sheet\"><table%s>", titled ? "" : " class=\"facts\"");
    if (titled)
        add_titles(page, table, shown, axes);
    for (guint row = 0; row < table_rows(table); row++) {
        g_string_append(page, "<tr>");
        for (guint i = 0; i < shown->len; i++) {
            guint column = g_array_index(shown, guint, i);
            add_cell(page, table_column(table, column), table_at(table, row, column), &axes[i], i > 0);
        }
        g_string_append(page, "</tr>\n");
    }
    g_string_append(page, "</table></div>\n");
}

static void add_tiles(GString *page, const Block *tiles)
{
    g_string_append(page, "<dl class=\"tiles\">");
    for (guint row = 0; row < table_rows(tiles); row++) {
        const Cell *value = table_at(tiles, row, 1);
        add_element(g_string_append(page, "<div>"), "dt", NULL, table_at(tiles, row, 0)->text);
        add_element(page, "dd", format_short("value %s", tone_class(value->tone)).text, value->text);
        add_element(page, "dd", NULL, table_at(tiles, row, 2)->text);
        g_string_append(page, "</div>");
    }
    g_string_append(page, "</dl>\n");
}

static void add_block(GString *page, const Block *block)
{
    if (block->type == BLOCK_TABLE)
        add_table(page, block);
    else if (block->type == BLOCK_TILES)
        add_tiles(page, block);
    else if (block->type == BLOCK_CHART)
        svg_chart(page, block->chart);
    else if (block->type == BLOCK_GRAPH)
        svg_graph(page, block->nodes);
    else if (block->type == BLOCK_BANNER)
        add_element(page, "p", format_short("banner %s", tone_class(block->tone)).text, block->text);
    else
        add_element(page, block->type == BLOCK_ITEM ? "li" : "p", block->tone == TONE_MUTED ? "muted" : NULL,
                    block->text);
}

/* The tags round a run of blocks like this one, or NULL. */
static const char *const *wrapper_of(const Block *block)
{
    static const char *const list[] = { "<ul>", "</ul>\n" }, *const grid[] = { "<div class=\"charts\">", "</div>\n" };
    return block->type == BLOCK_ITEM ? list : block->chart && block->chart->small ? grid : NULL;
}

/* Adds the blocks from `first` on that are under one heading. Returns the number of the next. */
static guint add_part(GString *page, const GPtrArray *blocks, guint first)
{
    const Block *heading = ((const Block *)blocks->pdata[first])->heading;
    const char *const *open = NULL;
    for (guint i = first;; i++) {
        const Block *block = i < blocks->len ? blocks->pdata[i] : NULL;
        bool ends = !block || block->heading != heading;
        const char *const *wrapper = ends ? NULL : wrapper_of(block);
        if (wrapper != open)
            g_string_append_printf(page, "%s%s", open ? open[1] : "", wrapper ? wrapper[0] : "");
        if (ends)
            return i;
        open = wrapper;
        add_block(page, block);
    }
}

static int64_t count_headings(const GPtrArray *blocks)
{
    int64_t count = 0;
    for (guint i = 0; i < blocks->len; i++) {
        const Block *heading = ((const Block *)blocks->pdata[i])->heading;
        count += heading && (i == 0 || heading != ((const Block *)blocks->pdata[i - 1])->heading);
    }
    return count;
}

static guint count_rows(const GPtrArray *blocks, guint first, guint end)
{
    guint rows = 0;
    for (guint i = first; i < end; i++)
        rows += ((const Block *)blocks->pdata[i])->cells ? table_rows(blocks->pdata[i]) : 0;
    return rows;
}

static void add_topic(GString *page, const GPtrArray *blocks, Topic topic)
{
    g_string_append_printf(page, "<section id=\"part%d\">\n", topic);
    if (topic_title(topic))
        add_element(page, "h2", NULL, topic_title(topic));
    int64_t headings = 0, unlisted = count_headings(blocks) - LISTED_HEADINGS;
    for (guint next = 0, rows = 0; next < blocks->len;) {
        const Block *heading = ((const Block *)blocks->pdata[next])->heading;
        headings += heading != NULL;
        bool is_long = headings > OPEN_HEADINGS || (topic == TOPIC_TIMES && headings > 1 && rows > OPEN_ROWS);
        bool folded = heading && (topic == TOPIC_METRICS || is_long);
        if (heading && headings == LISTED_HEADINGS + 1)
            g_string_append_printf(page, "<details><summary>%s more</summary>\n", format_count(unlisted).text);
        if (folded)
            add_element(g_string_append(page, "<details>"), "summary", NULL, heading->text);
        else if (heading)
            add_element(page, topic_title(topic) ? "h3" : "h2", NULL, heading->text);
        guint first = next;
        next = add_part(page, blocks, first);
        rows += count_rows(blocks, first, next);
        g_string_append(page, folded ? "</details>\n" : "");
    }
    g_string_append(page, unlisted > 0 ? "</details></section>\n" : "</section>\n");
}

static void add_contents(GString *page, const View *view)
{
    g_string_append(page, "<nav>");
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        g_autoptr(GPtrArray) blocks = topic_blocks(view, topic, MEDIUM_DRAWN_PAGE);
        if (topic_title(topic) && blocks->len > 0)
            g_string_append_printf(page, "<a href=\"#part%d\">%s</a>", topic, topic_title(topic));
    }
    g_string_append(page, "</nav>");
}

char *view_as_html(const View *view)
{
    GString *page = g_string_new("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                                 "<meta http-equiv=\"Content-Security-Policy\" "
                                 "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n");
    add_element(page, "title", NULL, view->title);
    g_string_append_printf(page, "\n<style>\n%s</style></head>\n<body><main>\n<header>", html_style);
    add_element(page, "h1", NULL, view->title);
    if (view->subtitle)
        add_element(page, "p", "muted", view->subtitle);
    add_contents(page, view);
    g_string_append(page, "</header>\n");
    for (Topic topic = 0; topic < TOPIC_COUNT; topic++) {
        g_autoptr(GPtrArray) blocks = topic_blocks(view, topic, MEDIUM_DRAWN_PAGE);
        if (blocks->len > 0)
            add_topic(page, blocks, topic);
    }
    return g_string_free(g_string_append(page, "</main></body></html>\n"), false);
}
