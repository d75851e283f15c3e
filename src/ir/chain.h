// Follows the old value of an accumulator through an iteration, to tell whether all that is done with it is one
// associative and commutative update. A sum that is also read, scaled, clamped or subtracted from a term is none.
#pragma once

#include "ir/symbolic.h"
#include "model/storage.h"

typedef struct {
    bool valid;             // the old value only takes part in the update, or is passed on or dropped unseen
    ReduceOp op;            // none if it is only passed on or dropped
    bool last_tie_wins;     //
    bool compares_unsigned; //
    LLVMValueRef constant;  // REDUCE_SET: what `&&` or `||` leaves for good
    GPtrArray *members;     // the values that stand for the accumulator
    GPtrArray *stores;      // those that put it back where it was loaded from
    GPtrArray *assignments; // members that may replace it by another value, other than a new minimum or maximum
    GPtrArray *followers;   // the phis, selects and writes that take effect exactly when a new extreme is found
} Chain;

// `start` is a phi of the loop's header, or a load.
Chain *chain_follow(Walk *walk, Site start);
void chain_free(Chain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chain, chain_free)
