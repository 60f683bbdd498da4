#include "stages/vcs/growth.h"

#include "stages/vcs/git_size.h"

#include <math.h>

/* The weights put the axes on one scale: among repositories, depths differ far less than counts do, and the largest
 * blobs far more. The width of folders mostly follows the number of files. */
static const struct {
    const char *name;
    SizeMetric metric;
    double weight;
} axes[AXIS_COUNT] = {
    [AXIS_FILES] = { "files", SIZE_CHECKOUT_FILES, 1 }, [AXIS_COMMITS] = { "commits", SIZE_HISTORY_DEPTH, 1 },
    [AXIS_DEPTH] = { "depth", SIZE_CHECKOUT_DEPTH, 3 }, [AXIS_WIDTH] = { "width", SIZE_MAX_TREE_ENTRIES, 0.5 },
    [AXIS_REFS] = { "refs", SIZE_REFERENCES, 1 },       [AXIS_BLOB] = { "blob", SIZE_MAX_BLOB_BYTES, 0.5 },
};

enum {
    ON_COMMITS = 1 << AXIS_COMMITS,
    ON_REFS = 1 << AXIS_REFS,
    ON_BLOB = 1 << AXIS_BLOB,
    ON_PATH = 1 << AXIS_DEPTH | 1 << AXIS_WIDTH,
    ON_WORKTREE = 1 << AXIS_DEPTH | 1 << AXIS_FILES,
    ON_ALL = (1 << AXIS_COUNT) - 1,
};

/* What each operation's work has reason to depend on. The first pattern that matches counts. */
static const struct {
    const char *pattern;
    AxisSet axes;
} dependences[] = {
    { "status.clean", ON_WORKTREE },      { "*.dirty", ON_WORKTREE | ON_BLOB },
    { "push.branch", ON_PATH | ON_REFS }, { "pull.*", ON_WORKTREE | ON_REFS },
    { "merge.preview*", ON_PATH },        { "merge.*", ON_WORKTREE },
    { "log.full", ON_COMMITS },           { "log.n", 0 },
    { "log.path", ON_COMMITS | ON_PATH }, { "blame", ON_COMMITS | ON_PATH | ON_BLOB },
    { "switch.*", ON_WORKTREE },          { "branch.create", 0 },
    { "branch.list", ON_REFS },           { "review.branch_diff", ON_PATH },
    { "file.show", ON_PATH | ON_BLOB },   { "*", ON_ALL },
};

const char *axis_name(SizeAxis axis)
{
    return axes[axis].name;
}

static double size_along(const Json *summary, SizeAxis axis)
{
    const Json *stats = json_get(json_get(summary, "facts"), "fixture_stats");
    double size = json_number(stats, size_metrics[axes[axis].metric].key);
    return size < 1 ? 1 : size;
}

static double stride(const TierPair *pair, SizeAxis axis)
{
    return axes[axis].weight * log(pair->factors[axis]);
}

/* `among` is not empty. */
static SizeAxis most_grown(const TierPair *pair, AxisSet among)
{
    SizeAxis most = __builtin_ctz(among);
    for (SizeAxis axis = most; axis < AXIS_COUNT; axis++)
        if (among >> axis & 1 && stride(pair, axis) > stride(pair, most))
            most = axis;
    return most;
}

/* Infinite unless the base is the smaller on the whole. */
static double measure_pair(TierPair *pair)
{
    double distance = 0, balance = 0;
    for (SizeAxis axis = 0; axis < AXIS_COUNT; axis++) {
        pair->factors[axis] = size_along(pair->summary, axis) / size_along(pair->base, axis);
        pair->grown |= (AxisSet)(pair->factors[axis] >= GROWTH_NOTABLE) << axis;
        distance += fabs(stride(pair, axis));
        balance += stride(pair, axis);
    }
    return pair->grown && balance > 0 ? distance : INFINITY;
}

bool growth_pair(const Json *summary, const Json *summaries, TierPair *out_pair)
{
    double nearest = INFINITY;
    json_each (base, summaries) {
        TierPair pair = { summary, base };
        double distance = measure_pair(&pair);
        if (!(distance < nearest))
            continue;
        nearest = distance;
        pair.pushed = most_grown(&pair, pair.grown);
        *out_pair = pair;
    }
    return isfinite(nearest);
}

const Json *growth_find_cell(const Json *summary, const Json *like)
{
    json_each (cell, json_get(summary, "cells"))
        if (text_is(json_text(cell, "cell"), json_text(like, "cell")) &&
            text_is(json_text(cell, "subject"), json_text(like, "subject")))
            return cell;
    return NULL;
}

static AxisSet dependence_of(const char *operation)
{
    size_t i = 0;
    while (!g_pattern_match_simple(dependences[i].pattern, operation))
        i++;
    return dependences[i].axes;
}

bool growth_of(const TierPair *pair, const Json *cell, Growth *out_growth)
{
    const Json *base = growth_find_cell(pair->base, cell);
    Growth growth = { .factor = json_number(cell, "median_ns") / json_number(base, "median_ns"), .linear = 1 };
    if (!isfinite(growth.factor) || growth.factor <= 0)
        return false;
    AxisSet dependence = dependence_of(json_text(cell, "cell"));
    for (SizeAxis axis = 0; axis < AXIS_COUNT; axis++)
        growth.linear *= dependence >> axis & 1 ? fmax(pair->factors[axis], 1) : 1;
    growth.expected = dependence & pair->grown;
    growth.along = growth.expected ? most_grown(pair, growth.expected) : pair->pushed;
    growth.exponent = log(growth.factor) / log(pair->factors[growth.along]);
    growth.stands_out = json_number(cell, "min_ns") / json_number(base, "max_ns") > growth.linear * GROWTH_NOTABLE;
    *out_growth = growth;
    return true;
}
