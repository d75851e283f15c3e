// Finds `#pragma heddle` in a preprocessed unit, where #if, _Pragma and headers have all had their say.
#pragma once

#include "ir/speculate.h"
#include "project/project.h"

// The unit as clang reads it, with -fopenmp added if `openmp`. It stops short where clang cannot read on; the real
// compiler will then say why, or do better. Fails only if clang cannot be run.
char *marks_preprocess(const Unit *unit, bool openmp, GError **error);

// The Marks, in order. One that is malformed, or that no loop follows, has its refusal already.
GPtrArray *marks_read(const char *preprocessed);
