#include "discover/discover.h"

#include "base/each.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "discover/analysis.h"
#include "discover/explain.h"
#include "discover/merge.h"
#include "discover/nests.h"
#include "discover/profile.h"
#include "discover/trace.h"
#include "project/project.h"
#include "trial/reference.h"

static IrModule *load_module(Project *project, GError **error)
{
    const GPtrArray *bitcode = project_bitcode(project, error);
    return bitcode ? ir_module_load(bitcode, project_source_root(project), error) : NULL;
}

static bool trace_copies(Analysis *analysis, Project *project, const Reference *reference,
                         const DiscoverRequest *request, GError **error)
{
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    analysis_plan_trace(analysis, request->trace_all, loops, watched);
    if (!loops->len)
        return true;
    TraceRequest wanted = {analysis->program->module, loops, watched, request->seconds, 0};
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
            loop_add_reason(loop, reason_new(loop->where, NULL,
                                             "the loop and its callees are too large or too deeply nested to analyse"));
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
    nests_describe(loop, copies);
}

// Traces the build that --trace-build and --trace-run describe.
static Analysis *trace_small_build(const Options *options, const GPtrArray *loops, const DiscoverRequest *request,
                                   GError **error)
{
    g_autoptr(Project) project = project_open_for_tracing(options, error);
    g_autoptr(Reference) reference = project ? reference_survey(project, project_original(project), error) : NULL;
    g_autoptr(IrModule) module = reference ? load_module(project, error) : NULL;
    g_autoptr(Analysis) analysis = module ? analysis_new(module, loops, error) : NULL;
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
    g_autoptr(GPtrArray) chosen = analysis_choose(loops, request->all || request->static_only);
    progress_status("analysing %u loops", chosen->len);
    g_autoptr(Analysis) analysis = analysis_new(module, chosen, error), small = NULL;
    if (!analysis)
        return NULL;
    if (!request->static_only && project_has_trace_size(project_options(project))) {
        if (!(small = trace_small_build(project_options(project), chosen, request, error)))
            return NULL;
    } else if (!request->static_only && !trace_copies(analysis, project, reference, request, error)) {
        return NULL;
    }
    EACH (Loop, loop, chosen) {
        if (!interrupt_check(error))
            return NULL;
        conclude(loop, analysis, small ? small : analysis);
    }
    return g_steal_pointer(&loops);
}
