/* Lays the selected cases of a step's programs out as cells and subjects.
 *
 * Several programs are compared with each other: each is a subject, and each NAME/VARIANT a cell. Within a single
 * program the variants are the subjects, and each name is a cell. */
#pragma once

#include "stages/measure/function/function_program.h"
#include "stages/measure/loop/bench.h"

typedef struct {
    const Json *listed; /* the case, as its program lists it; NULL if the subject has none in this cell */
    size_t index;       /* in that list */
} FunctionSlot;

/* Borrows the programs. */
typedef struct {
    GArray *cells;       /* BenchCell */
    GArray *subjects;    /* BenchSubject */
    GPtrArray *programs; /* the FunctionProgram of each subject */
    FunctionSlot *slots;
    bool has_windows, has_loops;
    bool compares_variants; /* of a single program */
} FunctionGrid;

/* `globs` (optional) selects cases; each must match one. */
bool function_grid_init(FunctionGrid *grid, const GPtrArray *programs, const Json *globs, GError **error);
void function_grid_clear(FunctionGrid *grid);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionGrid, function_grid_clear)

static inline FunctionSlot *function_grid_slot(const FunctionGrid *grid, size_t cell, size_t subject)
{
    return &grid->slots[cell * grid->subjects->len + subject];
}

/* Appends the cases' own metrics to `metrics`, and returns an object with the name that each got there. */
Json *function_grid_add_metrics(const FunctionGrid *grid, Json *metrics, GError **error);
