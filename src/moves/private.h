// What the moves that give each thread its own copy of a variable have in common.
#pragma once

#include "moves/move.h"

// Whether copying the storage's whole root for each thread is right and small: all that the loop writes there is
// scratch, and a clause reaches it. What is read afterwards is all in the last iteration's copy.
bool private_root_fits(const Site *site, const Storage *storage);
// The time that the copies take, as a fraction of the loop's.
double private_cost(const Site *site, const Storage *storage);
