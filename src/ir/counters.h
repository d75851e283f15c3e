// Old C keeps its loop counters at file scope. Where only a loop's own text uses such a variable, the loop gets a
// local stand-in, which analysis can follow. Each store is still echoed to the global, so the program runs the same.
#pragma once

#include "ir/program.h"

// `variables` gains the stand-ins' allocas, each with its global's Variable.
void counters_localize(Program *program, const CfgLoop *loop, const CfgBlock *preheader, GHashTable *variables);
// Whether the store only echoes a variable that this loop holds in a register.
bool counters_is_echo(Program *program, const LoopCopy *copy, LLVMValueRef store);
