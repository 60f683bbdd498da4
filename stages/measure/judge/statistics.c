#include "stages/measure/judge/statistics.h"

#include <inttypes.h>
#include <stdlib.h>

#define POWER 0.8

static const Interval no_interval = { NAN, NAN, NAN };

Digest stats_order_key(int64_t seed, const char *cell, int64_t round, const char *arm)
{
    g_autofree char *text = g_strdup_printf("%" PRId64 "\n%s\n%" PRId64 "\n%s", seed, cell, round, arm);
    return digest_of_text(text);
}

static int compare_values(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double *sorted_copy(Values values)
{
    double *copy = g_memdup2(values.values, values.count * sizeof *copy);
    qsort(copy, values.count, sizeof *copy, compare_values);
    return copy;
}

static double middle_of(const double *sorted, size_t count)
{
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

double stats_mean(Values values)
{
    double total = 0;
    for (size_t i = 0; i < values.count; i++)
        total += values.values[i];
    return values.count > 0 ? total / (double)values.count : NAN;
}

double stats_median(Values values)
{
    g_autofree double *sorted = values.count ? sorted_copy(values) : NULL;
    return sorted ? middle_of(sorted, values.count) : NAN;
}

static double *sorted_deviations(Values values)
{
    double median = stats_median(values), *deviations = g_new(double, values.count);
    for (size_t i = 0; i < values.count; i++)
        deviations[i] = fabs(values.values[i] - median);
    qsort(deviations, values.count, sizeof *deviations, compare_values);
    return deviations;
}

double stats_mad(Values values)
{
    g_autofree double *deviations = values.count ? sorted_deviations(values) : NULL;
    return deviations ? middle_of(deviations, values.count) : NAN;
}

/* Through logarithms, as 2^-n underflows beyond n = 1074. */
static double binomial_term(size_t trials, size_t successes, double chance)
{
    double n = (double)trials, k = (double)successes;
    return exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * log(chance) + (n - k) * log1p(-chance));
}

size_t stats_rank(size_t count, double level)
{
    size_t rank = 0;
    for (double tail = 0; rank < count / 2 && 2 * (tail += binomial_term(count, rank, 0.5)) <= level;)
        rank++;
    return rank;
}

size_t stats_least_count(double level)
{
    size_t count = 1;
    while (stats_rank(count, level) == 0)
        count++;
    return count;
}

Interval stats_interval(Values values, double level)
{
    if (values.count == 0)
        return no_interval;
    g_autofree double *sorted = sorted_copy(values);
    size_t rank = stats_rank(values.count, level);
    return (Interval){ middle_of(sorted, values.count), rank ? sorted[rank - 1] : NAN,
                       rank ? sorted[values.count - rank] : NAN };
}

static double *log_ratios(Values a, Values b)
{
    if (a.count != b.count || a.count == 0)
        return NULL;
    g_autofree double *ratios = g_new(double, a.count);
    for (size_t i = 0; i < a.count; i++) {
        if (!(a.values[i] > 0 && b.values[i] > 0))
            return NULL;
        ratios[i] = log(b.values[i] / a.values[i]);
    }
    return g_steal_pointer(&ratios);
}

Interval stats_log_ratio(Values a, Values b, double level)
{
    g_autofree double *ratios = log_ratios(a, b);
    return ratios ? stats_interval((Values){ ratios, a.count }, level) : no_interval;
}

double stats_floor(Values arm, Values twin)
{
    Interval interval = stats_log_ratio(arm, twin, STATS_ALPHA);
    return fmax(fabs(interval.low), fabs(interval.high));
}

static double margin_of(double floor)
{
    return isnan(floor) ? NAN : fmax(log1p(STATS_RESOLUTION), floor);
}

Verdict stats_verdict(Interval log_ratio, double floor)
{
    double margin = margin_of(floor), resolution = log1p(STATS_RESOLUTION);
    if (log_ratio.low > margin)
        return VERDICT_SLOWER;
    if (log_ratio.high < -margin)
        return VERDICT_FASTER;
    bool within = !isnan(margin) && -resolution <= log_ratio.low && log_ratio.high <= resolution;
    return within ? VERDICT_SAME : VERDICT_UNRESOLVED;
}

/* The chance per round at which fewer than `rank` of `count` rounds fall short with probability POWER. */
static double chance_for_power(size_t count, size_t rank)
{
    double low = 0, high = 1;
    for (int halvings = 0; halvings < 40; halvings++) {
        double chance = (low + high) / 2, total = 0;
        for (size_t successes = 0; successes < rank; successes++)
            total += binomial_term(count, successes, chance);
        *(total > POWER ? &low : &high) = chance;
    }
    return (low + high) / 2;
}

double stats_mde(Values a, Values b, double level, double floor)
{
    g_autofree double *ratios = log_ratios(a, b);
    size_t rank = stats_rank(a.count, level);
    if (!ratios || rank == 0)
        return NAN;
    g_autofree double *deviations = sorted_deviations((Values){ ratios, a.count });
    size_t place = (size_t)ceil((1 - 2 * chance_for_power(a.count, rank)) * (double)a.count);
    return expm1(margin_of(floor) + deviations[CLAMP(place, 1, a.count) - 1]);
}

const char *stats_verdict_name(Verdict verdict)
{
    static const char *const names[] = { "unresolved", "same", "slower", "faster" };
    return names[verdict];
}

bool stats_is_look(size_t rounds)
{
    return rounds >= STATS_FIRST_LOOK && rounds <= STATS_LAST_LOOK && (rounds & (rounds - 1)) == 0;
}

bool stats_held_out(Values arm, Values twin, size_t pairs, Verdict *out_verdict)
{
    size_t half = arm.count / 2, rest = arm.count - half;
    if (arm.count != twin.count || half == 0)
        return false;
    double floor = stats_floor((Values){ arm.values, half }, (Values){ twin.values, half });
    Interval judged = stats_log_ratio((Values){ arm.values + half, rest }, (Values){ twin.values + half, rest },
                                      STATS_ALPHA / (double)pairs);
    *out_verdict = stats_verdict(judged, floor);
    return !isnan(floor) && !isnan(judged.low);
}

size_t stats_held_out_rounds(size_t pairs)
{
    return 2 * stats_least_count(STATS_ALPHA / (double)MAX(pairs, 1));
}
