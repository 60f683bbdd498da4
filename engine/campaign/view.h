/* A report in no particular format: headings, paragraphs and tables of plain text. */
#pragma once

#include "engine/kind.h"

typedef enum {
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_ITEM, /* one point of a list */
    BLOCK_TABLE,
} BlockType;

typedef struct {
    BlockType type;
    char *text;
    GPtrArray *columns; /* titles */
    GArray *numeric;    /* bool for each column */
    GPtrArray *cells;   /* row after row */
} Block;

struct View {
    GPtrArray *blocks;
};

View *view_new(void);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

void view_add(View *view, BlockType type, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define view_heading(view, ...) view_add(view, BLOCK_HEADING, __VA_ARGS__)
#define view_paragraph(view, ...) view_add(view, BLOCK_PARAGRAPH, __VA_ARGS__)
#define view_item(view, ...) view_add(view, BLOCK_ITEM, __VA_ARGS__)

/* Give a table all its columns, then its cells from left to right and top to bottom. A column whose cells are all
 * empty is not shown. */
Block *view_table(View *view);
void table_text_column(Block *table, const char *title);
void table_number_column(Block *table, const char *title);
void table_cell(Block *table, const char *text); /* NULL is empty */

/* view_text.c: for a terminal or a plain file. */
char *view_as_text(const View *view);
