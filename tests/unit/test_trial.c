// Trials, contests, the guarantee, the time breakdown and the race check, on small real programs.
#include "trial_fixture.h"

#include "base/cpus.h"
#include "trial/certify.h"
#include "trial/contest.h"
#include "trial/race_check.h"
#include "trial/thread_time.h"

#define ANSWER "puts(\"sum 42\");"
#define THREADS "int omp_get_max_threads(void); int threads = omp_get_max_threads();"
// Sets `run` to the number of earlier runs, counted outside the scratch copy.
#define COUNT_RUNS "FILE *f = fopen(getenv(\"RUN_COUNTER\"), \"a\"); long run = ftell(f); fputc(1, f); fclose(f);"

static void test_bad_candidates(void)
{
    g_autoptr(Fixture) fixture = fixture_new(ANSWER, NULL);
    g_assert_cmpint(fixture_try(fixture, ANSWER "abort();"), ==, TRIAL_CRASHED);
    g_assert_cmpint(fixture_try(fixture, "for (;;) " ANSWER), ==, TRIAL_FLOODED);
    g_assert_cmpint(fixture_try(fixture, ANSWER "fprintf(fopen(\"big\", \"w\"), \"%9999999d\", 1);"), ==,
                    TRIAL_FLOODED);
    g_assert_cmpint(fixture_try(fixture, ANSWER "fopen(\"extra\", \"w\");"), ==, TRIAL_DIFFERED);
    g_assert_cmpint(fixture_try(fixture, ANSWER "pause();"), ==, TRIAL_HUNG);
    g_assert_cmpint(fixture_try(fixture, ANSWER), ==, TRIAL_PASSED);
}

static void test_flood_into_a_file(void)
{
    g_autoptr(Fixture) fixture = fixture_new(ANSWER, NULL);
    const Build *build = fixture_build(fixture, ANSWER "fprintf(fopen(\"big\", \"w\"), \"%9999999d\", 1);");
    g_auto(Trial) trial = {0};
    g_assert_true(trial_run(fixture->reference, build, 0, 1, &trial, NULL));
    assert_contains(trial.failure, "it wrote more than 1048");
}

static void test_thorough_check(void)
{
    g_autoptr(Fixture) fixture = fixture_new(ANSWER, ARGV("args", "a", "args", "b"));
    g_assert_cmpint(fixture_try(fixture, THREADS "if (threads != 1)" ANSWER), ==, TRIAL_DIFFERED);
    g_assert_cmpint(fixture_try(fixture, THREADS "if (threads != 3)" ANSWER), ==, TRIAL_DIFFERED);
    g_assert_cmpint(fixture_try(fixture, "if (*argv[1] == 'a')" ANSWER), ==, TRIAL_DIFFERED);
    g_assert_cmpint(fixture_try(fixture, "if (!getenv(\"OMP_THREAD_LIMIT\"))" ANSWER), ==, TRIAL_PASSED);
}

static void test_own_openmp(void)
{
    const char *body = THREADS "printf(\"%d threads, %d blocks\\n\", threads, 8);";
    g_autoptr(Fixture) fixture = fixture_new(body, ARGV("cflags", "-O1 -fopenmp"));
    g_assert_cmpint(fixture_try(fixture, body), ==, TRIAL_PASSED);
}

// The programs sleep, and differ so widely that the machine's load cannot decide.
static void test_contest(void)
{
    g_autoptr(Fixture) fixture = fixture_new("usleep(150000);" ANSWER, NULL);
    const Build *builds[] = {project_original(fixture->project), fixture_build(fixture, "usleep(600000);" ANSWER),
                             fixture_build(fixture, ANSWER), fixture_build(fixture, "puts(\"sum 41\");")};
    g_autoptr(GPtrArray) entrants = contest_run(fixture->reference, builds, 4, &(ContestRules){0}, NULL);
    const Entrant *slow = entrants->pdata[1], *fast = entrants->pdata[2], *wrong = entrants->pdata[3];
    g_assert_cmpuint(contest_leader(entrants), ==, 2);
    g_assert_cmpint(fast->verdict, ==, SPEED_FASTER);
    g_assert_true(slow->dropped);
    g_assert_cmpuint(slow->seconds->len, <, fast->seconds->len);
    g_assert_cmpint(wrong->failed.outcome, ==, TRIAL_DIFFERED);

    const Build *pair[] = {builds[0], builds[2]};
    g_autoptr(GPtrArray) late = contest_run(fixture->reference, pair, 2, &(ContestRules){.deadline = 1}, NULL);
    g_assert_cmpuint(((Entrant *)late->pdata[1])->speedup.rounds, ==, 1);
    g_assert_cmpint(((Entrant *)late->pdata[1])->verdict, ==, SPEED_UNKNOWN);
}

