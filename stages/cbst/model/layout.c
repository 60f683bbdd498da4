#include "model.h"

static int floor_log2(int64_t value)
{
    return 63 - __builtin_clzll((unsigned long long)value);
}

/* Both go by the place that a node would have, counted from 1, in the walk of a tree whose last level is full. */
int64_t cbst_model_rank_at(int64_t position, int64_t count)
{
    int level = floor_log2(position + 1), last_level = floor_log2(count);
    int64_t leaves = count + 1 - (INT64_C(1) << last_level);
    int64_t place = (2 * (position + 1 - (INT64_C(1) << level)) + 1) << (last_level - level);
    return smaller_of(place, place - place / 2 + leaves) - 1;
}

int64_t cbst_model_position_of(int64_t rank, int64_t count)
{
    int last_level = floor_log2(count);
    int64_t leaves = count + 1 - (INT64_C(1) << last_level);
    int64_t place = larger_of(rank + 1, 2 * (rank + 1 - leaves));
    int height = __builtin_ctzll((unsigned long long)place);
    return (INT64_C(1) << (last_level - height)) - 1 + (place >> (height + 1));
}
