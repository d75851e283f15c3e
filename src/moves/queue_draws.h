// Frees a heavy piece of a random generator, or of any other source whose values do not depend on the piece's work.
#pragma once

#include "moves/queue_flow.h"

// `state` holds the ordered data (Datum) that are to leave the piece. On success, a draw takes their touches.
// Otherwise the flow gets a hint.
bool draws_lift(Flow *flow, Piece *piece, const GPtrArray *state);
// Likewise with a seed: each iteration gets a generator of its own, and the results change.
bool draws_reseed(Flow *flow, Piece *piece, const GPtrArray *state);
// A type that holds every draw of the flow exactly; NULL if there is none.
const char *draws_type(const Flow *flow);
