// A time-step loop that one team of threads runs from start to end. Every thread runs its header. They share the
// independent loops in its body, and the first thread runs the rest.
#pragma once

#include "moves/pieces.h"

// An inner loop whose iterations the team shares.
typedef struct {
    Site *site;
    LoopPlan *plan;
    Evidence evidence;
    bool reduces;
    bool waits; // a barrier must follow it
} Shared;

typedef struct {
    const Site *site;
    GPtrArray *pieces;  // Piece; a repeated one is an `if` that only breaks
    GPtrArray *loops;   // Shared, for each PIECE_LOOP in turn
    GPtrArray *hoisted; // Node, borrowed: declarations whose variables all threads must see
    Decl *counter;      // of which each thread has its own; NULL for a `while`
} Team;

// Clears `waits` wherever the dependences allow.
void team_drop_barriers(Team *team);
