// The strides of a variable-length array are computed where its type is declared, and so have no name in a loop below.
// Where they come from variables that never change, the loop computes them again from those, and guards can name them.
#pragma once

#include "ir/program.h"

// For a function as clang emitted it. `variables` maps the addresses of its variables to Variables.
void strides_recompute(Program *program, const CfgLoop *loop, GHashTable *variables);
