/* Order statistics on paired rounds; docs/statistics.md gives the method. Nothing assumes a distribution, and no
 * value is dropped. What cannot be given is NAN. */
#pragma once

#include "engine/base/digest.h"

#include <math.h>

#define STATS_ALPHA 0.05
#define STATS_RESOLUTION 0.02

enum {
    STATS_FIRST_LOOK = 16, /* then after each doubling */
    STATS_LAST_LOOK = 1024,
    STATS_LOOKS = 7,
};

typedef struct {
    const double *values;
    size_t count;
} Values;

typedef struct {
    double median, low, high;
} Interval;

typedef enum {
    VERDICT_UNRESOLVED,
    VERDICT_SAME,
    VERDICT_SLOWER,
    VERDICT_FASTER,
} Verdict;

/* Arms run in ascending order of this digest. */
Digest stats_order_key(int64_t seed, const char *cell, int64_t round, const char *arm);

double stats_mean(Values values);
double stats_median(Values values);
double stats_mad(Values values);
/* The largest k for which the k-th smallest and k-th largest of `count` values bound their median with an error of
 * at most `level`; 0 if there is none. */
size_t stats_rank(size_t count, double level);
/* The fewest values that give an interval. */
size_t stats_least_count(double level);
Interval stats_interval(Values values, double level);

/* Of ln(b / a) within each round. All NAN if the counts differ or a value is not positive. */
Interval stats_log_ratio(Values a, Values b, double level);
/* How far apart an arm and its twin may be, as a logarithm. */
double stats_floor(Values arm, Values twin);
/* `floor` is 0 without a twin, and NAN where a twin gave no interval. */
Verdict stats_verdict(Interval log_ratio, double floor);
/* The slowdown, as a share, that would be called slower four times in five. */
double stats_mde(Values a, Values b, double level, double floor);
const char *stats_verdict_name(Verdict verdict);
bool stats_is_look(size_t rounds);

/* Judges the second half of an identical pair against the floor of its first half, as one of `pairs` such tests.
 * False if a half is too short for the test to fire. */
bool stats_held_out(Values arm, Values twin, size_t pairs, Verdict *out_verdict);
size_t stats_held_out_rounds(size_t pairs);
