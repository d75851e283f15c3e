// Builds of the program that carry probes, and what the sequential moves are told about it.
#pragma once

#include "moves/sequential.h"
#include "search/survey.h"

// A run of a probed build appends its record to the file that this variable names; see readings_parse_record.
// Without the variable it leaves none. Apart from that it behaves as the original does, and needs no file of heddle's.
#define PROBING_VARIABLE "HEDDLE_READINGS"

// The original program, with probes of these kinds (ProbeKind) on the hot code of `survey`, which has its loops.
// Code is hot if it is in a loop with a large `share`, or called from one.
const Build *probing_build(const Survey *survey, unsigned kinds, GError **error);

// Builds it, and runs each workload once. `survey` has its reference.
Readings *probing_measure(const Survey *survey, unsigned kinds, GError **error);

BuildFacts probing_build_facts(const Survey *survey);
