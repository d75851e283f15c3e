// Recording the reference: what varies by itself is found, nothing else is left out, and bad workloads are refused.
#include "trial_fixture.h"

#include "base/each.h"

#define RANDOM "unsigned r; FILE *f = fopen(\"/dev/urandom\", \"r\"); if (!fread(&r, sizeof r, 1, f)) return 1;"

static char *notes_of(const Fixture *fixture)
{
    g_assert_no_error(fixture->error);
    GString *notes = g_string_new(NULL);
    EACH (const char, note, reference_notes(fixture->reference))
        g_string_append_printf(notes, "%s\n", note);
    return g_string_free(notes, FALSE);
}

static bool is_pinned(const Fixture *fixture)
{
    return reference_environment(fixture->reference)[0] != NULL;
}

static void test_timings(void)
{
    g_autoptr(Fixture) fixture =
        fixture_new("clock_t c = clock(); time_t t = time(0); double s = (clock() - c + 1) * 1e-6;"
                    "printf(\"sum 42 in %6.2f s, %g Mop/s, last 7\\nsetup %ld\\n\", s, 1e-3 / s, time(0) - t);",
                    NULL);
    g_autofree char *notes = notes_of(fixture);
    assert_contains(notes, "\"sum 42 in * *, * Mop/s, last 7\" (standard output, line 1)");
    assert_contains(notes, "\"setup *\"");
    assert_contains(notes, "too short to time");
    g_assert_false(is_pinned(fixture));
    g_assert_cmpint(fixture_try(fixture, "puts(\"sum 42 in 1234.56 ms, inf Mop/s, last 7\\nsetup 3\");"), ==,
                    TRIAL_PASSED);
    g_assert_cmpint(fixture_try(fixture, "puts(\"sum 42 in   0.00 s, 1 Mop/s, last 8\\nsetup 0\");"), ==,
                    TRIAL_DIFFERED);
}

static void test_dates(void)
{
    g_autoptr(Fixture) fixture = fixture_new(
        "time_t t = time(0); char day[99]; strftime(day, 99, \"%F %T|%d %B %Y, %I:%M %p|%s\", localtime(&t));"
        "printf(\"%s n=5\\n\", day); fputs(ctime(&t), fopen(\"log\", \"w\"));",
        NULL);
    g_autofree char *notes = notes_of(fixture);
    assert_contains(notes, "\"*** *:*:*|* * *, *:* *|* n=5\"");
    assert_contains(notes, "\"* * * *:*:* *\" (log, line 1)");
    g_assert_false(is_pinned(fixture));
}

static void test_incidental(void)
{
    g_autoptr(Fixture) fixture = fixture_new("printf(\"pid %d sum 3\\n\", getpid());", NULL);
    g_autofree char *notes = notes_of(fixture);
    assert_contains(notes, "\"pid * sum 3\"");
}

static void test_seed(gconstpointer seed)
{
    g_autofree char *body = g_strdup_printf("struct timeval v; gettimeofday(&v, 0); srand(%s);"
                                            "printf(\"mean time %%.6f\\n\", rand() * 1e-9);",
                                            (const char *)seed);
    g_autoptr(Fixture) fixture = fixture_new(body, NULL);
    g_autofree char *notes = notes_of(fixture);
    assert_contains(notes, "the clock is pinned");
    g_autofree char *parallel = g_strconcat("#pragma omp parallel\ntime(0);\n", body, NULL);
    g_assert_cmpint(fixture_try(fixture, parallel), ==, TRIAL_PASSED);
    g_assert_cmpint(fixture_try(fixture, "puts(\"mean time 9.999999\");"), ==, TRIAL_DIFFERED);
}

// The clock changes more than a timing: the result must not be masked as one.
static void test_pinned(gconstpointer body)
{
    g_autoptr(Fixture) fixture = fixture_new(body, NULL);
    g_autofree char *notes = notes_of(fixture);
    g_assert_true(is_pinned(fixture));
    g_assert_null(strstr(notes, "not compared"));
    g_assert_cmpint(fixture_try(fixture, body), ==, TRIAL_PASSED);
}

