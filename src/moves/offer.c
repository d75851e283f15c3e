// Offers and their choices.
#include "base/each.h"
#include "moves/move.h"

Choice *choice_new(MoveKind kind, const char *subject)
{
    Choice *choice = g_new(Choice, 1);
    *choice = (Choice){kind, g_intern_string(subject), g_array_new(false, false, sizeof(Alternative))};
    return choice;
}

void choice_free(Choice *choice)
{
    g_array_unref(choice->alternatives);
    g_free(choice);
}

void choice_add(Choice *choice, Alternative alternative)
{
    guint position = 0;
    while (position < choice->alternatives->len && choice_alternative(choice, position)->cost <= alternative.cost)
        position++;
    g_array_insert_val(choice->alternatives, position, alternative);
}

void choice_add_tuning(Choice *choice, const char *move, const char *argument, double cost)
{
    choice_add(choice,
               (Alternative){.step = step_make(move, NULL, argument), .evidence = EVIDENCE_PROVEN, .cost = cost});
}

Offer *offer_new(const Site *site, const char *shape, const char *argument)
{
    Offer *offer = g_new(Offer, 1);
    *offer = (Offer){.loop = site->loop, .shape = step_make(shape, NULL, argument), .evidence = site->loop->evidence};
    offer->last_resort = move_find(shape)->last_resort;
    offer->choices = g_ptr_array_new_with_free_func((GDestroyNotify)choice_free);
    return offer;
}

void offer_free(Offer *offer)
{
    g_ptr_array_unref(offer->choices);
    g_free(offer);
}

static bool is_allowed(const Site *site, const Alternative *alternative)
{
    const MoveContext *context = site->context;
    if (alternative->reorders && context->exact)
        return false;
    if (alternative->races || alternative->evidence == EVIDENCE_STATISTICAL)
        return context->allow_races && !context->reproducible && context->evidence <= EVIDENCE_TESTED;
    return site->assumed || alternative->evidence >= MAX(context->evidence, EVIDENCE_TESTED);
}

static void add_unless_empty(Offer *offer, Choice *choice)
{
    if (choice->alternatives->len > 0)
        g_ptr_array_add(offer->choices, choice);
    else
        choice_free(choice);
}

bool offer_answer(Offer *offer, const Site *site, const Storage *storage)
{
    if (storage->role == ROLE_DISJOINT)
        return true;
    if (site_header_advances(site, storage))
        return !storage->in_callee && !storage->aliased;
    Choice *choice = choice_new(MOVE_STORAGE, storage->name);
    for (const Move *const *move = moves_all(); *move; move++)
        if ((*move)->kind == MOVE_STORAGE)
            (*move)->propose(site, storage, choice);
    for (guint i = choice->alternatives->len; i-- > 0;) {
        Alternative *alternative = choice_alternative(choice, i);
        if (is_allowed(site, alternative))
            alternative->evidence = MAX(alternative->evidence, EVIDENCE_ASSUMED);
        else
            g_array_remove_index(choice->alternatives, i);
    }
    bool answered = choice->alternatives->len > 0;
    add_unless_empty(offer, choice);
    return answered;
}

bool offer_answer_in_any_order(Offer *offer, const Site *site, const Storage *storage)
{
    guint before = offer->choices->len;
    if (!offer_answer(offer, site, storage) || offer->choices->len == before)
        return false;
    Choice *choice = offer->choices->pdata[before];
    for (guint i = choice->alternatives->len; i-- > 0;)
        if (!g_strv_contains((const char *[]){"private", "reduction", NULL}, choice_alternative(choice, i)->step.move))
            g_array_remove_index(choice->alternatives, i);
    return choice->alternatives->len > 0;
}

void offer_tune(Offer *offer, const Site *site, const char *move)
{
    Choice *choice = choice_new(MOVE_TUNE, move);
    if (move_find(move)->propose)
        move_find(move)->propose(site, NULL, choice);
    add_unless_empty(offer, choice);
}

LoopPlan *offer_plan(const Offer *offer, const guint *picks)
{
    LoopPlan *plan = loop_plan_new(offer->loop->where);
    loop_plan_add(plan, offer->shape);
    EACH (Choice, choice, offer->choices)
        loop_plan_add(plan, choice_alternative(choice, picks ? picks[choice_index] : 0)->step);
    return plan;
}

Evidence offer_evidence(const Offer *offer, const guint *picks)
{
    Evidence evidence = offer->evidence;
    EACH (Choice, choice, offer->choices) {
        const Alternative *picked = choice_alternative(choice, picks ? picks[choice_index] : 0);
        evidence = MIN(evidence, picked->evidence);
    }
    return evidence;
}
