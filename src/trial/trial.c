#include "trial/trial.h"

#include "trial/record.h"

#include <math.h>

void trial_clear(Trial *trial)
{
    g_free(trial->failure);
    g_free(trial->advice);
    *trial = (Trial){0};
}

static void reject(Trial *trial, const Record *record, TrialOutcome outcome, const char *what)
{
    g_autofree char *name = record_name(record);
    trial->outcome = outcome;
    trial->failure =
        g_strdup_printf("on %s with %u thread%s, %s", name, trial->threads, trial->threads == 1 ? "" : "s", what);
}

static bool judge(const Reference *reference, guint workload, unsigned threads, const Execution *run, Trial *trial,
                  GError **error)
{
    const Record *record = reference_get(reference, workload);
    *trial = (Trial){.workload = workload, .threads = threads, .seconds = run->seconds, .distortion = INFINITY};
    if (run->end != PROCESS_EXITED) {
        static const TrialOutcome outcomes[] = {
            [PROCESS_SIGNALLED] = TRIAL_CRASHED, [PROCESS_TIMED_OUT] = TRIAL_HUNG, [PROCESS_FLOODED] = TRIAL_FLOODED};
        g_autofree char *what = g_strconcat("it ", run->ending, NULL);
        reject(trial, record, outcomes[run->end], what);
        return true;
    }
    g_auto(Comparison) comparison = {0};
    if (!compare_outputs(reference->accuracy, record->run->output, run->output, record->mask, &comparison, error))
        return false;
    trial->distortion = comparison.distortion;
    trial->advice = g_steal_pointer(&comparison.advice);
    if (comparison.failure)
        reject(trial, record, TRIAL_DIFFERED, comparison.failure);
    return true;
}

bool trial_run(const Reference *reference, const Build *build, guint workload, unsigned threads, Trial *trial,
               GError **error)
{
    trial_clear(trial);
    Job job = record_job(reference, reference_get(reference, workload), build);
    job.threads = threads;
    g_autoptr(Execution) run = execute(reference->project, &job, error);
    return run && judge(reference, workload, threads, run, trial, error);
}

GArray *trial_run_all(const Reference *reference, const Build *build, guint first, guint count, guint first_copy,
                      GError **error)
{
    guint workloads = reference_count(reference);
    g_autofree Job *jobs = g_new(Job, count);
    for (guint i = 0; i < count; i++)
        jobs[i] = record_job(reference, reference_get(reference, (first + i) % workloads), build);
    g_autoptr(GPtrArray) runs = execute_all(reference->project, jobs, count, first_copy, error);
    if (!runs)
        return NULL;
    g_autoptr(GArray) trials = g_array_new(FALSE, TRUE, sizeof(Trial));
    g_array_set_clear_func(trials, (GDestroyNotify)trial_clear);
    g_array_set_size(trials, count);
    for (guint i = 0; i < count; i++)
        if (!judge(reference, (first + i) % workloads, jobs[i].threads, runs->pdata[i],
                   &g_array_index(trials, Trial, i), error))
            return NULL;
    return g_steal_pointer(&trials);
}

// Keeps the worse of `worst` and the new runs, and stops at the first failure.
static bool check_workload(const Reference *reference, const Build *build, guint workload, CheckDepth depth,
                           Trial *worst, GError **error)
{
    // An odd count above the cores' splits the work unevenly, and has threads interrupted in mid-update.
    unsigned threads = reference_threads(reference), counts[] = {threads, (threads + 1) | 1, 1};
    size_t count = depth == CHECK_THOROUGH && threads > 1 ? 3 : 2;
    for (size_t i = 0; i < count && worst->outcome == TRIAL_PASSED; i++) {
        g_auto(Trial) trial = {0};
        if (!trial_run(reference, build, workload, counts[i], &trial, error))
            return false;
        if (worst->threads == 0 || trial.outcome != TRIAL_PASSED || trial.distortion > worst->distortion) {
            trial_clear(worst);
            *worst = trial;
            trial = (Trial){0};
        }
    }
    return true;
}

bool trial_check(const Reference *reference, const Build *build, CheckDepth depth, Trial *trial, GError **error)
{
    trial_clear(trial);
    guint smallest = reference_smallest(reference), count = reference_count(reference);
    for (guint i = 0; i < (depth == CHECK_THOROUGH ? count : 1); i++)
        if (!check_workload(reference, build, (smallest + i) % count, depth, trial, error))
            return false;
    return true;
}
