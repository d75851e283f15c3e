// What a journal gives back to the next run, for a real project.
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "search/journal.h"
#include "source/edits.h"

static Options *options;
static char *out;

typedef struct {
    Journal *journal;
    GPtrArray *field; // the original and one Candidate
    Candidate *candidate;
} Run;

static void run_clear(Run *run)
{
    journal_free(run->journal);
    g_ptr_array_unref(run->field);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

// Its candidate has the text `source`.
static Run run_open(const char *source)
{
    Run run = {journal_open(out, options), g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free),
               candidate_new(1, plan_new())};
    g_ptr_array_add(run.field, candidate_new(0, plan_new()));
    g_ptr_array_add(run.field, run.candidate);
    g_autoptr(GBytes) after = g_bytes_new(source, strlen(source));
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, &(EditedFile){.name = "a.c", .after = after});
    journal_identify(run.journal, run.candidate, files);
    return run;
}

// Leaves a screening and a timing, as a run that is then killed would.
static void record_a_run(void)
{

    g_auto(Run) run = run_open("parallel");
    g_autoptr(Project) project = project_open(options, NULL);
    journal_begin(run.journal, project);
    journal_keep_screening(run.journal, run.candidate);
    g_autoptr(GPtrArray) entrants = g_ptr_array_new();
    g_ptr_array_add(entrants, &(Entrant){0});
    g_ptr_array_add(entrants, &(Entrant){.verdict = SPEED_FASTER, .speedup = {1.5, 1.25, 1.75, 3, 2, 4}});
    journal_keep_contest(run.journal, run.field, &(ContestRules){0}, entrants);
}

static bool recalls(const char *source)
{
    g_auto(Run) run = run_open(source);
    return journal_recall_screening(run.journal, run.candidate);
}

static void test_a_timing_is_recalled_once(void)
{
    g_auto(Run) run = run_open("parallel");
    g_assert_null(journal_answer(run.journal));
    g_assert_null(journal_recall_contest(run.journal, run.field, &(ContestRules){.workload = 1}));
    g_autoptr(GPtrArray) entrants = journal_recall_contest(run.journal, run.field, &(ContestRules){0});
    const Entrant *second = entrants->pdata[1];
    g_assert_cmpint(second->verdict, ==, SPEED_FASTER);
    g_assert_cmpfloat(second->speedup.ratio, ==, 1.5);
    g_assert_cmpfloat(second->speedup.low, ==, 1.25);
    g_assert_cmpuint(second->speedup.rounds, ==, 4);
    g_assert_null(journal_recall_contest(run.journal, run.field, &(ContestRules){0}));
}

static void test_the_last_checks_are_never_recalled(void)
{
    g_auto(Run) run = run_open("parallel");
    journal_exempt(run.journal, run.candidate);
    g_assert_false(journal_recall_screening(run.journal, run.candidate));
    g_assert_null(journal_recall_contest(run.journal, run.field, &(ContestRules){0}));
}

static void test_what_keeps_records_valid(void)
{
    g_assert_true(recalls("parallel"));
    g_assert_false(recalls("another text"));

    FILE *file = fopen("heddle-out/.journal", "ae");
    fputs("\n{\"key\": \"torn", file);
    fclose(file);
    g_assert_true(options_set(options, "budget", "99", NULL) && options_set(options, "skip", "a.c:1", NULL));
    g_assert_true(recalls("parallel"));

    g_assert_true(options_set(options, "threads", "7", NULL));
    g_assert_false(recalls("parallel"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_assert_cmpint(chdir(directory), ==, 0);
    g_assert_true(files_write("a.c", "int main(void) { return 0; }\n", -1, NULL));
    options = options_parse(FOR_TUNE, ARGV("a.c"), NULL);
    out = g_canonicalize_filename(options->out, options->directory);
    record_a_run();
    g_test_add_func("/journal/timing", test_a_timing_is_recalled_once);
    g_test_add_func("/journal/last-checks", test_the_last_checks_are_never_recalled);
    g_test_add_func("/journal/validity", test_what_keeps_records_valid);
    int status = g_test_run();
    options_free(options);
    g_free(out);
    files_remove(directory);
    return status;
}
