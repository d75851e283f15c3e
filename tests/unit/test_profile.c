#include "discover/profile.h"
#include "sample_fixture.h"

static Loop *find(const Sample *sample, const GPtrArray *loops, const char *name)
{
    EACH (Loop, loop, loops)
        if (g_str_equal(sample_name_at(sample, loop->where), name))
            return loop;
    return NULL;
}

// `expected` is "invocations iterations fewest..most parents".
static void assert_loop(const Sample *sample, const GPtrArray *loops, const char *name, const char *expected)
{
    const Loop *loop = find(sample, loops, name);
    if (!loop)
        g_error("the loop '%s' is not listed", name);
    g_autoptr(GString) found = g_string_new(NULL);
    g_string_printf(found, "%lu %lu %lu..%lu", loop->invocations, loop->iterations, loop->fewest_trips,
                    loop->most_trips);
    EACH (Loop, parent, loop->parents)
        g_string_append_printf(found, " %s", sample_name_at(sample, parent->where));
    g_assert_cmpstr(found->str, ==, expected);
    g_assert_cmpfloat(loop->share, >, 0);
    g_assert_cmpfloat(loop->share, <=, 1);
}

static GPtrArray *profile(Sample *sample)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *loops = profile_loops(sample->project, sample->reference, sample->module, &error);
    g_assert_no_error(error);
    return loops;
}

static void test_short_program(void)
{
    g_autoptr(Sample) sample = sample_new("profiled.c", ARGV("1000"));
    g_autoptr(GPtrArray) loops = profile(sample);
    assert_loop(sample, loops, "heavy", "1 30 30..30");
    assert_loop(sample, loops, "spin", "33 33000 1000..1000 heavy light");
    assert_loop(sample, loops, "row", "100 4950 0..99 triangle");
    assert_loop(sample, loops, "tiny", "100 300 3..3 triangle");
    assert_loop(sample, loops, "broken", "1 5 5..5");
    assert_loop(sample, loops, "bottom", "1 5 5..5");
    assert_loop(sample, loops, "label", "1 5 5..5");
    assert_loop(sample, loops, "walk", "31 30 0..2");
    assert_loop(sample, loops, "jumping", "4 40 10..10 retry");
    assert_loop(sample, loops, "retry", "1 4 4..4");
    assert_loop(sample, loops, "quitting", "1 7 7..7");
    g_assert_null(find(sample, loops, "unused"));
    g_assert_cmpstr(find(sample, loops, "walk")->function, ==, "walk");

    g_autoptr(GPtrArray) all = profile_list_loops(sample->module);
    g_assert_cmpuint(all->len, ==, loops->len + 1);
    g_assert_nonnull(find(sample, all, "unused"));
    g_assert_true(loop_inside(find(sample, all, "row"), find(sample, all, "triangle")));
}

// The two callers do work in the ratio of ten to one, which only samples can tell.
static void test_shares(void)
{
    g_autoptr(Sample) sample = sample_new("profiled.c", ARGV("1000", "3000000"));
    g_autoptr(GPtrArray) loops = profile(sample);
    assert_loop(sample, loops, "spin", "66 99033000 1000..3000000 heavy light");
    g_assert_cmpfloat(find(sample, loops, "spin")->share, >, 0.8);
    g_assert_cmpfloat(find(sample, loops, "heavy")->share, >, 2 * find(sample, loops, "light")->share);
    g_assert_cmpfloat(find(sample, loops, "triangle")->share, <, 0.1);
}

static void test_exceptions_and_templates(void)
{
    g_autoptr(Sample) sample = sample_new("thrown.cpp", NULL);
    g_autoptr(GPtrArray) loops = profile(sample);
    assert_loop(sample, loops, "attempts", "1 3 3..3");
    assert_loop(sample, loops, "fill", "3 18 6..6 attempts");
    assert_loop(sample, loops, "twice", "6 33 5..6 attempts");
    assert_loop(sample, loops, "shapes", "1 5 5..5");
    g_assert_cmpstr(find(sample, loops, "twice")->function, ==, "twice");
    g_assert_cmpuint(loops->len, ==, 4); // not std::accumulate's
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/profile/short-program", test_short_program);
    g_test_add_func("/profile/shares", test_shares);
    g_test_add_func("/profile/exceptions-and-templates", test_exceptions_and_templates);
    return g_test_run();
}
