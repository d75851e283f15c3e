// The results that `heddle tune` left in --out, for the commands that come back to them.
#pragma once

#include "project/options.h"

// Reads result.json in the directory `out`, which is absolute.
json_t *saved_load(const char *out, GError **error);

// Where `path`, an absolute one from `result`, is now: results that were moved or copied along with their project
// belong to the new place, and those that were moved alone to the old one.
char *saved_relocate(const json_t *result, const char *out, const char *path);
