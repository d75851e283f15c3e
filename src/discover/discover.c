#include "discover/discover.h"

#include "base/each.h"
#include "base/progress.h"
#include "discover/explain.h"
#include "discover/merge.h"
#include "discover/profile.h"
#include "discover/trace.h"
#include "ir/study.h"
#include "project/project.h"
#include "trial/reference.h"

// Below this share, even a group of such loops gains nothing that could be measured.
#define LEAST_SHARE 0.002

enum { DRIVER_MOST_TRIPS = 2000, DRIVER_FEWEST_LOOPS = 4, DRIVER_FEWEST_ACCESSES = 400 };

// One copy of a loop on its way through.
typedef struct {
    Study *study;
    Loop *proof;            // what proof alone says
    const LoopTrace *trace; // NULL if it was not traced, or never ran
    bool needs_trace;
} Copy;

// The copies of some loops in one build of the program.
typedef struct {
    Program *program;
    GPtrArray *copies;
    Trace *trace;
} Analysis;

static void copy_free(Copy *copy)
{
    study_free(copy->study);
    loop_free(copy->proof);
    g_free(copy);
}

static void analysis_free(Analysis *analysis)
{
    g_ptr_array_unref(analysis->copies);
    if (analysis->trace)
        trace_free(analysis->trace);
    program_free(analysis->program);
    g_free(analysis);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

static IrModule *load_module(Project *project, GError **error)
{
    const GPtrArray *bitcode = project_bitcode(project, error);
    return bitcode ? ir_module_load(bitcode, project_source_root(project), error) : NULL;
}

// Whether an array's elements are really shared, and how densely, shows only in a trace.
static bool needs_trace(const Loop *proof)
{
    EACH (Storage, storage, proof->storage)
        if (storage->role == ROLE_REDUCTION && (!path_in_place(storage->path) || g_strrstr(storage->name, "[]")))
            return true;
    return proof->analysed && !pattern_is_parallel(proof->pattern);
}

// A time-step loop is ordered, and runs the loops that matter a few times over. Tracing all that it touches would
// cost much and show nothing new.
static bool is_driver(const GPtrArray *loops, const Copy *copy)
{
    const Loop *loop = loops_find(loops, copy->proof->where);
    guint children = 0;
    EACH (Loop, inner, loops)
        children += g_ptr_array_find(inner->parents, loop, NULL) ? 1 : 0;
    if (copy->proof->pattern < PATTERN_PIPELINE || loop->iterations > DRIVER_MOST_TRIPS ||
        children < DRIVER_FEWEST_LOOPS)
        return false;
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    study_watch(copy->study, watched, false);
    return g_hash_table_size(watched) >= DRIVER_FEWEST_ACCESSES;
}

static Analysis *analyse(const IrModule *module, const GPtrArray *loops, GError **error)
{
    Program *program = program_new(module, loops, error);
    if (!program)
        return NULL;
    Analysis *analysis = g_new(Analysis, 1);
    *analysis = (Analysis){program, g_ptr_array_new_with_free_func((GDestroyNotify)copy_free), NULL};
    EACH (LoopCopy, place, program->copies) {
        Copy *copy = g_new0(Copy, 1);
        copy->study = study_new(program, place);
        copy->proof = study_conclude(copy->study, DETECTOR_STATIC, NULL);
        copy->needs_trace = needs_trace(copy->proof) && !is_driver(loops, copy);
        g_ptr_array_add(analysis->copies, copy);
    }
    return analysis;
}

static bool trace_copies(Analysis *analysis, Project *project, const Reference *reference,
                         const DiscoverRequest *request, GError **error)
{
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    EACH (Copy, copy, analysis->copies) {
        if (!copy->proof->analysed || (!copy->needs_trace && !request->trace_all))
            continue;
        g_ptr_array_add(loops, study_copy(copy->study)->loop);
        study_watch(copy->study, watched, request->trace_all);
    }
    if (!loops->len)
        return true;
    TraceRequest wanted = {analysis->program->module, loops, watched, request->seconds};
    if (!(analysis->trace = trace_loops(project, reference, &wanted, error)))
        return false;
    EACH (Copy, copy, analysis->copies) {
        const CfgLoop *loop = study_copy(copy->study)->loop;
        const LoopTrace *trace = g_ptr_array_find(loops, loop, NULL) ? trace_loop(analysis->trace, loop) : NULL;
        copy->trace = trace && trace->iterations > 1 ? trace : NULL;
    }
    return true;
}

static void merge_traced(Loop *loop, const Copy *copy, bool first)
{
    g_autoptr(Loop) both = study_conclude(copy->study, DETECTOR_BOTH, copy->trace);
    g_autoptr(Loop) seen = study_conclude(copy->study, DETECTOR_DYNAMIC, copy->trace);
    merge_copy(loop, both);
    loop->dynamic_pattern = first ? seen->pattern : merge_patterns(loop->dynamic_pattern, seen->pattern);
}

static GPtrArray *copies_of(const Analysis *analysis, const Loop *loop)
{
    GPtrArray *copies = g_ptr_array_new();
    EACH (Copy, copy, analysis->copies)
        if (location_equal(copy->proof->where, loop->where))
            g_ptr_array_add(copies, copy);
    return copies;
}

// `traced` is the analysis that has the traces: `own` itself, or that of a smaller build.
static void conclude(Loop *loop, const Analysis *own, const Analysis *traced)
{
    g_autoptr(GPtrArray) copies = copies_of(own, loop), witnesses = copies_of(traced, loop);
    EACH (Copy, copy, copies) {
        if (!copy->proof->analysed) {
            loop_add_reason(loop, reason_new(loop->where, NULL, "the loop and its callees are too large to analyse"));
            return;
        }
        loop->static_pattern =
            copy_index ? merge_patterns(loop->static_pattern, copy->proof->pattern) : copy->proof->pattern;
    }
    EACH (Copy, copy, witnesses)
        if (copy->trace)
            merge_traced(loop, copy, !loop->analysed);
    if (own != traced && copies->len)
        merge_take_sizes(loop, ((Copy *)copies->pdata[0])->proof);
    EACH (Copy, copy, copies)
        if (!copy->trace && !copy->needs_trace)
            merge_copy(loop, copy->proof);
    bool known = loop->analysed;
    EACH (Copy, copy, copies)
        if (!copy->trace && copy->needs_trace)
            (known ? merge_untried_copy : merge_copy)(loop, copy->proof);
    if (loop->analysed)
        explain_loop(loop);
    else
        loop_add_reason(loop, reason_new(loop->where, NULL, "nothing leads to a second iteration of this loop"));
}

static GPtrArray *choose_loops(const GPtrArray *loops, const DiscoverRequest *request)
{
    GPtrArray *chosen = g_ptr_array_new();
    EACH (Loop, loop, loops)
        if (request->all || request->static_only || loop->share >= LEAST_SHARE)
            g_ptr_array_add(chosen, loop);
    return chosen;
}

// Traces the build that --trace-build and --trace-run describe.
static Analysis *trace_small_build(const Options *options, const GPtrArray *loops, const DiscoverRequest *request,
                                   GError **error)
{
    g_autoptr(Project) project = project_open_for_tracing(options, error);
    g_autoptr(Reference) reference = project ? reference_survey(project, project_original(project), error) : NULL;
    g_autoptr(IrModule) module = reference ? load_module(project, error) : NULL;
    g_autoptr(Analysis) analysis = module ? analyse(module, loops, error) : NULL;
    if (!analysis || !trace_copies(analysis, project, reference, request, error))
        return NULL;
    return g_steal_pointer(&analysis);
}

GPtrArray *discover_loops(Project *project, const Reference *reference, const DiscoverRequest *request, GError **error)
{
    g_autoptr(IrModule) module = load_module(project, error);
    if (!module)
        return NULL;
    g_autoptr(GPtrArray) loops =
        request->static_only ? profile_list_loops(module) : profile_loops(project, reference, module, error);
    if (!loops)
        return NULL;
    g_autoptr(GPtrArray) chosen = choose_loops(loops, request);
    progress_status("analysing %u loops", chosen->len);
    g_autoptr(Analysis) analysis = analyse(module, chosen, error), small = NULL;
    if (!analysis)
        return NULL;
    if (!request->static_only && project_has_trace_size(project_options(project))) {
        if (!(small = trace_small_build(project_options(project), chosen, request, error)))
            return NULL;
    } else if (!request->static_only && !trace_copies(analysis, project, reference, request, error)) {
        return NULL;
    }
    EACH (Loop, loop, chosen)
        conclude(loop, analysis, small ? small : analysis);
    return g_steal_pointer(&loops);
}
