// Whether two accesses at offsets from one base can meet in different iterations. A product with a run-time stride,
// as in `i * n + j`, is taken apart into one equation for each dimension.
#pragma once

#include "ir/bounds.h"

typedef struct {
    const Poly *offset;
    gint64 size;
    const Fact *facts;
} Subscript;

typedef struct {
    Known *known;         // about both, the second in another iteration
    const Poly *equation; // zero where they meet; NULL if that cannot be written down
    bool never;           // the offsets differ by a part of an element, as two fields do
    bool exact;           // the sizes leave no slack in the equation
    GPtrArray *assumed;   // Poly: what the last successful subscripts_apart took to be at least zero
    Subscript first, second;
} Meeting;

Meeting *meeting_new(Walk *walk, Subscript first, Subscript second);
void meeting_free(Meeting *meeting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meeting, meeting_free)

// Whether they never meet, given that the atom `key` differs between the two iterations. With `assume`, an index may
// be taken to stay below the stride that follows it.
bool subscripts_apart(Meeting *meeting, AtomId key, bool assume);
// Whether they would never meet if `zero` were zero.
bool subscripts_apart_if(Meeting *meeting, const Poly *zero);
// Whether they never meet while each of `zeros` (Poly) is zero and each of `naturals` at least zero, in the same
// iteration or in different ones.
bool subscripts_apart_where(Meeting *meeting, const GPtrArray *zeros, const GPtrArray *naturals, bool assume);
