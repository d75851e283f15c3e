// The terminal summary of `heddle tune`.
#pragma once

#include "model/result.h"
#include "report/diagnostic.h"

// `out` is the user's --out.
char *report_summary(const Result *result, const Listing *listing, const char *out);
