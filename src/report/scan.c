#include "report/scan.h"

#include "base/each.h"
#include "model/overview.h"
#include "report/words.h"

// Takes `text`, and leaves the row out if it is empty.
static void append_row(GString *out, const char *label, char *text)
{
    if (*text)
        g_string_append_printf(out, "  %-9s %s\n", label, text);
    g_free(text);
}

// Takes `items`.
static void append_list(GString *out, const char *label, GPtrArray *items)
{
    append_row(out, label, words_list(items));
    g_ptr_array_unref(items);
}

static char *describe_bound(const GPtrArray *loops, unsigned threads)
{
    g_autofree char *here = words_ratio(loops_best_speedup(loops, threads));
    double most = loops_best_speedup(loops, 0);
    g_autofree char *limit = words_ratio(most);
    g_autofree char *count = words_count(threads, "thread");
    // So close to the whole run, the limit says more about the profile's noise than about the program.
    if (most > 200)
        return g_strdup_printf("%s on %s", here, count);
    return g_strdup_printf("%s on %s, %s on any number", here, count, limit);
}

static void append_heading(GString *out, Listing *listing, const Loop *loop, bool profiled)
{
    g_autofree char *file = listing_file(listing, loop->where.file);
    g_autofree char *share = words_share(loop->share);
    g_string_append_printf(out, "%s:%u:%u: %s in %s", file, loop->where.line, loop->where.column,
                           loop->calls ? "calls" : "loop", loop->function);
    if (profiled)
        g_string_append_printf(out, ", %s of the run time", share);
    g_string_append_c(out, '\n');
}

static void append_loop(GString *out, Listing *listing, const Verdict *verdict, unsigned threads, bool profiled)
{
    const Loop *loop = verdict->loop;
    Evidence evidence = verdict->plan ? verdict->evidence : loop->evidence;
    append_heading(out, listing, loop, profiled);
    if (profiled)
        append_row(out, "trips", words_trips(loop));
    append_row(out, "pattern", words_pattern(loop));
    append_row(out, "evidence", words_evidence(evidence));
    g_autoptr(GPtrArray) guards = words_guards(loop);
    EACH (const char, guard, guards)
        append_row(out, "guard", g_strdup(guard));
    append_list(out, "inputs", loop_input_names(loop));
    append_list(out, "outputs", loop_output_names(loop));
    append_list(out, "storage", words_storage(loop));
    const char *none = verdict->outcome == OUTCOME_SKIPPED  ? "left out by --skip or --only"
                       : verdict->outcome == OUTCOME_OPENMP ? "it uses OpenMP already"
                                                            : "it stays sequential";
    append_row(out, "moves", verdict->plan ? words_moves(verdict->phrases) : g_strconcat("none: ", none, NULL));
    g_autoptr(GPtrArray) alone = loop_alone(loop);
    if (profiled && verdict->outcome != OUTCOME_OPENMP)
        append_row(out, verdict->plan ? "at best" : "forgone", describe_bound(alone, threads));
    EACH (const Reason, reason, loop->reasons)
        diagnostic_reason(out, listing, reason);
    g_string_append_c(out, '\n');
}

static void append_totals(GString *out, const GPtrArray *verdicts, unsigned threads, bool profiled)
{
    g_autoptr(GPtrArray) parallel = verdicts_parallel_loops(verdicts);
    g_autofree char *loops = words_count(verdicts->len, "loop");
    g_string_append_printf(out, "%u of %s can run in parallel.\n", parallel->len, loops);
    if (!parallel->len || !profiled)
        return;
    g_autofree char *percent = words_share(loops_share(parallel));
    g_autofree char *bound = describe_bound(parallel, threads);
    g_string_append_printf(out, "That is %s of the run time. By Amdahl's law the program gains at best %s.\n", percent,
                           bound);
    g_string_append(out, "Next: `heddle tune` with the same options measures the real gain and writes a patch.\n");
}

char *report_scan(const GPtrArray *verdicts, Listing *listing, unsigned threads, bool profiled)
{
    if (verdicts->len == 0)
        return g_strdup(profiled ? "No loop takes a measurable part of the run time. Try a larger workload, or --all.\n"
                                 : "The program has no loops.\n");
    GString *out = g_string_new(NULL);
    EACH (const Verdict, verdict, verdicts)
        append_loop(out, listing, verdict, threads, profiled);
    append_totals(out, verdicts, threads, profiled);
    return g_string_free(out, FALSE);
}
