// The acceptance test: from a series of runs that pass or fail, decide whether a program passes often enough.
#pragma once

#include <stdbool.h>

typedef enum { ACCEPTANCE_EXACT, ACCEPTANCE_HOEFFDING, ACCEPTANCE_WALD } AcceptanceMethod;

typedef enum { ACCEPTANCE_OPEN, ACCEPTANCE_ACCEPTED, ACCEPTANCE_REJECTED } AcceptanceState;

// Fill in the first five fields and leave the counts zero.
typedef struct {
    AcceptanceMethod method;
    double goal;       // the pass rate to show, in (0, 1)
    double confidence; // in (0.5, 1)
    double epsilon;    // Hoeffding's precision, or half the width of Wald's undecided band; 0 for the usual value
    unsigned plan;     // 1 for the first plan tested, 2 for the one tested after it failed, and so on
    unsigned runs, passed;
} Acceptance;

// "exact", "hoeffding" or "wald".
const char *acceptance_method_name(AcceptanceMethod method);
bool acceptance_method_parse(const char *name, AcceptanceMethod *method);

// Why no series of runs could meet these settings, or NULL if they are sound. The rest requires sound settings.
const char *acceptance_problem(const Acceptance *test);

// The epsilon in force; 0 for the exact test, which has none.
double acceptance_epsilon(const Acceptance *test);

// The chance that this plan's test may take of accepting wrongly. The first plan takes 1 - confidence, less what
// whole runs cannot use, and later plans share that remainder.
double acceptance_risk(const Acceptance *test);

// How many runs complete the test if all of them pass.
unsigned acceptance_runs_needed(const Acceptance *test);

// Counts one more run of an open test, and returns the new state.
AcceptanceState acceptance_add(Acceptance *test, bool passed);
AcceptanceState acceptance_state(const Acceptance *test);

// The pass rate that the runs so far support: the one-sided Clopper-Pearson bound at acceptance_risk.
double acceptance_bound(const Acceptance *test);
