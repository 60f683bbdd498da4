/* What the rows say of one subject in one cell. */
#pragma once

#include "engine/base/json.h"
#include "stages/measure/judge/statistics.h"

typedef struct {
    GPtrArray *columns; /* for each metric, a GArray of the doubles that runs gave */
    int64_t warmups, rounds;
} Series;

typedef struct {
    Series own, twin;
    char *skip_reason;
    char *failure;  /* the first run or oracle that failed; then it has no figures */
    bool unchecked; /* some run had no oracle, or one that could not read */
    bool per_iteration;
    char *oracle_reader, *oracle_note;
    Json *absent;    /* the first reason, by metric */
    Json *estimated; /* a set of metrics */
    Json *stamps;    /* by key, the set of its values */
    Json *notes;     /* a set */
} Entrant;

void entrant_init(Entrant *entrant, size_t metric_count);
void entrant_clear(Entrant *entrant);
/* `metrics` holds the descriptions from the header. */
bool entrant_take_run(Entrant *entrant, Series *series, const Json *row, const GPtrArray *metrics, GError **error);

static inline bool entrant_is_sound(const Entrant *entrant)
{
    return !entrant->skip_reason && !entrant->failure;
}

static inline Values values_of(const GArray *array)
{
    return (Values){ (const double *)(const void *)array->data, array->len };
}

static inline Values series_values(const Series *series, size_t metric)
{
    return values_of(series->columns->pdata[metric]);
}

/* The same, but empty unless every round gave one, so that they pair up with another arm's. */
Values series_by_round(const Series *series, size_t metric);
/* As a logarithm; NAN if it has none. */
double entrant_floor(const Entrant *entrant, size_t metric);
