// A scan as SARIF 2.1.0, for editors and code review.
#pragma once

#include "model/result.h"
#include "report/diagnostic.h"

// One result for each verdict of `scan`. Without `profiled`, nothing was run, and no share is given.
json_t *report_sarif(const Result *scan, Listing *listing, bool profiled);
