/* What a benchmark program writes for the engine (protocol.h). */
#pragma once

#include "stages/measure/harness/trial.h"

#include <stdio.h>

/* How the program was built, and its cases. */
void bench_write_list(FILE *file, const BenchSuite *suite);
void bench_write_outcome(FILE *file, const BenchEntry *entry, const Outcome *outcome);