static void test_exit_status(void)
{
    g_autoptr(Fixture) fixture = fixture_new("fputs(\"4.5\", stderr); return 1;", NULL);
    g_assert_cmpint(fixture_try(fixture, "fputs(\"4.5\", stderr); return 1;"), ==, TRIAL_PASSED);
    g_assert_cmpint(fixture_try(fixture, "fputs(\"4.5\", stderr); return 0;"), ==, TRIAL_DIFFERED);
}

static void test_allowed_noise(gconstpointer settings)
{
    g_autoptr(Fixture) fixture = fixture_new(RANDOM "printf(\"noise %.12f\\nsum 3\\n\", 1 + r * 1e-12);", settings);
    g_autofree char *notes = notes_of(fixture);
    g_assert_null(strstr(notes, "not compared"));
}

typedef struct {
    const char *name, *body, *message;
    const char *settings[3];
} Refusal;

static const Refusal refusals[] = {
    {"crash", "fputs(\"no input\\n\", stderr); abort();", "crashed: it was killed by signal 6", {NULL}},
    {"timeout", "pause();", "timed out after 0.2 s", {"timeout", "0.2"}},
    {"silent", "", "no output to compare: it prints nothing", {NULL}},
    {"only-timings", "printf(\"took %ld s\\n\", time(0) - time(0));", "all it prints varies by itself", {NULL}},
    {"only-clock", "printf(\"%g\\n\", clock() * 1e-6);", "all it prints varies by itself", {NULL}},
    {"only-seconds",
     "time_t t = time(0); printf(\"%ld\\n\", time(0) - t + 1);",
     "all it prints varies by itself",
     {NULL}},
    {"all-ignored", "puts(\"sum 1\");", "--select and --ignore leave none", {"select", "total"}},
    {"random", RANDOM "printf(\"mean time %u\\n\", r);", "differ from run to run", {NULL}},
    {"random-by-pid", RANDOM "printf(\"pid %d sum %u\\n\", getpid(), r);", "differ from run to run", {NULL}},
    {"failing-check", "puts(\"1\");", "the original's own output fails the test", {"check", "false"}},
    {"missing-check", "puts(\"1\");", "the --check command failed", {"check", "./no-such-check"}},
};

static void test_refusal(gconstpointer data)
{
    const Refusal *refusal = data;
    g_autoptr(Fixture) fixture = fixture_new(refusal->body, refusal->settings);
    g_assert_null(fixture->reference);
    assert_contains(fixture->error->message, refusal->message);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reference/timings", test_timings);
    g_test_add_func("/reference/dates", test_dates);
    g_test_add_func("/reference/incidental", test_incidental);
    g_test_add_data_func("/reference/seed/time", "time(0)", test_seed);
    g_test_add_data_func("/reference/seed/microseconds", "v.tv_usec", test_seed);
    g_test_add_data_func("/reference/seed/clock", "clock()", test_seed);
    g_test_add_data_func("/reference/pinned/time-limit",
                         "time_t t = time(0); int n = 0; while (n < 50 && time(0) - t < 60) n++; printf(\"%d\", n);",
                         test_pinned);
    g_test_add_data_func("/reference/pinned/binary-stamp",
                         "time_t t = time(0); fwrite(&t, sizeof t, 1, fopen(\"out.bin\", \"w\"));", test_pinned);
    g_test_add_data_func(
        "/reference/pinned/division",
        "clock_t c = clock(); srand(time(0)); usleep(2000); c = clock() - c; printf(\"%ld\", rand() / c + rand());",
        test_pinned);
    g_test_add_func("/reference/exit-status", test_exit_status);
    g_test_add_data_func("/reference/noise/tolerance", ARGV("tolerance", "0.01"), test_allowed_noise);
    g_test_add_data_func("/reference/noise/distortion", ARGV("distortion", "0.01"), test_allowed_noise);
    g_test_add_data_func("/reference/noise/ignore", ARGV("ignore", "^noise"), test_allowed_noise);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autofree char *path = g_strconcat("/reference/refuses/", refusals[i].name, NULL);
        g_test_add_data_func(path, &refusals[i], test_refusal);
    }
    return g_test_run();
}
