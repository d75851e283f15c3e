// The site's records, and the small parts of its server and its agent. tests/e2e/site has the API over HTTP.
#include "site_fixture.h"

#include "site/client.h"
#include "site/hours.h"
#include "site/leases.h"
#include "site/load.h"
#include "site/queues.h"
#include "store/runs.h"

#include <unistd.h>

static void test_feedback_counts_once(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_program(f, "a", 5);
    json_auto_t *run = record_of(f, "a", "u", "small");
    json_t *future = record_of(f, "a", "u", "small");
    json_object_set_new(future, "started", json_real(f->now + 2 * DAY_SECONDS));
    json_auto_t *batch = json_pack("{s[O O o o o i]}", "records", run, run, record_of(f, "b", "u", "small"),
                                   record_of(f, "a", "../u", "small"), future, 7);
    for (int again = 0; again < 2; again++) {
        json_auto_t *counts = call(f, feedback_take, "any", NULL, json_incref(batch));
        json_auto_t *expected =
            json_pack("{si si si si}", "added", !again, "known", 1 + again, "foreign", 1, "invalid", 3);
        g_assert_true(json_equal(counts, expected));
        g_assert_cmpfloat(figure_of(f, "a", "runs"), ==, 1);
    }
}

static void test_a_batch_is_all_or_nothing(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_program(f, "a", 5);
    json_t *newer = json_pack("{s[o {si}]}", "records", record_of(f, "a", "u", "small"), "format", 99);
    g_assert_cmpint(status_of(f, feedback_take, "any", NULL, newer), ==, HTTP_BAD_REQUEST);
    g_assert_cmpfloat(figure_of(f, "a", "runs"), ==, 0);
}

static void test_editions(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_program(f, "a", 8);
    must(f, programs_set, "admin", "a", json_pack("{si}", "space", 5000));
    add_runs(f, "a", "u", "small", 2);
    must(f, programs_register, "admin", "a", program_document(f, "a", "first"));
    g_assert_cmpfloat(figure_of(f, "a", "runs"), ==, 2);
    g_assert_cmpint(status_of(f, programs_register, "admin", "a", program_document(f, "b", "second")), ==,
                    HTTP_BAD_REQUEST);
    must(f, programs_register, "admin", "a", program_document(f, "a", "second"));
    add_runs(f, "a", "u", "small", 1); // of the first
    g_assert_cmpfloat(figure_of(f, "a", "runs"), ==, 0);
    g_assert_cmpfloat(figure_of(f, "a", "priority"), ==, 8);
    g_assert_cmpfloat(figure_of(f, "a", "space"), ==, 5000);
}

static void test_a_version_needs_its_track(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    json_t *document = program_document(f, "a", "first");
    json_array_append_new(json_object_get(document, "versions"), version_json("a", 1, "small", add_file(f, "faster")));
    g_assert_cmpint(status_of(f, programs_register, "admin", "a", document), ==, HTTP_BAD_REQUEST);
    g_assert_cmpint(status_of(f, programs_show, "any", "a", NULL), ==, HTTP_NOT_FOUND);
}

static void test_bad_settings(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    static const char *const bodies[] = {"{\"priority\":0}", "{\"priority\":11}", "{\"priority\":\"9\"}",
                                         "{\"priorty\":9}",  "{\"space\":-1}",    "{\"priority\":9,\"space\":10}"};
    add_program(f, "a", 5);
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++)
        g_assert_cmpint(status_of(f, programs_set, "admin", "a", json_loads(bodies[i], 0, NULL)), ==, HTTP_BAD_REQUEST);
    g_assert_cmpfloat(figure_of(f, "a", "priority"), ==, 5);
}

static void test_space_limit(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    f->now -= 100;
    add_program(f, "a", 5);
    for (int i = 0; i < 20; i++, f->now++)
        add_runs(f, "a", "u", "small", 1);
    must(f, programs_set, "admin", "a", json_pack("{si}", "space", 8000));
    g_assert_true(queue_analyse_next(f->site, f->now, NULL));
    g_autoptr(GPtrArray) kept = store_recent_runs(f->site->store, "a", NULL, NULL);
    g_assert_cmpuint(kept->len, <, 5);
    g_assert_cmpfloat(figure_of(f, "a", "runs"), ==, 20);
}

static double idle_per_day(Fixture *f)
{
    json_auto_t *answer = call(f, machines_list, "any", NULL, NULL);
    return member_number(json_array_get(json_object_get(answer, "machines"), 0), "idle_per_day");
}

static void test_machines(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_token(f, "own", "reporter");
    add_token(f, "other", "reporter");
    f->now = 20000 * DAY_SECONDS;
    must(f, machines_report, "own", "m", machine_json("small", false, 500));
    f->now += 60;
    must(f, machines_report, "own", "m", machine_json("small", false, 560));
    must(f, machines_report, "own", "m", machine_json("small", false, 560));
    f->now += 60;
    must(f, machines_report, "own", "m", machine_json("small", false, 10));
    g_assert_cmpfloat(idle_per_day(f), ==, 70);
    g_assert_cmpint(status_of(f, leases_take, "own", NULL, json_pack("{ss}", "machine", "m")), ==, HTTP_FORBIDDEN);
    g_assert_cmpint(status_of(f, machines_report, "other", "m", machine_json("small", true, 0)), ==, HTTP_FORBIDDEN);
    must(f, tokens_revoke, "admin", "own", NULL);
    must(f, machines_report, "other", "m", machine_json("small", true, 0));
    g_assert_true(site_tidy(f->site, f->now + 89 * DAY_SECONDS, NULL));
    json_auto_t *kept = call(f, machines_list, "any", NULL, NULL);
    g_assert_true(site_tidy(f->site, f->now + 91 * DAY_SECONDS, NULL));
    json_auto_t *gone = call(f, machines_list, "any", NULL, NULL);
    g_assert_cmpuint(json_array_size(json_object_get(kept, "machines")), ==, 1);
    g_assert_cmpuint(json_array_size(json_object_get(gone, "machines")), ==, 0);
}

