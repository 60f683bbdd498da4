/* What the verbs that take a manifest share: their options, and the way from those to a Run. */
#pragma once

#include "engine/cli/cli.h"
#include "engine/run/scheduler.h"

typedef struct {
    GStrv settings;
    GStrv only;
    int slots;
    bool slots_given;
    Plan *plan;
    GPtrArray *tasks;    /* those selected */
    GPtrArray *switches; /* the names of the lanes' switches that were given */
    char *lock_path;
    Lock *lock;
} Request;

void request_clear(Request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

typedef enum {
    REQUEST_SELECTS = 1,   /* takes --only, and reads the lock */
    REQUEST_EXECUTES = 2,  /* takes -j and the lanes' switches */
    REQUEST_UNALTERED = 4, /* takes no --set */
} RequestFlags;

/* Parses the command line, which has one argument, with the verb's own `options` (may be NULL). */
bool request_parse(Request *request, Cli *cli, unsigned flags, const GOptionEntry *options, GError **error);
/* The same, and then plans the manifest that the argument names. */
bool request_read(Request *request, Cli *cli, unsigned flags, const GOptionEntry *options, GError **error);
Run *request_open_run(const Request *request, const Cli *cli, StoreAccess access, GError **error);
/* What `engine plan` prints. */
bool request_print_forecast(const Request *request, const Cli *cli, GError **error);
