#include "search/counting.h"

#include "base/each.h"
#include "base/strings.h"
#include "discover/instrumented.h"
#include "model/distillation.h"

// A run may take this many times the original's time, and these seconds more.
#define SLOWDOWN 10
#define SPARE_SECONDS 5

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
    g_autoptr(GPtrArray) environment = strings_new();
    strings_add_all(environment, reference_environment(survey->reference));
    // A fixed strip keeps a busy machine from making the loop back off.
    strings_add_all(environment, ARGV("HEDDLE_STRIP=64", "OMP_NUM_THREADS=2"));
    g_ptr_array_add(environment, g_strconcat(DISTILLATION_LOG "=", path, NULL));
    EACH (const Workload, workload, project_workloads(survey->project)) {
        g_autoptr(Stage) stage = stage_new(survey->project, build, workload, error);
        if (!stage)
            return false;
        Process process = stage_process(stage);
        process.environment = strings_vector(environment);
        process.timeout = SPARE_SECONDS + SLOWDOWN * reference_seconds(survey->reference, workload_index);
        g_autoptr(ProcessResult) result = stage_run(stage, &process, error);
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
