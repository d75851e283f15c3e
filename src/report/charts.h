// The charts of report.html, as inline SVG in <figure>s. One that has no data is left out.
#pragma once

#include "model/result.h"

// The original's time beside the tuned program's, and between them that with only the sequential gain.
void chart_times(GString *html, const Result *result);
// Speedup over the original against threads, from the breakdown.
void chart_speedups(GString *html, const Result *result);
// The same for a scan: Amdahl's bound if those Loops are parallel.
void chart_bounds(GString *html, const GPtrArray *parallel, unsigned threads);
// The four parts of the threads' time at each thread count. `breakdown` may be NULL.
void chart_breakdown(GString *html, const GArray *breakdown);
// A histogram of the distortion in the guarantee's runs. `guarantee` may be NULL.
void chart_distortion(GString *html, const Guarantee *guarantee);
// A ratio and its interval around a mark at 1, small enough for a table's cell.
void chart_interval(GString *html, Speedup speedup);
