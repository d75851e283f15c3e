// The tracer's probes of memory: what each instruction reads, writes and creates.
#pragma once

#include "ir/instrument.h"

// Whether the instruction can touch memory by itself: it is a load, a store, an atomic operation, or a call that
// goes to a library or copies an argument.
bool trace_can_watch(LLVMValueRef instruction);
// Adds the probes of such an instruction, which the runtime will know by `number`.
void trace_probe_access(const Instrumenter *in, LLVMValueRef instruction, guint number);
// Adds the probes that make stack storage fresh. `watched` is a set of instructions; storage that none of them can
// touch is left alone. Call it before any other probe is added to the function.
void trace_probe_storage(const Instrumenter *in, LLVMValueRef function, GHashTable *watched);
