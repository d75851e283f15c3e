// What real runs decide, on scripted feedback.
#include "store_fixture.h"

#include "adapt/adapt.h"
#include "adapt/review.h"
#include "adapt/route.h"
#include "adapt/space.h"
#include "store/sql.h"

#include <signal.h>

static Life *reviewed(const Home *home)
{
    g_autoptr(GError) error = NULL;
    Life *life = life_open(home->store, "prog", LIFE_CHANGE, &error);
    g_assert_true(life && review_life(life, &error) && space_make_room(life, 0, NULL, NULL, &error) &&
                  life_commit(life, &error));
    return life;
}

static VersionState state_of(const Home *home, gint64 number)
{
    g_autoptr(Life) life = reviewed(home);
    return life_version(life, number)->state;
}

// As `improve` leaves it: a new version of `size` bytes, made from the one that serves, and a settled track.
static void add_version(const Home *home, const char *machine, const char *user, VersionState state, gsize size)
{
    g_autoptr(Life) life = reviewed(home);
    Track *track = life_track_for(life, machine, user);
    StoredVersion *version = life_add_version(life, track, track_serving(life, track), VERSION_CANARY, json_object());
    g_autofree char *text = g_strnfill(size, (char)('a' + version->number));
    version->artifact = home_add_object(home, text);
    if (state == VERSION_CURRENT)
        life_promote(life, version, 2, "faster");
    track->searched = store_now();
    track->settled = true;
    g_assert_true(life_commit(life, NULL));
}

static Home home_with(VersionState state)
{
    Home home = home_with_program(1 << 20);
    home_add_runs(&home, 3, (FakeRun){0});
    add_version(&home, "small", "", state, 10);
    return home;
}

static void test_three_runs_first(void)
{
    g_auto(Home) home = home_with_program(1 << 20);
    for (guint runs = 1; runs <= 3; runs++) {
        home_add_runs(&home, 1, (FakeRun){0});
        g_autoptr(GPtrArray) machines = adapt_analyse(home.store, "prog", NULL);
        g_assert_cmpuint(machines->len, ==, runs == 3);
    }
}

static void test_promotion(void)
{
    g_auto(Home) home = home_with(VERSION_CANARY);
    home_add_runs(&home, 2, (FakeRun){.version = 1, .seconds = 0.5});
    g_assert_cmpint(state_of(&home, 1), ==, VERSION_CANARY);
    home_add_runs(&home, 1, (FakeRun){.version = 1, .seconds = 0.5});
    g_autoptr(Life) life = reviewed(&home);
    g_assert_cmpint(life_version(life, 1)->state, ==, VERSION_CURRENT);
    g_assert_cmpfloat_with_epsilon(life_version(life, 1)->gain, 2, 1e-9);
}

// The canary's runs are shorter on average, but only because it drew more of the small input.
static void test_inputs_are_allowed_for(void)
{
    g_auto(Home) home = home_with(VERSION_CANARY);
    home_add_runs(&home, 2, (FakeRun){.input = 1, .seconds = 1});
    home_add_runs(&home, 9, (FakeRun){.input = 2, .seconds = 100});
    home_add_runs(&home, 9, (FakeRun){.version = 1, .input = 1, .seconds = 1.2});
    home_add_runs(&home, 2, (FakeRun){.version = 1, .input = 2, .seconds = 120});
    g_autoptr(Life) life = reviewed(&home);
    g_assert_cmpint(life_version(life, 1)->state, ==, VERSION_DROPPED);
    g_assert_cmpfloat_with_epsilon(life_version(life, 1)->gain, 1 / 1.2, 1e-9);
    g_assert_null(life_version(life, 1)->artifact);
}

