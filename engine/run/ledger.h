/* Keeps the results of a run's steps for later runs, and finds those of earlier ones. A result that cannot be kept is
 * told of, and fails nothing. */
#pragma once

#include "engine/run/progress.h"

typedef struct {
    Run *run;
    Progress *progress;
    bool told_of_index;
} Ledger;

/* By the task's key: a cached result, or a measurement that is resumed. Otherwise NULL. */
Json *ledger_find(const Ledger *ledger, const Task *task);
/* `event` is the "done" from which the task's outcome was taken. */
void ledger_note(Ledger *ledger, const Task *task, const Json *event, bool reusable);
void ledger_flush(Ledger *ledger);
/* Returns in how many milliseconds the next is due, or -1. */
int ledger_flush_when_due(Ledger *ledger);
/* Flushes, and notes what each step was and how long it took, for `plan` and for estimates. */
void ledger_close(Ledger *ledger);
