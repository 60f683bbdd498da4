/* Figures that a subject prints about itself, such as a throughput. */
#pragma once

#include "stages/measure/loop/metric.h"
#include "stages/measure/loop/sample.h"

extern const Field reported_fields[];

typedef struct Reported Reported;

/* `metrics` (may be NULL) is the bound, ordered map of reported_fields, which is borrowed. Refuses a bad pattern. */
Reported *reported_new(const Json *metrics, GError **error);
void reported_free(Reported *reported);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reported, reported_free)

void reported_add_metrics(const Reported *reported, Json *metrics);
/* Sets each figure from its last match in the output, or else in the error output. No match fails the run. */
void reported_read(const Reported *reported, const char *output_path, const char *error_path, Sample *sample);
