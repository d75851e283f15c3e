// heddle tune: search, verify, and write the results to --out.
#include "cli/commands.h"

#include "base/error.h"
#include "base/progress.h"
#include "cli/delivery.h"
#include "report/summary.h"

#include <stdio.h>

static bool print_result(const Options *options, const char *out, const char *summary, GError **error)
{
    g_autofree char *path = g_build_filename(out, "result.json", NULL), *json = NULL;
    if (options->json && !g_file_get_contents(path, &json, NULL, error))
        return false;
    progress_clear();
    fputs(json ? json : summary, stdout);
    return true;
}

int cli_tune(const Options *options, GError **error)
{
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory);
    if (!delivery_check(out, error))
        return 1;
    g_autoptr(Journal) journal = journal_open(out, options);
    const char *earlier = journal_answer(journal);
    if (earlier) {
        progress_step("nothing has changed since the last run, so its result stands; --fresh tunes again");
        return !print_result(options, out, earlier, error);
    }

    g_autoptr(Tuning) tuning = tuning_resume(options, journal, error);
    if (!tuning || !delivery_write(out, options->out, tuning, error))
        return 1;
    const Result *result = tuning->result;
    g_autoptr(Listing) listing = listing_new(result->root, options->directory);
    g_autofree char *summary = report_summary(result, listing, options->out);
    if (!print_result(options, out, summary, error))
        return 1;
    if (result->forced && !result_changed(result)) {
        g_autofree char *story = candidate_story(result->candidates->pdata[1]);
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the forced plan %s", story);
        return 1;
    }
    if (!result->interrupted && !tuning->disturbed)
        journal_keep_answer(journal, delivery_files, summary);
    return 0;
}
