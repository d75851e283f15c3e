// Keeps a program within its space limit.
#pragma once

#include "adapt/life.h"

// The bytes that the program's objects take, each once.
gint64 space_of_objects(const Life *life);
// What they may take. The rest of the limit is for feedback.
gint64 space_for_objects(const StoredProgram *program);

// Forgets old feedback, and then gives up executables until `more` bytes fit: first those kept for rollback, oldest
// first, and then those of the tracks that were used least recently. `busy` (may be NULL) keeps what serves it. Sets
// `fits`, which may be NULL; if they cannot fit, no executable is given up. The life's runs have been read.
bool space_make_room(Life *life, gint64 more, const Track *busy, bool *fits, GError **error);
