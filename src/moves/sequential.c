// The table of sequential moves.
#include "moves/sequential_move.h"

#include "base/each.h"
#include "base/error.h"

// In the order of trying: edits first, then the compiler, then its flags. A profile must be of the final code, so
// outside moves come before the last.
static const SequentialMove *const table[] = {&sequential_specialize, &sequential_allocator, &sequential_polyhedral,
                                              &sequential_flags, &sequential_pgo};

struct SequentialMoves {
    GPtrArray *moves;   // SequentialMove, borrowed
    GPtrArray *outside; // SequentialMove
    GPtrArray *names;
};

void proposal_free(Proposal *proposal)
{
    g_array_unref(proposal->steps);
    g_free(proposal);
}

Plan *proposal_apply(const Proposal *proposal, const Plan *plan)
{
    Plan *copy = plan_copy(plan);
    plan_drop_move(copy, proposal->move);
    g_array_append_vals(copy->program, proposal->steps->data, proposal->steps->len);
    return copy;
}

Proposal *proposals_add(GPtrArray *proposals, const SequentialMove *move, double gain, Evidence evidence)
{
    Proposal *proposal = g_new(Proposal, 1);
    *proposal = (Proposal){g_intern_string(move->name), g_array_new(false, false, sizeof(ProgramStep)), gain, evidence};
    g_ptr_array_add(proposals, proposal);
    return proposal;
}

void proposals_add_settings(GPtrArray *proposals, const SequentialMove *move, double gain, Evidence evidence,
                            BuildSettings settings)
{
    ProgramStep step = {.step = step_make(move->name, NULL, NULL), .settings = settings};
    step.settings.flags = g_intern_string(settings.flags);
    step.settings.libraries = g_intern_string(settings.libraries);
    g_array_append_val(proposals_add(proposals, move, gain, evidence)->steps, step);
}

bool situation_has_flag(const Situation *situation, const char *pattern)
{
    g_autofree char *anchored = g_strdup_printf("(^| )(%s)", pattern);
    return g_regex_match_simple(anchored, situation->build->flags, G_REGEX_RAW, 0);
}

double situation_rate(const Situation *situation, const Reading *reading)
{
    return reading && situation->readings->seconds > 0 ? (double)reading->count / situation->readings->seconds : 0;
}

static const SequentialMove *find_move(const GPtrArray *moves, const char *name)
{
    EACH (const SequentialMove, move, moves)
        if (g_str_equal(move->name, name))
            return move;
    return NULL;
}

static bool is_built_in(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
        if (g_str_equal(table[i]->name, name))
            return true;
    return false;
}

static bool add_outside(SequentialMoves *moves, const char *word, const char *directory, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(word, directory);
    SequentialMove *move = outside_move_new(path, error);
    if (!move)
        return false;
    bool taken = is_built_in(move->name) || move_find(move->name) || find_move(moves->outside, move->name);
    if (taken)
        g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE, "--with: %s calls itself '%s', which names another move",
                    word, move->name);
    g_ptr_array_add(moves->outside, move);
    return !taken;
}

static bool refuse_name(const char *word, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
        g_string_append_printf(names, "%s, ", table[i]->name);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                "there is no sequential move '%s'; --with takes %sall, none, and paths of outside moves such as ./move",
                word, names->str);
    return false;
}

SequentialMoves *sequential_moves_new(const char *list, const char *directory, GError **error)
{
    g_autoptr(SequentialMoves) moves = g_new(SequentialMoves, 1);
    *moves = (SequentialMoves){g_ptr_array_new(), g_ptr_array_new_with_free_func((GDestroyNotify)outside_move_free),
                               g_ptr_array_new()};
    g_auto(GStrv) words = g_strsplit(list ? list : "", ",", -1);
    for (GStrv word = words; *word; word++) {
        g_strstrip(*word);
        if (g_str_equal(*word, "all") || g_str_equal(*word, "none") || is_built_in(*word))
            continue;
        if (!(strchr(*word, '/') ? add_outside(moves, *word, directory, error) : refuse_name(*word, error)))
            return NULL;
    }
    for (gsize i = 0; i < G_N_ELEMENTS(table); i++) {
        if (i + 1 == G_N_ELEMENTS(table))
            g_ptr_array_extend(moves->moves, moves->outside, NULL, NULL);
        if (g_strv_contains((const char *const *)words, "all") ||
            g_strv_contains((const char *const *)words, table[i]->name))
            g_ptr_array_add(moves->moves, (gpointer)table[i]);
    }
    EACH (const SequentialMove, move, moves->moves)
        g_ptr_array_add(moves->names, (gpointer)g_intern_string(move->name));
    return g_steal_pointer(&moves);
}

void sequential_moves_free(SequentialMoves *moves)
{
    if (!moves)
        return;
    g_ptr_array_unref(moves->moves);
    g_ptr_array_unref(moves->outside);
    g_ptr_array_unref(moves->names);
    g_free(moves);
}

const GPtrArray *sequential_names(const SequentialMoves *moves)
{
    return moves->names;
}

Need sequential_need(const SequentialMoves *moves, const char *name)
{
    return find_move(moves->moves, name)->need;
}

static int compare_gains(gconstpointer a, gconstpointer b)
{
    double first = (*(Proposal *const *)a)->gain, second = (*(Proposal *const *)b)->gain;
    return (first < second) - (first > second);
}

GPtrArray *sequential_propose(const SequentialMoves *moves, const char *name, const Situation *situation, char **why)
{
    const SequentialMove *move = find_move(moves->moves, name);
    GPtrArray *proposals = g_ptr_array_new_with_free_func((GDestroyNotify)proposal_free);
    g_autofree char *reason = move->propose(move, situation, proposals);
    for (guint i = proposals->len; i-- > 0;) {
        Evidence evidence = ((Proposal *)proposals->pdata[i])->evidence;
        if (evidence < situation->context->evidence) {
            g_free(reason);
            reason = g_strdup_printf("its evidence is only `%s`, which --evidence rules out", evidence_name(evidence));
            g_ptr_array_remove_index(proposals, i);
        }
    }
    g_ptr_array_sort(proposals, compare_gains);
    if (why && !proposals->len)
        *why = g_steal_pointer(&reason);
    return proposals;
}

static void describe_step(GString *text, ProgramStep step, const ProgramStep *previous)
{
    bool same_place = previous && step.where.file && location_equal(step.where, previous->where);
    g_string_append(text, !previous ? "" : same_place ? ", " : "; ");
    if (step.where.file && !same_place)
        g_string_append_printf(text, "%s:%u for ", step.where.file, step.where.line);
    if (step.step.subject)
        g_string_append_printf(text, step.step.argument ? "`%s` = %s" : "%s", step.step.subject, step.step.argument);
    else if (step.settings.profile_guided)
        g_string_append(text, "built with a profile of the workloads");
    else
        g_string_append_printf(text, "%s%s%s%s", step.settings.toolchain ? HEDDLE_CLANG " " : "",
                               step.settings.flags ? step.settings.flags : "",
                               step.settings.flags && step.settings.libraries ? " " : "",
                               step.settings.libraries ? step.settings.libraries : "");
}

char *sequential_describe(const Plan *plan, const char *name)
{
    GString *text = g_string_new(NULL);
    const ProgramStep *previous = NULL;
    for (guint i = 0; i < plan->program->len; i++) {
        const ProgramStep *step = &g_array_index(plan->program, ProgramStep, i);
        if (g_str_equal(step->step.move, name)) {
            describe_step(text, *step, previous);
            previous = step;
        }
    }
    return g_string_free(text, false);
}
