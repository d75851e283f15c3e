// Gives traced code a twin without probes, for the program to rest in. See runtime/trace_rounds.c.
#pragma once

#include "ir/instrument.h"

// Adds a call of the probe `name`, whose answer says whether to go on in the twin. The builder stands on an edge, in a
// block of its own, and moves to a later place on that edge. `arguments` ends with NULL.
void trace_twin_gate(const Instrumenter *in, const char *name, LLVMValueRef *arguments);
// Marks an instruction that serves only a probe, and returns it. Calls of probes without a result need no mark.
LLVMValueRef trace_twin_omit(const Instrumenter *in, LLVMValueRef instruction);
// Doubles every function that has probes. Each starts in its twin if the program is resting.
bool trace_twin_add(const Instrumenter *in, GError **error);
