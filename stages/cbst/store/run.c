#include "stages/cbst/store/tree.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const flaw_texts[] = {
    [FLAW_REPEATED_KEY] = "two items name the same key",
    [FLAW_OUTSIDE] = "a row reaches outside the payload",
    [FLAW_ENDLESS_CHAIN] = "a row's chain never ends",
    [FLAW_OVERFULL] = "a row's occupancy exceeds its tail's capacity",
    [FLAW_EMPTY_DEAD_ROW] = "a dead row has no slots",
};

void *buffer_reserve(Device *device, Buffer *buffer, size_t bytes)
{
    if (buffer->data && bytes <= buffer->bytes)
        return buffer->data;
    device_free(device, buffer->data);
    buffer->bytes = bytes + bytes / 8 + 256;
    return buffer->data = device_alloc(device, buffer->bytes);
}

Run run_begin(Tree *tree, EngineCbstResult *result)
{
    Run run = { .tree = tree, .device = tree->store->device, .result = result };
    run.work.tally = run_temporary(&run, 1, sizeof(Tally));
    return run;
}

void *run_temporary(Run *run, int64_t count, size_t size)
{
    assert(run->temporaries < STORE_TEMPORARIES);
    return buffer_reserve(run->device, &run->tree->store->temporaries[run->temporaries++], count * size);
}

const int32_t *run_upload(Run *run, EngineCbstArray array)
{
    int32_t *values = run_temporary(run, array.count, sizeof *values);
    device_upload(run->device, values, array.values, array.count * sizeof *values);
    return values;
}

void run_clear_tally(Run *run)
{
    run->tally = (Tally){ .largest_key = INT32_MIN };
    device_upload(run->device, run->work.tally, &run->tally, sizeof run->tally);
}

static void run_job(Run *run, Job job, int64_t count, Spread spread)
{
    run->work.tree = run->tree->storage;
    if (count)
        device_run(run->device, job, &run->work, count, spread);
}

void run_flat(Run *run, Job job, int64_t count)
{
    run_job(run, job, count, SPREAD_THREADS);
}

void run_writers(Run *run, Job job, int64_t count, Spread spread)
{
    run_job(run, job, count, run->tree->tangled ? SPREAD_IN_ORDER : spread);
}

void run_teams(Run *run, Job job, int64_t count)
{
    run_job(run, job, count, SPREAD_BLOCKS);
}

bool run_collect(Run *run)
{
    device_download(run->device, &run->tally, run->work.tally, sizeof run->tally);
    run->tree->tangled |= run->tally.tangled != 0;
    if (run->tally.flaw)
        return run_stop(run, ENGINE_CBST_UNDEFINED, "%s", flaw_texts[run->tally.flaw]);
    return !device_failed(run->device);
}

void run_count_bins(const Run *run, int64_t launches[BIN_COUNT])
{
    for (int bin = 0; bin < BIN_COUNT && run->tree->policy.counts_bins; bin++)
        launches[bin] += run->tally.bins[bin];
}

bool run_stop(Run *run, EngineCbstStatus status, const char *format, ...)
{
    EngineCbstResult *result = run->result;
    result->status = status;
    if (status == ENGINE_CBST_EXCEPTION)
        snprintf(result->exception_type, sizeof result->exception_type, "%s", run->tree->policy.exception_type);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->reason.text, sizeof result->reason.text, format, arguments);
    va_end(arguments);
    return false;
}

EngineCbstStatus run_failure(const Run *run)
{
    return run->tree->policy.exits ? ENGINE_CBST_EXIT : ENGINE_CBST_EXCEPTION;
}
