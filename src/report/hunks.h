// A patch taken apart, so that each loop can be shown with its own changes.
#pragma once

#include <glib.h>

typedef struct {
    const char *file; // interned, as in a Location
    GArray *numbers;  // unsigned, for each of `lines`: the original's line that it is, or comes before
    GPtrArray *lines; // char *: the "@@" line, then the others with their signs and without their ends
} Hunk;

// The Hunks of a patch that heddle wrote. `patch` may be NULL.
GPtrArray *hunks_parse(GBytes *patch);
// New Hunks, cut down to the changes in and next to the original's lines from `first` to `last`.
GPtrArray *hunks_around(const GPtrArray *hunks, const char *file, unsigned first, unsigned last);
// How many lines of `hunks` start with `sign`.
unsigned hunks_count(const GPtrArray *hunks, char sign);
// Shows `hunks`, with a heading wherever the file changes.
void hunks_put(GString *html, const GPtrArray *hunks);
