// The precedence test: if two programs are equally fast, it is unlikely that the k quickest runs of all belong to one
// of them. It assumes nothing about the noise, looks only at the least disturbed runs, and inverts into an interval.
#include "stats/speed.h"

#include <glib.h>
#include <stdlib.h>

#define RISK_EACH_SIDE 0.025
// Code alignment alone moves a time by this much.
#define LEAST_GAIN 1.02

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double speed_typical(const double *seconds, size_t count)
{
    g_assert(count > 0);
    double least = seconds[0];
    for (size_t i = 1; i < count; i++)
        least = MIN(least, seconds[i]);
    return least;
}

// A time that the quickest of `rival_count` runs of an equally fast program would seldom exceed.
static double cautious_time(const double *seconds, size_t count, size_t rival_count)
{
    g_autofree double *sorted = g_memdup2(seconds, count * sizeof *seconds);
    qsort(sorted, count, sizeof *sorted, by_value);
    double chance = 1;
    for (size_t k = 0; k < count; k++) {
        chance *= (double)(count - k) / (double)(count + rival_count - k);
        if (chance <= RISK_EACH_SIDE)
            return sorted[k];
    }
    // Order alone cannot tell with so few runs, so the gap must be wider than usual noise too.
    static const double allowance[] = {1.8, 1.25, 1.08};
    return sorted[count - 1] * allowance[MIN(MIN(count, rival_count), G_N_ELEMENTS(allowance)) - 1];
}

SpeedComparison speed_compare(const double *baseline, size_t baseline_count, const double *candidate,
                              size_t candidate_count)
{
    double before = speed_typical(baseline, baseline_count), after = speed_typical(candidate, candidate_count);
    SpeedComparison comparison = {
        .verdict = SPEED_UNKNOWN,
        .ratio = before / after,
        .low = before / cautious_time(candidate, candidate_count, baseline_count),
        .high = cautious_time(baseline, baseline_count, candidate_count) / after,
    };
    if (comparison.low > 1 && comparison.ratio > LEAST_GAIN)
        comparison.verdict = SPEED_FASTER;
    else if (comparison.high < 1 && comparison.ratio < 1 / LEAST_GAIN)
        comparison.verdict = SPEED_SLOWER;
    return comparison;
}
