// Finding what in a program's output varies by itself.
//
// Runs on the real clock cannot tell: a timing may print the same twice, and a seed may look like a timing. So the
// program also runs on a fake clock (runtime/clock.c) that leaps by over an hour at each reading, once from each of two
// dates. What changes with the leaps is a timing, and what changes with the date is a date if it looks like one. What
// changes although the fake clock is the same has another cause. Whenever the clock changes anything else, nothing is
// masked: the clock is pinned instead, and everything is compared.
#pragma once

#include "trial/record.h"

// Fills the mask of each record, whose `run` is one on the real clock. Where it pins the clock, it sets the
// reference's environment, replaces the runs, and returns the cause in `pinned_because`. Fails if results differ from
// run to run.
bool variation_find(Reference *reference, char **pinned_because, GError **error);
