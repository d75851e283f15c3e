#include "search/counting.h"

#include "base/each.h"
#include "base/strings.h"
#include "discover/instrumented.h"
#include "model/distillation.h"
#include "search/training.h"

// A run may take this many times the original's time.
#define SLOWDOWN 10

bool counting_is_due(const Survey *survey, const Plan *plan)
{
    EACH (const LoopPlan, loop, plan->loops)
        if (loop_plan_find(loop, DISTILLATION_MOVE) &&
            !g_ptr_array_find(survey->counted, loops_find(survey->moves.loops, loop->where), NULL))
            return true;
    return false;
}

bool counting_run(Survey *survey, const Plan *plan, const Build *build, GError **error)
{
    g_autofree char *directory = instrumented_directory(survey->project, error);
    if (!directory)
        return false;
    g_autofree char *path = g_build_filename(directory, "counts", NULL), *text = NULL;
    g_autofree char *log = g_strconcat(DISTILLATION_LOG "=", path, NULL);
    for (guint i = 0; i < project_workloads(survey->project)->len; i++) {
        // A fixed strip keeps a busy machine from making the loop back off.
        g_autoptr(ProcessResult) result =
            training_run_workload(survey, build, i, ARGV("HEDDLE_STRIP=64", "OMP_NUM_THREADS=2", log), SLOWDOWN, error);
        if (!result)
            return false;
    }
    if (g_file_get_contents(path, &text, NULL, NULL))
        g_string_append_printf(survey->counts, "\n%s", text);
    EACH (const LoopPlan, loop, plan->loops)
        if (loop_plan_find(loop, DISTILLATION_MOVE))
            g_ptr_array_add(survey->counted, loops_find(survey->moves.loops, loop->where));
    return true;
}

bool counting_revise(const Survey *survey, Plan **plan)
{
    Plan *revised = distillation_revise(*plan, survey->counts->str);
    if (revised) {
        plan_free(*plan);
        *plan = revised;
    }
    return revised != NULL;
}
