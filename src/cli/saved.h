// The results that `heddle tune` left in --out, for the commands that come back to them.
#pragma once

#include "project/options.h"

// Reads result.json in the directory `out`, which is absolute.
json_t *saved_load(const char *out, GError **error);

// Where `path`, an absolute one from `result`, is now: results that were moved or copied along with their project
// belong to the new place, and those that were moved alone to the old one.
char *saved_relocate(const json_t *result, const char *out, const char *path);

// The options of the tuning in `out`. Those on the command line of `overrides` replace them.
Options *saved_options(const json_t *result, const char *out, const Options *overrides, GError **error);

// Whether `result` changes files, and the user's are all as its patch leaves them.
bool saved_is_applied(const json_t *result, const char *out);

// The folder in --out for the results of the last partial `apply`.
#define SAVED_SUBSET "heddle-subset"

// That folder if its patch is the one in the user's files, and otherwise `out`.
char *saved_in_effect(const char *out);
