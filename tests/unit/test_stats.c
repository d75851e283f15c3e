// The acceptance tests and the timing comparison keep their error rates, in seeded simulations.
#include "stats/acceptance.h"
#include "stats/speed.h"

#include <glib.h>
#include <math.h>

static const Acceptance exact = {.method = ACCEPTANCE_EXACT, .goal = 0.95, .confidence = 0.95, .plan = 1};
static const Acceptance hoeffding = {
    .method = ACCEPTANCE_HOEFFDING, .goal = 0.9, .confidence = 0.95, .epsilon = 0.05, .plan = 1};
static const Acceptance wald = {
    .method = ACCEPTANCE_WALD, .goal = 0.95, .confidence = 0.99, .epsilon = 0.01, .plan = 1};

static Acceptance finish(Acceptance test, double rate, GRand *random)
{
    while (acceptance_add(&test, g_rand_double(random) < rate) == ACCEPTANCE_OPEN)
        continue;
    return test;
}

// How often one of up to `plans` plans in a row, each passing at `rate`, is accepted.
static double accepted_share(Acceptance test, double rate, unsigned plans, unsigned repeats)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned accepted = 0;
    for (unsigned i = 0; i < repeats; i++) {
        bool found = false;
        for (test.plan = 1; test.plan <= plans && !found; test.plan++) {
            Acceptance done = finish(test, rate, random);
            found = acceptance_state(&done) == ACCEPTANCE_ACCEPTED;
        }
        accepted += found;
    }
    return (double)accepted / repeats;
}

// The share that a simulation may show if the true one is `rate`: three standard errors more.
static double at_most(double rate, unsigned repeats)
{
    return rate + 3 * sqrt(rate * (1 - rate) / repeats);
}

static void test_clean_runs(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Acceptance default_hoeffding = {.method = ACCEPTANCE_HOEFFDING, .goal = 0.95, .confidence = 0.95, .plan = 1};
    const Acceptance *tests[] = {&exact, &hoeffding, &wald, &default_hoeffding};
    const unsigned runs[] = {59, 600, 219, 600};
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        g_assert_null(acceptance_problem(tests[i]));
        Acceptance done = finish(*tests[i], 1, random);
        g_assert_cmpint(acceptance_state(&done), ==, ACCEPTANCE_ACCEPTED);
        g_assert_cmpuint(done.runs, ==, runs[i]);
        g_assert_cmpuint(acceptance_runs_needed(tests[i]), ==, runs[i]);
    }
}

static void test_exact_rate(void)
{
    g_assert_cmpfloat(accepted_share(exact, 0.95, 1, 20000), <, at_most(0.05, 20000));
    g_assert_cmpfloat(accepted_share(exact, 0.999, 1, 2000), >, 0.92);
}

static void test_hoeffding_rate(void)
{
    g_assert_cmpfloat(accepted_share(hoeffding, 0.9, 1, 1000), <, 0.05);
    g_assert_cmpfloat(accepted_share(hoeffding, 0.98, 1, 300), >, 0.99);
    Acceptance test = hoeffding;
    test.runs = 600;
    test.passed = 570;
    g_assert_cmpint(acceptance_state(&test), ==, ACCEPTANCE_ACCEPTED);
    test.passed = 569;
    g_assert_cmpint(acceptance_state(&test), ==, ACCEPTANCE_REJECTED);
}

static void test_wald_rate(void)
{
    g_assert_cmpfloat(accepted_share(wald, 0.94, 1, 2000), <, at_most(0.01 / 0.99, 2000));
    g_assert_cmpfloat(1 - accepted_share(wald, 0.96, 1, 2000), <, at_most(0.01 / 0.99, 2000));
}

static void test_many_plans(void)
{
    g_assert_cmpfloat(accepted_share(exact, 0.95, 6, 10000), <, at_most(0.05, 10000));
    Acceptance second = exact;
    second.plan = 2;
    g_assert_cmpuint(acceptance_runs_needed(&second), >, 59);
}

static void test_bound(void)
{
    Acceptance test = exact;
    g_assert_cmpfloat(acceptance_bound(&test), ==, 0);
    test.runs = test.passed = 5;
    g_assert_cmpfloat_with_epsilon(acceptance_bound(&test), pow(0.05, 1.0 / 5), 1e-6);
    // 10 p^9 (1 - p) + p^10 = 0.05
    test.runs = 10;
    test.passed = 9;
    g_assert_cmpfloat_with_epsilon(acceptance_bound(&test), 0.6058, 1e-4);
}

