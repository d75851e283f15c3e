// Measuring a tuned program's time breakdown, with a preloaded library that watches its parallel regions.
#pragma once

#include "model/breakdown.h"
#include "trial/reference.h"

// Runs the largest workload once at 1, 2, 4, ... threads up to the project's count, and adds predictions for larger
// machines. Returns BreakdownRow; empty if the program cannot be watched (it is linked statically, or ran no parallel
// region). NULL only on Ctrl-C or a fault of the environment.
GArray *thread_time_measure(const Reference *reference, const Build *build, GError **error);
