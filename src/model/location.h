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

// A stretch of one file; `end` is just past it.
typedef struct {
    Location begin, end;
} Extent;

// Among Extents in order, the number of the first that ends after `where`; -1 if `where` precedes them all or lies in
// another file.
int extents_find(const GArray *extents, Location where);
bool extents_contain(const GArray *extents, Location where);

bool location_equal(Location a, Location b);
int location_compare(Location a, Location b);
bool location_in_project(Location where);
// "file:line:column"
char *location_text(Location where);
// For hash tables keyed on a pointer to a Location.
guint location_hash(gconstpointer where);
gboolean location_key_equal(gconstpointer a, gconstpointer b);
