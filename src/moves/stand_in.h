// A stand-in is a thread's own copy of a variable and of each object on the way from it to some written storage.
// Everything off those paths is still shared. Code that is handed the stand-in updates the copies without knowing it,
// so callees stay as they are.
//
//     m ── * ─┬─ .correction ── []    summed afterwards
//             └─ .coverage ──── []    summed afterwards
//
// This file decides what is copied and whether that is safe; copy_code.h writes the code.
#pragma once

#include "moves/origin.h"

// What becomes of the copies of a portion after the loop.
typedef enum {
    FATE_NONE,    // it only leads to other portions, or its copies are thrown away
    FATE_REDUCE,  // combined by the storage's operator
    FATE_FOLLOW,  // taken from the copy whose minimum or maximum won
    FATE_LAST,    // taken from the copy that ran the last iteration
    FATE_CHANGED, // one iteration owns each element: taken from the copy that changed it
} Fate;

typedef struct Portion Portion;
struct Portion {
    Portion *parent;     // NULL for the variable itself
    GPtrArray *children; // Portion
    PathStep step;       // from the parent
    const char *extent;  // of an indexed pointer step; borrowed, may be NULL
    Decl *field;         // of a field step; NULL if it was not found
    const Storage *storage;
    Fate fate;
    bool constructed; // a C++ object that its copy constructor must copy, with all that it owns
};

typedef struct {
    Origin origin;
    Portion *root;
    bool pointer; // the variable is a pointer that the loop leaves alone, so it needs no room of its own
    bool mixed;   // some copies also hold data that the loop only reads
} StandIn;

// The stand-in for `chosen` (Storage), which all have one origin. Whatever else the loop writes inside the copies is
// part of it too; where that needs an answer of its own, it is allowed only if `adopt`. Returns NULL, and a phrase in
// `why`, if no safe stand-in exists.
StandIn *stand_in_new(const Site *site, const GPtrArray *chosen, bool adopt, char **why);
void stand_in_free(StandIn *stand_in);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StandIn, stand_in_free)

// `portion` and all below it, parents first. The array borrows them.
GPtrArray *portion_descendants(Portion *portion);
// Whether the step into it selects one of several elements.
bool portion_is_element(const Portion *portion);
// The only portion inside this one, if this one is nothing but an array of those or the portion itself; else NULL.
const Portion *portion_uniform_leaf(const Portion *portion);
// Whether a container above it copies it, so that it needs no constructing of its own.
bool portion_inside_constructed(const Portion *portion);