static void test_inputs_that_never_repeat(void)
{
    g_auto(Home) home = home_with(VERSION_CANARY);
    for (int i = 0; i < 12; i++) {
        double bytes = (i % 3 ? 1100 : 70000) + 7 * i;
        home_add_runs(&home, 1, (FakeRun){i % 2, 100 + i, .bytes = bytes, .seconds = bytes / (i % 2 ? 1500 : 1000)});
    }
    g_autoptr(Life) life = reviewed(&home);
    g_assert_cmpint(life_version(life, 1)->state, ==, VERSION_CURRENT);
    g_assert_cmpfloat_with_epsilon(life_version(life, 1)->gain, 1.5, 0.05);
}

static void test_a_busy_past_flatters_nobody(void)
{
    g_auto(Home) home = home_with_program(1 << 20);
    home_add_runs(&home, 6, (FakeRun){.seconds = 2, .load = 8});
    add_version(&home, "small", "", VERSION_CANARY, 10);
    home_add_runs(&home, 6, (FakeRun){.version = 1});
    g_assert_cmpint(state_of(&home, 1), ==, VERSION_CANARY);
    home_add_runs(&home, 6, (FakeRun){0});
    g_assert_cmpint(state_of(&home, 1), ==, VERSION_DROPPED);
}

static void test_crashes(void)
{
    g_auto(Home) home = home_with(VERSION_CURRENT);
    add_version(&home, "small", "", VERSION_CURRENT, 10);
    home_add_runs(&home, 1, (FakeRun){.input = 5, .crash = SIGSEGV});
    home_add_runs(&home, 1, (FakeRun){.version = 2, .input = 5, .crash = SIGSEGV});
    g_assert_cmpint(state_of(&home, 2), ==, VERSION_CURRENT);
    home_add_runs(&home, 1, (FakeRun){.version = 2, .crash = SIGSEGV});
    g_assert_cmpint(state_of(&home, 2), ==, VERSION_WITHDRAWN);
    g_assert_cmpint(state_of(&home, 1), ==, VERSION_CURRENT);
}

static bool is_reopened(const Home *home)
{
    g_autoptr(Life) life = reviewed(home);
    const Track *track = life_find_track(life, "small", "");
    return review_has_work(life, track) && track->searched < track->opened;
}

static void test_drift_of_inputs(void)
{
    g_auto(Home) home = home_with(VERSION_CURRENT);
    home_add_runs(&home, 8, (FakeRun){.version = 1});
    home_add_runs(&home, 2, (FakeRun){.version = 1, .input = 9});
    g_assert_false(is_reopened(&home));
    home_add_runs(&home, 3, (FakeRun){.version = 1, .input = 9});
    g_assert_true(is_reopened(&home));
}

static void test_drift_of_samples(void)
{
    g_auto(Home) home = home_with(VERSION_CURRENT);
    for (int i = 0; i < 30; i++) {
        home_add_runs(&home, 1, (FakeRun){.version = 1, .input = 100 + i, .code = i < 20 ? 0x1000 : 0x9000});
        if (i == 19)
            g_assert_false(is_reopened(&home));
    }
    g_assert_true(is_reopened(&home));
}

static void test_machines_and_users(void)
{
    g_auto(Home) home = home_with(VERSION_CURRENT);
    home_add_runs(&home, 6, (FakeRun){.version = 1});
    home_add_runs(&home, 4, (FakeRun){.version = 1, .user = "bob"});
    home_add_runs(&home, 4, (FakeRun){.version = 1, .user = "cat", .input = 9});
    home_add_runs(&home, 3, (FakeRun){.machine = "large"});
    add_version(&home, "small", "cat", VERSION_CURRENT, 10);
    g_autoptr(Life) life = reviewed(&home);
    g_assert_cmpint(track_serving(life, life_track_for(life, "small", "bob"))->number, ==, 1);
    g_assert_cmpint(track_serving(life, life_track_for(life, "small", "cat"))->number, ==, 2);
    g_assert_cmpint(track_serving(life, life_track_for(life, "large", "cat"))->number, ==, 0);
    g_assert_true(review_has_work(life, life_track_for(life, "large", "ann")));
}

