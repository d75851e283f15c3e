#include "discover/forks.h"

#include "base/each.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "discover/fork_choice.h"
#include "discover/fork_facts.h"
#include "discover/profile.h"
#include "discover/trace.h"
#include "ir/forks.h"
#include "project/project.h"

#define LEAST_SHARE 0.02

typedef struct {
    IrModule *module;
    Program *program; // made when first needed
    GPtrArray *forks; // ForkStudy
} Bench;

static void bench_clear(Bench *bench)
{
    g_clear_pointer(&bench->forks, g_ptr_array_unref);
    g_clear_pointer(&bench->program, program_free);
    g_clear_pointer(&bench->module, ir_module_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static bool is_named(const ForkRequest *request, const GPtrArray *fork)
{
    return request->is_named && request->is_named(((const Node *)fork->pdata[0])->where, request->data);
}

static bool bench_open(Bench *bench, const ForkRequest *request, const GPtrArray *forks, GError **error)
{
    bench_clear(bench);
    bench->forks = g_ptr_array_new_with_free_func((GDestroyNotify)fork_study_free);
    const GPtrArray *bitcode = project_bitcode(request->project, error);
    if (!bitcode || !(bench->module = ir_module_load(bitcode, project_source_root(request->project), error)))
        return false;
    EACH (GPtrArray, fork, forks) {
        g_autoptr(GArray) extents = fork_extents(fork);
        if (fork_make_loop(bench->module, extents))
            g_ptr_array_add(bench->forks, fork_study_new(fork));
    }
    return true;
}

static bool bench_analyse(Bench *bench, GError **error)
{
    if (bench->program)
        return true;
    progress_status("analysing %u groups of calls", bench->forks->len);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func((GDestroyNotify)loop_free);
    EACH (ForkStudy, fork, bench->forks)
        g_ptr_array_add(places, loop_new(fork->where, NULL));
    if (!(bench->program = program_new(bench->module, places, error)))
        return false;
    EACH (ForkStudy, fork, bench->forks) {
        if (!interrupt_check(error))
            return false;
        fork_study_analyse(fork, bench->program);
    }
    return true;
}

// Of calls in a row, such as those that fill, work and report, often only some are independent. Returns whether the
// forks that it adds to `kept` differ from the bench's in more than being fewer.
static bool narrow(const Bench *bench, const ForkRequest *request, GPtrArray *kept)
{
    bool changed = false;
    EACH (ForkStudy, fork, bench->forks) {
        bool whole = fork_is_recursive(fork->strands);
        g_autoptr(GPtrArray) runs = whole ? NULL : fork_study_independent_runs(fork);
        if (whole || (!runs->len && is_named(request, fork->strands))) {
            g_ptr_array_add(kept, g_ptr_array_ref(fork->strands));
            continue;
        }
        EACH (GPtrArray, run, runs) {
            changed |= run->len < fork->strands->len;
            g_ptr_array_add(kept, g_ptr_array_ref(run));
        }
    }
    return changed;
}

static bool prepare(Bench *bench, const ForkRequest *request, const GPtrArray *forks, GError **error)
{
    bool plain = false;
    EACH (GPtrArray, fork, forks)
        plain |= !fork_is_recursive(fork);
    if (!bench_open(bench, request, forks, error) || (plain && !bench_analyse(bench, error)))
        return false;
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    if (narrow(bench, request, kept))
        return bench_open(bench, request, kept, error);
    for (guint i = bench->forks->len; i-- > 0;) {
        const ForkStudy *fork = bench->forks->pdata[i];
        bool stays = false;
        EACH (GPtrArray, run, kept)
            stays |= run->pdata[0] == fork->strands->pdata[0];
        if (!stays)
            g_ptr_array_remove_index(bench->forks, i);
    }
    return true;
}

// `twin` is the loop in the second profile, whose forks need not all be listed.
static void add_parents(Loop *loop, const Loop *twin, const GPtrArray *loops)
{
    g_autoptr(GPtrArray) around = g_ptr_array_copy(twin->parents, NULL, NULL);
    EACH (Loop, outer, around) {
        Loop *parent = loops_find(loops, outer->where);
        if (parent && (parent->calls || loop->calls) && !g_ptr_array_find(loop->parents, parent, NULL))
            g_ptr_array_add(loop->parents, parent);
        EACH (Loop, further, outer->parents)
            if (!parent && !g_ptr_array_find(around, further, NULL))
                g_ptr_array_add(around, further);
    }
}

static Loop *fork_loop_new(const ForkStudy *fork, const Loop *profiled)
{
    Loop *loop = loop_new(fork->where, profiled->function);
    loop->calls = g_array_ref(fork->extents);
    loop->share = profiled->share;
    loop->seconds = profiled->seconds;
    loop->invocations = profiled->invocations;
    loop->iterations = profiled->iterations;
    loop->fewest_trips = loop->most_trips = fork->strands->len;
    return loop;
}

static int hotter_first(gconstpointer a, gconstpointer b)
{
    double first = (*(Loop *const *)a)->share, second = (*(Loop *const *)b)->share;
    return (first < second) - (first > second);
}

// Lists the hot forks among the loops, and drops the others.
static bool profile(Bench *bench, const ForkRequest *request, GPtrArray *loops, GError **error)
{
    g_autoptr(GPtrArray) twins = profile_loops(request->project, request->reference, bench->module, error);
    if (!twins)
        return false;
    for (guint i = bench->forks->len; i-- > 0;) {
        const ForkStudy *fork = bench->forks->pdata[i];
        const Loop *twin = loops_find(twins, fork->where);
        if (twin && (twin->share >= LEAST_SHARE || request->all || is_named(request, fork->strands)))
            g_ptr_array_insert(loops, 0, fork_loop_new(fork, twin));
        else
            g_ptr_array_remove_index(bench->forks, i);
    }
    EACH (Loop, loop, loops)
        if (loops_find(twins, loop->where))
            add_parents(loop, loops_find(twins, loop->where), loops);
    g_ptr_array_sort(loops, hotter_first);
    return true;
}

static bool conclude(const Bench *bench, const ForkRequest *request, const GPtrArray *loops, GError **error)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    EACH (ForkStudy, fork, bench->forks)
        EACH (Strands, copy, fork->copies)
            if (strands_watch(copy, watched))
                g_ptr_array_add(open, strands_copy(copy)->loop);
    TraceRequest wanted = {bench->program->module, open, watched, request->seconds, FORK_MOST_DEPTH - 1};
    g_autoptr(Trace) trace = trace_loops(request->project, request->reference, &wanted, error);
    if (!trace)
        return false;
    EACH (ForkStudy, fork, bench->forks) {
        if (!interrupt_check(error))
            return false;
        fork_study_conclude(fork, trace, loops_find(loops, fork->where));
    }
    return true;
}

bool discover_forks(const ForkRequest *request, GPtrArray *loops, GError **error)
{
    bool only_named = request->only_named || loops_leave_little(loops);
    if (only_named && !request->is_named)
        return true;
    g_autoptr(GPtrArray) forks = forks_choose(request->sources, loops);
    for (guint i = forks->len; i-- > 0;)
        if (only_named && !is_named(request, forks->pdata[i]))
            g_ptr_array_remove_index(forks, i);
    if (!forks->len)
        return true;
    g_auto(Bench) bench = {0};
    if (!prepare(&bench, request, forks, error) || (bench.forks->len && !profile(&bench, request, loops, error)))
        return false;
    return !bench.forks->len || (bench_analyse(&bench, error) && conclude(&bench, request, loops, error));
}
