// OpenMP that the user's files hold already.
#pragma once

#include "source/edits.h"

// Whether an OpenMP directive is in force somewhere in its text.
bool openmp_stands_in(const Node *node);
// Whether the loop has an OpenMP directive in force on it, around it or inside it.
bool openmp_governs(const Node *loop);
// In files that are built without OpenMP, disables the directives and the tests of _OPENMP that -fopenmp would wake.
void openmp_keep_asleep(Sources *sources, Edits *edits);
// Where those are (Location).
GArray *openmp_dormant_places(Sources *sources);
