#include "stages/measure/loop/sample.h"

#include <math.h>
#include <sys/wait.h>

void sample_clear(Sample *sample)
{
    g_free(sample->error);
    g_free(sample->oracle_note);
    Json *parts[] = { sample->values, sample->absent, sample->estimated, sample->stamps, sample->notes };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        cJSON_Delete(parts[i]);
}

static void put(Json **object, const char *key, Json *taken)
{
    if (!*object)
        *object = cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(*object, key);
    json_add(*object, key, taken);
}

static void forget(Sample *sample, const char *metric)
{
    cJSON_DeleteItemFromObjectCaseSensitive(sample->values, metric);
    cJSON_DeleteItemFromObjectCaseSensitive(sample->absent, metric);
    cJSON_DeleteItemFromObjectCaseSensitive(sample->estimated, metric);
}

void sample_set_absent(Sample *sample, const char *metric, const char *reason)
{
    forget(sample, metric);
    put(&sample->absent, metric, cJSON_CreateString(reason));
}

void sample_set(Sample *sample, const char *metric, double value)
{
    forget(sample, metric);
    if (isfinite(value))
        put(&sample->values, metric, cJSON_CreateNumber(value));
    else
        sample_set_absent(sample, metric, "its value is not a finite number");
}

void sample_set_estimate(Sample *sample, const char *metric, double value)
{
    sample_set(sample, metric, value);
    put(&sample->estimated, metric, cJSON_CreateTrue());
}

void sample_stamp(Sample *sample, const char *key, const char *value)
{
    put(&sample->stamps, key, cJSON_CreateString(value));
}

void sample_set_not_comparable(Sample *sample, const char *reason)
{
    g_autofree char *value = g_strconcat("not_comparable:", reason, NULL);
    sample_stamp(sample, COMPARABILITY_STAMP, value);
}

void sample_note(Sample *sample, const char *note)
{
    put(&sample->notes, note, cJSON_CreateTrue());
}

void sample_note_leftovers(Sample *sample)
{
    if (sample->usage.left_processes)
        sample_note(sample, "Runs left processes behind, whose time is not counted; those got a second to end.");
}

static void add_keys(Json *row, const char *key, const Json *set)
{
    Json *list = json_first(set) ? json_add_array(row, key) : NULL;
    json_each (member, set)
        json_add_text(list, NULL, member->string);
}

static void add_values(const Sample *sample, Json *row)
{
    json_add_text(row, "holds", sample->iterations > 0 ? "iteration" : "total");
    if (sample->iterations > 0)
        json_add_int(row, "iterations", sample->iterations);
    if (json_first(sample->values))
        json_add_copy(row, sample->iterations > 0 ? "per_iteration" : "totals", sample->values);
    if (json_first(sample->absent))
        json_add_copy(row, "absent", sample->absent);
    add_keys(row, "estimated", sample->estimated);
}

void sample_fill_row(const Sample *sample, Json *row)
{
    const Usage *usage = &sample->usage;
    bool failed = sample->error || sample->oracle == ORACLE_FAILED;
    if (WIFEXITED(usage->status) && usage->wall_ns > 0)
        json_add_int(row, "exit_code", WEXITSTATUS(usage->status));
    json_add_number(row, "wall_ns", failed ? NAN : (double)usage->wall_ns);
    json_add_number(row, "cpu_ns", failed ? NAN : (double)(usage->user_ns + usage->system_ns));
    json_add_number(row, "max_rss_bytes", failed ? NAN : (double)usage->max_rss_bytes);
    if (!failed)
        add_values(sample, row);
    if (sample->stamps)
        json_add_copy(row, "stamps", sample->stamps);
    add_keys(row, "notes", sample->notes);
    if (sample->error)
        json_add_text(row, "error", sample->error);
    bool checked = failed || sample->oracle == ORACLE_PASSED;
    json_add(row, "oracle_ok", checked ? cJSON_CreateBool(!failed) : cJSON_CreateNull());
    if (sample->oracle_reader)
        json_add_text(row, "oracle_reader", sample->oracle_reader);
    if (sample->oracle_note)
        json_add_text(row, "oracle_note", sample->oracle_note);
}
