// Where the threads' time goes at each thread count, and what limits the speedup.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

// Seconds summed over all threads, so the four parts add up to threads * seconds.
typedef struct {
    unsigned threads;
    bool predicted;         // more threads than the machine has cores: extrapolated, not measured
    double seconds;         // wall clock
    double sequential_work; // the main thread, outside parallel regions
    double sequential_idle; // the other threads, meanwhile
    double parallel_work;
    double parallel_idle; // inside regions: starting, and waiting at barriers
} BreakdownRow;

// A breakdown is a GArray of BreakdownRow by rising thread count; the first row is for one thread.

// What costs row `index` most, as a static phrase: "sequential work", "load imbalance and waiting",
// "slower parallel work (memory bandwidth or contention)" or "nothing".
const char *breakdown_limit(const GArray *breakdown, guint index);
// Appends a row for `threads`, extrapolated from the last measured row.
void breakdown_predict(GArray *breakdown, unsigned threads);
json_t *breakdown_json(const GArray *breakdown);
