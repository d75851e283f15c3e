// The facts about one copy of a loop: first from proof alone, then again with what a trace saw.
#pragma once

#include "ir/program.h"
#include "ir/trace.h"

typedef struct Study Study;

typedef enum {
    DETECTOR_STATIC,  // proof alone
    DETECTOR_DYNAMIC, // what ran, and the operators that it used; no hazards
    DETECTOR_BOTH,
} Detector;

Study *study_new(Program *program, const LoopCopy *copy);
void study_free(Study *study);

const LoopCopy *study_copy(const Study *study);
// Adds the instructions that a trace must watch: those that proof has not cleared, or with `all` every one.
void study_watch(const Study *study, GHashTable *watched, bool all);

// Fills in a new Loop's storage, dependences, hazards, exits, inputs, callees, `counted`, `uneven` and `pattern`.
// `trace` is NULL for DETECTOR_STATIC.
Loop *study_conclude(const Study *study, Detector detector, const LoopTrace *trace);
// What ir/nest.h finds for this copy.
Nest *study_nest(const Study *study);
// Likewise ir/pivot.h.
Pivot *study_pivot(const Study *study);
void study_crosswise(const Study *study, GArray *crosswise);
