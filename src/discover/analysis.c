#include "discover/analysis.h"

#include "base/each.h"
#include "base/interrupt.h"

// Below this share, even a group of such loops gains nothing that could be measured.
#define LEAST_SHARE 0.002

enum { DRIVER_MOST_TRIPS = 2000, DRIVER_FEWEST_LOOPS = 4, DRIVER_FEWEST_ACCESSES = 400 };

static void copy_free(Copy *copy)
{
    study_free(copy->study);
    loop_free(copy->proof);
    g_free(copy);
}

void analysis_free(Analysis *analysis)
{
    g_ptr_array_unref(analysis->copies);
    if (analysis->trace)
        trace_free(analysis->trace);
    program_free(analysis->program);
    g_free(analysis);
}

GPtrArray *analysis_choose(const GPtrArray *loops, bool all)
{
    GPtrArray *chosen = g_ptr_array_new();
    EACH (Loop, loop, loops)
        if (all || loop->share >= LEAST_SHARE)
            g_ptr_array_add(chosen, loop);
    return chosen;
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

Analysis *analysis_new(const IrModule *module, const GPtrArray *loops, GError **error)
{
    Program *program = program_new(module, loops, error);
    if (!program)
        return NULL;
    g_autoptr(Analysis) analysis = g_new(Analysis, 1);
    *analysis = (Analysis){program, g_ptr_array_new_with_free_func((GDestroyNotify)copy_free), NULL};
    EACH (LoopCopy, place, program->copies) {
        if (!interrupt_check(error))
            return NULL;
        Copy *copy = g_new0(Copy, 1);
        copy->study = study_new(program, place);
        copy->proof = study_conclude(copy->study, DETECTOR_STATIC, NULL);
        copy->needs_trace = needs_trace(copy->proof) && !is_driver(loops, copy);
        g_ptr_array_add(analysis->copies, copy);
    }
    return g_steal_pointer(&analysis);
}

void analysis_plan_trace(const Analysis *analysis, bool all, GPtrArray *loops, GHashTable *watched)
{
    EACH (Copy, copy, analysis->copies) {
        if (!copy->proof->analysed || (!copy->needs_trace && !all))
            continue;
        g_ptr_array_add(loops, study_copy(copy->study)->loop);
        study_watch(copy->study, watched, all);
    }
}
