// How many elements a pointer leads to, where it always points to an array that the program declares.
#pragma once

#include "moves/move.h"

// Source text for the count behind step `step` of the storage's path, interned; NULL if there is none. It keeps the
// declaration's own macros, so that the patch follows a change of size.
const char *extent_of_arrays(const Site *site, const Storage *storage, guint step);
