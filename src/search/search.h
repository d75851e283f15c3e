// Explores plans within a budget, and verifies the best. It knows no move by name. docs/search.md gives the reasons.
#pragma once

#include "search/budget.h"
#include "search/lab.h"

// A loop whose plan the user gave with --force.
typedef struct {
    LoopPlan *plan;
    Evidence evidence;
} ForcedLoop;

// Fills in the search's part of `result`, a new one. `loops` (Loop) are hottest first. If `forced` (ForcedLoop) is not
// NULL, that plan is checked and no other is tried. After Ctrl-C the result is the best plan so far, and the call fails
// only if there is none.
bool search_run(Lab *lab, const Budget *budget, const GPtrArray *loops, const GArray *forced, Result *result,
                GError **error);
