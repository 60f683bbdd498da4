#include "stages/vcs/sizer/extents.h"

#include "stages/vcs/sizer/reading.h"

enum {
    SHARDS = 256,
    BLOCK_RECORDS = 64,
};

typedef struct {
    GMutex mutex;
    GHashTable *records;
    GPtrArray *blocks;
} Shard;

struct Extents {
    Shard shards[SHARDS];
};

Extents *extents_new(void)
{
    Extents *extents = g_new0(Extents, 1);
    for (Shard *shard = extents->shards; shard < extents->shards + SHARDS; shard++) {
        g_mutex_init(&shard->mutex);
        shard->records = g_hash_table_new(oid_key_hash, oid_key_equal);
        shard->blocks = g_ptr_array_new_with_free_func(g_free);
    }
    return extents;
}

void extents_free(Extents *extents)
{
    for (Shard *shard = extents->shards; shard < extents->shards + SHARDS; shard++) {
        g_mutex_clear(&shard->mutex);
        g_hash_table_unref(shard->records);
        g_ptr_array_unref(shard->blocks);
    }
    g_free(extents);
}

static Shard *shard_of(Extents *extents, const git_oid *id)
{
    return &extents->shards[id->id[GIT_OID_RAWSZ - 1]];
}

ExtentRecord *extents_claim(Extents *extents, const git_oid *id, git_object_t type, bool *out_is_new)
{
    Shard *shard = shard_of(extents, id);
    g_mutex_lock(&shard->mutex);
    ExtentRecord *record = g_hash_table_lookup(shard->records, id);
    *out_is_new = !record;
    if (!record) {
        guint place = g_hash_table_size(shard->records) % BLOCK_RECORDS;
        if (place == 0)
            g_ptr_array_add(shard->blocks, g_new(ExtentRecord, BLOCK_RECORDS));
        record = (ExtentRecord *)shard->blocks->pdata[shard->blocks->len - 1] + place;
        *record = (ExtentRecord){ *id, type, EXTENT_CLAIMED };
        g_hash_table_add(shard->records, record);
    }
    g_mutex_unlock(&shard->mutex);
    return record;
}

const Extent *extents_get(Extents *extents, const git_oid *id)
{
    bool is_new;
    const ExtentRecord *record = extents_claim(extents, id, GIT_OBJECT_ANY, &is_new);
    g_assert(record->state == EXTENT_KNOWN);
    return &record->extent;
}

bool extent_record_set(ExtentRecord *record, const Extent *extent)
{
    unsigned char expected = EXTENT_CLAIMED;
    if (!atomic_compare_exchange_strong(&record->state, &expected, EXTENT_BEING_SET))
        return false;
    record->extent = *extent;
    atomic_store_explicit(&record->state, EXTENT_KNOWN, memory_order_release);
    return true;
}

uint64_t extent_value(const Extent *extent, SizeMetric metric)
{
    const uint64_t values[SIZE_METRIC_COUNT] = {
        [SIZE_MAX_TREE_ENTRIES] = extent->most_entries,  [SIZE_MAX_BLOB_BYTES] = extent->largest_blob,
        [SIZE_CHECKOUT_FOLDERS] = extent->folders,       [SIZE_CHECKOUT_DEPTH] = extent->depth,
        [SIZE_CHECKOUT_PATH_BYTES] = extent->path_bytes, [SIZE_CHECKOUT_FILES] = extent->files,
        [SIZE_CHECKOUT_LINKS] = extent->links,           [SIZE_CHECKOUT_SUBMODULES] = extent->submodules,
        [SIZE_CHECKOUT_BYTES] = extent->bytes,
    };
    return values[metric];
}
