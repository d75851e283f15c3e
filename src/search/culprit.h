// From a line of patched source, as the race check reports it, to the parallel loop that runs it.
#pragma once

#include "moves/moves.h"

// The line of the original that `line` of the patched file stands for, given the unified diff of that one file. An
// added line stands for the one that follows it.
unsigned culprit_original_line(const char *diff, unsigned line);

// The place of the one loop of `plan` that holds `patched`, or calls the function that does. `files` are the plan's
// EditedFiles. The place is unknown if no loop does, or several.
Location culprit_find(const MoveContext *context, const Plan *plan, const GPtrArray *files, Location patched);
