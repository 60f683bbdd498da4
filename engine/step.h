/* What a kind's `run` sees of its step.
 *
 * `run` has a process of its own, whose current folder is empty and whose environment is the step's (docs/manifest.md).
 * Standard output and error go to the step's log. Whatever it starts is killed when it returns. Every text that
 * these functions return lives as long as the Step. */
#pragma once

#include "engine/kind.h"
#include "engine/store/artifact.h"

const char *step_id(const Step *step);
/* The kind's bound fields. In a rehearsal these three speak of the step that is rehearsed. */
const Kind *step_kind(const Step *step);
const Json *step_fields(const Step *step);
const Json *step_axes(const Step *step);
/* What the kind's `resolve` returned, or NULL. */
const Json *step_resolved(const Step *step);
/* The rehearsal's own fields, or NULL if this is none. */
const Json *step_rehearsal_fields(const Step *step);
int step_threads(const Step *step);
/* An object with what the manifest puts in the environment: axes, vars, `env`, and the relative paths of inputs and
 * outputs. */
const Json *step_variables(const Step *step);
/* For a step run from the command line (cli/direct.h), the caller's folder; else NULL. */
const char *step_caller_folder(const Step *step);

/* Absolute paths. An input that was not given is NULL; an output does not exist yet. */
const char *step_input(const Step *step, const char *name);
const char *step_output(const Step *step, const char *name);
/* For each input by name, the digest by which pins know it. The caller frees the object. */
Json *step_input_digests(const Step *step);

/* The absolute path of a bound FIELD_PROGRAM, or NULL if there is no such program. */
const char *step_program(const Step *step, const char *program);
/* The digest of every program in the step's key, by name. The caller frees the object. */
Json *step_program_digests(const Step *step);

/* For a step that measures: an array with the bound fields of each judge that is `of` it. */
const Json *step_judges(const Step *step);
/* For a judge: the Finished instances of the steps that it is `of`. */
const GArray *step_judged(const Step *step);

/* Makes pins, here and downstream, know an output by the digest of its logical content instead of its bytes. */
void step_set_content(Step *step, const char *output, const Digest *digest);
/* Tells the live display what is going on. `done` is the share of the whole step, or NAN. Cheap, but a system call:
 * keep it out of what is timed. */
void step_progress(Step *step, double done, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A remark that the user should see while the campaign runs. */
void step_note(Step *step, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Names a program to be run if the step is interrupted, times out or dies, once all its processes have been killed.
 * `name`, such as "cleanup of 'a'", is for messages and for the next call: NULL `arguments` take it back. */
void step_set_undo(Step *step, const char *name, const char *folder, char *const *arguments, char *const *environment);

/* Both keep the outputs. After a mismatch the steps that follow still run and the campaign fails; after a refusal
 * they are skipped and the campaign is refused. */
void step_mismatch(Step *step, const char *reason);
void step_refuse(Step *step, const char *reason);

/* The main function of a worker executable. `entries` ends with { 0 }. */
typedef struct {
    const Kind *kind;
    RunFunction run;
    Json *(*answer)(const Json *question, GError **error); /* optional; see exec/question.h */
} WorkerEntry;

int worker_main(const WorkerEntry *entries, int argc, char **argv);
