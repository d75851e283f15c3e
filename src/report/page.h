// report.html: one page that needs no network and no script.
#pragma once

#include "model/result.h"
#include "report/diagnostic.h"

// `out` is the user's --out.
char *report_page(const Result *result, Listing *listing, const char *out);
// The page of a scan, whose `result` has only its root, options, threads and verdicts. Without `profiled`, nothing was
// run.
char *report_scan_page(const Result *result, Listing *listing, bool profiled);
