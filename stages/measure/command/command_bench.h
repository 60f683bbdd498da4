/* What the parts of time/command share: command_bench.c describes the subjects, command_arm.c opens and closes an
 * arm, and command_run.c runs it once. */
#pragma once

#include "stages/measure/command/drain.h"
#include "stages/measure/command/reported.h"
#include "stages/measure/command/service.h"
#include "stages/measure/counting/counting.h"
#include "stages/measure/loop/bench.h"

typedef struct {
    const Json *fields;        /* an item of time_command_subjects */
    GPtrArray *program_inputs; /* names */
    bool was_set_up;
    char *failure; /* why one of its arms cannot run, and so neither does */
} CommandSubject;

typedef struct {
    const char *name;
    CommandSubject *subject;
    Place place;      /* of its timed runs */
    Place hook_place; /* the same with $subject and $stdout, which would make the arms' environments differ in size */
    GArray *inputs;   /* ArmInput; NULL in the caller's folder */
    Invocation invocation;
    Service service;
    char *output_path, *error_path, *hook_log;
    bool owns_output;    /* it is a file that the user did not name */
    GPtrArray *programs; /* the files that it executes, as far as they are known */
    bool reloaded;       /* each was seen to leave the page cache before it was read again */
    bool needs_cleanup;
} CommandArm;

typedef struct {
    Step *step;
    const Json *fields;
    CommandSubject *subjects;
    Place place; /* what every arm's starts from */
    bool in_shell;
    bool captures; /* something reads each run's output */
    Launcher *timed_launcher, *hook_launcher;
    const cpu_set_t *cpus; /* NULL if not pinned */
    Counting *counting;
    Reported *reported;
    Drain *drain;
    char *drain_path;
    CommandArm *set_up; /* where all arms share the caller's folder: the one whose setup is in force */
} CommandBench;

bool command_arm_open(void *data, Arm *arm, GError **error);
void command_arm_close(void *data, Arm *arm);
/* Both return NULL, or how it failed. */
char *command_arm_set_up(CommandBench *bench, CommandArm *arm);
char *command_arm_hook(const CommandBench *bench, const CommandArm *arm, const char *hook, const char *input_path);

bool command_run(void *data, Arm *arm, size_t cell, int64_t round, Sample *sample, GError **error);
