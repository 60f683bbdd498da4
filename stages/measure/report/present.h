/* The parts of bench_present, for a kind that arranges a report of its own. */
#pragma once

#include "engine/campaign/view.h"

/* One summary on its way into a view. */
typedef struct {
    const Json *summary;
    const Json *cells;
    View *view;
    bool names_cells, names_subjects; /* what all rows share gets no column */
    const char *only_subject;
    bool shares_axis; /* distributions are drawn in time, and not each round its own median */
    bool shows_mde;   /* comparisons give it a column */
} Page;

/* Adds the heading, unless `id` is NULL, and the entries. */
Page page_begin(View *view, const char *id, const Json *summary);

/* These two give the columns and the cells that say what a row is about. `item` is a cell or a comparison. */
Block *page_start_table(const Page *page);
void page_start_row(const Page *page, Block *table, const Json *item);

/* Each is empty where the cell has none. */
ShortText page_share(double share);
double page_floor(const Json *cell); /* NAN */
ShortText page_memory(const Json *cell);
void page_oracle_cell(Block *table, const Json *cell);

/* These two give the column of distributions, and one cell of it. Text shows `bars`, which may be NULL. */
void page_distribution_column(const Page *page, Block *table);
void page_distribution_cell(const Page *page, Block *table, const Json *cell, const char *bars);

/* All that follows the table of times: other metrics, comparisons and notes. The topic is then the evidence. */
void page_add_details(const Page *page);
void page_add_evidence(const Page *page);
