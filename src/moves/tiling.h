// A nest whose table (model/nest.h) may be cut into tiles: its facts matched with its syntax, and the code that runs
// one row of a tile. A tile may run once those above it and to its left have.
#pragma once

#include "moves/callee.h"

typedef struct {
    const Site *site;
    GPtrArray *pieces;  // Piece
    GPtrArray *headers; // LoopHeader, for each of the nest's loops; NULL for one that is called
    GPtrArray *callees; // Callee, for each PIECE_CALL in turn
    NestSlant slant;
    bool plain;     // every row has the same columns, and nothing else runs in it
    double columns; // in a row, by the profile
} Tiling;

// How many bands of rows, and how many strips of columns, there are for each thread.
typedef struct {
    guint bands, strips;
} Tiles;

// The Callee of a PIECE_CALL.
const Callee *tiling_callee(const Tiling *tiling, const Piece *piece);
// NULL if the loop has no such table, or its text does not fit; the latter adds a reason to the loop.
Tiling *tiling_new(const Site *site);
void tiling_free(Tiling *tiling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tiling, tiling_free)

// An offer with the evidence and the answers for storage; NULL, with a reason, if something has none.
Offer *tiling_offer(const Tiling *tiling, const char *shape, const char *argument);
// Adds an alternative to a choice of `tiles`.
void tiles_propose(Choice *choice, Tiles tiles, double cost);
Tiles tiles_of(const LoopPlan *plan);
// An expression for `each` times the number of threads.
char *tiles_count(Region *region, guint each);

// The columns of one strip, as variables.
typedef struct {
    const char *strips, *strip, *left, *right;
    char *declarations; // of `left` and `right`, from `strip`
} Strip;

// Names the variables, and declares `strips` in BEFORE. The strips share `width` columns from `origin`, which may be
// NULL for 0.
Strip strip_declare(Region *region, const char *origin, const char *width);
void strip_clear(Strip *strip);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Strip, strip_clear)

// Emits the plan's steps, the guards, and the code that finds the table's columns.
Strip tiling_emit(const Tiling *tiling, Region *region, const LoopPlan *plan);
// The outer loop's body, confined to the strip.
char *tiling_row(const Tiling *tiling, Region *region, const Strip *strip);