static Guarantee *certify(Fixture *fixture, const char *body, CertifyRequest request)
{
    g_autofree char *counter = g_build_filename(fixture->directory, "counter", NULL);
    files_remove(counter);
    g_setenv("RUN_COUNTER", counter, TRUE);
    Guarantee *guarantee = certify_run(fixture->reference, fixture_build(fixture, body), &request, &fixture->error);
    g_assert_no_error(fixture->error);
    return guarantee;
}

static void test_short_guarantee(void)
{
    g_autoptr(Fixture) fixture = fixture_new(ANSWER, ARGV("args", "a", "args", "b"));
    g_autoptr(Guarantee) guarantee = certify(fixture, ANSWER, (CertifyRequest){.plan = 1, .deadline = 1});
    g_assert_cmpuint(guarantee->runs, ==, 5);
    g_assert_false(guarantee->accepted || guarantee->rejected);
    g_assert_cmpuint(g_array_index(guarantee->samples, GuaranteeRun, 3).workload, ==, 1);
    g_autofree char *sentence = guarantee_sentence(guarantee);
    assert_contains(sentence, "5 of 5 fresh runs matched the original, so with 95% confidence at least 54.9% of runs");
}

static void test_guarantee_with_races(void)
{
    g_autoptr(Fixture) fixture = fixture_new(ANSWER, ARGV("guarantee", "hoeffding", "goal", "0.6", "epsilon", "0.25"));
    const char *misses_once = COUNT_RUNS "if (run != 3)" ANSWER;
    CertifyRequest racy = {.has_races = true, .plan = 1, .deadline = 1};
    g_autoptr(Guarantee) tolerated = certify(fixture, misses_once, racy);
    g_assert_true(tolerated->accepted);
    g_assert_cmpuint(tolerated->runs, ==, 24);
    g_assert_cmpuint(tolerated->passed, ==, 23);

    g_autoptr(Guarantee) unexcused = certify(fixture, misses_once, (CertifyRequest){.complete = true, .plan = 1});
    g_autoptr(Guarantee) crashed = certify(fixture, COUNT_RUNS "if (run == 3) abort();" ANSWER, racy);
    g_autoptr(Guarantee) wrong = certify(fixture, "puts(\"sum 41\");", racy);
    const Guarantee *rejected[] = {unexcused, crashed, wrong};
    for (size_t i = 0; i < G_N_ELEMENTS(rejected); i++) {
        g_assert_true(rejected[i]->rejected && !rejected[i]->accepted);
        g_assert_cmpuint(rejected[i]->runs, ==, 4);
    }
}

// Sleeping counts as work, and does not depend on the machine.
static void test_breakdown(void)
{
    if (cpus_available() < 2) {
        g_test_skip("needs two CPUs");
        return;
    }
    g_autoptr(Fixture) fixture = fixture_new(ANSWER, NULL);
    const Build *build = fixture_build(fixture, "usleep(50000);\n#pragma omp parallel for\n"
                                                "for (int i = 0; i < 2; i++) usleep(i ? 300000 : 20000);" ANSWER);
    g_autoptr(GArray) breakdown = thread_time_measure(fixture->reference, build, NULL);
    g_assert_cmpuint(breakdown->len, ==, 5);
    BreakdownRow row = g_array_index(breakdown, BreakdownRow, 1), last = g_array_index(breakdown, BreakdownRow, 4);
    g_assert_true(row.threads == 2 && !row.predicted && last.threads == 16 && last.predicted);
    g_assert_cmpfloat(row.sequential_work, >=, 0.05);
    g_assert_cmpfloat(row.parallel_work, >=, 0.32);
    g_assert_cmpfloat(row.parallel_idle, >=, 0.1);
    g_assert_cmpfloat_with_epsilon(row.sequential_work + row.sequential_idle + row.parallel_work + row.parallel_idle,
                                   2 * row.seconds, 1e-9);
    g_autoptr(GArray) none = thread_time_measure(fixture->reference, project_original(fixture->project), NULL);
    g_assert_cmpuint(none->len, ==, 0);
}

static void test_limiting_factor(void)
{
    const BreakdownRow rows[] = {
        {1, false, 10, 1, 0, 9, 0}, {2, false, 5.5, 1, 1, 9, 0}, {2, false, 7, 1, 1, 9, 3}, {2, false, 9, 1, 1, 16, 0}};
    g_autoptr(GArray) breakdown =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof *rows), rows, G_N_ELEMENTS(rows));
    assert_contains(breakdown_limit(breakdown, 1), "sequential");
    assert_contains(breakdown_limit(breakdown, 2), "imbalance");
    assert_contains(breakdown_limit(breakdown, 3), "memory");
    g_array_set_size(breakdown, 2);
    breakdown_predict(breakdown, 9);
    g_assert_cmpfloat_with_epsilon(g_array_index(breakdown, BreakdownRow, 2).seconds, 2, 1e-12);
}

#define SUM_WITH(clause)                                                                                               \
    "static int a[999], sum; srand(time(0));\n#pragma omp parallel for\nfor (int i = 0; i < 999; i++) a[i] = i;\n"     \
    "#pragma omp parallel for " clause "\nfor (int i = 0; i < 999; i++)\n"                                             \
    "sum += a[998 - i];\nprintf(\"%d %d\", sum, rand());"

