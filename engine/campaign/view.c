#include "engine/campaign/view.h"

static void block_free(void *data)
{
    Block *block = data;
    g_free(block->text);
    if (block->type == BLOCK_TABLE) {
        g_ptr_array_unref(block->columns);
        g_array_unref(block->numeric);
        g_ptr_array_unref(block->cells);
    }
    g_free(block);
}

View *view_new(void)
{
    View *view = g_new(View, 1);
    view->blocks = g_ptr_array_new_with_free_func(block_free);
    return view;
}

void view_free(View *view)
{
    g_ptr_array_unref(view->blocks);
    g_free(view);
}

void view_add(View *view, BlockType type, const char *format, ...)
{
    Block *block = g_new(Block, 1);
    va_list arguments;
    va_start(arguments, format);
    *block = (Block){ type, g_strdup_vprintf(format, arguments) };
    va_end(arguments);
    g_ptr_array_add(view->blocks, block);
}

Block *view_table(View *view)
{
    Block *table = g_new(Block, 1);
    *table = (Block){
        .type = BLOCK_TABLE,
        .columns = g_ptr_array_new_with_free_func(g_free),
        .numeric = g_array_new(false, false, sizeof(bool)),
        .cells = g_ptr_array_new_with_free_func(g_free),
    };
    g_ptr_array_add(view->blocks, table);
    return table;
}

static void add_column(Block *table, const char *title, bool numeric)
{
    g_ptr_array_add(table->columns, g_strdup(title));
    g_array_append_val(table->numeric, numeric);
}

void table_text_column(Block *table, const char *title)
{
    add_column(table, title, false);
}

void table_number_column(Block *table, const char *title)
{
    add_column(table, title, true);
}

void table_cell(Block *table, const char *text)
{
    g_ptr_array_add(table->cells, g_strdup(text ? text : ""));
}
