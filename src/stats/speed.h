// Comparing run times on a machine that others use too.
#pragma once

#include <stddef.h>

typedef enum { SPEED_UNKNOWN, SPEED_FASTER, SPEED_SLOWER } SpeedVerdict;

typedef struct {
    SpeedVerdict verdict; // of the candidate
    double ratio;         // baseline time / candidate time, so above 1 is faster
    double low, high;     // 95% interval for the ratio
} SpeedComparison;

// Compares samples that were taken interleaved. Needs at least one on each side. Only the quickest samples count,
// since a disturbance can only add time. With fewer than four, the interval rests on an assumed level of noise.
SpeedComparison speed_compare(const double *baseline, size_t baseline_count, const double *candidate,
                              size_t candidate_count);

// The time of an undisturbed run, as far as the samples show it.
double speed_typical(const double *seconds, size_t count);
