/* How the engine drives a CBST store: a shared library that exports engine_cbst_store().
 *
 * The engine opens the store once, creates trees in it, and applies operations to them. The calls of one store come
 * from one thread, and each returns only when its work is done. Whatever the engine passes is borrowed for the call,
 * and every buffer that a call fills is the engine's. This header needs only libc, and is valid C and C++. */
#ifndef ENGINE_CBST_STORE_H
#define ENGINE_CBST_STORE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ENGINE_CBST_VERSION 1
#define ENGINE_CBST_ENTRY "engine_cbst_store"
#define ENGINE_CBST_END INT32_MIN /* a payload slot that ends a row, as 0 does */

/* Ends with a NUL. */
typedef struct {
    char text[512];
} EngineCbstMessage;

/* How a construct sets each node's occupancy. */
typedef enum {
    ENGINE_CBST_OCCUPANCY_SCAN,
    ENGINE_CBST_OCCUPANCY_COUNTS_OR_ZERO,
    ENGINE_CBST_OCCUPANCY_COUNTS_OR_SCAN,
} EngineCbstOccupancy;

typedef struct {
    bool grows;             /* the payload, when it lacks room */
    bool compacts;          /* when a fill or an insert lacks room, before growing */
    bool headroom;          /* keeps an eighth of the payload free after such a compaction */
    bool geometric_scratch; /* otherwise the scratch grows to the exact size */
    bool checks_capacity;   /* a construct throws if its payload does not fit; otherwise it leaves the tree unbuilt */
    bool clamps_room;       /* a fill takes negative free room for none; otherwise that is undefined */
    bool has_rebuild;
    bool has_compact;
    bool counts_bins;
    bool exits; /* a failure ends the process; otherwise it throws `exception_type` */
    EngineCbstOccupancy occupancy;
    int32_t max_payload; /* slots beyond which the payload never grows; INT32_MAX in the presets */
    char exception_type[64];
} EngineCbstPolicy;

/* `values` may be NULL if `count` is 0. */
typedef struct {
    const int32_t *values;
    int64_t count;
} EngineCbstArray;

typedef enum {
    ENGINE_CBST_CONSTRUCT,
    ENGINE_CBST_REBUILD,
    ENGINE_CBST_INSERT,
    ENGINE_CBST_FILL,
    ENGINE_CBST_ERASE,
    ENGINE_CBST_UNFILL,
    ENGINE_CBST_COMPACT,
} EngineCbstOpKind;

/* What an operation does not take is zero. The inputs are as recorded, so they may be malformed: a store answers
 * that with ENGINE_CBST_UNDEFINED. */
typedef struct {
    EngineCbstOpKind kind;
    EngineCbstArray keys;    /* construct, insert (only their number matters), fill, erase, unfill */
    EngineCbstArray payload; /* construct, rebuild: the flat payload; insert, fill, unfill: the items' values */
    EngineCbstArray prefix;  /* insert, fill, unfill: the inclusive running sizes of the items */
    EngineCbstArray starts;  /* construct, rebuild: the offset of each row in the flat payload */
    EngineCbstArray counts;  /* construct, if `has_counts`: the values in each row */
    bool has_counts;
    int32_t payload_size; /* construct, rebuild: the stated size of the flat payload, normally payload.count */
    int32_t capacity;     /* rebuild: the new capacity; a construct keeps the tree's own */
} EngineCbstOp;

typedef enum {
    ENGINE_CBST_OK,
    ENGINE_CBST_EXCEPTION,   /* the original throws; changes made before that stay, and the tree stays usable */
    ENGINE_CBST_EXIT,        /* the original's process ends; the store itself returns */
    ENGINE_CBST_UNDEFINED,   /* the original races or corrupts memory; the tree may be in any state afterwards */
    ENGINE_CBST_UNSUPPORTED, /* the policy or the store lacks this operation */
    ENGINE_CBST_BROKEN,      /* the store itself failed, as when it has no memory left */
} EngineCbstStatus;

/* Kernel launches of one operation, for the thread, warp and block bins. */
typedef struct {
    int64_t fill[3], reuse[3], unfill[3];
} EngineCbstBins;

