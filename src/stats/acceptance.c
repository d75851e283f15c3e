#include "stats/acceptance.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define MOST_RUNS 1e6
// Rounding must not decide a comparison such as 0.95 + 0.05 <= 1.
#define SLACK 1e-9

static const char *const method_names[] = {"exact", "hoeffding", "wald"};

const char *acceptance_method_name(AcceptanceMethod method)
{
    return method_names[method];
}

bool acceptance_method_parse(const char *name, AcceptanceMethod *method)
{
    for (size_t i = 0; i < G_N_ELEMENTS(method_names); i++) {
        if (strcmp(name, method_names[i]) == 0) {
            *method = (AcceptanceMethod)i;
            return true;
        }
    }
    return false;
}

double acceptance_epsilon(const Acceptance *test)
{
    if (test->method == ACCEPTANCE_EXACT)
        return 0;
    if (test->epsilon > 0)
        return test->epsilon;
    if (test->method == ACCEPTANCE_HOEFFDING)
        return fmin(0.05, 1 - test->goal + SLACK / 2);
    return fmin(0.01, fmin(test->goal, 1 - test->goal) / 2);
}

// The chance of at least `passed` passes in `runs` runs that each pass with probability `rate`, in (0, 1).
static double binomial_tail(unsigned runs, unsigned passed, double rate)
{
    double sum = 0;
    for (unsigned k = passed; k <= runs; k++)
        sum += exp(lgamma(runs + 1.0) - lgamma(k + 1.0) - lgamma(runs - k + 1.0) + k * log(rate) +
                   (runs - k) * log1p(-rate));
    return sum;
}

// What one run adds to Wald's log likelihood ratio of goal + epsilon against goal - epsilon.
static double wald_weight(const Acceptance *test, bool passed)
{
    double good = test->goal + acceptance_epsilon(test), bad = test->goal - acceptance_epsilon(test);
    return passed ? log(good / bad) : log((1 - good) / (1 - bad));
}

static double clean_runs(const Acceptance *test, double risk)
{
    if (test->method == ACCEPTANCE_EXACT)
        return ceil(log(risk) / log(test->goal) - SLACK);
    if (test->method == ACCEPTANCE_HOEFFDING)
        return ceil(-log(risk) / (2 * pow(acceptance_epsilon(test), 2)) - SLACK);
    return ceil(log(test->confidence / risk) / wald_weight(test, true) - SLACK);
}

// Of a test with a fixed number of runs.
static unsigned passes_needed(const Acceptance *test, unsigned runs)
{
    if (test->method == ACCEPTANCE_EXACT)
        return runs;
    return MIN(runs, (unsigned)ceil(runs * (test->goal + acceptance_epsilon(test) - SLACK)));
}

const char *acceptance_problem(const Acceptance *test)
{
    if (!(test->goal > 0 && test->goal < 1))
        return "--goal must lie between 0 and 1: no number of runs shows that a program never fails";
    if (!(test->confidence > 0.5 && test->confidence < 1))
        return "--confidence must lie between 0.5 and 1";
    double epsilon = acceptance_epsilon(test);
    if (test->method == ACCEPTANCE_HOEFFDING && test->goal + epsilon > 1 + SLACK)
        return "Hoeffding's test needs --goal plus --epsilon to be at most 1";
    if (test->method == ACCEPTANCE_WALD && (test->goal + epsilon > 1 - SLACK || test->goal - epsilon < SLACK))
        return "Wald's test needs --goal plus and minus --epsilon to lie between 0 and 1";
    if (clean_runs(test, 1 - test->confidence) > MOST_RUNS)
        return "this test would take more than a million runs; lower --goal or --confidence, or raise --epsilon";
    return NULL;
}

double acceptance_risk(const Acceptance *test)
{
    double whole = 1 - test->confidence;
    if (test->plan <= 1)
        return whole;
    unsigned runs = (unsigned)clean_runs(test, whole);
    double spent = test->method == ACCEPTANCE_WALD ? whole : binomial_tail(runs, passes_needed(test, runs), test->goal);
    // Halving keeps the sum over any number of plans within the remainder.
    return ldexp(fmax(whole - spent, whole / 100), 1 - (int)test->plan);
}

unsigned acceptance_runs_needed(const Acceptance *test)
{
    return (unsigned)clean_runs(test, acceptance_risk(test));
}

static AcceptanceState wald_state(const Acceptance *test)
{
    double alpha = acceptance_risk(test), beta = test->confidence;
    double evidence = test->passed * wald_weight(test, true) + (test->runs - test->passed) * wald_weight(test, false);
    if (evidence >= log(beta / alpha) - SLACK)
        return ACCEPTANCE_ACCEPTED;
    return evidence <= log((1 - beta) / (1 - alpha)) ? ACCEPTANCE_REJECTED : ACCEPTANCE_OPEN;
}

AcceptanceState acceptance_state(const Acceptance *test)
{
    if (test->method == ACCEPTANCE_WALD)
        return wald_state(test);
    unsigned runs = acceptance_runs_needed(test);
    if (test->runs - test->passed > runs - passes_needed(test, runs))
        return ACCEPTANCE_REJECTED;
    return test->runs >= runs ? ACCEPTANCE_ACCEPTED : ACCEPTANCE_OPEN;
}

AcceptanceState acceptance_add(Acceptance *test, bool passed)
{
    test->runs++;
    test->passed += passed;
    return acceptance_state(test);
}

double acceptance_bound(const Acceptance *test)
{
    double risk = acceptance_risk(test), low = 0, high = 1;
    for (int step = 0; step < 40; step++) {
        double middle = (low + high) / 2;
        if (binomial_tail(test->runs, test->passed, middle) <= risk)
            low = middle;
        else
            high = middle;
    }
    return low;
}
