/* What one arm owns: its folders, environment and server. */
#pragma once

#include "stages/measure/command/service.h"
#include "stages/vcs/timing/facts.h"
#include "stages/vcs/timing/server.h"
#include "stages/vcs/timing/tool.h"

/* The value of $run, and so the mark of edits, while a subject's `prepare` runs. */
#define PREPARED_MARK "prepared"

/* What the sites of a step share. */
typedef struct {
    char *fixture;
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
    bool reloaded;        /* see tool_install */
    bool unflushed;       /* it was prepared, or a script copied or removed something */
    const Json *fallback; /* the one by which it was prepared, or NULL */
    char *setback;        /* then, why the way before it failed */
    Service daemon;
    Server *server;
    char *cgi_program, **cgi_arguments;
    Digest refs[PLACE_COUNT]; /* of the stores, as prepared; zero where there is none */
} Site;

typedef enum {
    SITE_FOR_ARM,
    SITE_FOR_ERRAND, /* to probe or import: it has the same isolation, but no server and no copy of the program */
} SiteUse;

Site *site_new(const Ground *ground, const Tool *tool, const char *folder, SiteUse use, GError **error);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* Removes whatever earlier runs left, and runs the subject's `prepare` or else its fallbacks. */
bool site_prepare(Site *site, GError **error);
bool site_settle(Site *site, GError **error);
/* Whether the path sets, HEAD, branches and tags are as they were prepared. */
bool site_is_as_prepared(const Site *site);

void site_set(Site *site, Placeholder placeholder, const char *value);

static inline const char *const *values_of(const Site *site)
{
    return (const char *const *)site->values;
}

/* The git repository in one of the folders, or NULL if the subject keeps none. */
char *site_store_path(const Site *site, Placeholder place);
