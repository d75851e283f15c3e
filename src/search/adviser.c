#include "search/adviser.h"

#include "base/each.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "search/probing.h"

typedef struct {
    Adviser adviser; // first
    SequentialMoves *moves;
    const Survey *survey;
    BuildFacts build;
    Readings *readings; // NULL until the probes have run
    const Plan *given;  // for adviser_repeat
    GPtrArray *given_names;
} Consultant;

bool adviser_is_forced(const char *text)
{
    return !strchr(text, '=');
}

// Without readings the moves that need none can still be tried.
static bool take_readings(Consultant *consultant, GError **error)
{
    unsigned kinds = 0;
    EACH (const char, name, consultant->adviser.names)
        kinds |= sequential_need(consultant->moves, name).probes;
    consultant->build = probing_build_facts(consultant->survey);
    g_autoptr(GError) failure = NULL;
    if (kinds) {
        progress_status("running the workloads with probes");
        consultant->readings = probing_measure(consultant->survey, kinds, &failure);
    }
    if (!consultant->readings)
        consultant->readings = readings_new();
    if (!interrupt_check(error))
        return false;
    if (failure)
        progress_warn("the probes gave no readings: %s", failure->message);
    return true;
}

static Need need(Adviser *adviser, const char *name)
{
    return sequential_need(((Consultant *)adviser)->moves, name);
}

static GPtrArray *propose(Adviser *adviser, const char *name, const Plan *plan, char **why, GError **error)
{
    Consultant *consultant = (Consultant *)adviser;
    if (!consultant->readings && !take_readings(consultant, error))
        return NULL;
    Situation situation = {&consultant->survey->moves, &consultant->build, consultant->readings, plan};
    return sequential_propose(consultant->moves, name, &situation, why);
}

Adviser *adviser_new(const Options *options, GError **error)
{
    g_autoptr(GString) forced = g_string_new(NULL);
    EACH (const char, text, options->force)
        if (adviser_is_forced(text))
            g_string_append_printf(forced, "%s%s", forced->len ? "," : "", text);
    if (options->force->len && options->with) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                            "--force makes one plan and searches no further, so it cannot go with --with; "
                            "name a sequential move as in --force specialize");
        return NULL;
    }
    SequentialMoves *moves = sequential_moves_new(forced->len ? forced->str : options->with, options->directory, error);
    if (!moves)
        return NULL;
    Consultant *consultant = g_new(Consultant, 1);
    *consultant = (Consultant){.adviser = {sequential_names(moves), need, propose}, .moves = moves};
    return &consultant->adviser;
}

static Need need_nothing(G_GNUC_UNUSED Adviser *adviser, G_GNUC_UNUSED const char *name)
{
    return (Need){0};
}

// A plan does not keep the evidence for its steps, so they rest on the trials that follow.
static GPtrArray *propose_again(Adviser *adviser, const char *name, G_GNUC_UNUSED const Plan *plan,
                                G_GNUC_UNUSED char **why, G_GNUC_UNUSED GError **error)
{
    const Plan *given = ((Consultant *)adviser)->given;
    Proposal *proposal = g_new(Proposal, 1);
    *proposal = (Proposal){name, g_array_new(false, false, sizeof(ProgramStep)), 0, EVIDENCE_TESTED};
    for (guint i = 0; i < given->program->len; i++)
        if (plan_program_step(given, i).step.move == name)
            g_array_append_vals(proposal->steps, &g_array_index(given->program, ProgramStep, i), 1);
    GPtrArray *proposals = g_ptr_array_new_with_free_func((GDestroyNotify)proposal_free);
    g_ptr_array_add(proposals, proposal);
    return proposals;
}

Adviser *adviser_repeat(const Plan *plan)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < plan->program->len; i++)
        if (!g_ptr_array_find(names, plan_program_step(plan, i).step.move, NULL))
            g_ptr_array_add(names, (gpointer)plan_program_step(plan, i).step.move);
    Consultant *consultant = g_new(Consultant, 1);
    *consultant = (Consultant){.adviser = {names, need_nothing, propose_again}, .given = plan, .given_names = names};
    return &consultant->adviser;
}

void adviser_free(Adviser *adviser)
{
    Consultant *consultant = (Consultant *)adviser;
    sequential_moves_free(consultant->moves);
    readings_free(consultant->readings);
    g_clear_pointer(&consultant->given_names, g_ptr_array_unref);
    g_free(consultant);
}

void adviser_attach(Adviser *adviser, const Survey *survey)
{
    ((Consultant *)adviser)->survey = survey;
}
