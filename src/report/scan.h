// The terminal report of `heddle scan`.
#pragma once

#include "model/verdict.h"
#include "report/diagnostic.h"

// A block for each of `verdicts` (Verdict), in their order, then the totals. Without `profiled`, nothing was run, and
// the report leaves out shares, trips and speedups.
char *report_scan(const GPtrArray *verdicts, Listing *listing, unsigned threads, bool profiled);
