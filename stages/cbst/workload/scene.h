/* What one tree of a workload is like, and the operations that suit its present state. */
#pragma once

#include "stages/cbst/workload/dice.h"
#include "stages/cbst/workload/workload.h"

typedef enum {
    SCENE_ROOMY,
    SCENE_CRAMPED,   /* nearly full, so that it grows, compacts and fails */
    SCENE_UNCOUNTED, /* constructed without counts */
    SCENE_UNPADDED,  /* rows without spare slots, which a compaction lengthens; alignments other than 4 */
    SCENE_EMPTY,     /* used before its construct, and built from no rows */
    SCENE_BINS,      /* items at the edges of the degree bins */
    SCENE_HOLES,     /* end marks among the values */
    SCENE_TANGLED,   /* rows without end marks, and links to anywhere */
    SCENE_TOO_SMALL, /* its first payload does not fit */
    RULE_SCENES,
    SCENE_CHURN = RULE_SCENES,
} SceneKind;

typedef struct {
    SceneKind kind;
    const Workload *workload;
    Dice *dice;
    void *model; /* a tree of cbst_model_store */
    int64_t ops; /* so far */
    /* Rows may share slots, so that the items of a batch could race in a parallel store: it gets one at a time. */
    bool entangled;
    bool failed; /* the last operation threw */
} Scene;

/* A construct or a rebuild. */
Draft *scene_build(Scene *scene, EngineCbstOpKind kind);
int32_t scene_capacity(Scene *scene, const Draft *build);
Draft *scene_next_op(Scene *scene);
