// The site's queues and leases, on a clock that the test sets.
#include "site_fixture.h"

#include "site/leases.h"
#include "site/queues.h"

#define HOUR 3600.0

// The programs in a queue, in order. Interned.
static const char *order_of(Fixture *f, const char *queue)
{
    json_auto_t *answer = call(f, queues_list, "any", NULL, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    EACH_JSON (row, json_object_get(answer, queue))
        g_string_append_printf(names, "%s%s", names->len ? " " : "", member_text(row, "program"));
    return g_intern_string(names->str);
}

static void analyse(Fixture *f)
{
    g_assert_true(queue_analyse_next(f->site, f->now, NULL));
}

// A program whose compilation for the machine type "small" is queued.
static void add_job(Fixture *f, const char *program, int priority)
{
    add_program(f, program, priority);
    add_runs(f, program, "u", "small", 3);
    analyse(f);
}

// Each machine has the token of its name.
static void add_worker(Fixture *f, const char *name, const char *type)
{
    add_token(f, name, "builder");
    must(f, machines_report, name, name, machine_json(type, true, 0));
}

// NULL if there is no work.
static json_t *take(Fixture *f, const char *worker)
{
    json_auto_t *answer = call(f, leases_take, worker, NULL, json_pack("{ss}", "machine", worker));
    g_assert_no_error(f->error);
    json_t *lease = json_object_get(answer, "lease");
    return json_is_object(lease) ? json_incref(lease) : NULL;
}

// Takes `version` and `lessons`, which may be NULL.
static int complete(Fixture *f, const char *worker, const json_t *lease, json_t *version, json_t *lessons)
{
    return status_of(f, leases_complete, worker, member_text(lease, "id"),
                     json_pack("{s[o*] s[] s[] so}", "versions", version, "tracks", "steps", "lessons",
                               lessons ? lessons : json_array()));
}

static json_t *build(Fixture *f, const char *program)
{
    return version_json(program, 1, "small", add_file(f, "faster"));
}

static void test_three_runs_first(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_program(f, "a", 10);
    add_runs(f, "a", "u", "small", 2);
    f->now += 1000 * HOUR;
    g_assert_cmpstr(order_of(f, "analyses"), ==, "");
    add_runs(f, "a", "u", "small", 1);
    g_assert_cmpstr(order_of(f, "analyses"), ==, "a");
    g_assert_cmpstr(order_of(f, "compilations"), ==, "");
    analyse(f);
    g_assert_cmpstr(order_of(f, "analyses"), ==, "");
    g_assert_cmpstr(order_of(f, "compilations"), ==, "a");
    f->now += 8 * HOUR + 1;
    g_assert_cmpstr(order_of(f, "analyses"), ==, "a");
}

static void test_rank(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_program(f, "old", 1);
    add_runs(f, "old", "gone", "small", 3);
    f->now += 31 * 24 * HOUR;
    add_program(f, "urgent", 10);
    add_program(f, "popular", 5);
    add_program(f, "plain", 5);
    add_runs(f, "urgent", "a", "small", 3);
    add_runs(f, "plain", "a", "small", 300);
    for (char user[] = "a"; *user <= 'c'; ++*user)
        add_runs(f, "popular", user, "small", 1);
    f->now += 4 * HOUR;
    g_assert_cmpstr(order_of(f, "analyses"), ==, "old popular urgent plain");
    static const double expected[][3] = {{93.5, 1, 1}, {0.5, 5, 10}, {0.5, 10, 4}, {0.5, 5, 4}};
    json_auto_t *queue = queue_analyses(f->site, f->now, NULL);
    EACH_JSON (row, queue) {
        g_assert_cmpfloat_with_epsilon(member_number(row, "t"), expected[row_index][0], 1e-6);
        g_assert_cmpfloat_with_epsilon(member_number(row, "p"), expected[row_index][1], 1e-6);
        g_assert_cmpfloat_with_epsilon(member_number(row, "u"), expected[row_index][2], 1e-6);
    }
    analyse(f);
    analyse(f);
    g_assert_cmpstr(order_of(f, "analyses"), ==, "urgent plain");
}

// One worker, and a favourite that always has more to do.
static void test_no_starvation(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "least", 1);
    add_job(f, "favourite", 10);
    for (char user[] = "a"; *user < 'u'; ++*user)
        add_runs(f, "favourite", user, "small", 1);
    add_worker(f, "w", "small");
    int hours = 0;
    for (bool served = false; !served; hours += 4, f->now += 4 * HOUR) {
        g_assert_cmpint(hours, <=, 7L * 24);
        json_auto_t *lease = take(f, "w");
        served = g_str_equal(member_text(lease, "program"), "least");
        must(f, leases_give_up, "w", member_text(lease, "id"), NULL);
    }
    g_assert_cmpint(hours, >, 5L * 24);
}

