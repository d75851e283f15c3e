// The facts about one copy of a fork that has been made a loop (ir/forks.h): what its strands do to each other.
#pragma once

#include "ir/program.h"
#include "ir/trace.h"

typedef struct Strands Strands;

// The source text of a call's argument, given the callee's number of parameters in IR; NULL if it cannot be repeated.
typedef char *(*SpellArgument)(guint strand, guint parameter, guint parameters, void *data);

// `extents` (Extent) are borrowed.
Strands *strands_new(Program *program, const LoopCopy *copy, const GArray *extents);
void strands_free(Strands *strands);
const LoopCopy *strands_copy(const Strands *strands);
// Adds the instructions that proof has not cleared, and returns whether there are any.
bool strands_watch(const Strands *strands, GHashTable *watched);
// A new Loop with storage, dependences, hazards and callees. Local variables that the strands assign are listed as
// scratch, and left to the caller to judge. Without a trace, storage that is `tested` is yet to be.
Loop *strands_conclude(const Strands *strands, const LoopTrace *trace, SpellArgument spell, void *data);
