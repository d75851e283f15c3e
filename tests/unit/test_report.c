// The reports and the JSON, from results made by hand.
#include "base/files.h"
#include "report/annotation.h"
#include "report/hunks.h"
#include "report/page.h"
#include "report/scan.h"
#include "report/summary.h"

typedef struct {
    char *root;
    Listing *listing;
    Loop *loop;
    Verdict *verdict;
    Result *result;
} Fixture;

#define assert_holds(text, part) g_assert_cmpstr(strstr(text, part) ? (part) : (text), ==, part)

static Location at(unsigned line, unsigned column)
{
    return (Location){g_intern_string("a.c"), line, column};
}

static void set_up(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    fixture->root = g_dir_make_tmp("heddle-test-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(fixture->root, "a.c", NULL);
    g_assert_true(files_write(path, "\xEF\xBB\xBFint x;\r\n\t/* \xC3\xA9\xE9 */ x = 1;\r\n", -1, NULL));
    fixture->listing = listing_new(fixture->root, fixture->root);
    fixture->loop = loop_new(at(2, 1), "solve<T>");
    fixture->loop->share = 0.8;
    fixture->loop->pattern = PATTERN_MAP;
    fixture->verdict = verdict_new(fixture->loop, OUTCOME_REFUSED);
    fixture->result = result_new();
    fixture->result->root = g_strdup(fixture->root);
    fixture->result->threads = 2;
    fixture->result->method = "exact";
    g_ptr_array_add(fixture->result->verdicts, fixture->verdict);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    result_free(fixture->result);
    loop_free(fixture->loop);
    listing_free(fixture->listing);
    files_remove(fixture->root);
    g_free(fixture->root);
}

static void deliver(Fixture *fixture, const char *patch)
{
    Candidate *winner = candidate_new(1, plan_new());
    g_ptr_array_add(fixture->result->candidates, winner);
    fixture->result->winner = winner;
    fixture->result->speedup = (Speedup){1.6, 1.5, 1.7, 0.8, 0.5, 5};
    fixture->result->patch = g_bytes_new(patch, strlen(patch));
}

#define REPORT_TEST(name) static void name(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)

REPORT_TEST(carets_allow_for_tabs_and_encodings)
{
    Reason *reason = reason_new(at(2, 12), "x", "`x` is written");
    reason->other = at(1, 8);
    reason->advice = g_strdup("move it");
    loop_add_reason(fixture->loop, reason);
    g_autoptr(GString) out = g_string_new(NULL);
    diagnostic_reason(out, fixture->listing, reason);
    g_assert_cmpstr(out->str, ==,
                    "a.c:2:12: note: `x` is written\n"
                    "    2 | \t/* \xC3\xA9\xEF\xBF\xBD */ x = 1;\n"
                    "      | \t         ^\n"
                    "a.c:1:8: note: the other access is here\n"
                    "    1 | int x;\n"
                    "      |     ^\n"
                    "      = help: move it\n");
}

REPORT_TEST(scan_counts_nested_loops_once)
{
    g_autoptr(Loop) inner = loop_new(at(3, 1), "f");
    inner->share = 0.7;
    g_ptr_array_add(inner->parents, fixture->loop);
    g_ptr_array_add(fixture->result->verdicts, verdict_new(inner, OUTCOME_PARALLEL));
    fixture->verdict->outcome = OUTCOME_PARALLEL;
    g_autofree char *text = report_scan(fixture->result->verdicts, fixture->listing, 4, true);
    assert_holds(text, "80% of the run time. By Amdahl's law the program gains at best 2.50x on 4 threads, 5.00x on");
}

REPORT_TEST(two_calls_keep_two_threads_busy_unless_they_recurse)
{
    fixture->verdict->outcome = OUTCOME_PARALLEL;
    fixture->loop->calls = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Extent)), 2);
    g_autofree char *once = report_scan(fixture->result->verdicts, fixture->listing, 4, true);
    assert_holds(once, "gains at best 1.67x on 4 threads, 1.67x on");
    g_ptr_array_add(fixture->loop->parents, fixture->loop);
    g_autofree char *recursive = report_scan(fixture->result->verdicts, fixture->listing, 4, true);
    assert_holds(recursive, "gains at best 2.50x on 4 threads, 5.00x on");
}

REPORT_TEST(an_open_hazard_shows_the_gain_and_the_way_to_it)
{
    Hazard *hazard = g_new0(Hazard, 1);
    hazard->advice = g_strdup("add a workload with --verbose");
    g_ptr_array_add(fixture->loop->hazards, hazard);
    g_autofree char *text = report_summary(fixture->result, fixture->listing, "heddle-out");
    assert_holds(text, "Nothing was changed");
    assert_holds(text, "up to 1.67x");
    assert_holds(text, "add a workload with --verbose");
    assert_holds(text, "--assume a.c:2");
}

