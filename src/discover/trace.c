#include "discover/trace.h"

#include "base/progress.h"
#include "discover/instrumented.h"
#include "ir/trace_program.h"

enum { SHARES = 6 }; // a sampled run has time for this many loops that are not nested

#define WORST_SLOWDOWN 100.0 // a full trace that takes longer than this, beside the plain run, is stopped
#define GRACE_SECONDS 10.0
#define REPEATER_SECONDS 5.0 // for one invocation of a loop round the traced ones, before its rounds are thinned
#define LEAST_SECONDS 0.05   // less would show nothing of a workload

typedef struct {
    Project *project;
    const Reference *reference;
    const TraceProgram *program;
    const Build *build;
    Trace *trace;
    guint recursion;
} Tracing;

// NULL if nothing stood in the way of a complete trace.
static char *describe_obstacle(TraceOutcome outcome, TraceLimits limits)
{
    g_autofree char *memory = g_format_size(limits.bytes);
    switch (outcome.end) {
    case TRACE_END_TIME:
        return g_strdup_printf("passed its limit of %.0f s", limits.ticks * 1e-9 * (double)TRACE_TICK_NANOSECONDS);
    case TRACE_END_MEMORY: return g_strdup_printf("needed too much memory (the limit is %s)", memory);
    case TRACE_END_CLOCK: return g_strdup("has more than 4 billion iterations");
    case TRACE_END_THREADS: return g_strdup("runs loops in other threads or forked processes");
    default:
        return outcome.too_deep ? g_strdup_printf("nests loops more than %d deep, or in more than %d ways",
                                                  TRACE_MOST_LEVELS, TRACE_MOST_NESTINGS)
                                : NULL;
    }
}

static void explain(TraceOutcome outcome, TraceLimits limits, const Workload *workload, const ProcessResult *result)
{
    g_autofree char *obstacle = limits.loop_ticks ? NULL : describe_obstacle(outcome, limits);
    bool too_large = outcome.end >= TRACE_END_TIME && outcome.end <= TRACE_END_CLOCK;
    if (outcome.end == TRACE_END_FAILED) {
        g_autofree char *how = process_describe_end(result);
        progress_warn("the workload '%s' left no trace: it %s", workload->name, how);
    } else if (obstacle) {
        progress_warn("the trace of '%s' is incomplete: it %s. Loops that need a trace stay sequential%s",
                      workload->name, obstacle, too_large ? "; add a smaller workload, or give --trace-run" : "");
    }
}

static bool run_traced(const Tracing *tracing, guint index, double seconds, TraceLimits limits, GError **error)
{
    const Workload *workload = project_workloads(tracing->project)->pdata[index];
    progress_status("tracing %s", workload->name);
    limits.recursion = MAX(limits.recursion, tracing->recursion);
    if (!trace_program_limit(tracing->program, limits, error))
        return false;
    // The runtime stops by itself, by CPU time. The timeout is for a program that waits.
    double timeout = 4 * (seconds + reference_seconds(tracing->reference, index)) + GRACE_SECONDS;
    g_autoptr(ProcessResult) result =
        instrumented_run(tracing->project, tracing->reference, tracing->build, index, timeout, error);
    TraceOutcome outcome;
    if (!result || !trace_add_run(tracing->trace, tracing->program, &outcome, error))
        return false;
    if (outcome.end == TRACE_END_RESTING) // what the program read last went unseen
        return run_traced(tracing, index, seconds, trace_limits(seconds, 0), error);
    explain(outcome, limits, workload, result);
    return true;
}

static int quicker_first(gconstpointer a, gconstpointer b, gpointer reference)
{
    double x = reference_seconds(reference, *(const guint *)a), y = reference_seconds(reference, *(const guint *)b);
    return (x > y) - (x < y);
}

// Quick workloads go first, and leave the time that they do not need to the others.
static bool run_workloads(const Tracing *tracing, const TraceRequest *request, GError **error)
{
    guint count = reference_count(tracing->reference);
    g_autofree guint *order = g_new(guint, count);
    for (guint i = 0; i < count; i++)
        order[i] = i;
    g_qsort_with_data(order, (gint)count, sizeof *order, quicker_first, (gpointer)tracing->reference);

    double deadline = progress_now() + request->seconds;
    double full =
        MAX(WORST_SLOWDOWN * reference_seconds(tracing->reference, order[0]) + GRACE_SECONDS, request->seconds);
    TraceLimits limits = trace_limits(full, 0);
    limits.repeater_ticks = trace_ticks(REPEATER_SECONDS);
    limits.traced_repeater_ticks = limits.ticks / 2;
    if (!run_traced(tracing, order[0], full, limits, error))
        return false;
    for (guint i = 1; i < count; i++) {
        double seconds = (deadline - progress_now()) / (count - i);
        if (seconds >= LEAST_SECONDS &&
            !run_traced(tracing, order[i], seconds, trace_limits(seconds, seconds / MIN(request->loops->len, SHARES)),
                        error))
            return false;
    }
    return true;
}

Trace *trace_loops(Project *project, const Reference *reference, const TraceRequest *request, GError **error)
{
    g_autoptr(Trace) trace = trace_new(request->loops);
    if (!request->loops->len)
        return g_steal_pointer(&trace);
    progress_status("building the tracer for %u loops", request->loops->len);
    g_autofree char *directory = instrumented_directory(project, error);
    g_autoptr(TraceProgram) program =
        directory ? trace_program_new(request->module, request->loops, request->watched, directory, error) : NULL;
    const Build *build = program ? project_link(project, (const char *const *)program->link->pdata, error) : NULL;
    if (!build ||
        !run_workloads(&(Tracing){project, reference, program, build, trace, request->recursion}, request, error))
        return NULL;
    return g_steal_pointer(&trace);
}
