// Says why a loop gains nothing from being split.
#pragma once

#include "moves/queue_flow.h"

// Adds to the loop's reasons: the refusal, or the cycle that holds most of the work, line by line, with what breaking
// it would gain.
void queue_explain(const Flow *flow);
