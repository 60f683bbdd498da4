#include "engine/run/ledger.h"

#include "engine/base/clock.h"

#define FLUSH_INTERVAL_NS (3 * NS_PER_SECOND)
#define MARKS_SUBJECT "/marks" /* no campaign has such a name */

Json *ledger_find(const Ledger *ledger, const Task *task)
{
    const Store *store = ledger->run->store;
    const Digest *key = &run_outcome(ledger->run, task)->key;
    if (task_measures(task))
        return store->attempt ? attempt_find_measurement(store->attempt, task->id, key) : NULL;
    return task->recipe->cache ? index_find_result(store->index, key) : NULL;
}

static void note_object(const Ledger *ledger, const Json *event, Artifact *artifact)
{
    if (artifact && json_digest(json_get(event, "fingerprints"), object_name(artifact).text, &artifact->fingerprint))
        index_note_object(ledger->run->store->index, artifact);
}

void ledger_note(Ledger *ledger, const Task *task, const Json *event, bool reusable)
{
    Store *store = ledger->run->store;
    const Outcome *outcome = run_outcome(ledger->run, task);
    for (guint i = 0; i < task->recipe->outputs->len; i++)
        note_object(ledger, event, &outcome->outputs[i]);
    note_object(ledger, event, outcome->log);
    g_autoptr(Json) result = cJSON_Duplicate(event, true);
    cJSON_DeleteItemFromObjectCaseSensitive(result, "event");
    cJSON_DeleteItemFromObjectCaseSensitive(result, "fingerprints");
    /* A mismatch may come of a timeout or a crash that will not happen again. */
    if (task->recipe->cache && reusable && !outcome->mismatched)
        store_note_result(store, &outcome->key, result);
    if (!task_measures(task) || !store->attempt)
        return;
    ledger_flush(ledger);
    g_autoptr(GError) error = NULL;
    if (!attempt_note_measurement(store->attempt, task->id, &outcome->key, result, &error))
        progress_note(ledger->progress, task, "--resume could not keep it: %s", error->message);
}

void ledger_flush(Ledger *ledger)
{
    g_autoptr(GError) error = NULL;
    if (store_flush(ledger->run->store, &error) || ledger->told_of_index)
        return;
    progress_note(ledger->progress, NULL, "later runs may have to repeat some work: %s", error->message);
    ledger->told_of_index = true;
}

int ledger_flush_when_due(Ledger *ledger)
{
    int64_t since_ns = index_unflushed_since_ns(ledger->run->store->index);
    int64_t left_ns = since_ns + FLUSH_INTERVAL_NS - monotonic_ns();
    if (since_ns && left_ns <= 0)
        ledger_flush(ledger);
    return since_ns && left_ns > 0 ? (int)(left_ns / NS_PER_MS) + 1 : -1;
}

/* Tells whether a step's hint would be the same as before. */
static uint64_t mark_of(const Task *task, const Outcome *outcome)
{
    uint64_t mark;
    memcpy(&mark, &outcome->key, sizeof mark);
    return outcome->outputs ? mark ^ (uint64_t)g_str_hash(task->id) << 32 ^ (uint64_t)outcome->wall_ns : 0;
}

/* The marks of the last run's tasks, in their order, spare a look-up for each hint that stays. */
static void note_last_of_all(const Run *run)
{
    Index *index = run->store->index;
    const char *campaign = run->plan->manifest->name;
    g_autoptr(GBytes) hint = index_find_hint(index, MARKS_SUBJECT, campaign);
    size_t size = 0;
    const uint64_t *before = hint ? g_bytes_get_data(hint, &size) : NULL;
    g_autofree uint64_t *marks = g_new(uint64_t, run->tasks->len + 1);
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        const Outcome *outcome = run_outcome(run, task);
        marks[i] = mark_of(task, outcome);
        if (outcome->outputs && (i >= size / sizeof *before || before[i] != marks[i]))
            index_note_last(index, campaign, task->id, outcome->identity, outcome->wall_ns);
    }
    index_note_hint(index, MARKS_SUBJECT, campaign, marks, run->tasks->len * sizeof *marks);
}

void ledger_close(Ledger *ledger)
{
    ledger_flush(ledger);
    note_last_of_all(ledger->run);
    store_pause(ledger->run->store);
}
