// From a project to the facts about its loops: profile, analyse, trace, classify.
#pragma once

#include "model/loop.h"

typedef struct Project Project;
typedef struct Reference Reference;

typedef struct {
    bool all;         // analyse every executed loop, not only the hot ones
    bool static_only; // run nothing: every loop of the project, with no shares
    bool trace_all;   // trace also where proof has the answer, so that `dynamic_pattern` is known
    double seconds;   // time to aim for; larger workloads are sampled to keep to it
} DiscoverRequest;

// Returns the project's executed loops (Loop), hottest first. `reference` is NULL with `static_only`.
GPtrArray *discover_loops(Project *project, const Reference *reference, const DiscoverRequest *request, GError **error);
