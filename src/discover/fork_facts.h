// Joins what the IR says of a fork's copies with what its syntax says of its variables.
#pragma once

#include "ir/strands.h"
#include "source/forks.h"

typedef struct {
    GPtrArray *strands; // Node
    Location where;
    GArray *extents;
    GPtrArray *copies; // Strands; none until it is analysed
} ForkStudy;

ForkStudy *fork_study_new(GPtrArray *strands);
void fork_study_free(ForkStudy *fork);
void fork_study_analyse(ForkStudy *fork, Program *program);
// The forks within it that may be independent, as far as proof can tell.
GPtrArray *fork_study_independent_runs(const ForkStudy *fork);
// Fills in the loop's facts, evidence and reasons. `trace` may be NULL.
void fork_study_conclude(const ForkStudy *fork, const Trace *trace, Loop *loop);
