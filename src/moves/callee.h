// A function that holds some of a nest's inner loops. It gets a variant that runs only a range of their iterations, so
// that tiles can reach into it.
#pragma once

#include "moves/pieces.h"

typedef struct {
    const Site *site;
    const Node *call, *function;
    guint first;        // the index of its first loop in the nest
    Span parameters;    // between the parentheses
    GPtrArray *pieces;  // Piece
    GPtrArray *headers; // LoopHeader, for each PIECE_LOOP in turn
    Evidence evidence;  // that none of its variables passes a value between iterations of those loops
} Callee;

// NULL unless `call` leads to a plain function in the same file that consists of those loops, and of statements that
// may be repeated. The caller vouches that these reach nothing that the nest writes.
Callee *callee_new(const Site *site, const Node *call, guint first);
void callee_free(Callee *callee);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Callee, callee_free)

// Adds the variant to the file, and makes the region's body call it. Its first loop then runs the counter's values from
// `from` up to `to`, in its own direction.
void callee_confine(const Callee *callee, Region *region, const NestSlant *slant, const char *from, const char *to);
