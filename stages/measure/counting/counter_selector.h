/* From the selectors that a user wrote to the columns they stand for. Nothing is opened. */
#pragma once

#include "stages/measure/counting/counter_catalog.h"

#include <linux/perf_event.h>

typedef struct {
    char *name; /* as the selector spelt it */
    const Counter *counter;
    struct perf_event_attr attr; /* a tracepoint's lacks its id */
    EngineNarrowing narrowing;
    char *tracepoint; /* "syscalls/sys_enter_read" */
    char *absence;    /* why this host cannot count it, where that is already known */
} Selected;

/* An array of Selected. */
GPtrArray *selection_new(void);
/* Appends those columns of the selector that are not there yet. Fails if no host could count it. */
bool selection_add(GPtrArray *selection, const char *selector, GError **error);
const Selected *selection_find(const GPtrArray *selection, const char *name);
/* Whether it is meant to be a selector of one column: a generic name, or anything with a prefix or modifier. */
bool selector_is_single(const char *text);
/* The generic names and their aliases, borrowed. */
GPtrArray *selector_generic_names(void);
