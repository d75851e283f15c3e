// What the branches above a block say about the values in it.
#pragma once

#include "ir/symbolic.h"

// The comparisons of integers and pointers that hold whenever the block runs, through the calls that lead to it.
const Fact *conditions_at(Walk *walk, Context *context, CfgBlock *block);
// The condition that sends control from `from` to `to`, and in *holds its value there; NULL if that is no two-way
// branch.
LLVMValueRef conditions_of_edge(const CfgBlock *from, const CfgBlock *to, bool *holds);
// The header's phi that the branch ending `test` compares with a bound that the loop leaves alone; else NULL.
LLVMValueRef conditions_counter(Walk *walk, const CfgBlock *test);
// The header's phi that is a pointer, if that branch ends the loop when it equals a fixed one; else NULL.
LLVMValueRef conditions_cursor(Walk *walk, const CfgBlock *test);
// Whether every iteration runs the instruction, supposing that inner loops make at least one trip.
bool conditions_always_runs(const Walk *walk, Site site);
// Whether inner loops or recursion may run for longer in some iterations than in others.
bool conditions_uneven(Walk *walk);
