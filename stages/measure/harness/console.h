/* A benchmark program that is run by hand: each round of a case in a child process, and a table for the reader. */
#pragma once

#include "stages/measure/harness/trial.h"

enum {
    MAX_ROUNDS = 1000,
};

typedef struct {
    char *const *globs; /* none selects every case */
    size_t glob_count;
    bool list;
    uint64_t rounds; /* 0 lets a slow case have fewer than the usual number */
    uint64_t timeout_seconds;
} Console;

/* Returns the program's exit status. */
int bench_console(const BenchSuite *suite, const Settings *settings, const Console *console);
