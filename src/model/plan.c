#include "model/plan.h"

#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "model/loop_json.h"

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
    plan->program = g_array_new(false, false, sizeof(ProgramStep));
    return plan;
}

Plan *plan_copy(const Plan *plan)
{
    Plan *copy = plan_new();
    EACH (LoopPlan, loop, plan->loops)
        g_ptr_array_add(copy->loops, loop_plan_copy(loop));
    g_array_append_vals(copy->program, plan->program->data, plan->program->len);
    return copy;
}

void plan_free(Plan *plan)
{
    g_ptr_array_unref(plan->loops);
    g_array_unref(plan->program);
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

bool plan_is_empty(const Plan *plan)
{
    return plan->loops->len == 0 && plan->program->len == 0;
}

bool plan_is_sequential(const Plan *plan)
{
    return plan->loops->len == 0 && plan->program->len > 0;
}

bool plan_uses(const Plan *plan, const char *move)
{
    for (guint i = 0; i < plan->program->len; i++)
        if (g_str_equal(plan_program_step(plan, i).step.move, move))
            return true;
    return false;
}

void plan_drop_move(Plan *plan, const char *move)
{
    for (guint i = plan->program->len; i-- > 0;)
        if (g_str_equal(plan_program_step(plan, i).step.move, move))
            g_array_remove_index(plan->program, i);
}

BuildSettings plan_settings(const Plan *plan)
{
    BuildSettings settings = {0};
    for (guint i = 0; i < plan->program->len; i++)
        settings = settings_join(settings, plan_program_step(plan, i).settings);
    return settings;
}

static json_t *program_step_to_json(ProgramStep step)
{
    json_t *json = step.where.file ? location_json(step.where) : json_object();
    json_object_update_new(json, json_pack("{s:s, s:o*, s:s*, s:o*, s:o*}", "move", step.step.move, "subject",
                                           step.step.subject ? text_json(step.step.subject) : NULL, "argument",
                                           step.step.argument, "build",
                                           settings_empty(step.settings) ? NULL : settings_to_json(step.settings),
                                           "edits", step.edits ? json_loads(step.edits, 0, NULL) : NULL));
    return json;
}

static bool add_program_step_from_json(Plan *plan, json_t *json)
{
    const char *move, *subject = NULL, *argument = NULL, *file = NULL;
    int line = 0, column = 0;
    json_t *build = NULL, *edits = NULL;
    ProgramStep step = {0};
    if (json_unpack(json, "{s:s, s?s, s?s, s?s, s?i, s?i, s?o, s?o}", "move", &move, "subject", &subject, "argument",
                    &argument, "file", &file, "line", &line, "column", &column, "build", &build, "edits", &edits) ||
        !settings_from_json(build, &step.settings))
        return false;
    g_autofree char *text = edits ? json_dumps(edits, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    step.step = step_make(move, subject, argument);
    step.where = (Location){g_intern_string(file), (unsigned)line, (unsigned)column};
    step.edits = g_intern_string(text);
    g_array_append_val(plan->program, step);
    return true;
}

static void append_program_key(GString *key, const Plan *plan)
{
    g_autoptr(GPtrArray) steps = strings_new();
    for (guint i = 0; i < plan->program->len; i++) {
        json_t *json = program_step_to_json(plan_program_step(plan, i));
        g_ptr_array_add(steps, json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS));
        json_decref(json);
    }
    strings_sort(steps);
    EACH (char, step, steps)
        g_string_append_printf(key, "%s\n", step);
}

char *plan_key(const Plan *plan)
{
    GString *key = g_string_new(NULL);
    EACH (LoopPlan, loop, plan->loops) {
        g_autoptr(GPtrArray) steps = strings_new();
        for (guint i = 0; i < loop->steps->len; i++)
            g_ptr_array_add(steps, step_text(loop_plan_step(loop, i)));
        strings_sort(steps);
        g_autofree char *place = location_text(loop->where);
        g_string_append(key, place);
        EACH (char, step, steps)
            g_string_append_printf(key, " %s", step);
        g_string_append_c(key, '\n');
    }
    append_program_key(key, plan);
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
    json_t *program = plan->program->len ? json_array() : NULL;
    for (guint i = 0; i < plan->program->len; i++)
        json_array_append_new(program, program_step_to_json(plan_program_step(plan, i)));
    return json_pack("{s:o, s:o*}", "loops", loops, "program", program);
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
    const json_t *program = json_object_get(json, "program");
    for (size_t i = 0; valid && i < json_array_size(program); i++)
        valid = add_program_step_from_json(plan, json_array_get(program, i));
    if (!valid) {
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "the stored plan is damaged; run `heddle tune` again");
        return NULL;
    }
    return g_steal_pointer(&plan);
}
