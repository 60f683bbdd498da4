/* What a replay counts. */
#pragma once

#include "engine/manifest/field.h"

typedef enum {
    COUNT_OPS,
    COUNT_COMPARED,
    COUNT_UNREPLAYABLE,
    COUNT_KEYS_COMPARED,
    COUNT_HASH_ONLY_ROWS,
    COUNT_MAPPINGS,
    COUNT_EXCEPTIONS,
    COUNT_GROWTHS,
    COUNT_COMPACTIONS,
    COUNT_MISMATCHES,
    COUNTER_COUNT,
} Counter;

/* For a field table, in that order. */
#define COUNTER_FIELDS                                                                                                 \
    { "ops", FIELD_INT, "The operations read.", .required = true },                                                    \
        { "compared", FIELD_INT, "Those run on the store, up to and with each tree's first divergence.",               \
          .required = true },                                                                                          \
        { "unreplayable", FIELD_INT, "Those that no store can run from the trace.", .required = true },                \
        { "keys_compared", FIELD_INT, "The number of keys, summed over the compared operations.", .required = true },  \
        { "hash_only_rows", FIELD_INT, "Those of them whose row is known by its hash only.", .required = true },       \
        { "mappings", FIELD_INT, "Compared inserts that returned in the trace.", .required = true },                   \
        { "exceptions", FIELD_INT, "Compared operations that threw in the trace.", .required = true },                 \
        { "growths", FIELD_INT, "Those in which the trace's payload grew.", .required = true },                        \
        { "compactions", FIELD_INT, "Those in which it was compacted.", .required = true },                            \
    {                                                                                                                  \
        "mismatch_count", FIELD_INT, "All mismatches, listed or not.", .required = true                                \
    }

extern const Field counter_fields[COUNTER_COUNT + 1];

void counters_add_to(Json *object, const int64_t *counters);
