#include "engine/run/ledger.h"

#include "engine/base/clock.h"

#define FLUSH_INTERVAL_NS (3 * NS_PER_SECOND)

Json *ledger_find(const Ledger *ledger, const Task *task)
{
    const Store *store = ledger->run->store;
    const Digest *key = &run_outcome(ledger->run, task)->key;
    if (task_measures(task))
        return store->attempt ? attempt_find_measurement(store->attempt, task->id, key) : NULL;
    return task->recipe->cache ? index_find_result(store->index, key) : NULL;
}

static void note_object(const Ledger *ledger, const Json *event, const Artifact *artifact)
{
    Digest fingerprint;
    if (artifact && json_digest(json_get(event, "fingerprints"), object_name(artifact).text, &fingerprint))
        index_note_object(ledger->run->store->index, &fingerprint, artifact);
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

void ledger_close(Ledger *ledger)
{
    const Run *run = ledger->run;
    ledger_flush(ledger);
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        const Outcome *outcome = run_outcome(run, task);
        if (outcome->outputs)
            index_note_last(run->store->index, run->plan->manifest->name, task->id, outcome->identity,
                            outcome->wall_ns);
    }
    store_pause(run->store);
}
