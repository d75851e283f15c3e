// How the time of one `tune` is shared out.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Times are seconds, and `start` is on the lab's clock.
typedef struct {
    double start, seconds;
    bool scaled;          // the user gave no --budget
    double build_seconds; // to compile one candidate
    double all_seconds;   // for the original to run every workload once
    int workload;         // the one to time, or CONTEST_ALL_WORKLOADS
    double run_seconds;   // for the original to run that
} Budget;

// `workloads` holds the original's time on each. `seconds` is the user's --budget, or 0 to scale it to them.
Budget budget_make(double start, double seconds, const double *workloads, guint count, double build_seconds);
// Stretches a scaled budget for a program with many loops that are worth a try.
void budget_allow_for_loops(Budget *budget, guint warm_loops);

double budget_end(const Budget *budget);
// What discovery may aim to take.
double budget_for_discovery(const Budget *budget);
// The longest that one contest should take.
double budget_for_contest(const Budget *budget);
// The longest that the race check's run should take.
double budget_for_race_check(const Budget *budget);
// When the search must stop, to leave time for the last checks of a plan that takes `time`, the original taking 1.
double budget_search_end(const Budget *budget, double time);
