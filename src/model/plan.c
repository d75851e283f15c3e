#include "model/plan.h"

#include "base/each.h"
#include "base/error.h"

Step step_make(const char *move, const char *subject, const char *argument)
{
    return (Step){g_intern_string(move), g_intern_string(subject), g_intern_string(argument)};
}

bool step_equal(Step a, Step b)
{
    return g_strcmp0(a.move, b.move) == 0 && g_strcmp0(a.subject, b.subject) == 0 &&
           g_strcmp0(a.argument, b.argument) == 0;
}

char *step_text(Step step)
{
    GString *text = g_string_new(step.move);
    if (step.subject)
        g_string_append_printf(text, "(%s)", step.subject);
    if (step.argument)
        g_string_append_printf(text, ":%s", step.argument);
    return g_string_free(text, false);
}

LoopPlan *loop_plan_new(Location where)
{
    LoopPlan *loop = g_new(LoopPlan, 1);
    *loop = (LoopPlan){where, g_array_new(false, false, sizeof(Step))};
    return loop;
}

LoopPlan *loop_plan_copy(const LoopPlan *loop)
{
    LoopPlan *copy = loop_plan_new(loop->where);
    g_array_append_vals(copy->steps, loop->steps->data, loop->steps->len);
    return copy;
}

void loop_plan_free(LoopPlan *loop)
{
    g_array_unref(loop->steps);
    g_free(loop);
}

void loop_plan_add(LoopPlan *loop, Step step)
{
    if (step.move)
        g_array_append_val(loop->steps, step);
}

const Step *loop_plan_find(const LoopPlan *loop, const char *move)
{
    for (guint i = 0; i < loop->steps->len; i++)
        if (g_str_equal(loop_plan_step(loop, i).move, move))
            return &g_array_index(loop->steps, Step, i);
    return NULL;
}

Plan *plan_new(void)
{
    Plan *plan = g_new(Plan, 1);
    plan->loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_plan_free);
    return plan;
}

Plan *plan_copy(const Plan *plan)
{
    Plan *copy = plan_new();
    EACH (LoopPlan, loop, plan->loops)
        g_ptr_array_add(copy->loops, loop_plan_copy(loop));
    return copy;
}

void plan_free(Plan *plan)
{
    g_ptr_array_unref(plan->loops);
    g_free(plan);
}

void plan_set(Plan *plan, LoopPlan *loop)
{
    plan_remove(plan, loop->where);
    gint position = 0;
    EACH (LoopPlan, other, plan->loops)
        position += location_compare(other->where, loop->where) < 0;
    g_ptr_array_insert(plan->loops, position, loop);
}

void plan_remove(Plan *plan, Location where)
{
    g_ptr_array_remove(plan->loops, plan_find(plan, where));
}

LoopPlan *plan_find(const Plan *plan, Location where)
{
    EACH (LoopPlan, loop, plan->loops)
        if (location_equal(loop->where, where))
            return loop;
    return NULL;
}

static int compare_texts(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *plan_key(const Plan *plan)
{
    GString *key = g_string_new(NULL);
    EACH (LoopPlan, loop, plan->loops) {
        g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(g_free);
        for (guint i = 0; i < loop->steps->len; i++)
            g_ptr_array_add(steps, step_text(loop_plan_step(loop, i)));
        g_ptr_array_sort(steps, compare_texts);
        g_autofree char *place = location_text(loop->where);
        g_string_append(key, place);
        EACH (char, step, steps)
            g_string_append_printf(key, " %s", step);
        g_string_append_c(key, '\n');
    }
    return g_string_free(key, false);
}

json_t *plan_to_json(const Plan *plan)
{
    json_t *loops = json_array();
    EACH (LoopPlan, loop, plan->loops) {
        json_t *steps = json_array();
        for (guint i = 0; i < loop->steps->len; i++) {
            Step step = loop_plan_step(loop, i);
            json_array_append_new(steps, json_pack("{s:s, s:s*, s:s*}", "move", step.move, "subject", step.subject,
                                                   "argument", step.argument));
        }
        g_autofree char *file = g_utf8_make_valid(loop->where.file, -1);
        json_array_append_new(loops, json_pack("{s:s, s:i, s:i, s:o}", "file", file, "line", (int)loop->where.line,
                                               "column", (int)loop->where.column, "steps", steps));
    }
    return json_pack("{s:o}", "loops", loops);
}

static LoopPlan *loop_plan_from_json(json_t *json)
{
    const char *file;
    int line, column;
    json_t *steps;
    if (json_unpack(json, "{s:s, s:i, s:i, s:o}", "file", &file, "line", &line, "column", &column, "steps", &steps) ||
        json_array_size(steps) == 0)
        return NULL;
    g_autoptr(LoopPlan) loop = loop_plan_new((Location){g_intern_string(file), (unsigned)line, (unsigned)column});
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const char *move, *subject = NULL, *argument = NULL;
        if (json_unpack(json_array_get(steps, i), "{s:s, s?s, s?s}", "move", &move, "subject", &subject, "argument",
                        &argument))
            return NULL;
        loop_plan_add(loop, step_make(move, subject, argument));
    }
    return g_steal_pointer(&loop);
}

Plan *plan_from_json(const json_t *json, GError **error)
{
    const json_t *loops = json_object_get(json, "loops");
    g_autoptr(Plan) plan = plan_new();
    bool valid = json_is_array(loops);
    for (size_t i = 0; valid && i < json_array_size(loops); i++) {
        LoopPlan *loop = loop_plan_from_json(json_array_get(loops, i));
        valid = loop != NULL;
        if (valid)
            plan_set(plan, loop);
    }
    if (!valid) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the stored plan is damaged; run `heddle tune` again");
        return NULL;
    }
    return g_steal_pointer(&plan);
}
