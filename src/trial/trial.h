// The one trial runner: run a candidate build and judge it against the reference.
#pragma once

#include "trial/reference.h"

typedef enum {
    TRIAL_PASSED,
    TRIAL_DIFFERED, // ran to its end, with other results
    TRIAL_CRASHED,
    TRIAL_HUNG,
    TRIAL_FLOODED,
} TrialOutcome;

// Declare as `g_auto(Trial) trial = {0};`. Functions that fill one clear it first.
typedef struct {
    TrialOutcome outcome;
    guint workload;
    unsigned threads;
    double seconds;
    double distortion; // mean relative change of the numbers; infinite if more than numbers changed
    char *failure;     // unless passed: one line with the workload, the thread count and the line that differed
    char *advice;      // after a narrow miss: the option that would admit it, such as "--tolerance 1e-6"; else NULL
} Trial;

void trial_clear(Trial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

// A candidate's failure is data, in `trial`. These return false only on Ctrl-C or a fault of the environment.

// One run, in a fresh directory, within limits on time and output that follow from the reference.
bool trial_run(const Reference *reference, const Build *build, guint workload, unsigned threads, Trial *trial,
               GError **error);

// `count` runs side by side at the project's thread count, as execute_all makes them, going round the workloads from
// number `first`. Returns a Trial for each.
GArray *trial_run_all(const Reference *reference, const Build *build, guint first, guint count, guint first_copy,
                      GError **error);

typedef enum {
    CHECK_QUICK,    // the smallest workload at N threads and at an odd count above N; for screening
    CHECK_THOROUGH, // every workload at 1 thread, N threads and an odd count above N; before delivery
} CheckDepth;

// Checks results only, smallest workload first. `trial` is the first run that failed, or else the most distorted.
bool trial_check(const Reference *reference, const Build *build, CheckDepth depth, Trial *trial, GError **error);
