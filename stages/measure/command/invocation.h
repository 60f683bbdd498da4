/* A command, ready to be executed in one arm's folder and environment. */
#pragma once

#include "stages/measure/launch.h"

#include "engine/base/json.h"

typedef struct {
    char *folder;
    GStrv environment;
    Json *variables; /* those of the environment that count as plain words */
} Place;

void place_clear(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)
Place place_copy(const Place *place);
/* The absolute path of what is `path` from there. */
char *place_path(const Place *place, const char *path);
void place_set(Place *place, const char *name, const char *value);

typedef struct {
    char *program;
    GStrv arguments;
    bool in_shell;
} Invocation;

void invocation_clear(Invocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

/* Without a shell if `may_be_direct`, the command is plain words, and the first is a path or on PATH. */
Invocation invocation_of(const char *command, const Place *place, bool may_be_direct);
/* Adds the owned path of each program that it names, if that is new to `programs`; but not the shell's. */
void invocation_list_programs(const Invocation *invocation, const Place *place, GPtrArray *programs);
/* It borrows from both. The caller adds streams and a time limit. */
Launch invocation_launch(const Invocation *invocation, const Place *place);
/* "WHAT: exit status 1: the end of the log". `what` may be NULL. */
char *invocation_describe_failure(const char *what, const Usage *usage, const char *log_path);
/* Runs a command that is not timed, with the streams and time limit of `streams`. Returns NULL, or how it failed. */
char *invocation_run_hook(Launcher *launcher, const char *what, const char *command, const Place *place,
                          Launch streams);
