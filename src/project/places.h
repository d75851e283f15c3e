// The places outside the scratch copy that a project depends on.
#pragma once

#include "project/project.h"

// Sets of absolute paths.
typedef struct {
    GHashTable *copied;   // the user's files and directories that are in the scratch copy
    GHashTable *sought;   // the starts of names that a workload may open; see tree_namesakes
    GHashTable *in_place; // compilers, headers, libraries, heddle, and what an option or a small copied file names
    GHashTable *searched; // directories in which a new program or header could hide one of those
} Places;

// Runs the compilers to learn what they read, and so can fail.
Places *places_find(Project *project, GError **error);
void places_free(Places *places);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Places, places_free)
