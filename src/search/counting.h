// Runs a plan that speculates, to learn where it traps.
#pragma once

#include "search/survey.h"

// Whether the plan speculates on a loop that no run of this survey has counted.
bool counting_is_due(const Survey *survey, const Plan *plan);
// Runs each workload once, and adds the counts to the survey's. A run that goes wrong is left for the checks to find.
bool counting_run(Survey *survey, const Plan *plan, const Build *build, GError **error);
// Distils the plan again from the survey's counts. Returns whether that changed it.
bool counting_revise(const Survey *survey, Plan **plan);
