// Adds to a loop what the moves for nests need to know, over all of its copies.
#pragma once

#include "discover/analysis.h"

// `copies` (Copy) are those of the real build. The loop's other facts must be there already.
void nests_describe(Loop *loop, const GPtrArray *copies);
