// heddle tune: search, verify, and write the results to --out.
#include "cli/commands.h"

#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "model/loop_json.h"
#include "report/page.h"
#include "report/summary.h"
#include "search/tuning.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdio.h>
#include <unistd.h>

// result.json vouches for the others, so it comes last.
static const char *const delivered[] = {"program", "original", "heddle.patch", "report.html", "result.json"};

static bool fail_to_write(const char *path, int number, GError **error)
{
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "cannot write the results to %s: %s; choose another --out",
                path, g_strerror(number));
    return false;
}

// Finds out before the search, not after it, whether the results can be written. It creates nothing.
static bool check_writable(const char *out, GError **error)
{
    g_autofree char *existing = g_strdup(out);
    while (!g_file_test(existing, G_FILE_TEST_EXISTS)) {
        g_autofree char *child = existing;
        existing = g_path_get_dirname(child);
    }
    if (!g_file_test(existing, G_FILE_TEST_IS_DIR))
        return fail_to_write(out, ENOTDIR, error);
    for (gsize i = 0; i < G_N_ELEMENTS(delivered); i++) {
        g_autofree char *path = g_build_filename(out, delivered[i], NULL);
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            return fail_to_write(path, EISDIR, error);
    }
    return g_access(existing, W_OK | X_OK) == 0 || fail_to_write(out, errno, error);
}

static bool stage_results(const char *staging, const Tuning *tuning, Listing *listing, const char *json, GError **error)
{
    g_autofree char *program = g_build_filename(staging, "program", NULL);
    g_autofree char *original = g_build_filename(staging, "original", NULL);
    g_autofree char *patch = g_build_filename(staging, "heddle.patch", NULL);
    g_autofree char *report = g_build_filename(staging, "report.html", NULL);
    g_autofree char *result = g_build_filename(staging, "result.json", NULL);
    g_autofree char *page = report_page(tuning->result, listing, project_options(tuning->survey->project)->out);
    return files_copy(tuning_program(tuning), program, error) && files_copy(tuning_original(tuning), original, error) &&
           files_write_bytes(patch, tuning->result->patch, error) && files_write(report, page, -1, error) &&
           files_write(result, json, -1, error);
}

static bool move_results(const char *staging, const char *out, GError **error)
{
    // A verification of the earlier program says nothing about this one.
    g_autofree char *verification = g_build_filename(out, "verify.json", NULL);
    g_unlink(verification);
    for (gsize i = 0; i < G_N_ELEMENTS(delivered); i++) {
        g_autofree char *from = g_build_filename(staging, delivered[i], NULL);
        g_autofree char *to = g_build_filename(out, delivered[i], NULL);
        if (g_rename(from, to) != 0)
            return fail_to_write(to, errno, error);
    }
    return true;
}

// Everything is written in full beside the earlier results before any of them is replaced.
static bool deliver(const char *out, const Tuning *tuning, Listing *listing, const char *json, GError **error)
{
    g_autofree char *staging = g_build_filename(out, ".staging-XXXXXX", NULL);
    if (!files_make_directory(out, error))
        return false;
    if (!g_mkdtemp(staging))
        return fail_to_write(out, errno, error);
    bool done = stage_results(staging, tuning, listing, json, error) && move_results(staging, out, error);
    files_remove(staging);
    return done;
}

static char *result_text(const Result *result)
{
    json_t *json = result_json(result);
    char *text = json_dumps(json, RESULT_JSON_FLAGS);
    char *line = g_strconcat(text, "\n", NULL);
    free(text);
    json_decref(json);
    return line;
}

int cli_tune(const Options *options, GError **error)
{
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory);
    g_autoptr(Tuning) tuning = check_writable(out, error) ? tuning_run(options, error) : NULL;
    if (!tuning)
        return 1;
    const Result *result = tuning->result;
    g_autoptr(Listing) listing = listing_new(result->root, options->directory);
    g_autofree char *json = result_text(result);
    if (!deliver(out, tuning, listing, json, error))
        return 1;

    progress_clear();
    g_autofree char *summary = report_summary(result, listing, options->out);
    fputs(options->json ? json : summary, stdout);
    if (result->forced && !result_changed(result)) {
        g_autofree char *story = candidate_story(result->candidates->pdata[1]);
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the forced plan %s", story);
        return 1;
    }
    return 0;
}
