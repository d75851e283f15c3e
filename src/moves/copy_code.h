// The code that measures, makes, merges and destroys the copies of a stand-in.
#pragma once

#include "moves/stand_in.h"

// Names in the patch, shared by all the stand-ins of one loop.
typedef struct {
    Region *region;
    const char *copies;  // the struct heddle_copies
    const char *number;  // of the copy at hand
    const char *room;    // where its next portion goes
    const char *last;    // the number of the copy that ran the last iteration; NULL if nothing needs it
    bool per_chunk;      // one copy for each chunk of iterations, not for each thread
    bool may_share;      // without room for copies, threads update the originals atomically
    GPtrArray *indices;  // names, one for each depth of arrays in use
    GPtrArray *replicas; // Replica
} CopyScope;

// A stand-in with its names in the patch.
typedef struct {
    StandIn *stand_in;
    char *original;    // lvalue
    const char *table; // an array with the handle of each copy
} Replica;

// Each returns whole lines, perhaps none.
char *copy_code_measure(CopyScope *scope, const Replica *replica);
// For one copy.
char *copy_code_make(CopyScope *scope, const Replica *replica);
char *copy_code_destroy(CopyScope *scope, const Replica *replica);
// For all copies. Arrays are merged by the whole team, into `together`; the rest by one thread, into `alone`.
void copy_code_merge(CopyScope *scope, const Replica *replica, GString *together, GString *alone);
// Makes the first entry of the table stand for the original itself.
char *copy_code_share(CopyScope *scope, const Replica *replica);
// `body` for each copy in turn; empty if `body` is.
char *copy_code_for_each(const CopyScope *scope, const char *body);