/* The engine zeroes it before each operation, and sets `mapping`. */
typedef struct {
    EngineCbstStatus status;
    char exception_type[64];  /* ENGINE_CBST_EXCEPTION */
    EngineCbstMessage reason; /* every status but ENGINE_CBST_OK */
    int32_t *mapping;         /* insert: has room for keys.count, and receives the key given to each item */
    int64_t compact_return;   /* compact: the new bump pointer */
    EngineCbstBins bins;      /* if the policy counts them */
    int64_t device_ns;        /* optional: the time that the operation took on a device, without copying its inputs */
} EngineCbstResult;

/* The first eight are a trace's `before.*` and `after.*`. */
typedef struct {
    int64_t fixed_size; /* the payload's capacity */
    int64_t num_records;
    int64_t initial_payload_size; /* the bump pointer */
    int64_t alignment;
    int64_t scratch_items;
    int64_t scratch_payload;
    int64_t device_bytes; /* by ESCHER-GPU's accounting, under every policy */
    int64_t d;            /* subtree_avail[0], or -1 without nodes */
    int64_t node_count;   /* num_records, but 0 in an unbuilt tree */
} EngineCbstScalars;

/* One key's state, in the order in which a trace hashes it. */
typedef struct {
    int32_t key, avail, length, size, occupancy, tail_capacity, value, tail_base, segments, row_len, terminated;
} EngineCbstRecord;

/* A node's rank is its index in key order. With `ranks` NULL this names the ranks 0 to count - 1. */
typedef struct {
    const int32_t *ranks; /* ascending, without repeats */
    int64_t count;
} EngineCbstRanks;

/* What an operation may have changed. It may name too much, never too little. */
typedef struct {
    bool everything;       /* then the other members say nothing */
    bool keys;             /* the key list; the keys that stay keep their records and rows unless `nodes` names them */
    bool subtree_avail;    /* its length or any entry */
    EngineCbstRanks nodes; /* the new nodes, and those whose record or row changed, by their ranks afterwards; the
                              array is the store's, and lasts until the tree's next operation */
} EngineCbstTouched;

/* `store` and `tree` are whatever `open` and `create_tree` returned. A call that fails returns NULL or false, and
 * says why in `error`. */
typedef struct {
    uint32_t version; /* ENGINE_CBST_VERSION; the first member in every version */
    const char *name;

    void *(*open)(EngineCbstMessage *error);
    void (*close)(void *store); /* after its trees have been destroyed */

    /* `capacity` is not negative. An `alignment` that is not positive means 4. */
    void *(*create_tree)(void *store, const EngineCbstPolicy *policy, const char *dataset_name, int32_t capacity,
                         int32_t alignment, EngineCbstMessage *error);
    void (*destroy_tree)(void *tree);

    void (*apply)(void *tree, const EngineCbstOp *op, EngineCbstResult *result);

    void (*read_scalars)(void *tree, EngineCbstScalars *scalars);
    /* Each fills node_count entries: the keys by rank, and the counts of dead nodes by heap position. */
    bool (*read_keys)(void *tree, int32_t *keys, EngineCbstMessage *error);
    bool (*read_subtree_avail)(void *tree, int32_t *counts, EngineCbstMessage *error);
    bool (*read_records)(void *tree, EngineCbstRanks nodes, EngineCbstRecord *records, EngineCbstMessage *error);
    /* The rows back to back. `value_count` is the sum of the `row_len` that read_records gave for the same nodes. */
    bool (*read_rows)(void *tree, EngineCbstRanks nodes, int32_t *values, int64_t value_count,
                      EngineCbstMessage *error);

    /* Optional: what the tree's last operation touched. The engine takes a plug-in's word for that only under
     * `--read touched`, and reads the whole tree at its end even then. */
    void (*read_touched)(void *tree, EngineCbstTouched *touched);
} EngineCbstStore;

/* The one symbol that a plug-in exports. The table lasts as long as the library is loaded. */
__attribute__((visibility("default"))) const EngineCbstStore *engine_cbst_store(void);

#ifdef __cplusplus
}
#endif

#endif
