// Looks for the one iteration that orders a loop. All of it is proof; no trace is used.
#pragma once

#include "ir/groups.h"
#include "model/pivot.h"

// NULL if there is none. `groups` (Group) are the footprint's.
Pivot *pivot_find(const Footprint *footprint, const GPtrArray *groups);
