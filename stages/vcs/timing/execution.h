/* Carries out scripts in a site. */
#pragma once

#include "stages/vcs/timing/site.h"

/* Runs in `place` what would run in the workspace. Fails at the first line that fails. Standard output is added to
 * `output_path` if `keep_output`. The commands' usage is added to `usage` unless that is NULL. */
bool site_run_in(Site *site, Placeholder place, const Json *script, bool keep_output, Usage *usage, GError **error);

static inline bool site_run(Site *site, const Json *script, bool keep_output, Usage *usage, GError **error)
{
    return site_run_in(site, PLACE_WORKSPACE, script, keep_output, usage, error);
}

/* The first line that a command prints; it must succeed. */
char *site_ask(Site *site, char **words, GError **error);
char *site_find_program(const Site *site, const char *word, GError **error);

/* If the site is `unflushed`, writes out the file system's dirty pages, for which the next command that syncs a file
 * would otherwise wait. */
bool site_flush(Site *site, GError **error);
/* Removes the output, the export and the scratch folder, and flushes. */
bool site_tidy(Site *site, GError **error);
