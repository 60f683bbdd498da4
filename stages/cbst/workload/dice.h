/* Seeded choices that are the same on every host: the 64-bit linear congruential generator of Knuth's MMIX, of which
 * only the upper half is used. Every pin of a generated trace depends on it, and on the order of the throws, so never
 * throw twice within one expression. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Dice;

static inline int32_t dice_below(Dice *dice, int64_t bound)
{
    dice->state = dice->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int32_t)((dice->state >> 32) * (uint64_t)bound >> 32);
}

static inline bool dice_one_in(Dice *dice, int64_t count)
{
    return dice_below(dice, count) == 0;
}
