#include "trial/certify.h"

#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"
#include "stats/acceptance.h"
#include "trial/record.h"
#include "trial/trial.h"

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

static Environment environment_of(const Reference *reference)
{
    g_autoptr(GStrvBuilder) workloads = g_strv_builder_new();
    EACH (const Record, record, reference->records)
        g_strv_builder_add(workloads, record->workload->name);
    const Machine *machine = executor_machine(project_executor(reference->project));
    return (Environment){g_strdup(machine->cpu), machine->cpus, reference_threads(reference),
                         project_compiler_version(reference->project), g_strv_builder_end(workloads)};
}

static bool is_out_of_time(const Guarantee *guarantee, const CertifyRequest *request, guint workloads)
{
    GArray *samples = guarantee->samples;
    if (request->complete || request->has_races || samples->len < MAX(LEAST_RUNS, workloads))
        return false;
    double next_seconds = g_array_index(samples, GuaranteeRun, samples->len - workloads).seconds;
    return (gint64)((progress_now() + next_seconds) * G_USEC_PER_SEC) > request->deadline;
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

typedef enum { COPIES_UNTRIED, COPIES_SAFE, COPIES_UNSAFE } Copies;

// Runs on several machines need several copies of the project. A program that prints its directory, or that has the
// first copy's path built in, behaves differently in another, and the original shows that.
static bool try_copies(const Reference *reference, Copies *copies, GError **error)
{
    *copies = COPIES_SAFE;
    for (guint i = 0; i < reference_count(reference) && *copies == COPIES_SAFE; i++) {
        g_autoptr(GArray) trials = trial_run_all(reference, reference->original, i, 1, 1, error);
        if (!trials)
            return false;
        if (g_array_index(trials, Trial, 0).outcome != TRIAL_PASSED) {
            progress_step("the program's results depend on its directory, so the guarantee keeps to one node");
            *copies = COPIES_UNSAFE;
        }
    }
    return true;
}

// As many further runs as there are machines for, and no more than the test needs if all pass.
static GArray *run_next(const Reference *reference, const Build *build, const Acceptance *test, Copies *copies,
                        GError **error)
{
    guint needed = MAX(acceptance_runs_needed(test), test->runs + 1);
    progress_status("guarantee: run %u of %u", test->runs + 1, needed);
    guint width =
        *copies == COPIES_UNSAFE ? 1 : executor_width(project_executor(reference->project), needed - test->runs);
    if (width > 1 && *copies == COPIES_UNTRIED && !try_copies(reference, copies, error))
        return NULL;
    return trial_run_all(reference, build, test->runs, *copies == COPIES_SAFE ? width : 1, 0, error);
}

static void count_run(Guarantee *guarantee, Acceptance *test, const Trial *trial, bool has_races)
{
    GuaranteeRun run = {trial->workload, trial->outcome == TRIAL_PASSED, trial->seconds, trial->distortion};
    g_array_append_val(guarantee->samples, run);
    AcceptanceState state = acceptance_add(test, run.passed);
    if (run.passed)
        return;
    g_free(guarantee->failure);
    guarantee->failure = trial->advice ? g_strdup_printf("%s (%s would admit it)", trial->failure, trial->advice)
                                       : g_strdup(trial->failure);
    guarantee->rejected = state == ACCEPTANCE_REJECTED || !has_races || trial->outcome != TRIAL_DIFFERED;
}

static bool is_open(const Guarantee *guarantee, const Acceptance *test)
{
    return !guarantee->rejected && acceptance_state(test) == ACCEPTANCE_OPEN;
}

Guarantee *certify_run(const Reference *reference, const Build *build, const CertifyRequest *request, GError **error)
{
    Acceptance test = test_of(project_options(reference->project), request->plan);
    g_assert(!acceptance_problem(&test));
    g_autoptr(Guarantee) guarantee = guarantee_new();
    guarantee->environment = environment_of(reference);
    Copies copies = COPIES_UNTRIED;
    while (is_open(guarantee, &test) && !is_out_of_time(guarantee, request, reference_count(reference))) {
        g_autoptr(GArray) trials = run_next(reference, build, &test, &copies, error);
        if (!trials)
            return NULL;
        // In the order they were started, so that quick runs are not favoured.
        for (guint i = 0; i < trials->len && is_open(guarantee, &test); i++)
            count_run(guarantee, &test, &g_array_index(trials, Trial, i), request->has_races);
    }
    conclude(guarantee, &test);
    return g_steal_pointer(&guarantee);
}
