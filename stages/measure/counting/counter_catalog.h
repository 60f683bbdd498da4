/* The generic names under `counters`: one catalog for commands, functions and windows. */
#pragma once

#include "stages/measure/counters/plan.h"
#include "stages/measure/loop/metric.h"

typedef enum {
    COUNTER_PERF,
    COUNTER_TRACEPOINT,
    COUNTER_TALLY,
    COUNTER_RATIO,     /* its first part over its second */
    COUNTER_SHORTFALL, /* the percentage by which its first part stays below its second */
} CounterSource;

typedef struct {
    const char *name, *alias;
    const char *unit, *stability;
    const char *help;
    CounterSource source;
    uint64_t config; /* a perf event's, or an EngineTally */
    uint32_t type;   /* a perf event's */
    const char *tracepoint;
    const char *parts[2];
    bool higher_is_better;
} Counter;

extern const Counter counter_catalog[]; /* ends with { 0 } */
/* What describes the events of the prefixes. */
extern const Counter counter_of_raw, counter_of_pfm, counter_of_syscall;

/* By name or alias; NULL if there is none. */
const Counter *counter_find(const char *name);
/* It is not yet marked as counted. */
Metric counter_metric(const Counter *counter, const char *name);
/* Appends a row for each metric that a manifest can name, for `engine list metrics`. */
void counter_catalog_list(Json *rows);
