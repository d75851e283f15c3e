// Flattens a whole program for analysis. Inlining gives each call its own allocation sites and turns C++'s small
// objects into SSA values. The project's own branches are kept, so that a trace can tell which of them ran.
#pragma once

#include "ir/module.h"

bool inlining_flatten(IrModule *module, GError **error);
