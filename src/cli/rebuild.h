// heddle verify --rebuild: tests the user's sources as they are now, built with OpenMP against built without.
// It needs no earlier result and writes nothing, so it suits a CI that has only a checkout.
#pragma once

#include "project/options.h"

// Prints the outcome, and returns whether every check passed. Sets `error` only if the checks could not be made.
bool rebuild_verify(const Options *options, GError **error);
