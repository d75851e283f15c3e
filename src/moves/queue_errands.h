// The code that runs errands for a parallel stage. While that stage runs a piece, per-thread pointers lead to the
// iteration's slot. The places that draw, print or count test those pointers, so that they work as before for every
// other caller.
#pragma once

#include "moves/queue_code.h"

// The name of the errand's per-thread pointer, and the type that it points to; interned.
const char *errand_pointer(const Writer *writer, const Errand *errand);
const char *errand_type(const Writer *writer, const Errand *errand);
// For an ERRAND_SEED: whether the generator is the library's.
bool errand_seeds_library(const Errand *errand);
// Several errands of a helper may share a member of the slot; the first speaks for them.
bool errand_leads_field(const Piece *helper, const Errand *errand);

// The members of the slot that errands need.
char *errands_fields(const Writer *writer);
// Whether the piece is a draw whose number is too large for the slot, or is not constant.
bool errands_need_buffer(const Piece *draw);
// What must be done to a slot before its first use.
char *errands_prepare_slot(const Writer *writer);
// The code of a draw, a seed or a relay.
char *errands_run(const Writer *writer, const Piece *helper);
// `code`, which runs `piece`, between the lines that point its errands at the slot and away again.
char *errands_around(const Writer *writer, const Piece *piece, const char *code);
// The ordered part of an iteration, kept from running once an earlier iteration has begun to exit.
char *errands_in_turn(const Writer *writer, const char *code);

// In queue_errand_edits.c.

// Rewrites the places of all errands that lie in callees, and adds the helpers that they need.
void errands_prepare(const Writer *writer);
// Rewrites those in the loop's own text, for the writer's stage.
void errands_edit_body(const Writer *writer);
