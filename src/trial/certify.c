#include "trial/certify.h"

#include "base/cpus.h"
#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"
#include "stats/acceptance.h"
#include "trial/record.h"
#include "trial/trial.h"

#include <sys/utsname.h>

#define LEAST_RUNS 5

static Acceptance test_of(const Options *options, unsigned plan)
{
    Acceptance test = {
        .goal = options->goal, .confidence = options->confidence, .epsilon = options->epsilon, .plan = MAX(plan, 1)};
    if (!acceptance_method_parse(options->guarantee, &test.method))
        g_assert_not_reached();
    return test;
}

bool certify_check_options(const Project *project, GError **error)
{
    Acceptance test = test_of(project_options(project), 1);
    const char *problem = acceptance_problem(&test);
    if (problem)
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, problem);
    return !problem;
}

static char *cpu_model(void)
{
    g_autofree char *info = NULL;
    g_autoptr(GRegex) model = g_regex_new("^model name\\s*: (.+)$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_file_get_contents("/proc/cpuinfo", &info, NULL, NULL) && g_regex_match(model, info, 0, &match))
        return g_match_info_fetch(match, 1);
    struct utsname system;
    return g_strdup(uname(&system) == 0 ? system.machine : "unknown");
}

static Environment environment_of(const Reference *reference)
{
    g_autoptr(GStrvBuilder) workloads = g_strv_builder_new();
    EACH (const Record, record, reference->records)
        g_strv_builder_add(workloads, record->workload->name);
    return (Environment){cpu_model(), (unsigned)cpus_available(), reference_threads(reference),
                         project_compiler_version(reference->project), g_strv_builder_end(workloads)};
}

static bool is_out_of_time(const Guarantee *guarantee, const CertifyRequest *request, guint workloads)
{
    GArray *samples = guarantee->samples;
    if (request->complete || request->has_races || samples->len < MAX(LEAST_RUNS, workloads))
        return false;
    double next_seconds = g_array_index(samples, GuaranteeRun, samples->len - workloads).seconds;
    return g_get_monotonic_time() + (gint64)(next_seconds * G_USEC_PER_SEC) > request->deadline;
}

static void conclude(Guarantee *guarantee, const Acceptance *test)
{
    guarantee->method = acceptance_method_name(test->method);
    guarantee->goal = test->goal;
    guarantee->confidence = test->confidence;
    guarantee->epsilon = acceptance_epsilon(test);
    guarantee->plans_tested = test->plan;
    guarantee->runs = test->runs;
    guarantee->passed = test->passed;
    guarantee->runs_needed = acceptance_runs_needed(test);
    guarantee->accepted = !guarantee->rejected && acceptance_state(test) == ACCEPTANCE_ACCEPTED;
    guarantee->bound = acceptance_bound(test);
}

Guarantee *certify_run(const Reference *reference, const Build *build, const CertifyRequest *request, GError **error)
{
    Acceptance test = test_of(project_options(reference->project), request->plan);
    g_assert(!acceptance_problem(&test));
    g_autoptr(Guarantee) guarantee = guarantee_new();
    guarantee->environment = environment_of(reference);
    guint workloads = reference_count(reference), needed = acceptance_runs_needed(&test);
    AcceptanceState state = ACCEPTANCE_OPEN;
    while (state == ACCEPTANCE_OPEN && !guarantee->rejected && !is_out_of_time(guarantee, request, workloads)) {
        progress_status("guarantee: run %u of %u", test.runs + 1, MAX(needed, test.runs + 1));
        g_auto(Trial) trial = {0};
        if (!trial_run(reference, build, test.runs % workloads, reference_threads(reference), &trial, error))
            return NULL;
        GuaranteeRun run = {trial.workload, trial.outcome == TRIAL_PASSED, trial.seconds, trial.distortion};
        g_array_append_val(guarantee->samples, run);
        state = acceptance_add(&test, run.passed);
        if (run.passed)
            continue;
        g_free(guarantee->failure);
        guarantee->failure = trial.advice ? g_strdup_printf("%s (%s would admit it)", trial.failure, trial.advice)
                                          : g_strdup(trial.failure);
        guarantee->rejected = state == ACCEPTANCE_REJECTED || !request->has_races || trial.outcome != TRIAL_DIFFERED;
    }
    conclude(guarantee, &test);
    return g_steal_pointer(&guarantee);
}
