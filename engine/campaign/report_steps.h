/* The steps of a record, each with all its instances as one: as a table, a graph and entries. */
#pragma once

#include "engine/campaign/campaign.h"
#include "engine/campaign/view.h"

typedef enum {
    STATE_RAN,
    STATE_CACHED,
    STATE_FAILED,
    STATE_SKIPPED,
    STATE_COUNT,
} StepState;

typedef struct {
    const Json *first, *end; /* `end` follows the last instance */
    int64_t states[STATE_COUNT];
    int64_t passed[STATE_COUNT]; /* the same without those that mismatched or refused */
    int64_t instances, mismatched, refused, pinned, outdated, wall_ns;
} StepGroup;

/* The instances of one step stand together in a record. `first` may be NULL. */
StepGroup step_group(const Json *first);
#define step_groups_each(group, steps)                                                                                 \
    for (StepGroup group = step_group(json_first(steps)); (group).first; (group) = step_group((group).end))

/* All of a record's steps as one group. */
StepGroup step_group_of_all(const Json *steps);
/* "2 ran, 1,000 cached" */
char *step_group_describe(const StepGroup *group);

void report_add_step_table(View *view, const Json *steps);
void report_add_step_graph(View *view, const Json *steps);
void report_add_step_entries(View *view, const Campaign *campaign);
