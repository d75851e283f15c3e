// The part of report.html about loops: the chart, and what is known of each.
#pragma once

#include "model/result.h"
#include "report/diagnostic.h"

// `hunks` (Hunk) are those of the result's patch. Without `profiled`, nothing was run, and no share is shown.
void page_put_loops(GString *html, const Result *result, const GPtrArray *hunks, Listing *listing, bool profiled);
