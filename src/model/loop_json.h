// Loops as JSON. docs/results.md lists the fields. Every function returns a new reference.
#pragma once

#include "model/loop.h"

#include <jansson.h>

// The value of "format" in every document that heddle writes.
#define RESULT_FORMAT 1
#define RESULT_JSON_FLAGS (JSON_INDENT(2) | JSON_REAL_PRECISION(10))

// A string, with bytes that are not UTF-8 replaced; null for NULL.
json_t *text_json(const char *text);
// An array of the strings (char *) in `texts`.
json_t *texts_json(const GPtrArray *texts);
// An object with "file", "line" and "column"; null for an unknown place.
json_t *location_json(Location where);
json_t *loop_json(const Loop *loop);
