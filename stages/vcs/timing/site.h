/* What one arm owns: its folders, environment and server. Scripts run here. */
#pragma once

#include "stages/vcs/timing/facts.h"
#include "stages/vcs/timing/server.h"
#include "stages/vcs/timing/tool.h"

/* The value of $run, and so the mark of edits, while a subject's `prepare` runs. */
#define PREPARED_MARK "prepared"

/* What the sites of a step share. */
typedef struct {
    const char *fixture;
    const Facts *facts;
    Launcher *launcher;
    int64_t timeout_ns; /* of each command */
} Ground;

typedef struct {
    const Ground *ground;
    const Tool *tool;
    char *values[PLACEHOLDER_COUNT];
    char **environment;
    char *output_path, *error_path;
    Server *server;
    char *cgi_program, **cgi_arguments;
    Digest refs[PLACE_COUNT]; /* of the stores, as prepared; zero where there is none */
} Site;

Site *site_new(const Ground *ground, const Tool *tool, const char *folder, GError **error);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* Removes whatever earlier runs left, and runs the subject's `prepare`. */
bool site_prepare(Site *site, GError **error);
bool site_settle(Site *site, GError **error);
/* Whether the path sets, HEAD, branches and tags are as they were prepared. */
bool site_is_as_prepared(const Site *site);

/* Sets $run. It marks the edits, so that no run finds its objects stored by an earlier one. */
void site_name_run(Site *site, const char *name);
/* Fails at the first line that fails. Standard output is added to `output_path` if `keep_output`. The commands'
 * usage is added to `usage` unless that is NULL. */
bool site_run(Site *site, const Json *script, bool keep_output, Usage *usage, GError **error);
/* Removes the output and the scratch folder. */
bool site_tidy(Site *site, GError **error);

/* The git repository in one of the folders, or NULL if the subject keeps none. */
char *site_store_path(const Site *site, Placeholder place);
