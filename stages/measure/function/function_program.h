/* One benchmark program of a time/function step: compiled or found, asked for its cases, and run. */
#pragma once

#include "engine/step.h"
#include "stages/measure/launch.h"

/* What all runs of a step share. */
typedef struct {
    Step *step;
    Launcher *launcher;
    GStrv environment;
} FunctionHost;

bool function_host_init(FunctionHost *host, Step *step, GError **error);
void function_host_clear(FunctionHost *host);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionHost, function_host_clear)

typedef struct {
    const char *name;
    char *path;
    char *root;  /* what an arm copies: the program, or the input that holds it. NULL runs it in place. */
    Json *cases; /* as harness/report.c lists them */
    Json *facts; /* how it was built */
} FunctionProgram;

/* `given` is a bound member of `subjects`, or NULL for the step's source as it stands. `name` is borrowed. */
FunctionProgram *function_program_new(const FunctionHost *host, const char *name, const Json *given, GError **error);
void function_program_free(FunctionProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionProgram, function_program_free)

/* Makes an arm's own copy in `folder`, and returns the path to run. */
char *function_program_copy(const FunctionProgram *program, const char *folder, GError **error);

/* How one process ended: with its report, or with a problem that is the program's fault. */
typedef struct {
    Usage usage;
    Json *report;
    char *problem;
} FunctionReply;

void function_reply_clear(FunctionReply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionReply, function_reply_clear)

/* Runs the program at `path` in `folder`, with `options` from harness/protocol.h. Fails if it cannot be started. */
bool function_ask(const FunctionHost *host, const char *path, const char *folder, const GPtrArray *options,
                  FunctionReply *reply, GError **error);
