/* A subject's program, as it is found on this host. */
#pragma once

#include "engine/step.h"
#include "stages/measure/launch.h"

typedef struct {
    const Json *subject; /* the bound entry */
    const char *program; /* NULL if there is none, and then so is the rest */
    const char *input;   /* the step's input that holds the program, or NULL */
    const char *helpers; /* their folder, from the program's; or NULL */
    char *version;       /* the first line that it prints when asked, or NULL */
    Json *facts;         /* for its rows */
} Tool;

bool tool_init(Tool *tool, Step *step, const Json *subject, Launcher *launcher, GError **error);
void tool_clear(Tool *tool);

/* Why it cannot carry out the operation, or NULL. */
const char *tool_skip_reason(const Tool *tool, const Json *operation);

/* The program for one arm: within a copy at `copy` of the input that holds it, or else where it is. */
char *tool_install(const Tool *tool, const char *copy, GError **error);
/* `relative`, from the folder in which `program` really lies. */
char *tool_path_beside(const char *program, const char *relative);
