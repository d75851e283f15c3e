// The code that lets threads start further along a congruential generator.
#pragma once

#include "moves/region.h"

// Iterations that run in order, so that the generator's rule can be read from its states.
#define LEAP_SAMPLES 10

// Puts `struct heddle_leap` and its functions above the region's function, once for each file.
void leap_code_use(Region *region);
