#include "trial/thread_time.h"

#include "base/files.h"
#include "trial/record.h"

// It also answers gcc's OpenMP calls, and unlike libgomp it can host a tool.
#define LIBOMP HEDDLE_LLVM_PREFIX "/lib/libomp.so"
#define PREDICTED_ROWS 3
#define NANOSECOND 1e-9

static GStrv tool_environment(const Reference *reference, const char *report, GError **error)
{
    g_autofree char *tool = files_resource("libheddle_breakdown.so", error);
    if (!tool)
        return NULL;
    GStrv environment = execute_preload(reference_environment(reference), LIBOMP);
    environment = g_environ_setenv(environment, "OMP_TOOL_LIBRARIES", tool, TRUE);
    return g_environ_setenv(environment, "HEDDLE_BREAKDOWN", report, TRUE);
}

// The report has a line for each process of the workload that used OpenMP, and is absent if none did.
static BreakdownRow read_row(const char *report, unsigned threads, double seconds)
{
    g_autofree char *text = NULL;
    double in_regions = 0, work = 0;
    if (g_file_get_contents(report, &text, NULL, NULL)) {
        for (char *rest = text; g_ascii_isdigit(*rest); rest += *rest == '\n') {
            in_regions += NANOSECOND * g_ascii_strtod(rest, &rest);
            work += NANOSECOND * g_ascii_strtod(rest, &rest);
        }
    }
    in_regions = MIN(in_regions, seconds);
    work = MIN(work, threads * in_regions);
    return (BreakdownRow){.threads = threads,
                          .seconds = seconds,
                          .sequential_work = seconds - in_regions,
                          .sequential_idle = (threads - 1) * (seconds - in_regions),
                          .parallel_work = work,
                          .parallel_idle = threads * in_regions - work};
}

static void add_predictions(GArray *breakdown, unsigned measured, unsigned wanted)
{
    unsigned threads = measured;
    for (int row = 0; row < PREDICTED_ROWS || threads < wanted; row++) {
        threads = threads < wanted ? MIN(2 * threads, wanted) : 2 * threads;
        breakdown_predict(breakdown, threads);
    }
}

GArray *thread_time_measure(const Reference *reference, const Build *build, GError **error)
{
    g_autofree char *report = g_build_filename(project_scratch(reference->project), "breakdown", NULL);
    g_auto(GStrv) environment = tool_environment(reference, report, error);
    if (!environment)
        return NULL;
    Job job = record_job(reference, reference_get(reference, reference_largest(reference)), build);
    job.environment = (const char *const *)environment;
    unsigned most = MIN(job.threads, executor_machine(project_executor(reference->project))->cpus);

    g_autoptr(GArray) breakdown = g_array_new(FALSE, FALSE, sizeof(BreakdownRow));
    BreakdownRow row = {0};
    while (row.threads < most) {
        job.threads = CLAMP(2 * row.threads, 1, most);
        files_remove(report);
        g_autoptr(Execution) run = execute(reference->project, &job, error);
        if (!run)
            return NULL;
        if (run->end != PROCESS_EXITED)
            return g_array_set_size(g_steal_pointer(&breakdown), 0);
        row = read_row(report, job.threads, run->seconds);
        g_array_append_val(breakdown, row);
    }
    if (row.parallel_work == 0)
        return g_array_set_size(g_steal_pointer(&breakdown), 0);
    add_predictions(breakdown, most, reference_threads(reference));
    return g_steal_pointer(&breakdown);
}
