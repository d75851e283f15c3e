// The tracer's probes of control: loops, edges and indirect calls.
#pragma once

#include "ir/instrument.h"
#include "ir/trace_program.h"

// Adds those, and the probes of memory, to `in`'s copy of `module`, and fills in the tables of `program`. `asked` is
// the set of instructions to watch, or NULL for all.
void trace_add_probes(Instrumenter *in, TraceProgram *program, const IrModule *module, GHashTable *asked);
