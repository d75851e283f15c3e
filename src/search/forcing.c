#include "search/forcing.h"

#include "base/each.h"
#include "base/error.h"
#include "search/adviser.h"
#include "search/steering.h"

GArray *forcing_parse(const Options *options, GError **error)
{
    g_autoptr(GArray) forces = g_array_new(FALSE, TRUE, sizeof(Force));
    EACH (const char, text, options->force) {
        if (adviser_is_forced(text))
            continue;
        g_array_set_size(forces, forces->len + 1);
        if (!force_parse(text, &g_array_index(forces, Force, forces->len - 1), error))
            return NULL;
    }
    return g_steal_pointer(&forces);
}

static void forced_loop_clear(ForcedLoop *forced)
{
    loop_plan_free(forced->plan);
}

static GArray *forced_loops_new(void)
{
    GArray *forced = g_array_new(FALSE, FALSE, sizeof(ForcedLoop));
    g_array_set_clear_func(forced, (GDestroyNotify)forced_loop_clear);
    return forced;
}

static void add_reasons_to_error(const Survey *survey, Loop *loop, GError **error)
{
    loop_spell_reasons(loop, sources_spell, survey->moves.sources);
    GString *message = g_string_new((*error)->message);
    EACH (const Reason, reason, loop->reasons) {
        g_autofree char *place = location_text(reason->where);
        if (!strstr(message->str, reason->message))
            g_string_append_printf(message, "\n%s: note: %s", place, reason->message);
    }
    g_free((*error)->message);
    (*error)->message = g_string_free(message, FALSE);
}

static bool check_unnested(const Loop *loop, const GPtrArray *others, GError **error)
{
    EACH (const Loop, other, others) {
        if (loop_inside(loop, other)) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                        "--force: the loop at %s:%u runs inside the one at %s:%u, and parallel loops are never nested",
                        loop->where.file, loop->where.line, other->where.file, other->where.line);
            return false;
        }
    }
    return true;
}

GArray *forcing_plan(const Survey *survey, const GArray *forces, GError **error)
{
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    for (guint i = 0; i < forces->len; i++) {
        Loop *loop = survey_find_loop(survey, g_array_index(forces, Force, i).where, "--force", error);
        if (!loop || !steering_check_forced(project_options(survey->project), loop->where, error))
            return NULL;
        if (!g_ptr_array_find(loops, loop, NULL))
            g_ptr_array_add(loops, loop);
    }
    g_autoptr(GArray) forced = forced_loops_new();
    EACH (Loop, loop, loops) {
        if (!check_unnested(loop, loops, error))
            return NULL;
        ForcedLoop one = {0};
        GError *refusal = NULL;
        if (!(one.plan = moves_force(&survey->moves, loop, forces, &one.evidence, &refusal))) {
            add_reasons_to_error(survey, loop, &refusal);
            g_propagate_error(error, refusal);
            return NULL;
        }
        g_array_append_val(forced, one);
    }
    return g_steal_pointer(&forced);
}

GArray *forcing_repeat(const Survey *survey, const Plan *plan, GError **error)
{
    g_autoptr(GArray) forced = forced_loops_new();
    EACH (const LoopPlan, given, plan->loops) {
        Loop *loop = loops_find(survey->moves.loops, given->where);
        if (!loop || !loop->analysed) {
            g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED,
                        "the workloads no longer run a loop at %s:%u: run heddle tune again", given->where.file,
                        given->where.line);
            return NULL;
        }
        g_autoptr(GArray) forces = g_array_new(FALSE, FALSE, sizeof(Force));
        for (guint i = 0; i < given->steps->len; i++)
            g_array_append_val(forces, ((Force){given->where, loop_plan_step(given, i)}));
        ForcedLoop one = {0};
        g_autoptr(LoopPlan) offered = moves_force(&survey->moves, loop, forces, &one.evidence, error);
        if (!offered)
            return NULL;
        one.plan = loop_plan_copy(given);
        g_array_append_val(forced, one);
    }
    return g_steal_pointer(&forced);
}
