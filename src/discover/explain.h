// From a loop's facts to its evidence, and to the reasons that a person reads.
#pragma once

#include "model/loop.h"

void explain_loop(Loop *loop);
Reason *explain_hazard(const Hazard *hazard);
