// Writes a tuning's results into a directory.
#pragma once

#include "search/tuning.h"

// Their names, ending in NULL.
extern const char *const delivery_files[];

// Finds out before the search, not after it, whether the results can be written. It creates nothing.
bool delivery_check(const char *out, GError **error);

// Everything is written in full beside the earlier results before any of them is replaced. `name` is `out` as the
// user would type it.
bool delivery_write(const char *out, const char *name, const Tuning *tuning, GError **error);
