#include "engine/run/agenda.h"

void agenda_init(Agenda *agenda, Run *run)
{
    *agenda = (Agenda){ run, g_new0(Entry, run->plan->tasks->len), .under_way = digest_table_new(NULL) };
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        g_autoptr(GPtrArray) needs = task_needs(task);
        Entry *entry = &agenda->entries[task->index];
        *entry = (Entry){ task, needs->len };
        for (guint j = 0; j < needs->len; j++) {
            Entry *need = &agenda->entries[((const Task *)needs->pdata[j])->index];
            if (!need->followers)
                need->followers = g_ptr_array_new();
            g_ptr_array_add(need->followers, entry);
        }
        if (needs->len == 0)
            g_queue_push_tail(&agenda->to_examine, entry);
    }
}

static char *explain_skip(const Run *run, const Task *task)
{
    g_autoptr(GPtrArray) needs = run->interrupted_by ? NULL : task_needs(task);
    for (guint i = 0; needs && i < needs->len; i++) {
        const Task *need = needs->pdata[i];
        const Outcome *outcome = run_outcome(run, need);
        if (!outcome->outputs || outcome->refused)
            return g_strdup_printf("it needs %s, which %s", need->id,
                                   outcome->refused                ? "refused"
                                   : outcome->state == TASK_FAILED ? "failed"
                                                                   : "did not run");
    }
    return g_strdup(run->interrupted_by ? "interrupted" : "another step failed; --keep-going would run this one");
}

void agenda_close(Agenda *agenda)
{
    Run *run = agenda->run;
    for (guint i = 0; i < run->tasks->len; i++) {
        const Task *task = run->tasks->pdata[i];
        Outcome *outcome = run_outcome(run, task);
        if (outcome->state == TASK_PENDING || outcome->state == TASK_RUNNING) {
            outcome->state = TASK_SKIPPED;
            outcome->message = explain_skip(run, task);
        }
        Entry *entry = &agenda->entries[task->index];
        g_clear_pointer(&entry->followers, g_ptr_array_unref);
        g_clear_pointer(&entry->twins, g_ptr_array_unref);
        g_clear_pointer(&entry->programs, cJSON_Delete);
    }
    g_queue_clear(&agenda->to_examine);
    g_queue_clear(&agenda->to_run);
    g_queue_clear(&agenda->to_measure);
    g_hash_table_unref(agenda->under_way);
    g_free(agenda->entries);
}

void agenda_enqueue(Agenda *agenda, Entry *entry, bool shares)
{
    const Digest *key = &run_outcome(agenda->run, entry->task)->key;
    Entry *maker = shares ? g_hash_table_lookup(agenda->under_way, key) : NULL;
    if (maker) {
        if (!maker->twins)
            maker->twins = g_ptr_array_new();
        g_ptr_array_add(maker->twins, entry);
    } else if (task_measures(entry->task)) {
        bool rehearsed = entry->task->step->rehearsal != NULL;
        (rehearsed ? g_queue_push_head : g_queue_push_tail)(&agenda->to_measure, entry);
    } else {
        if (shares)
            g_hash_table_insert(agenda->under_way, g_memdup2(key, sizeof *key), entry);
        g_queue_push_tail(&agenda->to_run, entry);
    }
}

void agenda_release_twins(Agenda *agenda, Entry *entry, const Digest *key)
{
    if (g_hash_table_lookup(agenda->under_way, key) == entry)
        g_hash_table_remove(agenda->under_way, key);
    for (guint i = 0; entry->twins && i < entry->twins->len; i++)
        g_queue_push_tail(&agenda->to_examine, entry->twins->pdata[i]);
    g_clear_pointer(&entry->twins, g_ptr_array_unref);
}

void agenda_finish(Agenda *agenda, Entry *entry)
{
    const Outcome *outcome = run_outcome(agenda->run, entry->task);
    agenda_release_twins(agenda, entry, &outcome->key);
    for (guint i = 0; outcome->outputs && !outcome->refused && entry->followers && i < entry->followers->len; i++) {
        Entry *follower = entry->followers->pdata[i];
        if (--follower->unmet == 0)
            g_queue_push_tail(&agenda->to_examine, follower);
    }
}

Entry *agenda_repeat_rehearsal(Agenda *agenda, Entry *entry)
{
    Entry *rehearsal = &agenda->entries[task_rehearsal(entry->task)->index];
    for (guint i = 0; i < rehearsal->followers->len; i++)
        if (rehearsal->followers->pdata[i] != entry && ((Entry *)rehearsal->followers->pdata[i])->unmet == 0)
            return NULL;
    for (guint i = 0; i < rehearsal->followers->len; i++)
        ((Entry *)rehearsal->followers->pdata[i])->unmet++;
    entry->fresh_starts++;
    rehearsal->is_repeated = true;
    g_queue_push_tail(&agenda->to_examine, rehearsal);
    return rehearsal;
}