static void test_rate(void)
{
    g_autoptr(RateLimit) limit = rate_limit_new(2);
    for (int i = 0; i < 2 * RATE_BURST_SECONDS; i++)
        g_assert_true(rate_limit_admits(limit, "a", 0));
    g_assert_false(rate_limit_admits(limit, "a", 0.25));
    g_assert_true(rate_limit_admits(limit, "b", 0.25));
    g_assert_true(rate_limit_admits(limit, "a", 0.5));
    g_assert_false(rate_limit_admits(limit, "a", 0.5));
}

static bool includes(const char *text, int hour, int minute)
{
    Hours hours;
    g_assert_true(hours_parse(text, &hours, NULL));
    g_autoptr(GDateTime) moment = g_date_time_new_utc(2020, 1, 1, hour, minute, 0);
    return hours_include(hours, moment);
}

static void test_hours(void)
{
    g_assert_true(includes("22:00-06:30", 22, 0) && includes("22:00-06:30", 6, 29));
    g_assert_false(includes("22:00-06:30", 6, 30) || includes("22:00-06:30", 21, 59));
    g_assert_true(includes("9-17", 9, 0) && includes("0-24", 23, 59));
    g_assert_false(includes("9-17", 17, 0));
    g_assert_false(hours_parse("22", &(Hours){0}, NULL) || hours_parse("22-25", &(Hours){0}, NULL));
}

static void test_idle(void)
{
    IdleWatch watch = {.limit = 0.5};
    idle_note(&watch, &(LoadReading){.time = 1, .busy = 100});
    idle_note(&watch, &(LoadReading){.time = 3, .busy = 100.5});
    idle_note(&watch, &(LoadReading){.time = 4, .busy = 101, .session = 9});
    idle_note(&watch, &(LoadReading){.time = 6, .busy = 105, .own = 3.5, .session = 9});
    g_assert_cmpfloat(watch.idle_seconds, ==, 4);
    idle_note(&watch, &(LoadReading){.time = 8, .busy = 109, .own = 5.5, .session = 9});
    g_assert_false(idle_is_over(&watch));
    idle_note(&watch, &(LoadReading){.time = 10, .busy = 113, .own = 7.5, .session = 9});
    g_assert_true(idle_is_over(&watch));
    g_assert_cmpfloat(watch.idle_seconds, ==, 0);
}

static void test_load(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    static const char *const files[][2] = {{"stat", "cpu  100 200 300 9000 9000 40 60 9000\ncpu0 1 1 1 1\n"},
                                           {"7/stat", "7 (a) 8 (b) S 1 7 7 0 -1 0 0 0 0 0 10 20 30 40 20 0\n"},
                                           {"8/stat", "8 (c) S 1 7 8 0 -1 0 0 0 0 0 500 500 0 0 20 0\n"}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(f->home, files[i][0], NULL);
        g_assert_true(files_write(path, files[i][1], -1, NULL));
    }
    LoadReading reading;
    g_assert_true(load_read(f->home, 7, &reading, NULL));
    g_assert_cmpfloat_with_epsilon(reading.busy * (double)sysconf(_SC_CLK_TCK), 700, 1e-6);
    g_assert_cmpfloat_with_epsilon(reading.own * (double)sysconf(_SC_CLK_TCK), 100, 1e-6);
}

// A client connects only when it is first asked for something.
static bool accepts(const char *url)
{
    g_autoptr(Client) client = client_new(url, "token", NULL, NULL);
    return client != NULL;
}

static void test_plain_http_only_on_loopback(void)
{
    g_assert_true(accepts("http://127.0.0.1:1") && accepts("http://[::1]:1/") && accepts("http://localhost:1"));
    g_assert_true(accepts("https://site.invalid"));
    g_assert_false(accepts("http://site.invalid") || accepts("http://127.0.0.1.invalid"));
    g_assert_false(accepts("http://localhost@site.invalid") || accepts("file:///") || accepts("localhost:1"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(feedback_counts_once);
    ADD_TEST(a_batch_is_all_or_nothing);
    ADD_TEST(editions);
    ADD_TEST(a_version_needs_its_track);
    ADD_TEST(bad_settings);
    ADD_TEST(space_limit);
    ADD_TEST(machines);
    ADD_TEST(load);
    g_test_add_func("/site/rate", test_rate);
    g_test_add_func("/site/hours", test_hours);
    g_test_add_func("/site/idle", test_idle);
    g_test_add_func("/site/plain_http_only_on_loopback", test_plain_http_only_on_loopback);
    return g_test_run();
}
