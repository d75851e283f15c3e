// Rewrites a fork (source/forks.h) as a loop that runs one strand in each iteration. The program does the same as
// before, and the profiler, the analysis and the tracer can then treat the calls as they treat any loop.
#pragma once

#include "ir/module.h"
#include "model/location.h"

// `module` is as clang emitted it, and `strands` are Extents. The loop stands where the first begins. Returns false if
// some copy of the code has another shape than its source suggests; nothing may then be concluded about that fork.
bool fork_make_loop(IrModule *module, const GArray *strands);
