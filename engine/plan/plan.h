/* A manifest expanded into a graph of tasks: one for each instance of each step. Making a plan checks everything
 * that can be checked without running or hashing anything. */
#pragma once

#include "engine/manifest/manifest.h"

/* Among the fields of a rehearsal that takes a source: what its own kind's `resolve` returned. */
#define RESOLVED_FIELD "resolved"

typedef struct Task Task;

typedef struct {
    const Node *name;
    GPtrArray *values;     /* scalar Nodes */
    GHashTable *positions; /* from a value's text to its index plus one */
} Axis;

typedef struct PlanStep {
    const Node *name;
    const Node *body;
    const Kind *kind;
    GPtrArray *needs;           /* PlanSteps that must come first */
    GPtrArray *inherits;        /* those whose axes it takes */
    GPtrArray *judges;          /* those that a judge is `of` */
    struct PlanStep *target;    /* the step that a rehearsal is `of` */
    struct PlanStep *rehearsal; /* and the way back */
    GPtrArray *axes;            /* in name order */
    GPtrArray *tasks;           /* the last axis varies fastest */
} PlanStep;

typedef struct {
    const char *name;
    const char *file;
    bool published;
} Output;

/* A step's fields with every name filled in. Instances share one where nothing in it depends on them. */
typedef struct {
    Json *fields;
    Json *rehearsed_fields;
    Json *vars; /* those that its commands mention */
    Json *env;
    GArray *outputs;      /* Output */
    GHashTable *words;    /* literal words of its commands */
    GHashTable *programs; /* from each program or folder that its fields name to whether it must exist */
    const Node *sources;  /* what FIELD_SOURCE fields name, or NULL */
    Where tools_where;
    int64_t timeout_ns; /* 0 for none */
    int threads;        /* 0 where not given */
    bool cache;
    bool deterministic;
} Recipe;

/* An input. Just one of `source`, `task` and `gathered` is set. */
typedef struct {
    const char *name;
    const char *file; /* under which the step sees it */
    const char *source;
    const Task *task;
    const PlanStep *gathered;
    const char *output; /* of `task` or of each task of `gathered` */
} Link;

struct Task {
    const char *id;    /* step[a=1,b=2] */
    const char *entry; /* its name in a gathered folder */
    guint index;       /* in the plan */
    const PlanStep *step;
    const Node **values; /* one for each of the step's axes */
    const Recipe *recipe;
    GArray *links;
    bool deterministic; /* it and all that it follows from */
};

typedef struct {
    Manifest *manifest;
    GHashTable *steps_by_name;
    GPtrArray *steps; /* each after those that it needs, else as written */
    GPtrArray *tasks; /* in the same order */
    GPtrArray *recipes;
    const Origin *inputs_origin;
} Plan;

/* Takes the manifest. */
Plan *plan_new(Manifest *manifest, GError **error);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* The tasks that `only` (optional, NULL-terminated) names by step or id, with all that they need, in the plan's
 * order. */
GPtrArray *plan_select(const Plan *plan, char *const *only, GError **error);
/* Lets each kind refuse its fields; see Kind.check. */
bool plan_check_kinds(const GPtrArray *tasks, const GPtrArray *switches, GError **error);

static inline const Link *task_link(const Task *task, guint index)
{
    return &g_array_index(task->links, Link, index);
}

static inline const Output *task_output(const Task *task, guint index)
{
    return &g_array_index(task->recipe->outputs, Output, index);
}

static inline bool task_has_command(const Task *task)
{
    return g_hash_table_size(task->recipe->words) > 0;
}

/* A restored manifest cannot tell what RESOLVED_FIELD was, so it is taken from the identity in the campaign. */
void task_restore_resolved(const Task *task, const Json *identity);
/* The output's position, or -1. */
int task_find_output(const Task *task, const char *name);
/* The tasks that it takes inputs from, one for each use. */
GPtrArray *task_needs(const Task *task);
/* Whether all that it reads is a path outside the store, such as a repository. Only its outputs can then travel. */
bool task_ingests(const Task *task);
Json *task_axes(const Task *task);
/* The STEP.OUTPUT behind each input that is no source. */
Json *task_origins(const Task *task);
/* Task.entry, from Task.id. */
char *task_entry_of_id(const char *id);
/* The path of an input or output as a command sees it. `side` is "in" or "out"; `file` is NULL for a gather. */
char *task_relative_path(const char *side, const char *name, const char *file);
