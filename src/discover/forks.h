// From a project to the facts about its forks (source/forks.h). They are studied apart from the loops, in a copy of the
// program in which each is a loop itself.
#pragma once

#include "discover/discover.h"
#include "source/source.h"

typedef struct {
    Project *project;
    const Reference *reference;
    Sources *sources;
    bool (*is_named)(Location where, const void *data); // NULL if the user names no place
    const void *data;
    bool only_named; // nothing else may change
    bool all;        // list cold forks too
    double seconds;  // for tracing
} ForkRequest;

// Adds a Loop for each hot fork to `loops`, which discover_loops gave, and keeps them hottest first. Calls that are not
// recursive are left out if they depend on each other. A fork that the user names is listed whatever it is like.
bool discover_forks(const ForkRequest *request, GPtrArray *loops, GError **error);
