// Places in the user's source.
#pragma once

#include <glib.h>
#include <stdbool.h>

// `file` is interned (g_intern_string): relative to the project's root, absolute for a file outside it, and NULL
// when the place is unknown. Lines and columns count from 1; columns count bytes.
typedef struct {
    const char *file;
    unsigned line, column;
} Location;

// One level of a call stack. `function` is interned.
typedef struct {
    Location where;
    const char *function;
} Frame;

bool location_equal(Location a, Location b);
int location_compare(Location a, Location b);
bool location_in_project(Location where);
// "file:line:column"
char *location_text(Location where);
// For hash tables keyed on a pointer to a Location.
guint location_hash(gconstpointer where);
gboolean location_key_equal(gconstpointer a, gconstpointer b);
