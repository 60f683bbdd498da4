#include "stages/measure/loop/recorder.h"

#include "engine/base/text.h"
#include "stages/measure/host/host.h"
#include "stages/measure/host/load.h"
#include "stages/measure/loop/rows.h"

#define LOAD_WINDOW_NS NS_PER_SECOND

struct Recorder {
    RowWriter *writer;
    Measurement *measurement;
    LoadMeter *meter;
    Json *waiting; /* rows whose window of load is still open */
};

Recorder *recorder_new(const char *rows_path, GError **error)
{
    RowWriter *writer = row_writer_new(rows_path, error);
    if (!writer)
        return NULL;
    Recorder recorder = { writer, measurement_new(), load_meter_new(), cJSON_CreateArray() };
    return g_memdup2(&recorder, sizeof recorder);
}

void recorder_free(Recorder *recorder)
{
    row_writer_free(recorder->writer);
    measurement_free(recorder->measurement);
    load_meter_free(recorder->meter);
    cJSON_Delete(recorder->waiting);
    g_free(recorder);
}

const Measurement *recorder_measurement(const Recorder *recorder)
{
    return recorder->measurement;
}

Json *row_new(const char *type)
{
    Json *row = cJSON_CreateObject();
    json_add_text(row, "row", type);
    return row;
}

static void add_facts(Json *row, const Json *owner)
{
    json_each (fact, json_get(owner, "facts"))
        if (!json_get(row, fact->string))
            json_add_copy(row, fact->string, fact);
}

static const Json *named(const GPtrArray *items, GHashTable *numbers, const char *name)
{
    return name ? items->pdata[GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name)) - 1] : NULL;
}

static bool close_window(Recorder *recorder, GError **error)
{
    const Measurement *measurement = recorder->measurement;
    double load = load_meter_read(recorder->meter);
    while (recorder->waiting->child) {
        g_autoptr(Json) row = cJSON_DetachItemFromArray(recorder->waiting, 0);
        if (text_is(json_text(row, "row"), "run") || text_is(json_text(row, "row"), "probe"))
            json_add_number(row, "load_per_core", load);
        add_facts(row, measurement->header);
        add_facts(row, named(measurement->subjects, measurement->subject_numbers, json_text(row, "subject")));
        add_facts(row, named(measurement->cells, measurement->cell_numbers, json_text(row, "cell")));
        if (!row_writer_add(recorder->writer, row, error))
            return false;
    }
    return true;
}

static bool take(Recorder *recorder, Json *taken_row, GError **error)
{
    return measurement_take_row(recorder->measurement, json_add(recorder->waiting, NULL, taken_row), error);
}

bool recorder_add(Recorder *recorder, Json *taken_row, GError **error)
{
    return take(recorder, taken_row, error) &&
           (load_meter_window_ns(recorder->meter) < LOAD_WINDOW_NS || close_window(recorder, error));
}

bool recorder_probe(Recorder *recorder, const char *when, GError **error)
{
    Json *probe = row_new("probe");
    json_add_text(probe, "when", when);
    host_probe_volume(probe);
    load_meter_await(recorder->meter);
    return take(recorder, probe, error) && close_window(recorder, error);
}

bool recorder_finish(Recorder *recorder, GError **error)
{
    Json *end = row_new("end");
    json_add_int(end, "rows", recorder->measurement->rows);
    return take(recorder, end, error) && close_window(recorder, error) && row_writer_finish(recorder->writer, error);
}
