// Turns what analysis knows into source text for guards. A text is only given if it can be evaluated safely before
// the loop, and means the same there.
#pragma once

#include "ir/footprint.h"
#include "ir/trace.h"

typedef struct {
    const Footprint *footprint;
    const LoopTrace *trace; // with it, storage that only never-run code writes counts as unchanged; may be NULL
    GArray *rests_on;       // Site: the never-run writes that were overlooked so; needed with `trace`
    bool current;           // the loop's counter means its value in each iteration, rather than its start
} Speller;

// Each returns NULL if there is no such text.
char *spell_poly(const Speller *speller, const Poly *poly);
// `poly` compared with zero by ">=" or "==", with nothing subtracted on either side.
char *spell_relation(const Speller *speller, const Poly *poly, const char *relation);
// That the condition at `site` has the value `holds`.
char *spell_condition(const Speller *speller, Site site, bool holds);
// A pointer to `offset` bytes from the base.
char *spell_address(const Speller *speller, Base *base, const Poly *offset);
// A BoundFilter that takes a Speller.
bool spell_possible(const Poly *poly, void *speller);
