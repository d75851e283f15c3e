// What real runs say: which of two versions is faster, and whether two sets of runs are different kinds of use.
#pragma once

#include "store/runs.h"

typedef struct {
    double gain, low, high; // the second version's, with its 95% interval; `gain` is 0 if the runs cannot tell
    guint runs[2];          // of each version, that could be used
} RealGain;

// Compares two versions on `all` (StoredRun). Runs of one input are compared with each other. The rest are compared
// with runs whose files were of about the same size, but only from `since` on, when chance began to choose the version.
RealGain usage_compare(const GPtrArray *all, gint64 first, gint64 second, double since);

// Whether each side keeps to a few inputs, and the other side to others.
bool usage_inputs_differ(const GPtrArray *first, const GPtrArray *second);
// Whether the two sides spend their time in different code. All the runs are of one version.
bool usage_samples_differ(const GPtrArray *first, const GPtrArray *second);

// Those of `runs` that are of `version`, borrowed.
GPtrArray *usage_of_version(const GPtrArray *runs, gint64 version);

#define USAGE_LIBRARIES "(libraries)"

// The share of the samples of `runs` in each function of their `executable`: an object, largest first. Every function
// is in it, and none if there are no samples.
json_t *usage_functions(const GPtrArray *runs, const char *executable);
