// The chart of loops: each is a box as wide as its share of the run time, below the loop that it runs in.
#pragma once

#include "model/verdict.h"
#include "report/diagnostic.h"

// A loop with a smaller share gets no box.
#define FLAME_LEAST_SHARE 0.004

// Draws `verdicts` (Verdict). The box of the one at index N leads to "#loop-N".
void flame_put(GString *html, const GPtrArray *verdicts, const Listing *listing);
