/* A report in no particular format: headings, paragraphs, tables and charts of plain text and numbers. Each format
 * escapes the text itself, so whoever fills a view never does. */
#pragma once

#include "engine/campaign/chart.h"
#include "engine/kind.h"

typedef enum {
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_ITEM, /* one point of a list */
    BLOCK_TABLE,
    BLOCK_BANNER, /* the verdict, in a few words */
    BLOCK_TILES,  /* a table of label, value and remark, which a page shows large */
    BLOCK_CHART,
    BLOCK_GRAPH,
} BlockType;

/* Text keeps the order in which blocks were added. A page (HTML, Markdown) gathers them by topic, each under the
 * heading that it followed. */
typedef enum {
    TOPIC_VERDICT,
    TOPIC_RATIOS,
    TOPIC_TIMES,
    TOPIC_GROWTH,
    TOPIC_MISMATCHES,
    TOPIC_RESULTS,
    TOPIC_EVIDENCE,
    TOPIC_METRICS,
    TOPIC_STEPS,
    TOPIC_PROVENANCE,
    TOPIC_COUNT,
} Topic;

typedef enum {
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_PLOT,
} ColumnType;

typedef struct {
    char *title;
    ColumnType type;
    Quantity quantity; /* of a plot */
    bool pages_only;
} Column;

typedef struct {
    char *text;
    Tone tone;
    Mark *mark;
} Cell;

typedef struct Block Block;
struct Block {
    BlockType type;
    char *text;
    Topic topic;
    const Block *heading; /* the one that it follows, or NULL */
    Tone tone;
    bool drawing_only; /* it explains a drawing, and is left out with it */
    GArray *columns;   /* Column */
    GArray *cells;     /* Cell, row after row */
    Chart *chart;
    GPtrArray *nodes; /* GraphNode */
};

struct View {
    GPtrArray *blocks;
    char *title, *subtitle; /* of a page */
    Topic topic;            /* of the blocks that are added next */
    const Block *heading;   /* the same */
    Json *entries;          /* an array (entry.h); NULL in a view that takes none, as they are large */
    GPtrArray *caveats, *hosts, *legends;
};

View *view_new(void);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

/* What is added next belongs to that topic, and to no heading yet. */
void view_begin(View *view, Topic topic);
Block *view_add(View *view, BlockType type, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define view_heading(view, ...) view_add(view, BLOCK_HEADING, __VA_ARGS__)
#define view_paragraph(view, ...) view_add(view, BLOCK_PARAGRAPH, __VA_ARGS__)
#define view_item(view, ...) view_add(view, BLOCK_ITEM, __VA_ARGS__)
void view_banner(View *view, Tone tone, const char *text);
/* Says, once, how to read a drawing; a format that draws nothing leaves it out. */
void view_legend(View *view, const char *text);
/* Why verdicts are no claim. A page gives the first few beside its banner, each once. */
void view_caveat(View *view, const char *text);
/* Where something was measured, for a page's provenance. */
void view_host(View *view, const char *text);
/* The view owns it. */
Chart *view_chart(View *view, const char *title, Quantity quantity);

/* Give a table all its columns, then its cells from left to right and top to bottom. A column whose cells are all
 * empty is not shown. */
Block *view_table(View *view);
void table_text_column(Block *table, const char *title);
void table_number_column(Block *table, const char *title);
/* Numbers that a terminal has no room for. */
void table_page_column(Block *table, const char *title);
/* Its marks share one logarithmic axis. */
void table_plot_column(Block *table, const char *title, Quantity quantity);
void table_cell(Block *table, const char *text); /* NULL is empty */
void table_toned_cell(Block *table, const char *text, Tone tone);
/* `text` stands in for the mark where nothing can be drawn. A mark without a positive value is left out. */
void table_plot_cell(Block *table, const char *text, const Mark *mark);

Block *view_tiles(View *view);
void tiles_add(Block *tiles, const char *label, const char *value, Tone tone, const char *remark);

/* view_text.c: for a terminal or a plain file. */
char *view_as_text(const View *view);
/* view_html.c: one page that needs no other file and has no script. */
char *view_as_html(const View *view);
/* view_markdown.c: for a comment on a pull request, and short enough for one. */
char *view_as_markdown(const View *view);
/* view_csv.c, view_junit.c: its entries. */
char *view_as_csv(const View *view);
char *view_as_junit(const View *view);
