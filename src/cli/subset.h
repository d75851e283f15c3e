// `apply` with --only or --skip: a patch for some of the loops, made and checked anew, since the guarantee of the whole
// does not cover a part.
#pragma once

#include "project/options.h"

// Returns the directory of the results to apply: `out` itself if the options leave out no loop, and otherwise its
// SAVED_SUBSET. Fails if the subset does not pass its checks.
char *subset_prepare(const Options *options, const char *out, GError **error);
