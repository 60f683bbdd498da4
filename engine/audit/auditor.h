/* The passes of an audit, in the order in which it makes them. For engine/audit alone. */
#pragma once

#include "engine/audit/audit.h"
#include "engine/campaign/step_index.h"
#include "engine/plan/plan.h"

typedef struct {
    const Campaign *campaign;
    const AuditRules *rules;
    StepIndex steps;
    GHashTable *places; /* see auditor_place */
    Json *problems, *unchecked;
    struct {
        int64_t files, bytes, keys, pins, results, verdicts;
    } checked;
} Auditor;

/* `step` may be NULL. */
void auditor_note(Json *list, const Json *step, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define auditor_refuse(auditor, ...) auditor_note((auditor)->problems, __VA_ARGS__)
#define auditor_skip(auditor, ...) auditor_note((auditor)->unchecked, __VA_ARGS__)

/* For json_diff: refuses each place at which `subject` differs from `source`. */
typedef struct {
    Auditor *auditor;
    const Json *step;
    const char *subject, *source;
} Contradiction;
void auditor_refuse_difference(const char *path, const Json *stated, const Json *derived, void *contradiction);

/* The path of a copy that audit_files found to have the right digest, or NULL. */
const char *auditor_place(const Auditor *auditor, const Artifact *artifact);

/* files.c: reads every byte. `statement` may be NULL. */
void audit_files(Auditor *auditor, const Json *statement);
/* steps.c: keys, the ties between steps, pins and the status. */
void audit_steps(Auditor *auditor);
/* recipes.c: plans the campaign's manifest anew and holds the steps against it. NULL if that cannot be done. */
Plan *audit_recipes(Auditor *auditor);
/* results.c: summaries and verdicts. `plan` may be NULL. */
void audit_results(Auditor *auditor, const Plan *plan);
