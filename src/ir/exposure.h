// Proves that every iteration writes a piece of storage before it reads it.
#pragma once

#include "ir/groups.h"

typedef struct {
    bool written_first;  // on every path
    bool always_written; // and no path through the iteration leaves any of it unwritten
} Exposure;

// Only fixed storage and containers that are emptied first can be shown to be written first.
Exposure exposure_of(Walk *walk, const Group *group);
