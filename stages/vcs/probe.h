/* The campaigns of a bisection: one manifest, with one var at commit after commit and all other revisions held. */
#pragma once

#include "engine/cli/request.h"

typedef struct {
    Cli *cli;
    const Request *request;
    const char *var;
    GPtrArray *settings; /* NAME=VALUE: the user's, then those that hold revisions */
    char *repository;
    Json *good, *bad; /* as git_revision_find gives them */
} Prober;

void prober_clear(Prober *prober);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prober, prober_clear)

/* Finds both ends, and what the other vars that name revisions are to stay at. */
bool prober_init(Prober *prober, Cli *cli, const Request *request, const char *var, const char *good, const char *bad,
                 GError **error);

/* From the least telling to the most. */
typedef enum {
    PROBE_PASSED,
    PROBE_UNRESOLVED, /* refused for want of evidence */
    PROBE_FAILED,     /* a step failed, so a gate did not run */
    PROBE_WRONG,      /* refused for a mismatch, a failed run or the like */
    PROBE_REGRESSED,
} ProbeOutcome;

typedef struct {
    ProbeOutcome outcome;
    char *reason; /* NULL if it passed */
    char *campaign;
} Probe;

void probe_clear(Probe *probe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Probe, probe_clear)

/* The campaign goes into the work folder, where neither `latest`, `history` nor engine:last-passed looks. A signal is
 * an error, and is left in the Cli. */
bool probe_run(const Prober *prober, const char *commit, Probe *out_probe, GError **error);
