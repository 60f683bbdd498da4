/* The planned versions are cut into slices. A thread takes a slice through four stages: it writes and hashes the
 * blobs, makes trees and commits of them, compresses it all, and appends it. The second and fourth take the slices in
 * order. So memory holds one slice for each thread. */
#include "stages/vcs/generator/pipeline.h"

#include "engine/base/parallel.h"
#include "stages/vcs/generator/binary.h"
#include "stages/vcs/generator/commits.h"
#include "stages/vcs/generator/history.h"

enum {
    SLICE_BYTES = 1 << 20, /* if every file had the greatest size */
    LONGEST_SLICE = 512,
};

typedef struct {
    GMutex mutex;
    GCond moved;
    size_t turn;
} Turnstile;

typedef struct {
    const Tier *tier;
    const GArray *versions;
    size_t slice_length, slices;
    Commits *commits;
    Pack *pack;
    GAsyncQueue *idle_batches;
    Turnstile committing, appending;
    bool failed;
    PipelineProgress progress;
    void *progress_data;
} Pipeline;

static void turnstile_enter(Turnstile *turnstile, size_t turn)
{
    g_mutex_lock(&turnstile->mutex);
    while (turnstile->turn != turn)
        g_cond_wait(&turnstile->moved, &turnstile->mutex);
    g_mutex_unlock(&turnstile->mutex);
}

static void turnstile_leave(Turnstile *turnstile)
{
    g_mutex_lock(&turnstile->mutex);
    turnstile->turn++;
    g_cond_broadcast(&turnstile->moved);
    g_mutex_unlock(&turnstile->mutex);
}

static void add_blobs(const Tier *tier, const Version *versions, size_t count, Batch *batch)
{
    static const Oid base_to_come;
    g_auto(Content) content;
    content_init(&content, tier);
    for (const Version *version = versions; version < versions + count; version++) {
        if (tier_file_type(tier, version->file) == FILE_BINARY) {
            Oid id = binary_id(tier, *version);
            batch_add_streamed(batch, &id);
            continue;
        }
        content_fill(&content, tier, *version);
        if (version->branch || version->revision % LONGEST_DELTA_CHAIN)
            batch_add_changed(batch, OBJECT_BLOB, content.bytes, content.size, &content.edited, 1, &base_to_come);
        else
            batch_add(batch, OBJECT_BLOB, content.bytes, content.size);
    }
}

static bool append_slice(const Pipeline *pipeline, const Version *versions, size_t count, const Batch *batch,
                         GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (tier_file_type(pipeline->tier, versions[i].file) == FILE_BINARY &&
            !binary_append(pipeline->tier, versions[i], &batch_object(batch, i)->id, pipeline->pack, error))
            return false;
    return pack_append(pipeline->pack, batch, error);
}

static bool run_slice(size_t slice, void *data, GError **error)
{
    Pipeline *pipeline = data;
    Batch *batch = g_async_queue_try_pop(pipeline->idle_batches);
    if (!batch)
        batch = batch_new();
    size_t first = slice * pipeline->slice_length, count = MIN(pipeline->slice_length, pipeline->versions->len - first);
    const Version *versions = &g_array_index(pipeline->versions, Version, first);
    add_blobs(pipeline->tier, versions, count, batch);

    turnstile_enter(&pipeline->committing, slice);
    for (size_t i = 0; i < count; i++)
        commits_take_blob(pipeline->commits, batch, i);
    turnstile_leave(&pipeline->committing);

    batch_compress(batch);

    turnstile_enter(&pipeline->appending, slice);
    /* After a failure the pack may end within an object, and another thread has the error. */
    bool appended = pipeline->failed || append_slice(pipeline, versions, count, batch, error);
    pipeline->failed |= !appended;
    if ((slice + 1) * 100 / pipeline->slices != slice * 100 / pipeline->slices)
        pipeline->progress((double)slice / (double)pipeline->slices, pipeline->progress_data);
    turnstile_leave(&pipeline->appending);

    batch_empty(batch);
    g_async_queue_push(pipeline->idle_batches, batch);
    return appended;
}

GArray *pipeline_run(const Tier *tier, Pack *pack, int threads, PipelineProgress progress, void *data, GError **error)
{
    g_autoptr(GArray) versions = history_plan(tier);
    g_autoptr(Commits) commits = commits_new(tier, versions, threads);
    g_autoptr(GAsyncQueue) idle_batches = g_async_queue_new_full((GDestroyNotify)batch_free);
    size_t length = CLAMP(SLICE_BYTES / content_largest(tier), 1, LONGEST_SLICE);
    Pipeline pipeline = {
        .tier = tier,
        .versions = versions,
        .slice_length = length,
        .slices = (versions->len + length - 1) / length,
        .commits = commits,
        .pack = pack,
        .idle_batches = idle_batches,
        .progress = progress,
        .progress_data = data,
    };
    if (!parallel_for(pipeline.slices, threads, run_slice, &pipeline, error))
        return NULL;
    return g_array_ref(commits_refs(commits));
}
