// Pointers that only pass on one of some others: phis, selects, parameters and results of calls.
#pragma once

#include "ir/symbolic.h"

typedef struct {
    GArray *origins; // Site; the caller frees it
    bool kept;       // the value may come from an earlier round of a loop, or level of a recursion
    bool drifts;     // and may have moved since, so that the origins give only its bases
} Merge;

// Returns false if the value is no merge.
bool merge_find(Walk *walk, Site site, Merge *merge);
