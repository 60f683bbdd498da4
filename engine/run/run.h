/* One pass over a plan: what is known of each task, whether it was run or only looked at. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/run/lock.h"
#include "engine/run/programs.h"
#include "engine/store/store.h"

typedef enum {
    TASK_PENDING,
    TASK_RUNNING,
    TASK_RAN,
    TASK_CACHED,
    TASK_FAILED,
    TASK_SKIPPED,
} TaskState;

typedef enum {
    PIN_NONE,
    PIN_OUT_OF_DATE,
    PIN_APPLIES,
} PinState;

typedef struct {
    TaskState state;
    char *identity; /* the canonical JSON that `key` is the digest of; NULL until its inputs are known */
    Digest key;
    Digest pin_key; /* only where there is a lock to read or write */
    PinState pin;
    Artifact *outputs; /* in the recipe's order; NULL unless it has them all */
    Artifact *log;
    int64_t wall_ns;  /* of the execution that made the outputs */
    char *message;    /* why it failed or was skipped, mismatched or refused */
    char *node, *job; /* where Slurm ran it */
    bool mismatched;
    bool refused;
} Outcome;

/* What the tasks of one recipe have in common of their identities, as ready text; see key.c. */
typedef struct {
    const Recipe *recipe; /* NULL if it fits one task only */
    guint generation;     /* of the programs */
    Json *identity;
} Stencil;

typedef struct {
    const Plan *plan;
    GPtrArray *tasks; /* those selected */
    Store *store;
    Programs *programs;
    const Lock *lock;     /* may be NULL */
    bool writes_lock;     /* so pin keys are needed even without one */
    bool at_caller;       /* steps get the caller's folder and environment */
    GHashTable *sources;  /* Artifact by path */
    GHashTable *resolved; /* by Recipe, what its kind's `resolve` returned */
    Outcome *outcomes;    /* by Task.index */
    Stencil stencil;      /* of the task that was keyed last */
    GStrv own_files;      /* what runs write, which is part of no source or tool */
    int64_t started_ns;   /* since 1970 */
    bool unsteady;        /* a program changed while a step ran */
    int interrupted_by;   /* a signal, or 0 */
} Run;

/* Opens the store, resolves `tasks` and takes in their sources, so that all steps see them as of one time. */
Run *run_new(const Plan *plan, GPtrArray *tasks, const char *work, const char *results, StoreAccess access,
             GError **error);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

static inline Outcome *run_outcome(const Run *run, const Task *task)
{
    return &run->outcomes[task->index];
}

static inline const Json *run_resolved(const Run *run, const Task *task)
{
    return g_hash_table_lookup(run->resolved, task->recipe);
}

static inline bool task_measures(const Task *task)
{
    return task->step->kind->stage->measures;
}

/* The task whose record it takes as that of its rehearsal, or NULL. */
const Task *task_rehearsal(const Task *task);
/* The file name of each output. */
Json *task_output_files(const Task *task);
/* programs_of_task; but none at the caller's, where nothing is reused and a word may name a huge file. */
Json *run_programs(const Run *run, const Task *task, GError **error);
/* False while the task that makes it has no outputs. `producer` is the instance meant, for a gather. */
bool run_input(const Run *run, const Link *link, const Task *producer, Artifact *out_artifact);
/* Takes the outputs, log and findings of a result into the task's outcome; false if it lacks an output. */
bool run_accept_result(Run *run, const Task *task, const Json *result);
/* The same for a result from the index (may be NULL), but only if its objects are sound and meet the task's pin. */
bool run_reuse_result(Run *run, const Task *task, const Json *result);
void run_drop_result(Run *run, const Task *task);

/* No step failed and no signal came. */
bool run_ended_whole(const Run *run);
ExitCode run_exit_code(const Run *run);
const char *task_state_name(TaskState state);
