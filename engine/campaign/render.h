/* What the formats of a view share. */
#pragma once

#include "engine/campaign/view.h"

/* One line of valid UTF-8. Characters that steer a terminal, reorder text or are not XML are spelt out. */
char *render_line(const char *text);
/* The same, cut to at most that many letters. */
char *render_clipped(const char *text, long letters);
/* Appends it as the text of an element, or the value of an attribute, in HTML or XML. */
void render_markup(GString *page, const char *text);
/* Appends it as a cell of CSV that a spreadsheet takes as text, or as the number that it is. */
void render_csv(GString *page, const char *text);

typedef enum {
    MEDIUM_TERMINAL,
    MEDIUM_PAGE,
    MEDIUM_DRAWN_PAGE,
} Medium;

/* NULL for the verdict, which needs none. */
const char *topic_title(Topic topic);
/* Borrowed pointers, without headings and empty tables. */
GPtrArray *topic_blocks(const View *view, Topic topic, Medium medium);

/* It is a drawing that a table repeats, or explains one, so a format that draws nothing leaves it out. */
static inline bool block_is_only_drawn(const Block *block)
{
    return block->drawing_only || block->nodes || (block->chart && block->chart->small);
}

static inline guint table_rows(const Block *table)
{
    return table->columns->len > 0 ? table->cells->len / table->columns->len : 0;
}

static inline const Column *table_column(const Block *table, guint column)
{
    return &g_array_index(table->columns, Column, column);
}

static inline const Cell *table_at(const Block *table, guint row, guint column)
{
    return &g_array_index(table->cells, Cell, row * table->columns->len + column);
}

/* The numbers (guint) of the columns that have something to show there. */
GArray *table_shown_columns(const Block *table, Medium medium);

/* chart_text.c: lines of characters, with nothing of the user's in them but the names of two places. */
char *chart_as_text(const Chart *chart);
/* view_style.c */
extern const char html_style[];
