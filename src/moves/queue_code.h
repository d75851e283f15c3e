// Writes a split loop: the strips (queue_code.c), the statements of each stage (queue_body.c), and the code that runs
// errands for a parallel stage (queue_errands.c).
#pragma once

#include "moves/queue_flow.h"
#include "moves/region.h"

// All are interned.
typedef struct {
    const char *strip, *type, *queue, *count, *slot, *stopped;
    const char *next, *draw, *draws, *each, *seeds;
    const char *draw_source; // at file level; NULL until they are needed
} QueueNames;

typedef struct {
    const Flow *flow;
    Rewrite *rewrite;
    QueueNames *names;
    const char *release; // code that frees what the loop allocated

    guint stage;
    Edits *edits;     // of the loop's text, for this stage
    const char *slot; // the iteration's slot, such as `queue[slot]`; interned
} Writer;

// Replaces the loop. `second`, which may be NULL, is the version for when the premises of `first` do not hold.
void queue_write(const Flow *first, const Flow *second, const LoopPlan *plan, unsigned strip, Rewrite *rewrite);

// Points the writer at a stage, and adds to `edits` what that stage changes in the loop's text.
void writer_begin(Writer *writer, guint stage, Edits *edits);
// The statements of the stage, for one iteration.
char *writer_body(const Writer *writer);
// Text of the loop as the stage has it.
char *writer_quote(const Writer *writer, const Piece *piece);
// A statement that copies `from` to `to`, which have that type.
char *writer_copy(const Writer *writer, const Type *type, const char *to, const char *from);

// Rewrites the places of all errands that lie in callees, and adds the helpers that they need.
void errands_prepare(const Writer *writer);
// Rewrites those in the loop's own text, for the writer's stage.
void errands_edit_body(const Writer *writer);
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