REPORT_TEST(races_and_missing_checks_are_stated)
{
    deliver(fixture, "");
    ((Candidate *)fixture->result->candidates->pdata[1])->races = true;
    g_autofree char *text = report_summary(fixture->result, fixture->listing, "my out");
    assert_holds(text, "1.60x faster on 2 threads");
    assert_holds(text, "1.50x to 1.70x");
    assert_holds(text, "This program has races");
    assert_holds(text, "Not run");
    assert_holds(text, "heddle apply --out 'my out'");
}

REPORT_TEST(users_text_stays_text)
{
    deliver(fixture, "--- a/a.c\n+++ b/a.c\n@@ -1 +1,2 @@\n int x;\n+puts(\"<script>\xE9\");\n");
    loop_add_reason(fixture->loop, reason_new(at(2, 1), NULL, "`a<b>` and caf\xE9 & `"));
    fixture->verdict->reason = fixture->loop->reasons->pdata[0];
    g_autofree char *page = report_page(fixture->result, fixture->listing, "<i>out");
    g_assert_true(g_utf8_validate(page, -1, NULL));
    g_assert_null(strstr(page, "<script"));
    g_assert_null(strstr(page, "<i>out"));
    assert_holds(page, "solve&lt;T&gt;");
    assert_holds(page, "<code>a&lt;b&gt;</code>");

    json_t *json = result_json(fixture->result);
    const char *message = NULL;
    double speedup = 0;
    int runs = -1;
    g_assert_cmpint(json_unpack(json, "{s:f, s:{s:i}, s:[{s:[{s:s}]}]}", "speedup", &speedup, "guarantee", "runs",
                                &runs, "loops", "reasons", "message", &message),
                    ==, 0);
    g_assert_cmpfloat(speedup, ==, 1.6);
    g_assert_cmpint(runs, ==, 0);
    assert_holds(message, "caf\xEF\xBF\xBD");
    json_decref(json);
}

static Loop *add_loop(Fixture *fixture, unsigned line, double share)
{
    Loop *loop = loop_new(at(line, 1), "f");
    loop->share = share;
    Verdict *verdict = verdict_new(loop, OUTCOME_SMALL);
    verdict->shape = "queue";
    g_ptr_array_add(fixture->result->verdicts, verdict);
    return loop;
}

REPORT_TEST(the_chart_divides_a_shared_callee_and_survives_recursion)
{
    fixture->loop->share = 0.6;
    g_autoptr(Loop) other = add_loop(fixture, 3, 0.3), callee = add_loop(fixture, 4, 0.45);
    g_ptr_array_add(other->parents, other);
    g_ptr_array_add(callee->parents, fixture->loop);
    g_ptr_array_add(callee->parents, other);
    g_autofree char *page = report_page(fixture->result, fixture->listing, "out");
    assert_holds(page, "x=\"60.00%\" y=\"30\" width=\"30.00%\"");
    assert_holds(page, "x=\"0.00%\" y=\"60\" width=\"30.00%\"");
    assert_holds(page, "x=\"60.00%\" y=\"60\" width=\"15.00%\"");
    g_assert_null(strstr(page, "y=\"90\""));
    assert_holds(page, "--force a.c:4=queue");
}

REPORT_TEST(a_loop_shows_only_its_own_changes)
{
    deliver(fixture, "--- a/a.c\n+++ b/a.c\n@@ -1,9 +1,9 @@\n one\n+near\n two\n 3\n 4\n 5\n 6\n 7\n--- far\n nine\n");
    fixture->verdict->plan = loop_plan_new(fixture->loop->where);
    fixture->verdict->outcome = OUTCOME_PARALLEL;
    g_autofree char *page = report_page(fixture->result, fixture->listing, "out");
    g_auto(GStrv) parts = g_strsplit(page, "id=\"patch\"", 2);
    assert_holds(parts[0], "+near");
    g_assert_null(strstr(parts[0], "-- far"));
    assert_holds(parts[1], "<div class=\"gone\">--- far</div>");
    assert_holds(page, "It adds 1 line and removes 1");
    assert_holds(page, "but a check is missing");
}

