/* The passes of plan_new, in the order in which it calls them. For engine/plan alone. */
#pragma once

#include "engine/plan/plan.h"

/* graph.c: finds each step's kind and what it needs, and puts the steps in order. */
bool graph_build(Plan *plan, GError **error);
void plan_step_free(void *data);

/* What one value of `inputs` or `gather` names: a step's output, or else a path. */
typedef struct {
    const Node *node; /* resolved */
    PlanStep *step;
    const char *output;
} Reference;

bool graph_read_reference(const Plan *plan, Scope *scope, const Node *key, const Node *value, Reference *out_reference,
                          GError **error);
/* The members of `inputs` or `gather`, which a rehearsal takes from its target. May be NULL. */
const Node *graph_inputs(const PlanStep *step, const char *field);

/* matrix.c: gives the step its axes and a task for each combination of their values. */
bool matrix_expand(Plan *plan, PlanStep *step, GError **error);
/* The instance of `step` whose axes agree with those of `task`. */
const Task *matrix_match(const PlanStep *step, const Task *task);
/* Makes `values` a map from the task's axes to its values. */
void matrix_fill_values(const Task *task, Node *values);

/* links.c and recipe.c: give a task its inputs, then its recipe. */
bool links_make(Plan *plan, Task *task, Scope *scope, GError **error);
bool links_add_sources(Plan *plan, Task *task, const Node *sources, GError **error);
Recipe *recipe_new(const Plan *plan, const Task *task, Scope *scope, GError **error);
/* The output of that name, or an error at `where`. */
Output *recipe_need_output(const Recipe *recipe, const PlanStep *step, const char *name, const Where *where,
                           GError **error);
void recipe_free(void *data);
