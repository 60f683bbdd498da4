/* Which tasks of a run may go next: those whose inputs exist, and of those with one key only the first. */
#pragma once

#include "engine/run/run.h"

typedef struct {
    const Task *task;
    guint unmet;          /* needs that have no outputs yet */
    GPtrArray *followers; /* Entries that need this one */
    GPtrArray *twins;     /* Entries with the same key, which wait for this one's result */
    Json *programs;       /* as they were when the job started */
    guint revision;       /* of the programs, when it was keyed */
    int fresh_starts;     /* with a new rehearsal, after its node was lost */
    bool is_repeated;     /* a rehearsal whose earlier result must not be resumed */
} Entry;

typedef struct {
    Run *run;
    Entry *entries;        /* by Task.index */
    GQueue to_examine;     /* their inputs exist */
    GQueue to_run;         /* not in the cache */
    GQueue to_measure;     /* newest first, so that a step follows its rehearsal at once */
    GHashTable *under_way; /* the Entry that makes each key */
} Agenda;

void agenda_init(Agenda *agenda, Run *run);
/* Also marks each task that has not ended as skipped, and says why. */
void agenda_close(Agenda *agenda);

/* For an entry that must run. One that `shares` waits instead for another with its key, if there is one. */
void agenda_enqueue(Agenda *agenda, Entry *entry, bool shares);
/* The entry no longer makes that key, so those that waited for it are examined again. */
void agenda_release_twins(Agenda *agenda, Entry *entry, const Digest *key);
/* After the entry's outcome is final. */
void agenda_finish(Agenda *agenda, Entry *entry);
/* Has the entry's rehearsal done again before it, and returns that; NULL if another step has used it. */
Entry *agenda_repeat_rehearsal(Agenda *agenda, Entry *entry);
