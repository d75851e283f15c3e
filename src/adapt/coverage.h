// Whether trials execute all the code that a proposal changes. A move that is only `tested` may ship no other code.
#pragma once

#include "moves/sequential.h"
#include "search/survey.h"

// Builds the proposal by itself with clang's line counters, and runs the workloads. Its edits change the lines that
// they bring in and those that they take out, and its build settings change every line. A line that only reports an
// error or ends with a fixed status need not run. Returns NULL if all is covered, and otherwise a phrase that says what
// is not.
char *coverage_find_gap(const Survey *survey, const Proposal *proposal);