static void test_one_worker_a_program(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "a", 5);
    add_runs(f, "a", "u", "large", 4);
    analyse(f);
    add_worker(f, "first", "small");
    add_worker(f, "second", "large");
    add_worker(f, "odd", "other");
    g_assert_null(take(f, "odd"));
    json_auto_t *lease = take(f, "first");
    g_assert_cmpuint(json_array_size(json_object_get(json_object_get(lease, "document"), "runs")), ==, 3);
    g_assert_null(take(f, "second"));
    add_runs(f, "a", "u", "small", 1);
    analyse(f);
    g_assert_cmpstr(order_of(f, "analyses"), ==, "a");
    g_assert_cmpint(complete(f, "second", lease, build(f, "a"), NULL), ==, HTTP_CONFLICT);
    g_assert_cmpint(complete(f, "first", lease, build(f, "a"), NULL), ==, HTTP_OK);
    g_assert_cmpint(complete(f, "first", lease, build(f, "a"), NULL), ==, HTTP_CONFLICT);
    g_assert_cmpfloat(figure_of(f, "a", "gain"), ==, 2);
    json_auto_t *next = take(f, "second");
    g_assert_cmpstr(member_text(next, "machine"), ==, "large");
}

static void test_expiry(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "a", 5);
    add_worker(f, "slow", "small");
    add_worker(f, "next", "small");
    json_auto_t *lease = take(f, "slow");
    const char *id = member_text(lease, "id");
    f->now += 99;
    must(f, leases_renew, "slow", id, NULL);
    f->now += 1000; // the server was away
    g_assert_true(leases_resume(f->site, f->now, NULL));
    f->now += 99;
    g_assert_true(leases_expire(f->site, f->now, NULL));
    g_assert_null(take(f, "next"));
    f->now += 2;
    g_assert_cmpint(status_of(f, leases_renew, "slow", id, NULL), ==, HTTP_CONFLICT);
    g_assert_true(leases_expire(f->site, f->now, NULL));
    json_auto_t *again = take(f, "next");
    g_assert_nonnull(again);
    g_assert_cmpint(complete(f, "slow", lease, build(f, "a"), NULL), ==, HTTP_CONFLICT);
    g_assert_cmpfloat(figure_of(f, "a", "versions"), ==, 1);
}

static void test_lease_has_an_end(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "a", 5);
    add_worker(f, "w", "small");
    f->site->lease_seconds = 2 * HOUR;
    json_auto_t *lease = take(f, "w");
    int renewals = 0;
    do
        f->now += HOUR - 1;
    while (status_of(f, leases_renew, "w", member_text(lease, "id"), NULL) == HTTP_OK && ++renewals < 100);
    g_assert_cmpint(renewals, ==, 8);
}

static void test_failures_back_off(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "a", 5);
    add_worker(f, "w", "small");
    json_decref(take(f, "w"));
    // Asking again shows that the first was lost, and a result that changes nothing is no better.
    json_auto_t *second = take(f, "w");
    g_assert_cmpint(complete(f, "w", second, NULL, NULL), ==, HTTP_OK);
    for (int delay = 60; delay <= 240; delay *= 2) {
        f->now += delay - 1;
        g_assert_null(take(f, "w"));
        f->now += 2;
        json_auto_t *lease = take(f, "w");
        must(f, leases_fail, "w", member_text(lease, "id"), json_pack("{ss}", "reason", "no compiler"));
    }
}

static json_t *lesson_from(const char *program)
{
    return json_pack("[{ss ss sf ss sf sf sf sf}]", "id", "one", "program", program, "time", 1.0, "move", "flags",
                     "own", 1.1, "local", 0.0, "global", 0.0, "measured", 1.7);
}

