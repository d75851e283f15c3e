// Figures and lists derived from loops' facts, for the search and the reports.
#pragma once

#include "model/loop.h"

// Loops below this share of the run time are left out of reports, unless they were changed.
#define LOOP_HOT_SHARE 0.01

// Iterations in an average invocation; 0 for a loop that never ran.
double loop_mean_trips(const Loop *loop);

// Takes `name`, and puts it in the sorted list `names` (char *) unless it is there already.
void names_insert(GPtrArray *names, char *name);

// What the loop reads and does not write: sorted names (char *), each once.
GPtrArray *loop_input_names(const Loop *loop);
// Whether the storage holds results, unlike a counter, a cache or scratch that nothing reads afterwards.
bool storage_is_output(const Storage *storage);
// The loop's outputs: sorted names (char *), each once.
GPtrArray *loop_output_names(const Loop *loop);

// Puts the reasons in source order, so that reports do not depend on the order of discovery.
void loop_sort_reasons(Loop *loop);

// The share of run time spent inside at least one of `loops` (Loop). Nested ones count once.
double loops_share(const GPtrArray *loops);
// Amdahl's law: the program's speedup if their time is divided among `threads`, or among the calls of a fork that does
// not recurse. 0 threads means no limit, and the result may then be infinite.
double loops_best_speedup(const GPtrArray *loops, unsigned threads);
// A list that borrows the one loop.
GPtrArray *loop_alone(const Loop *loop);
