// Where a run spends its time. The sampler counts in memory that the launcher shares, so a crash loses nothing.
#pragma once

#include <stdint.h>

// Names the file to map.
#define SAMPLES_VARIABLE "HEDDLE_SAMPLES"
#define SAMPLES_SLOTS 256
// Addresses are rounded down to this, which is how compilers align functions.
#define SAMPLES_GRAIN 16

typedef struct {
    uint32_t address; // as the executable's symbols have it
    uint32_t count;   // 0: the slot is free
} SampleSlot;

typedef struct {
    uint32_t outside; // in libraries
    SampleSlot slots[SAMPLES_SLOTS];
} Samples;
