// A plan says which moves to make on which loops, and on the program as a whole. It is plain data: it can be stored,
// compared and rendered again.
#pragma once

#include "model/location.h"
#include "model/settings.h"

#include <jansson.h>

// Strings are interned, so a Step is copied by assignment.
typedef struct {
    const char *move;
    const char *subject;  // a storage's name, or NULL
    const char *argument; // or NULL
} Step;

typedef struct {
    Location where;
    GArray *steps; // Step; the first is the shape
} LoopPlan;

// A step of a sequential move. It too is copied by assignment.
typedef struct {
    Step step;
    Location where; // the code that it changes; no file if it is about the whole program
    BuildSettings settings;
    const char *edits; // interned JSON, from an outside move; or NULL
} ProgramStep;

typedef struct {
    GPtrArray *loops; // LoopPlan, ordered by place
    GArray *program;  // ProgramStep
} Plan;

Step step_make(const char *move, const char *subject, const char *argument);
bool step_equal(Step a, Step b);
// "move", "move:argument", "move(subject)" or "move(subject):argument"
char *step_text(Step step);

LoopPlan *loop_plan_new(Location where);
LoopPlan *loop_plan_copy(const LoopPlan *loop);
void loop_plan_free(LoopPlan *loop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoopPlan, loop_plan_free)
// A step whose move is NULL is ignored.
void loop_plan_add(LoopPlan *loop, Step step);
// The first step with that move, or NULL.
const Step *loop_plan_find(const LoopPlan *loop, const char *move);

static inline Step loop_plan_step(const LoopPlan *loop, guint index)
{
    return g_array_index(loop->steps, Step, index);
}

Plan *plan_new(void);
Plan *plan_copy(const Plan *plan);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
// Takes `loop`, which replaces any plan for the same place.
void plan_set(Plan *plan, LoopPlan *loop);
void plan_remove(Plan *plan, Location where);
LoopPlan *plan_find(const Plan *plan, Location where);
bool plan_is_empty(const Plan *plan);
// Whether it has program steps and no parallel loop.
bool plan_is_sequential(const Plan *plan);

static inline ProgramStep plan_program_step(const Plan *plan, guint index)
{
    return g_array_index(plan->program, ProgramStep, index);
}

// Whether a program step is of that move.
bool plan_uses(const Plan *plan, const char *move);
// Takes out the program steps of that move.
void plan_drop_move(Plan *plan, const char *move);
// What the program steps ask of the build. moves_settings adds what the loops' moves ask.
BuildSettings plan_settings(const Plan *plan);
// Equal for plans that have the same steps, in whatever order.
char *plan_key(const Plan *plan);

json_t *plan_to_json(const Plan *plan);
Plan *plan_from_json(const json_t *json, GError **error);
