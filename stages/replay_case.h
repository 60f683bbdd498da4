/* One recorded case of replay/command: a folder with the files below. docs/parity.md describes them. */
#pragma once

#include "engine/step.h"
#include "stages/field_set.h"
#include "stages/measure/launch.h"

#define CASE_INPUT "input"
#define CASE_GOLDEN "golden"
#define CASE_STATUS "status"

typedef struct {
    const char *bash, *command;
    int64_t timeout_ns;
    bool records;
    FieldSet *fields;  /* NULL compares whole outputs */
    const char *cases; /* absolute, as are the next two */
    const char *diverged, *recorded;
    const char *cases_variable; /* as the command sees `cases` */
} Replay;

/* Where one case after another runs. It lies in the step's folder, and belongs to one thread at a time. */
typedef struct Booth Booth;

Booth *booth_new(int number, GError **error);
void booth_free(Booth *booth);

/* Gives the case's entry of the report. A divergence is no error. */
Json *replay_case(const Replay *replay, Booth *booth, const char *name, GError **error);
