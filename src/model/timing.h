// Measured times and speedups, as results carry them.
#pragma once

#include <jansson.h>
#include <stddef.h>

typedef struct {
    double mean, variance, least, most;
} Spread;

typedef struct {
    double ratio;     // baseline time / new time
    double low, high; // its 95% interval
    double baseline_seconds, seconds;
    unsigned rounds;
} Speedup;

// All zero for no values. The variance is the sample's (n - 1).
Spread spread_of(const double *values, size_t count);
json_t *spread_json(Spread spread);
// The geometric mean of independent timings. Their errors add in squares.
Speedup speedup_pool(const Speedup *timings, unsigned count);
json_t *speedup_json(Speedup speedup);
// A JSON number, or null for infinity and NaN, which JSON lacks.
json_t *timing_number_json(double value);
