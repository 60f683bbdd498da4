/* Takes a measurement's rows as they happen, gives each run the load of its time, and writes them out. */
#pragma once

#include "stages/measure/judge/measurement.h"

typedef struct Recorder Recorder;

Recorder *recorder_new(const char *rows_path, GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* What the rows so far say, but for their loads. */
const Measurement *recorder_measurement(const Recorder *recorder);

/* An object that starts a row of this type. */
Json *row_new(const char *type);
/* Adds the facts of the header, and of the row's cell and subject. Never call it while something is being timed. */
bool recorder_add(Recorder *recorder, Json *taken_row, GError **error);
/* Probes the volume and the load, which takes half a second. `when` is "start" or "end". */
bool recorder_probe(Recorder *recorder, const char *when, GError **error);
bool recorder_finish(Recorder *recorder, GError **error);
