/* The bulk reads: the device walks the rows, and each result comes back in one copy. */
#include "stages/cbst/store/tree.h"

#include <stdio.h>

static bool refuse(EngineCbstMessage *error, const char *reason)
{
    snprintf(error->text, sizeof error->text, "%s", reason);
    return false;
}

static bool check_readable(const Tree *tree, EngineCbstMessage *error)
{
    return !tree->broken || refuse(error, BROKEN_TREE);
}

static bool fetch(const Tree *tree, void *to, const void *from, size_t bytes, EngineCbstMessage *error)
{
    device_download(tree->store->device, to, from, bytes);
    return !device_take_error(tree->store->device, error);
}

bool tree_read_keys(void *tree, int32_t *keys, EngineCbstMessage *error)
{
    const Storage *storage = &((Tree *)tree)->storage;
    return check_readable(tree, error) && fetch(tree, keys, storage->keys, storage->count * sizeof *keys, error);
}

bool tree_read_subtree_avail(void *tree, int32_t *counts, EngineCbstMessage *error)
{
    if (!check_readable(tree, error))
        return false;
    Run run = run_begin(tree, NULL);
    int64_t count = run.tree->storage.count;
    run.work.out = run_temporary(&run, count, sizeof *counts);
    run_flat(&run, JOB_read_subtree, count);
    return fetch(tree, counts, run.work.out, count * sizeof *counts, error);
}

static bool check_ranks(const Tree *tree, EngineCbstRanks nodes, EngineCbstMessage *error)
{
    bool known = nodes.count <= tree->storage.count;
    for (int64_t index = 0; nodes.ranks && index < nodes.count; index++)
        known &= nodes.ranks[index] >= 0 && nodes.ranks[index] < tree->storage.count;
    return check_readable(tree, error) && (known || refuse(error, "a rank is outside the tree"));
}

static Run begin_read(Tree *tree, EngineCbstRanks nodes)
{
    Run run = run_begin(tree, NULL);
    run.work.ends = run_temporary(&run, nodes.count, sizeof *run.work.ends);
    if (nodes.ranks)
        run.work.ranks = run_upload(&run, (EngineCbstArray){ nodes.ranks, nodes.count });
    return run;
}

bool tree_read_records(void *tree, EngineCbstRanks nodes, EngineCbstRecord *records, EngineCbstMessage *error)
{
    if (!check_ranks(tree, nodes, error))
        return false;
    Run run = begin_read(tree, nodes);
    run.work.records = run_temporary(&run, nodes.count, sizeof *records);
    run_teams(&run, JOB_read_record, nodes.count);
    return fetch(tree, records, run.work.records, nodes.count * sizeof *records, error);
}

bool tree_read_rows(void *tree, EngineCbstRanks nodes, int32_t *values, int64_t value_count, EngineCbstMessage *error)
{
    if (!check_ranks(tree, nodes, error))
        return false;
    if (!nodes.count)
        return true;
    Run run = begin_read(tree, nodes);
    run_teams(&run, JOB_read_record, nodes.count);
    device_scan(run.device, SCAN_SUM, run.work.ends, nodes.count, &run.work.tally->slots);
    if (!fetch(tree, &run.tally, run.work.tally, sizeof run.tally, error))
        return false;
    if (run.tally.slots != value_count)
        return refuse(error, "the rows do not have the expected number of values");
    run.work.out = run_temporary(&run, value_count, sizeof *values);
    run_teams(&run, JOB_read_row, nodes.count);
    return fetch(tree, values, run.work.out, value_count * sizeof *values, error);
}
