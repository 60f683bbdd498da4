/* The time/command kind: whole commands, timed against each other. */
#pragma once

#include "engine/step.h"

extern const Kind kind_time_command;
extern const Verb verb_time;

/* An array with an object for each subject: its "name", its "run", and the hooks and service that apply to it. */
Json *time_command_subjects(const Json *fields);
/* command_bench.c */
bool time_command_run(Step *step, GError **error);
