// The ways out of a loop other than its own test, and which of them only report an error.
#pragma once

#include "ir/footprint.h"
#include "ir/library.h"

// The first block that can end the loop and that every iteration passes; NULL if there is none.
CfgBlock *exits_find_test(const CfgLoop *loop);
// The blocks (CfgBlock) of a context from which the iteration can go on. Edges that leave them are added to
// footprint->exits.
GPtrArray *exits_body(Footprint *footprint, Context *context);
// Adds an exit if a library call among those blocks can throw or jump.
void exits_note_call(Footprint *footprint, Site call, const LibraryCall *library);
// Whether the edge is only taken by an exception.
bool exits_is_unwind(const CfgBlock *to);
// Whether the edge abandons the iteration: an exit of any kind, or unwinding.
bool exits_is_dead_end(const Footprint *footprint, const Context *context, const CfgBlock *from, const CfgBlock *to);
