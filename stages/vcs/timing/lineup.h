/* What time/vcs and ingest/vcs both start from: the fixture's facts, and a probed Tool for each subject. */
#pragma once

#include "stages/vcs/timing/site.h"

typedef struct {
    Json *fixture; /* NULL for a repository that was not generated */
    Facts *facts;
    Ground ground;
    Tool *tools;
    size_t tool_count;
} Lineup;

/* `lineup` starts zeroed. */
bool lineup_init(Lineup *lineup, Step *step, int64_t timeout_ns, GError **error);
void lineup_clear(Lineup *lineup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lineup, lineup_clear)

/* Refuses unless the current folder's file system has room for `arms` arms of each tool in `tools`, and for their
 * imports. */
bool lineup_check_room(const Lineup *lineup, const GPtrArray *tools, int arms, GError **error);
