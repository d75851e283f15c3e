// OpenMP that the user's files hold already.
#pragma once

#include "source/edits.h"

// Whether the loop has an OpenMP directive in force on it, around it or inside it.
bool openmp_governs(const Node *loop);
// In files that are built without OpenMP, disables the directives and the tests of _OPENMP that -fopenmp would wake.
// Returns how many there are.
guint openmp_keep_asleep(Sources *sources, Edits *edits);
