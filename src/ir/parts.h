// Whether the calls of a fork divide their data between them by construction, so that what a trace saw of some inputs
// speaks for others. There are two ways:
//
// - A range is cut in two. Every address is reckoned from the parameters that give the range, never from data, and one
//   call's part ends at a fixed distance from where the next begins. Failing that distance, a guard compares the two.
// - A tree is walked. Each call gets another link of one node, and every link holds a block of its own.
#pragma once

#include "ir/footprint.h"

typedef struct Parts Parts;

// A guard: the part of one strand ends before that of another begins. The numbers are those of the callee's parameters.
typedef struct {
    guint before, after;
    guint begin, end, parameters;
    bool counted; // `end` is the number of elements
} Seam;

// `calls` has, for each strand, the Context of its call. They are all of one function.
Parts *parts_new(Walk *walk, const GPtrArray *calls);
void parts_free(Parts *parts);
// Whether each of two effects of different strands stays in its own part, given the seams.
bool parts_divide(Parts *parts, const Effect *first, const Effect *second);
// The Seams that the answers so far rest on. Borrowed.
const GArray *parts_seams(const Parts *parts);
