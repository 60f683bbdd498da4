/* What is known of each tree and blob, by id. Any thread may call it. */
#pragma once

#include "stages/vcs/sizer/sizes.h"

#include <stdatomic.h>

/* The figures of one object with all that is below it. Counts stop at their greatest value, as git-sizer's do. */
typedef struct {
    uint64_t bytes;
    uint32_t folders, files, links, submodules;
    uint32_t depth, path_bytes;
    uint32_t most_entries, largest_blob;
} Extent;

typedef enum {
    EXTENT_CLAIMED,
    EXTENT_BEING_SET,
    EXTENT_KNOWN,
} ExtentState;

typedef struct {
    git_oid id;
    int8_t type; /* git_object_t */
    atomic_uchar state;
    Extent extent; /* may be read once the state is EXTENT_KNOWN */
} ExtentRecord;

typedef struct Extents Extents;

Extents *extents_new(void);
void extents_free(Extents *extents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Extents, extents_free)

/* The object's record, which lasts as long as the table. `out_is_new` is true for the one caller that made it. */
ExtentRecord *extents_claim(Extents *extents, const git_oid *id, git_object_t type, bool *out_is_new);
/* The extent of an object that is known. */
const Extent *extents_get(Extents *extents, const git_oid *id);
/* True for the first caller only. */
bool extent_record_set(ExtentRecord *record, const Extent *extent);

/* The value for one of the metrics that are maxima over trees. */
uint64_t extent_value(const Extent *extent, SizeMetric metric);
