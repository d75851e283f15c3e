// Where a project's time goes, loop by loop.
#pragma once

#include "ir/module.h"
#include "model/loop.h"

typedef struct Project Project;
typedef struct Reference Reference;

// Builds the project with a profiler and runs every workload once. `module` is the whole program as clang emitted it,
// before any pass; it is not changed. Returns the project's executed loops (Loop), hottest first.
GPtrArray *profile_loops(Project *project, const Reference *reference, const IrModule *module, GError **error);
// Every loop of the project (Loop) in source order, without running anything: only places, functions, and parents
// within one function are known.
GPtrArray *profile_list_loops(const IrModule *module);
