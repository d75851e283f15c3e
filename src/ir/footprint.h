// Everything that an iteration may do, in code that ran or not: its reads and writes of storage that outlives it,
// its ways out, and its calls of unknown code.
#pragma once

#include "ir/symbolic.h"

typedef struct Group Group;

typedef struct {
    Touch touch;
    const char *state; // names a library's hidden state; there is then no place
    Place place;
    gint64 size;
    bool writes;
    bool partial;      // it may leave those bytes alone: a library call, or a pointer with several places
    const Fact *facts; // private: see effect_facts
    bool has_facts;
    Group *group;
} Effect;

typedef enum {
    EXIT_JUMP,  // break, return, goto, longjmp, or exit with success
    EXIT_THROW, // and the program has a handler
    EXIT_ERROR, // reports an error and ends the program
} ExitKind;

typedef struct {
    ExitKind kind;
    Site site;           // the jump or the call
    Context *context;    // of the two blocks
    CfgBlock *from, *to; // the edge that commits to leaving; `to` is NULL if the call at `site` leaves by itself
} Exit;

typedef struct {
    Walk *walk;
    GPtrArray *effects;      // Effect
    GPtrArray *fresh;        // Effect: on blocks that the iteration allocated, which belong to no group
    GArray *exits;           // Exit
    GArray *unknown_calls;   // Site
    CfgBlock *test;          // the block whose branch ends the loop in the usual way; NULL if there is none
    LLVMValueRef counter;    // the phi that this branch compares with a fixed bound; NULL if it does not
    LLVMValueRef errno_test; // the read, after the loop, of an errno that was cleared before it; or NULL
    bool uneven;             // iterations may differ much in cost
    bool too_large;          // the walk gave up, and nothing else here is complete
} Footprint;

Footprint *footprint_new(Program *program, const LoopCopy *copy);
void footprint_free(Footprint *footprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Footprint, footprint_free)

// What holds whenever the effect happens.
const Fact *effect_facts(Walk *walk, Effect *effect);
