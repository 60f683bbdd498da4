/* The cases that a benchmark program added.
 *
 * This folder is linked into users' programs: it needs only libc, and its symbols start with bench_. */
#pragma once

#include "stages/measure/harness/include/engine/bench.h"
#include "stages/measure/harness/protocol.h"

enum {
    MAX_LABELS = 32,
    MAX_METRICS = 32,
    EXIT_MISTAKE = 2,
};

typedef struct {
    const char *key, *value;
} Label;

struct BenchEntry {
    BenchCase description; /* its name includes the argument */
    const char *title;     /* NAME, or NAME/VARIANT */
    Label *labels;
    BenchMetric *metrics; /* none is BENCH_USUAL, and the unit of a rate ends in /s */
    size_t label_count, metric_count;
    BenchEntry *next;
};

struct BenchSuite {
    const BenchProgram *program;
    BenchEntry *first, *last;
    size_t count;
    void *titles; /* a tsearch tree */
};

void bench_clear_suite(BenchSuite *suite);

/* Prints the message and ends the program. */
_Noreturn void bench_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Both end the program if memory runs out. */
void *bench_resize(void *block, size_t size);
char *bench_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The sanitizers that the program is linked with, up to a NULL. */
typedef struct {
    const char *names[5];
} Sanitizers;

Sanitizers bench_sanitizers(void);
