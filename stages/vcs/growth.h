/* How the times of time/vcs grow from one repository to another. It describes; nothing here is a verdict. */
#pragma once

#include "engine/base/json.h"

typedef enum {
    AXIS_FILES,
    AXIS_COMMITS,
    AXIS_DEPTH,
    AXIS_WIDTH,
    AXIS_REFS,
    AXIS_BLOB,
    AXIS_COUNT,
} SizeAxis;

/* A set of axes has bit 1 << axis for each. */
typedef unsigned AxisSet;

/* Sizes and times that differ by less than this factor count as alike. */
#define GROWTH_NOTABLE 1.5

const char *axis_name(SizeAxis axis);

/* A tier's summary beside that of a smaller one. */
typedef struct {
    const Json *summary, *base;
    double factors[AXIS_COUNT];
    AxisSet grown;
    SizeAxis pushed; /* the one that grew most */
} TierPair;

/* Pairs `summary` with the nearest smaller tier in the array `summaries`. False if there is none, or no statistics. */
bool growth_pair(const Json *summary, const Json *summaries, TierPair *out_pair);

typedef struct {
    double factor; /* of the medians */
    /* Of the axes that the operation has reason to depend on, the one that grew most; if none grew, the pushed one. */
    SizeAxis along;
    double exponent;
    AxisSet expected; /* the grown axes that it has reason to depend on */
    double linear;    /* the factor if time were in proportion to all that it depends on at once */
    bool stands_out;  /* its fastest run here against its slowest there is still well above that */
} Growth;

/* `cell` is one of the pair's summary. False unless both tiers have a time for that operation and subject. */
bool growth_of(const TierPair *pair, const Json *cell, Growth *out_growth);
/* The summary's cell with the operation and subject of `like`, or NULL. */
const Json *growth_find_cell(const Json *summary, const Json *like);
