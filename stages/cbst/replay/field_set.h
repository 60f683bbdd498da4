/* What a replay compares, as catalog data. The key list, and whether an operation threw, are always compared. */
#pragma once

#include "engine/manifest/field.h"
#include "stages/cbst/trace/format.h"

#define CBST_DEFAULT_FIELD_SET "exact"

/* Its shipped entries are in builtin:field_sets. */
extern const Section cbst_field_set_section;

typedef struct {
    bool exception_type, mapping, compact_return, growth, compaction, bins;
    bool scalars[SCALAR_COUNT], before;
    bool subtree_avail, columns[COLUMN_COUNT], row, row_order;
    const Json *ordered_datasets;
} CbstFieldSet;

/* From a bound entry of that section, which it borrows. */
CbstFieldSet cbst_field_set_read(const Json *entry);
bool cbst_field_set_orders(const CbstFieldSet *set, const char *dataset);