static void test_what_a_lease_covers(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "a", 9);
    add_job(f, "b", 1);
    add_worker(f, "w", "small");
    json_auto_t *lease = take(f, "w");
    const char *file = add_file(f, "other");
    g_autofree char *missing = g_strnfill(SHA256_DIGITS, '0');
    g_assert_cmpint(complete(f, "w", lease, version_json("a", 0, NULL, file), NULL), ==, HTTP_FORBIDDEN);
    g_assert_cmpint(complete(f, "w", lease, version_json("a", 1, "large", file), NULL), ==, HTTP_FORBIDDEN);
    g_assert_cmpint(complete(f, "w", lease, version_json("b", 1, "small", file), NULL), ==, HTTP_BAD_REQUEST);
    g_assert_cmpint(complete(f, "w", lease, version_json("a", 1, "small", missing), NULL), ==, HTTP_BAD_REQUEST);
    g_assert_cmpint(complete(f, "w", lease, version_json("a", 1, "small", "../store.db"), NULL), ==, HTTP_BAD_REQUEST);
    g_assert_cmpint(complete(f, "w", lease, build(f, "a"), lesson_from("b")), ==, HTTP_FORBIDDEN);
    g_assert_cmpint(complete(f, "w", lease, build(f, "a"), json_pack("[{ss}]", "program", "a")), ==, HTTP_BAD_REQUEST);
    g_assert_cmpfloat(figure_of(f, "a", "versions") + figure_of(f, "b", "versions"), ==, 2);
    g_assert_cmpint(complete(f, "w", lease, build(f, "a"), NULL), ==, HTTP_OK);
    analyse(f);
    json_auto_t *again = take(f, "w");
    g_assert_cmpint(complete(f, "w", again, version_json("a", 1, "small", file), NULL), ==, HTTP_FORBIDDEN);
}

static void test_lessons_are_shared(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "teacher", 5);
    add_worker(f, "w", "small");
    json_auto_t *first = take(f, "w");
    g_assert_cmpint(complete(f, "w", first, build(f, "teacher"), lesson_from("teacher")), ==, HTTP_OK);
    must(f, programs_remove, "admin", "teacher", NULL);
    add_job(f, "pupil", 5);
    json_auto_t *second = take(f, "w");
    const json_t *lesson = json_array_get(json_object_get(json_object_get(second, "document"), "lessons"), 0);
    g_assert_cmpfloat(member_number(lesson, "measured"), ==, 1.7);
}

static void test_slurm_first(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "a", 5);
    add_worker(f, "w", "small");
    f->site->slurm_machine = "small";
    g_assert_null(take(f, "w"));
    json_auto_t *answer = call(f, leases_take_for_slurm, "", NULL, NULL);
    must(f, leases_fail, "", member_text(json_object_get(answer, "lease"), "id"), json_pack("{ss}", "reason", "down"));
    json_auto_t *lease = take(f, "w");
    g_assert_nonnull(lease);
}

static void test_withdrawing_and_revoking(Fixture *f, gconstpointer data G_GNUC_UNUSED)
{
    add_job(f, "a", 5);
    add_worker(f, "w", "small");
    json_auto_t *first = take(f, "w");
    g_assert_cmpint(complete(f, "w", first, build(f, "a"), NULL), ==, HTTP_OK);
    analyse(f);
    json_auto_t *second = take(f, "w"), *before = call(f, programs_versions, "w", "a", NULL);
    g_assert_cmpint(status_of(f, programs_withdraw, "admin", "a", json_pack("{si}", "version", 0)), ==, HTTP_CONFLICT);
    must(f, programs_withdraw, "admin", "a", json_pack("{si}", "version", 1));
    g_assert_cmpint(status_of(f, leases_renew, "w", member_text(second, "id"), NULL), ==, HTTP_CONFLICT);
    json_auto_t *after = call(f, programs_versions, "w", "a", NULL), *list = call(f, programs_list, "any", NULL, NULL);
    g_assert_cmpstr(member_text(before, "revision"), !=, member_text(after, "revision"));
    const json_t *gains = json_object_get(json_array_get(json_object_get(list, "programs"), 0), "gains");
    g_assert_cmpuint(json_array_size(gains), ==, 3);
    EACH_JSON (row, gains)
        g_assert_cmpfloat(member_number(row, "gain"), ==, row_index == 1 ? 2 : 1);

    json_auto_t *third = take(f, "w");
    must(f, tokens_revoke, "admin", "w", NULL);
    g_assert_cmpint(status_of(f, leases_renew, "w", member_text(third, "id"), NULL), ==, HTTP_CONFLICT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(three_runs_first);
    ADD_TEST(rank);
    ADD_TEST(no_starvation);
    ADD_TEST(one_worker_a_program);
    ADD_TEST(expiry);
    ADD_TEST(lease_has_an_end);
    ADD_TEST(failures_back_off);
    ADD_TEST(what_a_lease_covers);
    ADD_TEST(lessons_are_shared);
    ADD_TEST(slurm_first);
    ADD_TEST(withdrawing_and_revoking);
    return g_test_run();
}
