#include "engine/campaign/view.h"

enum {
    MAX_CAVEATS = 4,
    MAX_HOSTS = 20,
};

static void block_free(void *data)
{
    Block *block = data;
    g_free(block->text);
    g_clear_pointer(&block->columns, g_array_unref);
    g_clear_pointer(&block->cells, g_array_unref);
    g_clear_pointer(&block->chart, chart_free);
    g_clear_pointer(&block->nodes, g_ptr_array_unref);
    g_free(block);
}

View *view_new(void)
{
    View *view = g_new0(View, 1);
    view->blocks = g_ptr_array_new_with_free_func(block_free);
    view->caveats = g_ptr_array_new_with_free_func(g_free);
    view->hosts = g_ptr_array_new_with_free_func(g_free);
    view->legends = g_ptr_array_new();
    return view;
}

void view_free(View *view)
{
    g_ptr_array_unref(view->blocks);
    g_ptr_array_unref(view->caveats);
    g_ptr_array_unref(view->hosts);
    g_ptr_array_unref(view->legends);
    cJSON_Delete(view->entries);
    g_free(view->title);
    g_free(view->subtitle);
    g_free(view);
}

void view_begin(View *view, Topic topic)
{
    view->topic = topic;
    view->heading = NULL;
}

static Block *add_block(View *view, BlockType type)
{
    Block *block = g_new(Block, 1);
    *block = (Block){ type, .topic = view->topic, .heading = view->heading };
    if (type == BLOCK_HEADING)
        view->heading = block;
    g_ptr_array_add(view->blocks, block);
    return block;
}

Block *view_add(View *view, BlockType type, const char *format, ...)
{
    Block *block = add_block(view, type);
    va_list arguments;
    va_start(arguments, format);
    block->text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return block;
}

void view_banner(View *view, Tone tone, const char *text)
{
    view_add(view, BLOCK_BANNER, "%s", text)->tone = tone;
}

static void add_once(GPtrArray *texts, guint most, const char *text)
{
    if (texts->len < most && !names_contain(texts, text))
        g_ptr_array_add(texts, g_strdup(text));
}

void view_caveat(View *view, const char *text)
{
    add_once(view->caveats, MAX_CAVEATS, text);
}

void view_host(View *view, const char *text)
{
    add_once(view->hosts, MAX_HOSTS, text);
}

Chart *view_chart(View *view, const char *title, Quantity quantity)
{
    return add_block(view, BLOCK_CHART)->chart = chart_new(title, quantity);
}

static void column_clear(void *column)
{
    g_free(((Column *)column)->title);
}

static void cell_clear(void *data)
{
    Cell *cell = data;
    g_free(cell->text);
    g_free(cell->mark);
}

Block *view_table(View *view)
{
    Block *table = add_block(view, BLOCK_TABLE);
    table->columns = g_array_new(false, false, sizeof(Column));
    table->cells = g_array_new(false, false, sizeof(Cell));
    g_array_set_clear_func(table->columns, column_clear);
    g_array_set_clear_func(table->cells, cell_clear);
    return table;
}

void table_text_column(Block *table, const char *title)
{
    g_array_append_vals(table->columns, &(Column){ g_strdup(title), COLUMN_TEXT }, 1);
}

void table_number_column(Block *table, const char *title)
{
    g_array_append_vals(table->columns, &(Column){ g_strdup(title), COLUMN_NUMBER }, 1);
}

void table_page_column(Block *table, const char *title)
{
    g_array_append_vals(table->columns, &(Column){ g_strdup(title), COLUMN_NUMBER, .pages_only = true }, 1);
}

void table_plot_column(Block *table, const char *title, Quantity quantity)
{
    g_array_append_vals(table->columns, &(Column){ g_strdup(title), COLUMN_PLOT, quantity }, 1);
}

void table_toned_cell(Block *table, const char *text, Tone tone)
{
    g_array_append_vals(table->cells, &(Cell){ g_strdup(text ? text : ""), tone }, 1);
}

void table_cell(Block *table, const char *text)
{
    table_toned_cell(table, text, TONE_NONE);
}

void table_plot_cell(Block *table, const char *text, const Mark *mark)
{
    table_cell(table, text);
    if (mark->value > 0 && isfinite(mark->value))
        g_array_index(table->cells, Cell, table->cells->len - 1).mark = g_memdup2(mark, sizeof *mark);
}

Block *view_tiles(View *view)
{
    Block *tiles = view_table(view);
    tiles->type = BLOCK_TILES;
    for (int i = 0; i < 3; i++)
        table_text_column(tiles, "");
    return tiles;
}

void tiles_add(Block *tiles, const char *label, const char *value, Tone tone, const char *remark)
{
    table_cell(tiles, label);
    table_toned_cell(tiles, value, tone);
    table_cell(tiles, remark);
}

void view_legend(View *view, const char *text)
{
    if (names_contain(view->legends, text))
        return;
    Block *legend = view_paragraph(view, "%s", text);
    g_ptr_array_add(view->legends, legend->text);
    legend->tone = TONE_MUTED;
    legend->drawing_only = true;
}
