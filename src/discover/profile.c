#include "discover/profile.h"

#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"
#include "discover/instrumented.h"
#include "ir/debug.h"
#include "ir/instrument.h"
#include "ir/profile.h"

static bool run_profiled(Project *project, const Reference *reference, const Build *build, guint index, GError **error)
{
    const Workload *workload = project_workloads(project)->pdata[index];
    progress_status("profiling %s", workload->name);
    double timeout = 20 * reference_seconds(reference, index) + 30; // only a hang takes this long
    g_autoptr(ProcessResult) result = instrumented_run(project, reference, build, index, timeout, error);
    if (!result)
        return false;
    if (result->end == PROCESS_EXITED)
        return true;
    g_autofree char *end = process_describe_end(result);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                "built with %s for profiling, the program %s on the workload '%s'. It may rely on undefined behaviour; "
                "-fsanitize=address,undefined can show where",
                HEDDLE_CLANG, end, workload->name);
    return false;
}

GPtrArray *profile_loops(Project *project, const Reference *reference, const IrModule *module, GError **error)
{
    g_autofree char *directory = instrumented_directory(project, error);
    g_autoptr(Profiler) profiler = directory ? profiler_new(module, directory, error) : NULL;
    const Build *build = profiler ? project_link(project, (const char *const *)profiler->link->pdata, error) : NULL;
    if (!build)
        return NULL;
    for (guint i = 0; i < reference_count(reference); i++)
        if (!run_profiled(project, reference, build, i, error))
            return NULL;
    return profiler_loops(profiler, reference_total_seconds(reference), error);
}

static void list_loop(const IrModule *module, const CfgLoop *found, GPtrArray *loops, GHashTable *by_place)
{
    Loop *loop = g_hash_table_lookup(by_place, &found->where);
    if (!loop) {
        loop = loop_new(found->where, debug_place_function(module, found->place));
        g_ptr_array_add(loops, loop);
        g_hash_table_insert(by_place, &loop->where, loop);
    }
    Loop *parent = found->parent ? g_hash_table_lookup(by_place, &found->parent->where) : NULL;
    if (parent && parent != loop && !g_ptr_array_find(loop->parents, parent, NULL))
        g_ptr_array_add(loop->parents, parent);
}

static int earlier_first(gconstpointer a, gconstpointer b)
{
    return location_compare((*(Loop *const *)a)->where, (*(Loop *const *)b)->where);
}

GPtrArray *profile_list_loops(const IrModule *module)
{
    GPtrArray *loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_free);
    g_autoptr(GHashTable) by_place = g_hash_table_new(location_hash, location_key_equal);
    EACH_FUNCTION (function, module) {
        if (LLVMIsDeclaration(function))
            continue;
        g_autoptr(Cfg) cfg = cfg_new(module, function);
        EACH (CfgLoop, loop, cfg->loops)
            if (instrument_is_project_loop(loop))
                list_loop(module, loop, loops, by_place);
    }
    g_ptr_array_sort(loops, earlier_first);
    return loops;
}
