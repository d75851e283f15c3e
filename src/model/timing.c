#include "model/timing.h"

#include <math.h>

Spread spread_of(const double *values, size_t count)
{
    if (count == 0)
        return (Spread){0};
    Spread spread = {.least = values[0], .most = values[0]};
    for (size_t i = 0; i < count; i++) {
        spread.mean += values[i];
        spread.least = fmin(spread.least, values[i]);
        spread.most = fmax(spread.most, values[i]);
    }
    spread.mean /= (double)count;
    for (size_t i = 0; count > 1 && i < count; i++)
        spread.variance += pow(values[i] - spread.mean, 2) / (double)(count - 1);
    return spread;
}

Speedup speedup_pool(const Speedup *timings, unsigned count)
{
    Speedup sum = {0};
    for (const Speedup *timing = timings; timing < timings + count; timing++) {
        sum.ratio += log(timing->ratio) / count;
        sum.low = hypot(sum.low, log(timing->ratio / timing->low) / count);
        sum.high = hypot(sum.high, log(timing->high / timing->ratio) / count);
        sum.baseline_seconds += timing->baseline_seconds / count;
        sum.rounds += timing->rounds;
    }
    double ratio = exp(sum.ratio);
    return (Speedup){
        ratio,     ratio / exp(sum.low), ratio * exp(sum.high), sum.baseline_seconds, sum.baseline_seconds / ratio,
        sum.rounds};
}

json_t *timing_number_json(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *spread_json(Spread spread)
{
    return json_pack("{so so so so}", "mean", timing_number_json(spread.mean), "variance",
                     timing_number_json(spread.variance), "min", timing_number_json(spread.least), "max",
                     timing_number_json(spread.most));
}

json_t *speedup_json(Speedup speedup)
{
    return json_pack("{so so so sf sf si}", "ratio", timing_number_json(speedup.ratio), "low",
                     timing_number_json(speedup.low), "high", timing_number_json(speedup.high), "baseline_seconds",
                     speedup.baseline_seconds, "seconds", speedup.seconds, "rounds", (int)speedup.rounds);
}
