#include "stages/vcs/generator/history.h"

#include "stages/vcs/generator/splitmix.h"

typedef struct {
    const Tier *tier;
    GArray *versions;
    uint32_t *revisions; /* by file */
    uint32_t *ranking;   /* the files, the most often edited first */
    uint32_t *drawn;     /* the ranks that the current commit drew */
} Planner;

static void swap(uint32_t *a, uint32_t *b)
{
    uint32_t first = *a;
    *a = *b;
    *b = first;
}

static void plan_edit(Planner *planner, uint32_t file)
{
    Version version = { file, ++planner->revisions[file] };
    g_array_append_val(planner->versions, version);
}

/* Revisions are evenly spaced, with the last on the tip. Changes go round the binaries. */
static void plan_binaries(Planner *planner, uint32_t commit)
{
    const Tier *tier = planner->tier;
    uint64_t edits = tier->binary_revisions - 1;
    bool revised = commit * edits / (tier->commits - 1) > (commit - 1) * edits / (tier->commits - 1);
    uint32_t count = revised ? tier->binaries : tier->binary_changes;
    for (uint64_t i = 0; i < count; i++)
        plan_edit(planner, tier->files + ((commit - UINT64_C(1)) * count + i) % tier->binaries);
}

/* Half of all edits follow Zipf's law and the rest fall anywhere. A drawn file moves to the end of the ranking
 * until the commit is complete, so that it is not drawn twice. */
static void plan_commit(Planner *planner, uint32_t commit)
{
    const Tier *tier = planner->tier;
    SplitMix random = splitmix_stream(tier->seed, STREAM_COMMIT, commit);
    for (uint32_t i = 0; i < tier->changes; i++) {
        uint32_t left = tier->files - i;
        bool by_rank = splitmix_below(&random, 2);
        planner->drawn[i] = by_rank ? splitmix_log_uniform(&random, 1, left) - 1 : splitmix_below(&random, left);
        if (i == 0 && tier->hot_lines)
            planner->drawn[i] = 0;
        plan_edit(planner, planner->ranking[planner->drawn[i]]);
        swap(&planner->ranking[left - 1], &planner->ranking[planner->drawn[i]]);
    }
    for (uint32_t i = tier->changes; i-- > 0;)
        swap(&planner->ranking[tier->files - 1 - i], &planner->ranking[planner->drawn[i]]);
}

static void plan_branch(Planner *planner, uint32_t branch)
{
    SplitMix random = splitmix_stream(planner->tier->seed, STREAM_BRANCH, branch);
    uint32_t file = splitmix_below(&random, planner->tier->files);
    Version version = { file, planner->revisions[file], branch };
    g_array_append_val(planner->versions, version);
}

GArray *history_plan(const Tier *tier)
{
    g_autofree uint32_t *revisions = g_new0(uint32_t, tier_entries(tier));
    g_autofree uint32_t *ranking = g_new0(uint32_t, tier->files);
    g_autofree uint32_t *drawn = g_new(uint32_t, tier->changes);
    Planner planner = { tier, g_array_new(false, false, sizeof(Version)), revisions, ranking, drawn };
    for (uint32_t file = 0; file < tier->files; file++)
        ranking[file] = scatter(file, tier->files);
    for (uint32_t file = 0; file < tier_entries(tier); file++)
        g_array_append_vals(planner.versions, &(Version){ file }, 1);
    for (uint32_t commit = 0, branch = 1; commit < tier->commits; commit++) {
        if (commit > 0) {
            plan_binaries(&planner, commit);
            plan_commit(&planner, commit);
        }
        g_array_index(planner.versions, Version, planner.versions->len - 1).ends_commit = true;
        for (; branch < tier->branches && history_spaced(tier, branch, tier->branches) == commit; branch++)
            plan_branch(&planner, branch);
    }
    return planner.versions;
}
