// Gathers what is known about one access, or about two in different iterations, and reasons from it.
#pragma once

#include "ir/symbolic.h"

typedef struct {
    Walk *walk;
    GPtrArray *system;  // Poly, each at least zero
    GPtrArray *nonzero; // Poly
    GPtrArray *signs;   // Poly: factors that known_upper took to be at least zero
    GPtrArray *lengths; // Poly: those of `system` that rest on an array's length
    GHashTable *atoms;  // private: set of those whose own facts are in
} Known;

Known *known_new(Walk *walk);
void known_free(Known *known);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Known, known_free)

// The polynomial as it is in another iteration.
const Poly *known_other(Walk *walk, const Poly *poly);
// Adds those of `facts` that bear on `subject`, and what holds of their atoms; with `other`, for another iteration.
void known_add(Known *known, const Poly *subject, const Fact *facts, bool other);

// Whether each of `zeros` (Poly) can be zero at once.
bool known_can_be_zero(Known *known, const GPtrArray *zeros);
bool known_implies(Known *known, const Poly *poly);

// A bound on `poly` in atoms that last at least as long as `span`; NULL if none is found. Bounds that `prefer`
// accepts come first; it may be NULL.
typedef bool (*BoundFilter)(const Poly *bound, void *data);
const Poly *known_upper(Known *known, const Poly *poly, Span span, BoundFilter prefer, void *data);
const Poly *known_lower(Known *known, const Poly *poly, Span span, BoundFilter prefer, void *data);
