// Loops that count in ones, and headers that run a part of their range. Texts are expressions of a signed type.
#pragma once

#include "moves/region.h"

// Whether no jump leaves the loop's body, but for `continue` if that is allowed.
bool slice_runs_through(const Node *loop, bool may_continue);
// The header of a `for` that OpenMP could take, with an integer that goes up or down by one; otherwise NULL.
LoopHeader *slice_header_new(Node *loop);
bool slice_same_range(const LoopHeader *a, const LoopHeader *b);
// The counter's first value, and the one at which it stops; as operands.
char *slice_start(const LoopHeader *header);
char *slice_end(const LoopHeader *header);
// The number of iterations, or 0.
char *slice_trips(const LoopHeader *header);
// The number of the current iteration, from 0. `start` is the counter's first value; NULL takes it from the header.
char *slice_position(const LoopHeader *header, const char *start);
// An expression for `value`, kept between the counter's first value and the one at which it stops.
char *slice_clip(const LoopHeader *header, Rewrite *rewrite, const char *value);
// "for (...)" with the counter going from the value `first` until it reaches `end`.
char *slice_between(const LoopHeader *header, const char *first, const char *end);
// Likewise for those of its values that lie from `first` until `end`, in its own direction.
char *slice_clipped(const LoopHeader *header, Rewrite *rewrite, const char *first, const char *end);
// Likewise for the iterations numbered from `from` up to `to`, which are names.
char *slice_numbered(const LoopHeader *header, const char *start, const char *from, const char *to);
