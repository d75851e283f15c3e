// The accuracy test: is one run's output close enough to another's?
#pragma once

#include "project/options.h"
#include "trial/difference.h"

typedef struct {
    double tolerance;     // relative; 0 asks for identical text
    double abs_tolerance; // 0 for none
    double distortion;    // bound on the mean relative change; negative for none
    bool bound_each;      // with a distortion bound: every number must be within the tolerances too
    Filter filter;
    const char *check;           // the user's own test, which replaces all the above; or NULL
    const char *check_directory; // where it runs
    double check_timeout;
} Accuracy;

// Borrows from `options`.
Accuracy *accuracy_new(const Options *options);
void accuracy_free(Accuracy *accuracy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accuracy, accuracy_free)

// Declare as `g_auto(Comparison) comparison = {0};`.
typedef struct {
    double distortion; // infinite if more than numbers differ
    char *failure;     // the first thing that differs too much; NULL if the test passed
    char *advice;      // after a narrow miss, the options that would admit it; else NULL
} Comparison;

void comparison_clear(Comparison *comparison);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

// Whether two tokens of different text are numbers within the tolerances.
bool compare_numbers(const Accuracy *accuracy, Token expected, Token actual);

// Leaves out the tokens in `mask`. Returns false only if the user's test could not be run.
bool compare_outputs(const Accuracy *accuracy, const Output *expected, const Output *actual, Mask *mask,
                     Comparison *comparison, GError **error);
