// A daily span of local time, such as the off-hours in which an agent may upload.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Minutes after midnight. It runs past midnight if `until` is not after `from`; so all zeros is the whole day.
typedef struct {
    int from, until;
} Hours;

// Reads "22:00-06:30" or "22-6". Fails with HEDDLE_ERROR_USAGE.
bool hours_parse(const char *text, Hours *hours, GError **error);

bool hours_include(Hours hours, GDateTime *moment);
