// The part of report.html about candidates: every plan that was tried, and why it lost.
#pragma once

#include "model/result.h"

void page_put_trials(GString *html, const Result *result);
