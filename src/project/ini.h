// Reads heddle.ini. GKeyFile does not fit: it keeps only the last of a repeated key, needs a group header, and treats
// the backslashes of a regular expression as escapes.
#pragma once

#include <glib.h>
#include <jansson.h>

// The settings in `path` as an object: option name -> array of checked values. Empty if there is no such file.
// Fails with HEDDLE_ERROR_USAGE and the line's number.
json_t *ini_read(const char *path, GError **error);

// Appends `value` to the array called `name` in such an object.
void ini_add(json_t *settings, const char *name, const char *value);
