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
    bool shows_mde; /* comparisons give it a column */
} Page;

Page page_of(const Json *summary, View *view);

/* These two give the columns and the cells that say what a row is about. `item` is a cell or a comparison. */
Block *page_start_table(const Page *page);
void page_start_row(const Page *page, Block *table, const Json *item);

/* Each is empty where the cell has none. */
ShortText page_share(double share);
double page_floor(const Json *cell); /* NAN */
ShortText page_memory(const Json *cell);
const char *page_oracle(const Json *cell);

/* All that follows the table of times: other metrics, comparisons and notes. */
void page_add_details(const Page *page);
void page_add_evidence(const Page *page);
