// Turns an independent loop inside out: it is split between its statements, and runs innermost in each inner loop that
// would otherwise jump through memory. Each of its iterations keeps its own order, so no result changes.
#pragma once

#include "moves/pieces.h"

typedef struct {
    Site *site;
    GPtrArray *pieces; // Piece
    GPtrArray *kept;   // Decl, borrowed: variables that pass between pieces, and become arrays
    bool large;        // the profile suggests a gain
} Swap;

// NULL if it cannot be done. Whether the iterations are independent, given the loop's guards, is left to the caller.
Swap *swap_new(const MoveContext *context, Loop *loop);
// For a statement in the text of `outer`, where no guard can be checked; NULL unless it is an independent loop.
Swap *swap_new_inside(const Site *outer, const Node *statement);
void swap_free(Swap *swap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Swap, swap_free)

// The code for the iterations numbered from `from` up to `to`, which are names, or NULL for all. `start` is the
// counter's first value; NULL takes it from the header.
char *swap_code(const Swap *swap, Region *region, const char *start, const char *from, const char *to);
// Adds the choice of swapping those of `statements` (Node) where that promises a gain.
void swap_propose(const Site *outer, const GPtrArray *statements, Choice *choice);