static void test_unsound_settings(void)
{
    const Acceptance tests[] = {
        {.method = ACCEPTANCE_EXACT, .goal = 1, .confidence = 0.95},
        {.method = ACCEPTANCE_EXACT, .goal = 0.99999999, .confidence = 0.95},
        {.method = ACCEPTANCE_WALD, .goal = 0.9, .confidence = 0.4},
        {.method = ACCEPTANCE_WALD, .goal = 0.99, .confidence = 0.95, .epsilon = 0.01},
        {.method = ACCEPTANCE_HOEFFDING, .goal = 0.99, .confidence = 0.95, .epsilon = 0.05},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_assert_nonnull(acceptance_problem(&tests[i]));
}

enum { MOST_ROUNDS = 15, CONTESTS = 2000 };

// A little jitter always, a fifth more on average in half of the runs, and a bad stall now and then.
static double noisy(double seconds, GRand *random)
{
    double delay = 0.02 * g_rand_double(random);
    if (g_rand_boolean(random))
        delay -= 0.2 * log(1 - g_rand_double(random));
    return seconds * (1 + delay + (g_rand_double(random) < 0.02));
}

typedef struct {
    double faster, slower, covered; // shares of the contests
} Outcomes;

// Stops at the first verdict from `first_look` rounds on.
static Outcomes simulate(double ratio, size_t first_look, size_t last_look)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    Outcomes outcomes = {0};
    for (int contest = 0; contest < CONTESTS; contest++) {
        double baseline[MOST_ROUNDS], candidate[MOST_ROUNDS];
        SpeedComparison speed = {0};
        for (size_t rounds = 1; rounds <= last_look && speed.verdict == SPEED_UNKNOWN; rounds++) {
            baseline[rounds - 1] = noisy(ratio, random);
            candidate[rounds - 1] = noisy(1, random);
            if (rounds >= first_look)
                speed = speed_compare(baseline, rounds, candidate, rounds);
        }
        outcomes.faster += (speed.verdict == SPEED_FASTER) / (double)CONTESTS;
        outcomes.slower += (speed.verdict == SPEED_SLOWER) / (double)CONTESTS;
        outcomes.covered += (speed.low <= ratio && ratio <= speed.high) / (double)CONTESTS;
    }
    return outcomes;
}

static void test_speed_interval(void)
{
    for (size_t rounds = 1; rounds <= MOST_ROUNDS; rounds += rounds < 5 ? 1 : 5)
        g_assert_cmpfloat(simulate(1.3, rounds, rounds).covered, >, 1 - at_most(0.05, CONTESTS));
}

static void test_speed_repeated_looks(void)
{
    Outcomes equal = simulate(1, 3, MOST_ROUNDS);
    g_assert_cmpfloat(equal.faster, <, 0.05);
    g_assert_cmpfloat(equal.slower, <, 0.05);
    g_assert_cmpfloat(simulate(0.95, 3, MOST_ROUNDS).faster, <, 0.025);
}

static void test_speed_power(void)
{
    g_assert_cmpfloat(simulate(1.9, 3, 4).faster, >, 0.9);
    g_assert_cmpfloat(simulate(1.1, 3, MOST_ROUNDS).faster, >, 0.9);
    g_assert_cmpfloat(simulate(0.3, 1, 1).slower, >, 0.95);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/acceptance/clean-runs", test_clean_runs);
    g_test_add_func("/acceptance/exact-rate", test_exact_rate);
    g_test_add_func("/acceptance/hoeffding-rate", test_hoeffding_rate);
    g_test_add_func("/acceptance/wald-rate", test_wald_rate);
    g_test_add_func("/acceptance/many-plans", test_many_plans);
    g_test_add_func("/acceptance/bound", test_bound);
    g_test_add_func("/acceptance/unsound-settings", test_unsound_settings);
    g_test_add_func("/speed/interval", test_speed_interval);
    g_test_add_func("/speed/repeated-looks", test_speed_repeated_looks);
    g_test_add_func("/speed/power", test_speed_power);
    return g_test_run();
}
