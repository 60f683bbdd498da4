/* Seeded sequences of operations. Each is first tried on a host model of the workload's own, so none that comes out is
 * undefined, unsupported or ends the process. */
#pragma once

#include "stages/cbst/workload/draft.h"

enum {
    WORKLOAD_MOST_RULE_KEYS = 10000,  /* and items: some of that profile's rows have a thousand values */
    WORKLOAD_MOST_RULE_OPS = 2000000, /* whose trees a replay still takes */
};

typedef enum {
    WORKLOAD_RULES, /* many short-lived small trees, in every odd state that the originals define */
    WORKLOAD_CHURN, /* one long-lived tree, used as an application would */
} WorkloadProfile;

typedef struct {
    WorkloadProfile profile;
    EngineCbstPolicy policy;
    uint64_t seed;
    int64_t ops;
    int32_t keys;  /* of a new tree: exactly, in a churn; else at most */
    int32_t batch; /* the most items of an operation */
} Workload;

Workload workload_defaults(WorkloadProfile profile, EngineCbstPolicy policy, uint64_t seed);

/* Where a workload goes. Several trees may be alive at once. */
typedef struct {
    void *data;
    void *(*create_tree)(void *data, const char *dataset_name, int32_t capacity, int32_t alignment, GError **error);
    bool (*apply)(void *data, void *tree, const EngineCbstOp *op, GError **error);
    /* After an error elsewhere it is still called for each tree, with NULL for `error`. */
    bool (*destroy_tree)(void *data, void *tree, GError **error);
} WorkloadSink;

bool workload_run(const Workload *workload, const WorkloadSink *sink, GError **error);
