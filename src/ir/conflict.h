// Proves that two accesses never touch the same byte in different iterations, on any input.
#pragma once

#include "ir/footprint.h"
#include "ir/subscripts.h"

// An access, or the read of the pointer that leads to one.
typedef struct {
    Place place;
    gint64 size;
    const Fact *facts;
    Touch touch;
} Side;

typedef enum {
    CONFLICT_NONE,
    CONFLICT_POSSIBLE,
    CONFLICT_CERTAIN, // same base and a constant distance: they meet if both run for long enough
} Conflict;

Side side_of(Walk *walk, Effect *effect);
// The pointer or container that the side's base comes from; the base must have one.
Side side_header(Side side);
Subscript side_subscript(Side side);

// Whether they lie in different storage, whatever their offsets and iterations.
bool conflict_ruled_out(Walk *walk, Side a, Side b);
Conflict conflict_between(Walk *walk, Side a, Side b);
// Whether both bases are known to be the same whenever they overlap at all, so that offsets from them compare.
bool conflict_bases_align(Walk *walk, Side a, Side b);
// Whether different headers mean different storage, as for containers.
bool conflict_headers_own(Walk *walk, Side a, Side b);