static void test_space(void)
{
    g_auto(Home) home = home_with_program(80000);
    home_add_runs(&home, 3, (FakeRun){.machine = "large"});
    add_version(&home, "large", "", VERSION_CURRENT, 20000);
    home_add_runs(&home, 3, (FakeRun){0});
    for (int i = 0; i < 3; i++)
        add_version(&home, "small", "", VERSION_CURRENT, 20000);
    // First goes the oldest that is kept only for rollback, and at last the machine type that was used least recently.
    {
        g_autoptr(Life) life = reviewed(&home);
        g_assert_null(life_version(life, 2)->artifact);
        g_assert_true(life_version(life, 1)->artifact && life_version(life, 3)->artifact);
        g_assert_cmpint(life_ancestor(life, life_version(life, 3))->number, ==, 0);
    }
    add_version(&home, "small", "", VERSION_CURRENT, 60000);
    g_autoptr(Life) life = reviewed(&home);
    g_assert_cmpint(life_version(life, 1)->state, ==, VERSION_DROPPED);
    g_assert_nonnull(life_version(life, 5)->artifact);
    g_assert_cmpint(space_of_objects(life), <=, 70000);
}

// A site's server opens a track by its clock, and a builder works on it by another.
static void test_a_track_from_a_clock_that_is_ahead(void)
{
    g_auto(Home) home = home_with(VERSION_CURRENT);
    g_autoptr(Life) life = reviewed(&home);
    Track *track = life_find_track(life, "small", "");
    track->opened = store_now() + 3600;
    const StoredVersion *probe =
        life_add_version(life, track, life_version(life, 0), VERSION_PROBE, json_pack("{s[]}", "probes"));
    g_assert_true(review_probe(life, track) == probe);
}

static void test_a_search_by_a_clock_that_is_ahead(void)
{
    g_auto(Home) home = home_with(VERSION_CURRENT);
    for (int i = 0; i < 30; i++)
        home_add_runs(&home, 1, (FakeRun){.version = 1, .input = 100 + i, .code = i < 20 ? 0x1000 : 0x9000});
    g_assert_true(sql_script(home.store, "UPDATE tracks SET searched = searched + 3600", NULL));
    g_assert_true(is_reopened(&home));
}

// As when a site has removed a program, got it again, and numbered new versions while this machine was off.
static void test_a_number_that_is_used_again(void)
{
    g_auto(Home) home = home_with(VERSION_CURRENT);
    g_autoptr(Life) life = reviewed(&home);
    g_assert_true(route_publish(life, NULL));
    StoredVersion *version = life_version(life, 1);
    g_free(version->artifact);
    version->artifact = home_add_object(&home, "another");
    g_assert_true(route_publish(life, NULL));
    g_autofree char *path = g_build_filename(store_home(home.store), "programs/prog/" EDITION "/1/prog", NULL);
    g_autofree char *served = files_sha256(path, NULL);
    g_assert_cmpstr(served, ==, version->artifact);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/review/three-runs-first", test_three_runs_first);
    g_test_add_func("/review/promotion", test_promotion);
    g_test_add_func("/review/inputs-are-allowed-for", test_inputs_are_allowed_for);
    g_test_add_func("/review/inputs-that-never-repeat", test_inputs_that_never_repeat);
    g_test_add_func("/review/busy-past", test_a_busy_past_flatters_nobody);
    g_test_add_func("/review/crashes", test_crashes);
    g_test_add_func("/review/drift-of-inputs", test_drift_of_inputs);
    g_test_add_func("/review/drift-of-samples", test_drift_of_samples);
    g_test_add_func("/review/machines-and-users", test_machines_and_users);
    g_test_add_func("/review/space", test_space);
    g_test_add_func("/review/clock-ahead", test_a_track_from_a_clock_that_is_ahead);
    g_test_add_func("/review/search-ahead", test_a_search_by_a_clock_that_is_ahead);
    g_test_add_func("/review/number-used-again", test_a_number_that_is_used_again);
    return g_test_run();
}
