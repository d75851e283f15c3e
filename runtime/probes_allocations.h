// Allocations, counted by the power of two that their size rounds up to.
#pragma once

#include <stdint.h>

enum { HEDDLE_SIZE_CLASSES = 63 };

typedef struct {
    uint64_t counts[HEDDLE_SIZE_CLASSES];
    uint64_t bytes;
} HeddleAllocations;

extern HeddleAllocations heddle_allocations;
