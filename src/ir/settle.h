// For two accesses that proof cannot keep apart: the run-time checks that would, or the kind of hazard that remains.
#pragma once

#include "ir/conflict.h"
#include "ir/spelling.h"
#include "model/hazard.h"

// What it takes to keep the accesses of two groups apart. Pairs are added one by one.
typedef struct {
    const Footprint *footprint;
    HazardKind kind;
    bool open;           // no guard would do
    bool rests_on_trace; // the guards, if any, are not enough by themselves, but nothing visible speaks against it
    bool by_index;       // a guard checks that integer keys differ
    GPtrArray *guards;   // private, like the two below: see settlement_guards
    GPtrArray *needs;
    GArray *ranges;
} Settlement;

Settlement *settlement_new(const Footprint *footprint);
void settlement_free(Settlement *settlement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settlement, settlement_free)

// `a` writes.
void settlement_add(Settlement *settlement, Side a, Side b);
// Adds a guard that two accesses from different fixed bases never overlap, not even within one iteration. Returns
// false if there is none.
bool settlement_keep_apart(Settlement *settlement, Side a, Side b);
// Adds guards for what the meeting's last test assumed. Returns false if some of it cannot be checked.
bool settlement_assume(Settlement *settlement, Meeting *meeting);
// The Guards, with those of the same shape merged into the strictest. Sets `open` if there are too many.
GPtrArray *settlement_guards(Settlement *settlement);
