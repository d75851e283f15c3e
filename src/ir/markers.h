// Carries the names of a loop's variables through inlining and SROA. Before the passes, calls of a made-up function
// take each variable's value as the loop starts and at the top of each iteration. Afterwards their operands show
// which SSA value is which variable, and the calls are taken out again.
#pragma once

#include "ir/program.h"

// Marks the loops of `program` that stand where one of `loops` (Loop) does.
void markers_insert(Program *program, const GPtrArray *loops);
// Fills in program->copies.
void markers_collect(Program *program);
