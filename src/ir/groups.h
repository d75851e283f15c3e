// Sorts a loop's effects and variables into groups, one for each path, and finds what proof alone says of each: which
// others it may conflict with, and whether it is only an accumulator.
#pragma once

#include "ir/chain.h"
#include "ir/conflict.h"
#include "ir/naming.h"

struct Group {
    Name *name;
    LLVMValueRef phi;      // for a variable in a register; it then has no effects
    bool is_restored;      // a variable that is assigned, but ends each iteration as it began
    GPtrArray *effects;    // Effect
    bool written;          //
    GPtrArray *neighbours; // Group: others whose accesses may meet its own, but only within one iteration
    GPtrArray *rivals;     // Group, itself too: an access of each, one of them a write, may meet across iterations
    bool certain;          // it meets itself for sure, if the loop runs long enough
    Chain *chain;          // of the phi
    ReduceOp op;           // if it is only ever updated by that operator
    bool last_tie_wins;    //
    GPtrArray *leads;      // the instructions that follow its minimum or maximum
    Group *leader;         // the minimum or maximum that it follows
    LLVMValueRef assigned_constant; // REDUCE_SET
};

// Returns Groups in the order of their first accesses, variables in registers first.
GPtrArray *groups_new(Footprint *footprint);

bool group_meets(const Group *group, const Group *other);
// The group's effects without repeats: one for each place, size, direction and set of conditions.
GPtrArray *group_distinct_effects(Walk *walk, const Group *group);
// Whether every access is at a constant offset from one base that the loop does not change.
bool group_is_fixed(const Group *group);
// Whether an address depends on the iteration's number.
bool group_moves(const Walk *walk, const Group *group);
