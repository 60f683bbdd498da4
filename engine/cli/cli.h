/* The command line: `engine VERB ...`. */
#pragma once

#include "engine/campaign/view.h"

typedef struct {
    const Registry *registry;
    const Verb *verb;
    GStrv arguments; /* after cli_parse: those that are no options */
    char *work;
    char *results;
    bool results_given;
    gboolean json;
    ExitCode exit_code; /* for a verb that succeeds and still has bad news */
    int signal;         /* one that the program must die of in the end */
} Cli;

struct Verb {
    const char *name;
    const char *usage; /* its arguments */
    const char *help;
    /* Calls cli_parse first. */
    bool (*run)(Cli *cli, GError **error);
};

/* Reads the options that every verb takes and `options` (may be NULL), and checks the number of other arguments.
 * Text options must be G_OPTION_ARG_FILENAME, which passes bytes through. */
bool cli_parse(Cli *cli, const GOptionEntry *options, int least, int most, GError **error);
void cli_print_json(const Json *value);
void cli_print_view(const View *view);

/* The core's verbs, then the lanes'. Borrowed pointers. */
GPtrArray *cli_verbs(const Registry *registry);
int cli_main(const Registry *registry, int argc, char **argv);
