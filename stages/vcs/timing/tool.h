/* A subject's program, as it is found on this host. */
#pragma once

#include "engine/step.h"

typedef struct {
    const Json *subject;  /* the bound entry */
    const char *program;  /* NULL if there is none, and then so is the rest */
    const char *input;    /* the step's input that holds the program, or NULL */
    const char *helpers;  /* their folder, from the program's; or NULL */
    bool borrows_helpers; /* it should have some, but has none of its own */
    Json *facts;          /* for its rows */
    Json *answers;        /* probe.h */
    char *import;         /* the fixture in its own format, or NULL */
    char *fault;          /* why it could not be imported, or NULL */
} Tool;

bool tool_init(Tool *tool, Step *step, const Json *subject, GError **error);
void tool_clear(Tool *tool);

/* The program for one arm: within a copy at `copy` of the input that holds it, or else where it is. `out_reloaded`
 * says whether its programs were seen to leave the page cache before they were read again. */
char *tool_install(const Tool *tool, const char *copy, bool *out_reloaded, GError **error);
/* `relative`, from the folder in which `program` really lies. */
char *tool_path_beside(const char *program, const char *relative);
