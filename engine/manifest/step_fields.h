/* The fields that the core gives to steps, whatever their kind. */
#pragma once

#include "engine/kind.h"

extern const Field common_step_fields[];
extern const Field range_fields[];

enum {
    MAX_STEP_TABLES = 6,
};

typedef struct {
    const Field *tables[MAX_STEP_TABLES]; /* NULL-terminated */
} StepTables;

/* Every table that applies to a step of this kind: first those particular to it, last common_step_fields. */
StepTables step_tables(const Kind *kind);
