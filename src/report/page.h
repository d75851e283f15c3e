// report.html: one page that needs no network and no script.
#pragma once

#include "model/result.h"
#include "report/diagnostic.h"

// `out` is the user's --out.
char *report_page(const Result *result, Listing *listing, const char *out);
