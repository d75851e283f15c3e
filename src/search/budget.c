#include "search/budget.h"

#include "trial/contest.h"

// The default covers workloads and builds up to the "quick" sizes, and grows with what they take beyond that.
#define DEFAULT_SECONDS 40.0
#define QUICK_RUN_SECONDS 0.5
#define QUICK_BUILD_SECONDS 4.0
#define DEFAULT_RUNS 50
#define DEFAULT_BUILDS 8
// Each warm loop beyond a few costs analysis and contests.
#define FEW_LOOPS 6
#define SECONDS_PER_LOOP 5.0
#define MOST_SECONDS_FOR_LOOPS 150.0

// A workload is timed only if the budget holds this many runs of it.
#define LEAST_TIMED_RUNS 30
// Runs of the default statistical test; the search leaves time for them if they are cheap.
#define GUARANTEE_RUNS 59

static guint largest_within(const double *workloads, guint count, double limit)
{
    guint best = 0;
    for (guint i = 1; i < count; i++) {
        bool larger = workloads[i] > workloads[best];
        if (workloads[best] > limit ? !larger : larger && workloads[i] <= limit)
            best = i;
    }
    return best;
}

// Real inputs are usually larger than the training ones, so the largest workload decides. The others are timed with
// it only when they are of its size: they then probably differ in what they do, not in how much.
static void choose_workload(Budget *budget, const double *workloads, guint count)
{
    double limit = budget->seconds / LEAST_TIMED_RUNS;
    guint largest = largest_within(workloads, count, limit);
    bool together = budget->all_seconds <= limit && budget->all_seconds >= 1.5 * workloads[largest];
    budget->workload = together ? CONTEST_ALL_WORKLOADS : (int)largest;
    budget->run_seconds = together ? budget->all_seconds : workloads[largest];
}

Budget budget_make(double start, double seconds, const double *workloads, guint count, double build_seconds)
{
    Budget budget = {.start = start, .seconds = seconds, .scaled = seconds <= 0, .build_seconds = build_seconds};
    for (guint i = 0; i < count; i++)
        budget.all_seconds += workloads[i];
    if (budget.scaled) {
        double longest = workloads[largest_within(workloads, count, G_MAXDOUBLE)];
        budget.seconds = DEFAULT_SECONDS + DEFAULT_RUNS * MAX(0, longest - QUICK_RUN_SECONDS) +
                         DEFAULT_BUILDS * MAX(0, build_seconds - QUICK_BUILD_SECONDS);
    }
    choose_workload(&budget, workloads, count);
    return budget;
}

void budget_allow_for_loops(Budget *budget, guint warm_loops)
{
    double wanted = MIN(SECONDS_PER_LOOP * ((double)warm_loops - FEW_LOOPS), MOST_SECONDS_FOR_LOOPS);
    if (budget->scaled)
        budget->seconds = MAX(budget->seconds, wanted);
}

double budget_end(const Budget *budget)
{
    return budget->start + budget->seconds;
}

double budget_for_discovery(const Budget *budget)
{
    return budget->seconds / 6;
}

double budget_for_contest(const Budget *budget)
{
    return budget->seconds / 9;
}

double budget_for_race_check(const Budget *budget)
{
    return MAX(0.5, budget->seconds / 20);
}

double budget_search_end(const Budget *budget, double time)
{
    double builds = 2 * budget->build_seconds;
    double checks = budget->all_seconds * (2 + 2 * time) + budget_for_race_check(budget);
    double timing = 5 * budget->run_seconds * (1 + time);
    double guarantee = MIN(GUARANTEE_RUNS * time * budget->all_seconds / 2, budget->seconds / 8);
    return budget_end(budget) - MIN(builds + checks + timing + guarantee, budget->seconds / 2);
}
