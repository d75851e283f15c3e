// The equations that hold where two accesses touch the same byte, through any tables of rows that lead to them. The
// second's atoms are those of another iteration, or of the same one.
#pragma once

#include "ir/conflict.h"

typedef struct {
    Meeting *meeting;
    GPtrArray *zeros; // Poly: further equations, between the pointers that lead to them
} Encounter;

// Their bases must align.
Encounter *encounter_new(Walk *walk, Side a, Side b);
void encounter_free(Encounter *encounter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Encounter, encounter_free)

// Whether the two overlap only if the pointers or containers that lead to them do.
bool encounter_by_headers(Walk *walk, Side a, Side b);
// Whether they lie in different storage, whatever their offsets.
bool encounter_ruled_out(Walk *walk, Side a, Side b);
