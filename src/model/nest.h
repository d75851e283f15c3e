// A loop and the loops directly inside it or in the functions that it calls, seen as a table. The outer loop's
// iterations are its rows. An inner loop's counter, or its negation, is the column.
//
// The body falls into parts. Part 2k + 1 is the body of inner loop k, and the even parts are the code around those
// loops. Part 0 lies in the column where the first loop starts, and each later even part where the loop before it ends.
#pragma once

#include "model/hazard.h"

enum { NEST_MOST_LOOPS = 6, NEST_MOST_PARTS = 2 * NEST_MOST_LOOPS + 1 };

// Strings are interned.
typedef struct {
    Location where;
    Location call; // in the outer loop's body, of the function that holds this loop; no file if it holds it itself
    bool negated;  // so if it counts down, unless it is called, independent, and takes the other loops' direction
    const char *start, *end; // if it is called: its first column and one past its last, as text for the outer body
} NestLoop;

// What is proven about any two accesses to the same storage, one of them a write. The tables are indexed by the part
// of the access that comes first, then by that of the other.
typedef struct {
    GArray *loops;                                  // NestLoop, in order
    guint8 lag[NEST_MOST_PARTS][NEST_MOST_PARTS];   // in one row, the second is at most so many columns further left
    guint8 slope[NEST_MOST_PARTS][NEST_MOST_PARTS]; // in a later row, at most so many for each row between them
    bool meet[NEST_MOST_PARTS][NEST_MOST_PARTS];    // false if the two parts share nothing; both entries are then void
    bool crosses[NEST_MOST_PARTS][NEST_MOST_PARTS]; // in one row, the two may lie in different columns
    bool upright;                                   // the two always lie in the same column
    GPtrArray *ordered;                             // Path: the storage that this holds for
    GArray *between;   // Location: the accesses outside the inner loops' bodies to what the nest writes
    GPtrArray *guards; // Guard: what the proof rests on
} Nest;

// Moves column c of row r, in part p, to c + skew * r + shift[p], so that no dependence points to the left.
typedef struct {
    unsigned skew;
    unsigned shift[NEST_MOST_PARTS];
} NestSlant;

static inline const NestLoop *nest_loop(const Nest *nest, guint index)
{
    return &g_array_index(nest->loops, NestLoop, index);
}

Nest *nest_new(void);
void nest_free(Nest *nest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nest, nest_free)

// Keeps in `nest` what holds for both copies of a loop. Returns false if their inner loops differ.
bool nest_merge(Nest *nest, const Nest *other);
bool nest_orders(const Nest *nest, const Path *path);
// Whether the hazard is about such storage.
bool nest_orders_hazard(const Nest *nest, const Hazard *hazard);
NestSlant nest_slant(const Nest *nest);
