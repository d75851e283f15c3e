#include "cli/rebuild.h"

#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "cli/marks.h"
#include "cli/print.h"
#include "cli/saved.h"
#include "model/loop_json.h"
#include "report/summary.h"
#include "trial/certify.h"
#include "trial/race_check.h"
#include "trial/trial.h"

#include <stdio.h>

// The race check gets this many seconds, or this many runs of the workloads if that is longer.
#define RACE_CHECK_SECONDS 20.0
#define RACE_CHECK_RUNS 30.0

// Each check is made only if those before it passed.
typedef struct {
    Trial trial;
    RaceCheck races;
    Guarantee *guarantee;
} Checks;

static void checks_clear(Checks *checks)
{
    trial_clear(&checks->trial);
    race_check_clear(&checks->races);
    guarantee_free(checks->guarantee);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Checks, checks_clear)

static bool mentions(GBytes *bytes, const char *text)
{
    return memmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), text, strlen(text)) != NULL;
}

// Without parallel code the two builds are the same, and no check could fail.
static bool check_parallel(const Build *build, GError **error)
{
    g_autoptr(GBytes) executable = files_read(build->executable, error);
    if (!executable)
        return false;
    if (mentions(executable, "GOMP_parallel") || mentions(executable, "__kmpc_fork_call"))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "the program has no parallel region, so there is nothing to verify: run heddle apply first");
    return false;
}

static bool find_marks(const Project *project, bool *found, GError **error)
{
    const GPtrArray *units = project_units(project);
    for (guint i = 0; i < units->len && !*found; i++) {
        g_autofree char *preprocessed = marks_preprocess(units->pdata[i], true, error);
        if (!preprocessed)
            return false;
        g_autoptr(GPtrArray) marks = marks_read(preprocessed);
        *found = marks->len > 0;
    }
    return true;
}

static bool run_checks(Project *project, Checks *checks, GError **error)
{
    Variant with = {.openmp = OPENMP_ON}, without = {.openmp = OPENMP_OFF};
    if (!find_marks(project, &with.driver, error))
        return false;
    const Build *parallel = project_build(project, &with, error);
    if (!parallel || !check_parallel(parallel, error))
        return false;
    const Build *sequential = project_build(project, &without, error);
    if (!sequential) {
        g_prefix_error(error, "without OpenMP, ");
        return false;
    }
    g_autoptr(Reference) reference = reference_record(project, sequential, error);
    if (!reference)
        return false;

    // Where races are allowed, a run may differ now and then. How often is for the statistical test to judge.
    CertifyRequest request = {.has_races = project_options(project)->allow_races, .complete = true, .plan = 1};
    if (!request.has_races && !trial_check(reference, parallel, CHECK_THOROUGH, &checks->trial, error))
        return false;
    if (checks->trial.outcome != TRIAL_PASSED)
        return true;
    progress_status("looking for races");
    double seconds = MAX(RACE_CHECK_SECONDS, RACE_CHECK_RUNS * reference_total_seconds(reference));
    if (!race_check_run(reference, &with, seconds, &checks->races, error))
        return false;
    return checks->races.outcome == RACE_CHECK_RACE ||
           (checks->guarantee = certify_run(reference, parallel, &request, error));
}

static void print_checks(const Checks *checks, bool accepted, bool as_json)
{
    const char *failure = checks->guarantee       ? checks->guarantee->failure
                          : checks->trial.failure ? checks->trial.failure
                                                  : checks->races.detail;
    progress_clear();
    if (as_json) {
        json_auto_t *json = json_pack("{s:i, s:b, s:o, s:o?, s:o?}", "format", RESULT_FORMAT, "accepted", accepted,
                                      "failure", text_json(accepted ? NULL : failure), "race_check",
                                      checks->races.detail ? race_check_json(&checks->races) : NULL, "guarantee",
                                      checks->guarantee ? guarantee_json(checks->guarantee) : NULL);
        cli_print_json(json);
    } else if (checks->guarantee) {
        g_autofree char *text = report_guarantee(checks->guarantee);
        printf("%sRace check: %s.\n", text, checks->races.detail);
    } else {
        printf("Rejected: %s.\n", failure);
    }
}

bool rebuild_verify(const Options *options, GError **error)
{
    g_autofree char *out = g_canonicalize_filename(options->out, options->directory);
    bool named = options->sources->len || options->build;
    json_auto_t *result = named ? NULL : saved_load(out, NULL);
    g_autoptr(Options) saved = result ? saved_options(result, out, options, error) : NULL;
    if (result && !saved)
        return false;
    g_autoptr(Project) project = project_open(saved ? saved : options, error);
    g_auto(Checks) checks = {0};
    if (!project || !certify_check_options(project, error) || !run_checks(project, &checks, error))
        return false;
    bool accepted = checks.guarantee && checks.guarantee->accepted;
    print_checks(&checks, accepted, options->json);
    return accepted;
}
