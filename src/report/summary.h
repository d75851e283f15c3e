// The terminal summaries of `heddle tune` and `heddle verify`.
#pragma once

#include "model/result.h"
#include "report/diagnostic.h"

// `out` is the user's --out.
char *report_summary(const Result *result, const Listing *listing, const char *out);

// What `heddle verify` says of its test.
char *report_guarantee(const Guarantee *guarantee);
