// Writes a split loop: the strips (queue_code.c) and the statements of each stage (queue_body.c).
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
// A name for a helper at the level of the loop's file; interned.
const char *writer_file_name(const Writer *writer, const char *wanted);
// A statement that copies `from` to `to`, which have that type.
char *writer_copy(const Writer *writer, const Type *type, const char *to, const char *from);