REPORT_TEST(the_charts_mark_predictions_and_misses)
{
    Result *result = fixture->result;
    deliver(fixture, "");
    result->breakdown = g_array_new(FALSE, FALSE, sizeof(BreakdownRow));
    g_array_append_vals(result->breakdown, (BreakdownRow[]){{1, false, 1, 0, 0, 1, 0}, {2, false, 0.5, 0, 0, 1, 0}}, 2);
    breakdown_predict(result->breakdown, 4);
    result->guarantee = guarantee_new();
    result->guarantee->method = "wald";
    result->guarantee->runs = 4;
    result->guarantee->passed = 3;
    const GuaranteeRun runs[] = {{0, true, 1, 0}, {0, true, 1, 2e-12}, {0, true, 1, 3e-12}, {0, false, 1, 0.05}};
    g_array_append_vals(result->guarantee->samples, runs, G_N_ELEMENTS(runs));
    g_autofree char *page = report_page(result, fixture->listing, "out");
    const char *const columns[][2] = {{"1", "0.80x"}, {"2", "1.60x"},  {"4\\*", "3.20x"},
                                      {"0", "1"},     {"≤1e-10", "2"}, {"≤1e0", "1"}};
    for (gsize i = 0; i < G_N_ELEMENTS(columns); i++) {
        g_autofree char *pattern = g_strdup_printf(">%s</text><text[^>]*>%s<", columns[i][0], columns[i][1]);
        g_assert_true(g_regex_match_simple(pattern, page, 0, 0));
    }
    assert_holds(page, "The 1 in red missed your bound");
}

REPORT_TEST(sequential_moves_show_their_gain_and_their_build)
{
    Result *result = fixture->result;
    deliver(fixture, "");
    ProgramStep step = {.step = step_make("flags", NULL, "O3"), .settings.flags = "-O3"};
    g_array_append_val(result->winner->plan->program, step);
    plan_set(result->winner->plan, loop_plan_new(fixture->loop->where));
    result->parallel_gain = 1.28;
    result->sequential_gain = 1.25;
    g_ptr_array_add(result->build_commands, g_strdup("cc -O3 'a<b.c'"));
    g_autofree char *page = report_page(result, fixture->listing, "out");
    assert_holds(page, "1.28x parallel, times 1.25x sequential");
    assert_holds(page, "Without threads: 640 ms");
    assert_holds(page, "<code>flags:O3</code>");
    assert_holds(page, "<div>cc -O3 &apos;a&lt;b.c&apos;</div>");
}

static void add_storage(Loop *loop, const char *name, Role role)
{
    Storage *storage = storage_new(path_new(ROOT_LOCAL, name));
    storage->role = role;
    g_ptr_array_add(loop->storage, storage);
}

REPORT_TEST(annotations_name_inputs_and_outputs)
{
    Loop *loop = fixture->loop;
    loop->pattern = PATTERN_REDUCE;
    g_ptr_array_add(loop->inputs, path_new(ROOT_LOCAL, "n"));
    g_ptr_array_add(loop->inputs, path_new(ROOT_GLOBAL, "a"));
    add_storage(loop, "i", ROLE_COUNTER);
    add_storage(loop, "t", ROLE_SCRATCH);
    add_storage(loop, "b", ROLE_DISJOINT);
    add_storage(loop, "sum", ROLE_REDUCTION);
    g_autofree char *text = annotation_text(loop);
    g_assert_cmpstr(text, ==, "[[rph::reduce, rph::reduce(sum), rph::in(a, n), rph::out(b)]]");
    loop->pattern = PATTERN_ORDERED;
    g_assert_null(annotation_text(loop));
}

#define ADD(name) g_test_add("/report/" #name, Fixture, NULL, set_up, name, tear_down)

static void test_blank_context_is_no_change(void)
{
    static const char text[] = "--- a/a.c\n+++ b/a.c\n@@ -1,5 +1,6 @@\n a\n \n b\n c\n+new\n d\n";
    g_autoptr(GBytes) patch = g_bytes_new_static(text, strlen(text));
    g_autoptr(GPtrArray) hunks = hunks_parse(patch);
    g_autoptr(GPtrArray) before = hunks_around(hunks, g_intern_string("a.c"), 1, 2);
    g_autoptr(GPtrArray) beside = hunks_around(hunks, g_intern_string("a.c"), 5, 5);
    g_assert_cmpuint(before->len, ==, 0);
    g_assert_cmpuint(beside->len, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(carets_allow_for_tabs_and_encodings);
    ADD(scan_counts_nested_loops_once);
    ADD(two_calls_keep_two_threads_busy_unless_they_recurse);
    ADD(an_open_hazard_shows_the_gain_and_the_way_to_it);
    ADD(races_and_missing_checks_are_stated);
    ADD(users_text_stays_text);
    ADD(the_chart_divides_a_shared_callee_and_survives_recursion);
    ADD(a_loop_shows_only_its_own_changes);
    ADD(the_charts_mark_predictions_and_misses);
    ADD(sequential_moves_show_their_gain_and_their_build);
    ADD(annotations_name_inputs_and_outputs);
    g_test_add_func("/report/blank-context-is-no-change", test_blank_context_is_no_change);
    return g_test_run();
}
