#include "stages/cbst/replay/field_set.h"

#define SWITCH(name, help)                                                                                             \
    {                                                                                                                  \
        name, FIELD_BOOL, help, .fallback = "false"                                                                    \
    }

static const Field fields[] = {
    SWITCH("exception_type", "The type of an exception."),
    SWITCH("mapping", "The keys that an insert gives its items."),
    SWITCH("compact_return", "What a compact returns."),
    SWITCH("growth", "Whether the payload grew."),
    SWITCH("compaction", "Whether the payload was compacted, as inferred from the state."),
    SWITCH("bins", "The kernel launches by degree bin, where recorded."),
    SWITCH("fixed_size", "The payload's capacity."),
    SWITCH("num_records", "The record count."),
    SWITCH("initial_payload_size", "The bump pointer."),
    SWITCH("alignment", "The alignment of surplus rows."),
    SWITCH("scratch_items", "The scratch's capacity in items."),
    SWITCH("scratch_payload", "The scratch's capacity in values."),
    SWITCH("device_bytes", "The bytes on the device, where recorded."),
    SWITCH("d", "The number of dead keys."),
    SWITCH("before", "Those of the eight above that are compared, also before each operation."),
    SWITCH("subtree_avail", "The dead nodes of each subtree."),
    SWITCH("avail", "Whether each key is dead."),
    SWITCH("length", "The slots of each key's first segment."),
    SWITCH("size", "The bump pointer when each key was made."),
    SWITCH("occupancy", "The values in each key's last segment."),
    SWITCH("tail_capacity", "The values that this segment can hold."),
    SWITCH("value", "The offset of each key's first segment."),
    SWITCH("tail_base", "The offset of its last."),
    SWITCH("segments", "The segments of each row."),
    SWITCH("row_len", "The values of each row, counted."),
    SWITCH("terminated", "Whether each row has an end mark."),
    SWITCH("row", "Each row, as a multiset."),
    SWITCH("row_order", "Each row, in order."),
    { "ordered_datasets", FIELD_LIST, "The datasets, in any letter case, whose rows `row` compares in order.",
      .element = &(const Field){ "dataset", FIELD_TEXT } },
    { 0 },
};

const Section cbst_field_set_section = { "field_sets", "field set", "replay/cbst", fields };

CbstFieldSet cbst_field_set_read(const Json *entry)
{
    CbstFieldSet set = {
        .exception_type = json_bool(entry, "exception_type"),
        .mapping = json_bool(entry, "mapping"),
        .compact_return = json_bool(entry, "compact_return"),
        .growth = json_bool(entry, "growth"),
        .compaction = json_bool(entry, "compaction"),
        .bins = json_bool(entry, "bins"),
        .before = json_bool(entry, "before"),
        .subtree_avail = json_bool(entry, "subtree_avail"),
        .row = json_bool(entry, "row") || json_bool(entry, "row_order"),
        .row_order = json_bool(entry, "row_order"),
        .ordered_datasets = json_get(entry, "ordered_datasets"),
    };
    for (int i = 0; i < SCALAR_COUNT; i++)
        set.scalars[i] = json_bool(entry, trace_scalar_names[i]);
    for (int i = 0; i < COLUMN_COUNT; i++)
        set.columns[i] = json_bool(entry, trace_column_names[i]);
    return set;
}

bool cbst_field_set_orders(const CbstFieldSet *set, const char *dataset)
{
    json_each (name, set->ordered_datasets)
        if (g_ascii_strcasecmp(name->valuestring, dataset) == 0)
            return true;
    return set->row_order;
}
