// --force: plans that the user dictates.
#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "moves/move.h"

// `typed` is NULL if the text names no move at all.
static void reject_force(const char *text, const char *typed, GError **error)
{
    g_autoptr(GPtrArray) names = strings_new();
    for (const Move *const *move = moves_all(); *move; move++)
        strings_add(names, (*move)->name);
    const char *nearest = typed ? strings_nearest(names, typed) : NULL;
    g_autofree char *list = g_strjoinv(", ", (GStrv)strings_vector(names));
    g_autofree char *hint = nearest ? g_strdup_printf("; did you mean %s?", nearest) : g_strdup("");
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_USAGE,
                "--force %s: expected FILE:LINE=MOVE[(VARIABLE)][:ARGUMENT], where MOVE is one of %s%s", text, list,
                hint);
}

bool force_parse(const char *text, Force *force, GError **error)
{
    g_autoptr(GRegex) form =
        g_regex_new("^(.+):([1-9][0-9]{0,8})=([\\w-]+)(?:\\((.+)\\))?(?::(.+))?$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(form, text, 0);
    guint count = g_strv_length(parts);
    if (count < 5 || !move_find(parts[3])) {
        reject_force(text, count < 5 ? NULL : parts[3], error);
        return false;
    }
    force->where = (Location){g_intern_string(parts[1]), (unsigned)g_ascii_strtoull(parts[2], NULL, 10), 0};
    force->step = step_make(parts[3], *parts[4] ? parts[4] : NULL, count > 5 && *parts[5] ? parts[5] : NULL);
    return true;
}

bool moves_place_matches(Location typed, Location where)
{
    if (typed.line != where.line || !typed.file || !where.file)
        return false;
    g_autofree char *first = g_canonicalize_filename(typed.file, "/"),
                    *second = g_canonicalize_filename(where.file, "/");
    return g_str_has_suffix(first, second) || g_str_has_suffix(second, first);
}

static bool fulfils(Step offered, Step wanted)
{
    return offered.move == wanted.move && (!wanted.subject || offered.subject == wanted.subject) &&
           (!wanted.argument || offered.argument == wanted.argument);
}

// Picks `wanted` in every choice that has it.
static bool pick(const Offer *offer, Step wanted, guint *picks)
{
    bool found = fulfils(offer->shape, wanted);
    EACH (Choice, choice, offer->choices)
        for (guint i = choice->alternatives->len; i-- > 0;)
            if (fulfils(choice_alternative(choice, i)->step, wanted)) {
                picks[choice_index] = i;
                found = true;
            }
    return found;
}

// Puts a step that was not proposed in the place of the plan's own.
static bool impose(LoopPlan *plan, Step wanted)
{
    const Move *move = move_find(wanted.move);
    if (!move->accepts || !move->accepts(wanted.argument))
        return false;
    for (guint i = 0; i < plan->steps->len; i++) {
        Step *own = &g_array_index(plan->steps, Step, i);
        if (own->move == wanted.move && (!wanted.subject || own->subject == wanted.subject)) {
            own->argument = wanted.argument;
            return true;
        }
    }
    bool heeded = move->kind == MOVE_TUNE && !wanted.subject &&
                  (!move->shapes || g_strv_contains(move->shapes, loop_plan_step(plan, 0).move));
    if (heeded)
        loop_plan_add(plan, wanted);
    return heeded;
}

static bool is_shape(Step step)
{
    return move_find(step.move)->kind == MOVE_SHAPE;
}

// NULL, with `missing` set, if the offer lacks one of the steps. If it lacks the shape, that is the one.
static LoopPlan *follow(const Offer *offer, const GArray *wanted, Evidence *evidence, Step *missing)
{
    g_autofree guint *picks = g_new0(guint, offer->choices->len + 1);
    g_autoptr(GArray) unproposed = g_array_new(false, false, sizeof(Step));
    for (guint i = 0; i < wanted->len; i++) {
        Step step = g_array_index(wanted, Step, i);
        if (!pick(offer, step, picks))
            g_array_insert_val(unproposed, is_shape(step) ? 0 : unproposed->len, step);
    }
    g_autoptr(LoopPlan) plan = offer_plan(offer, picks);
    for (guint i = 0; i < unproposed->len; i++) {
        *missing = g_array_index(unproposed, Step, i);
        if (!impose(plan, *missing))
            return NULL;
    }
    if (evidence)
        *evidence = offer_evidence(offer, picks);
    return g_steal_pointer(&plan);
}

static void explain(const Loop *loop, const GPtrArray *offers, Step missing, GString *message)
{
    if (offers->len == 0) {
        g_string_append(message, "no move applies");
        EACH (Reason, reason, loop->reasons)
            g_string_append_printf(message, "\n  %s", reason->message);
        return;
    }
    g_autofree char *text = step_text(missing);
    g_string_append_printf(message, "%s does not apply; these do:", text);
    EACH (Offer, offer, offers) {
        g_autofree char *shape = step_text(offer->shape);
        g_string_append_printf(message, "\n  %s", shape);
        EACH (Choice, choice, offer->choices)
            for (guint i = 0; i < choice->alternatives->len; i++) {
                g_autofree char *step = step_text(choice_alternative(choice, i)->step);
                g_string_append_printf(message, "%s%s", *step ? " " : "", step);
            }
    }
}

LoopPlan *moves_force(const MoveContext *context, Loop *loop, const GArray *forces, Evidence *evidence, GError **error)
{
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(Step));
    for (guint i = 0; i < forces->len; i++)
        if (moves_place_matches(g_array_index(forces, Force, i).where, loop->where))
            g_array_append_val(wanted, g_array_index(forces, Force, i).step);
    MoveContext demanding = *context;
    for (guint i = 0; i < wanted->len; i++)
        if (is_shape(g_array_index(wanted, Step, i)))
            demanding.demanded = g_array_index(wanted, Step, i).move;
    g_autoptr(GPtrArray) offers = moves_offer(&demanding, loop);
    Step blamed = {0};
    EACH (Offer, offer, offers) {
        Step missing = {0};
        LoopPlan *plan = follow(offer, wanted, evidence, &missing);
        if (plan)
            return plan;
        // The shape is to blame only if no offer has it.
        if (!blamed.move || is_shape(blamed))
            blamed = missing;
    }
    g_autoptr(GString) message = g_string_new(NULL);
    loop_spell_reasons(loop, sources_spell, context->sources);
    explain(loop, offers, blamed, message);
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "--force %s:%u: %s", loop->where.file, loop->where.line,
                message->str);
    return NULL;
}