// The program seeds from the clock, so the sanitizer must get along with the pinned one.
static void test_race_check(void)
{
    g_autoptr(Fixture) fixture = fixture_new(SUM_WITH(""), ARGV("cflags", "-O0"));
    g_auto(RaceCheck) check = {0};
    g_assert_true(
        race_check_run(fixture->reference, fixture_variant(fixture, SUM_WITH("reduction(+:sum)")), 60, &check, NULL));
    assert_contains(check.detail, "found no race on the run without arguments");
    g_assert_cmpint(check.outcome, ==, RACE_CHECK_CLEAN);

    g_assert_true(race_check_run(fixture->reference, fixture_variant(fixture, SUM_WITH("")), 60, &check, NULL));
    assert_contains(check.detail, "between main.c:12 and main.c:12");
    g_assert_cmpint(check.outcome, ==, RACE_CHECK_RACE);
    g_assert_cmpuint(check.region.line, ==, 12);

    g_assert_true(race_check_run(fixture->reference, fixture_variant(fixture, "#error gcc only"), 60, &check, NULL));
    assert_contains(check.detail, "gcc only");
    g_assert_cmpint(check.outcome, ==, RACE_CHECK_NOT_RUN);
}

// The sanitizer can miss two writes at the same instant, so each thread wakes at a time of its own.
#define LATE_THREADS "int omp_get_thread_num(void);\n#pragma omp parallel\n{ usleep(omp_get_thread_num() * 200000);\n"

static RaceCheckOutcome race_outcome(Fixture *fixture, const char *body)
{
    g_auto(RaceCheck) check = {0};
    g_assert_true(race_check_run(fixture->reference, fixture_variant(fixture, body), 60, &check, NULL));
    return check.outcome;
}

static void test_race_check_late_threads(void)
{
    g_autoptr(Fixture) fixture = fixture_new(ANSWER, ARGV("cflags", "-O0"));
    const char *dynamic = "int n = 0;" LATE_THREADS "#pragma omp for \\\n schedule(monotonic : dynamic)\n"
                          "for (int i = 0; i < 9; i++) n++; }" ANSWER;
    g_assert_cmpint(race_outcome(fixture, dynamic), ==, RACE_CHECK_RACE);
    const char *freed = "int *n = malloc(4);" LATE_THREADS "if (!omp_get_thread_num()) free(n); else *n = 1; }" ANSWER;
    g_assert_cmpint(race_outcome(fixture, freed), ==, RACE_CHECK_RACE);
    g_assert_cmpint(race_outcome(fixture, "int *n = malloc(4); free(n); *n = 1;" ANSWER), ==, RACE_CHECK_NOT_RUN);
}

// A workload that stays below a loop's threshold checks nothing.
static void test_race_check_threshold(void)
{
    g_autoptr(Fixture) fixture =
        fixture_new("if (*argv[1] == 'b') usleep(100000);" ANSWER, ARGV("args", "a", "args", "b"));
    g_auto(RaceCheck) check = {0};
    const char *racy = "static volatile int n;\n#pragma omp parallel if (*argv[1] == 'b')\nn++;" ANSWER;
    g_assert_true(race_check_run(fixture->reference, fixture_variant(fixture, racy), 60, &check, NULL));
    g_assert_cmpint(check.outcome, ==, RACE_CHECK_RACE);
    g_assert_true(race_check_run(fixture->reference, fixture_variant(fixture, ANSWER), 60, &check, NULL));
    g_assert_cmpint(check.outcome, ==, RACE_CHECK_NOT_RUN);

    const char *endless = "\n#pragma omp parallel\nusleep(1);\npause();";
    g_assert_true(race_check_run(fixture->reference, fixture_variant(fixture, endless), 0, &check, NULL));
    assert_contains(check.detail, "a partial run");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_setenv("OMP_THREAD_LIMIT", "1", TRUE);
    g_test_add_func("/trial/bad-candidates", test_bad_candidates);
    g_test_add_func("/trial/flood-into-a-file", test_flood_into_a_file);
    g_test_add_func("/trial/thorough-check", test_thorough_check);
    g_test_add_func("/trial/own-openmp", test_own_openmp);
    g_test_add_func("/trial/contest", test_contest);
    g_test_add_func("/trial/short-guarantee", test_short_guarantee);
    g_test_add_func("/trial/guarantee-with-races", test_guarantee_with_races);
    g_test_add_func("/trial/breakdown", test_breakdown);
    g_test_add_func("/trial/limiting-factor", test_limiting_factor);
    g_test_add_func("/trial/race-check", test_race_check);
    g_test_add_func("/trial/race-check-threshold", test_race_check_threshold);
    g_test_add_func("/trial/race-check-late-threads", test_race_check_late_threads);
    return g_test_run();
}
