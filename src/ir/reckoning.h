// What the address of an access is reckoned from, back to the parameters of the call in the loop's own body that led
// to it, and through any recursion on the way.
#pragma once

#include "ir/symbolic.h"

enum { RECKONING_MOST_PARAMETERS = 64 };

// A pointer that the address is an offset from.
typedef struct {
    LLVMValueRef pointer;
    guint64 parameter; // its bit, if it is one
    const Base *base;  // if it is loaded from storage that the loop leaves alone
} Anchor;

typedef struct {
    guint64 parameters; // a bit for each that the address, or the end of a loop that moves it, depends on
    GArray *anchors;    // Anchor
    bool from_data;     // it also depends on a number in memory, or wraps around
} Reckoning;

// `touch` lies in a callee.
Reckoning *reckoning_new(Walk *walk, Touch touch);
void reckoning_free(Reckoning *reckoning);
// Whether the address lies in the block that `parameter` points to, or in one that links lead to from there. Adds the
// loads of those links.
bool reckoning_descends(Walk *walk, Touch touch, guint parameter, GPtrArray *links);
