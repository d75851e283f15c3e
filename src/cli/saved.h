// The results that `heddle tune` left in --out, for the commands that come back to them.
#pragma once

#include "project/options.h"

// Reads result.json in the directory `out`, which is absolute.
json_t *saved_load(const char *out, GError **error);
bool saved_write(const json_t *result, const char *out, GError **error);

// Copies what `apply` needs from one directory of results to another.
bool saved_copy(const char *from, const char *to, GError **error);

// Where the project's root is now: results that were moved or copied along with their project belong to the new place,
// and those that were moved alone to the old one.
char *saved_root(const json_t *result, const char *out);

// The options of the tuning in `out`. Those on the command line of `overrides` replace them.
Options *saved_options(const json_t *result, const char *out, const Options *overrides, GError **error);

typedef enum { SAVED_UNPATCHED, SAVED_PATCHED } SavedVersion;

// The name, borrowed from `result`, of the first file of the patch that the user does not have in that version; or
// NULL.
const char *saved_file_unlike(const json_t *result, const char *out, SavedVersion version);

// Whether `result` changes files, and the user's are all as its patch leaves them.
bool saved_is_applied(const json_t *result, const char *out);

// The folder in --out for the results of the last partial `apply`.
#define SAVED_SUBSET "heddle-subset"

// That folder if its patch is the one in the user's files, and otherwise `out`.
char *saved_in_effect(const char *out);

// The name of the folder in --out for a patch that was in the user's files when they tuned again. Numbers start at 1.
char *saved_applied_name(unsigned number);
