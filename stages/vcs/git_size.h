/* ingest/git-size, and git-sizer's metrics. The worker is in sizer/. */
#pragma once

#include "engine/cli/cli.h"

#define REFGROUP_PREFIX "refgroup."
/* Asked about a "repository", the worker answers with its references. If the question also has this member, it answers
 * with the text of its "stats", in which 64-bit values keep every digit. */
#define SIZE_QUESTION_MEASURE "measure"

typedef enum {
    SIZE_COMMITS,
    SIZE_COMMIT_BYTES,
    SIZE_TREES,
    SIZE_TREE_BYTES,
    SIZE_TREE_ENTRIES,
    SIZE_BLOBS,
    SIZE_BLOB_BYTES,
    SIZE_TAGS,
    SIZE_REFERENCES,
    SIZE_MAX_COMMIT_BYTES,
    SIZE_MAX_PARENTS,
    SIZE_HISTORY_DEPTH,
    SIZE_TAG_DEPTH,
    /* The rest are maxima over trees. */
    SIZE_MAX_TREE_ENTRIES,
    SIZE_MAX_BLOB_BYTES,
    SIZE_CHECKOUT_FOLDERS,
    SIZE_CHECKOUT_DEPTH,
    SIZE_CHECKOUT_PATH_BYTES,
    SIZE_CHECKOUT_FILES,
    SIZE_CHECKOUT_LINKS,
    SIZE_CHECKOUT_SUBMODULES,
    SIZE_CHECKOUT_BYTES,
    SIZE_METRIC_COUNT,
} SizeMetric;

typedef struct {
    const char *key;
    const char *description;
    double reference; /* the value whose level of concern is 1 */
    bool in_bytes;
    const char *headline; /* the title of its column, if reports show it even when it is of no concern */
} SizeMetricInfo;

extern const SizeMetricInfo size_metrics[SIZE_METRIC_COUNT];
extern const Document git_size_document;
extern const Kind kind_git_size;
extern const Verb verb_size;
