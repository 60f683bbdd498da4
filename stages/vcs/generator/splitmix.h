/* SplitMix64 (Steele, Lea and Flood), in integers only. Every commit id depends on these functions. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} SplitMix;

/* Each use has streams of its own, so that a new use disturbs no other. Add at the end. */
typedef enum {
    STREAM_FILE_NAME,
    STREAM_FOLDER_NAME,
    STREAM_TEXT,
    STREAM_EDIT,
    STREAM_SIDE_EDIT,
    STREAM_COMMIT,
    STREAM_BRANCH,
    STREAM_BINARY,
    STREAM_CHUNK,
} StreamUse;

static inline uint64_t splitmix_next(SplitMix *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* The stream for item `index` of one use. */
static inline SplitMix splitmix_stream(uint64_t seed, StreamUse use, uint32_t index)
{
    SplitMix item = { splitmix_next(&(SplitMix){ seed }) ^ ((uint64_t)use << 32 | index) };
    return (SplitMix){ splitmix_next(&item) };
}

static inline uint32_t splitmix_below(SplitMix *random, uint32_t bound)
{
    return (splitmix_next(random) >> 32) * bound >> 32;
}

/* A number from `low` (at least 1) to `high` (below 2^31), each with a chance in inverse proportion to it. */
static inline uint32_t splitmix_log_uniform(SplitMix *random, uint32_t low, uint32_t high)
{
    uint32_t octaves = 32 - __builtin_clz(high / low);
    for (;;) {
        uint32_t start = low << splitmix_below(random, octaves);
        uint32_t value = start + splitmix_below(random, octaves > 1 ? start : high - low + 1);
        if (value <= high && splitmix_below(random, value) < start)
            return value;
    }
}

/* Visits every number below `count` once as `step` runs through `count` consecutive values, because the stride is a
 * prime above any count. */
static inline uint32_t scatter(uint32_t step, uint32_t count)
{
    return step * UINT64_C(2654435761) % count;
}
