#include "adapt/ranking.h"

#include "base/each.h"
#include "model/loop_json.h"
#include "model/readings.h"

// A bid that no estimator expects to gain this much is not worth its builds.
#define LEAST_HOPE 1.01

static Tried tried_in(const StoredStep *step, gint64 base, const char *key)
{
    guint kept = 0;
    const json_t *found = NULL;
    for (size_t i = 0; i < json_array_size(step->taken); i++) {
        const json_t *entry = json_array_get(step->taken, i);
        kept += json_is_true(json_object_get(entry, "kept"));
        if (g_strcmp0(json_string_value(json_object_get(entry, "key")), key) == 0)
            found = entry;
    }
    if (!found || json_object_get(found, "renewed"))
        return TRIED_NEVER;
    if (!json_is_true(json_object_get(found, "kept"))) {
        bool crowded_out = json_is_true(json_object_get(found, "faster")) && json_array_size(step->taken) > 1;
        return !crowded_out ? TRIED_OUT : step->base == base ? TRIED_IN_COMPANY : TRIED_NEVER;
    }
    if (step->outcome == STEP_UNDECIDED)
        return TRIED_NEVER;
    if (step->outcome == STEP_KEPT || step->outcome == STEP_PENDING || kept == 1)
        return TRIED_OUT;
    return step->base == base ? TRIED_IN_COMPANY : TRIED_NEVER;
}

Tried ranking_tried(const GPtrArray *steps, gint64 base, const char *key)
{
    Tried tried = TRIED_NEVER;
    EACH (const StoredStep, step, steps) {
        Tried here = tried_in(step, base, key);
        tried = MAX(tried, here);
    }
    return tried;
}

static const char *joined(const char *first, const char *separator, const char *second)
{
    g_autofree char *text = g_strconcat(first, separator, second, NULL);
    return g_intern_string(text);
}

static Bid *combine(const Learner *learner, const Bid *first, const Bid *second, double factor)
{
    Bid *pair = g_new(Bid, 1);
    *pair = (Bid){.move = joined(first->move, "+", second->move),
                  .key = joined(first->key, "+", second->key),
                  .text = joined(first->text, "; ", second->text),
                  .evidence = MIN(first->evidence, second->evidence),
                  .probes = first->probes | second->probes,
                  .cost = first->cost + second->cost,
                  .claims = first->claims | second->claims,
                  .blind = first->blind || second->blind,
                  .parts = {first, second}};
    pair->estimate = estimate_move(learner, pair->move, first->estimate.gain * second->estimate.gain * factor);
    return pair;
}

// A part that lost by itself may still win in its pair, so all bids take part.
static void add_combined_moves(GPtrArray *bids, const Learner *learner)
{
    guint count = bids->len;
    for (guint i = 0; i < count; i++) {
        for (guint k = 0; k < count; k++) {
            const Bid *first = bids->pdata[i], *second = bids->pdata[k];
            if (strcmp(first->move, second->move) >= 0 || first->claims & second->claims || first->waiting ||
                second->waiting)
                continue;
            double factor = learner_interaction(learner, first->move, second->move);
            if (factor > 1)
                g_ptr_array_add(bids, combine(learner, first, second, factor));
        }
    }
}

static int compare_bids(gconstpointer a, gconstpointer b)
{
    const Bid *first = *(Bid *const *)a, *second = *(Bid *const *)b;
    if (first->forced != second->forced)
        return second->forced - first->forced;
    return (first->estimate.gain < second->estimate.gain) - (first->estimate.gain > second->estimate.gain);
}

GPtrArray *ranking_make(GPtrArray *bids, const Learner *learner, const GPtrArray *steps, gint64 base)
{
    EACH (Bid, bid, bids)
        bid->estimate = estimate_move(learner, bid->move, bid->estimate.gains[ESTIMATOR_OWN]);
    add_combined_moves(bids, learner);
    g_ptr_array_sort(bids, compare_bids);
    GPtrArray *ranking = g_ptr_array_new();
    EACH (Bid, bid, bids) {
        Tried tried = ranking_tried(steps, base, bid->key);
        bid->alone = tried == TRIED_IN_COMPANY;
        // History moves a bid down the ranking, but never off it: this program may be the exception.
        double hope = MAX(bid->estimate.gain, bid->estimate.gains[ESTIMATOR_OWN]);
        if (tried != TRIED_OUT && (bid->forced || hope >= LEAST_HOPE))
            g_ptr_array_add(ranking, bid);
    }
    return ranking;
}

static bool can_join(const GPtrArray *chosen, const Bid *bid, const Learner *learner)
{
    EACH (const Bid, other, chosen)
        if (bid->alone || other->alone || bid->claims & other->claims ||
            learner_interaction(learner, bid->move, other->move) < 1)
            return false;
    return !bid->waiting;
}

GPtrArray *ranking_choose(const GPtrArray *ranking, const Learner *learner, guint most)
{
    GPtrArray *chosen = g_ptr_array_new();
    EACH (Bid, bid, ranking)
        if (chosen->len < most && can_join(chosen, bid, learner))
            g_ptr_array_add(chosen, bid);
    return chosen;
}

json_t *bid_json(const Bid *bid)
{
    return json_pack("{so so so so ss so sf sb}", "move", text_json(bid->move), "key", text_json(bid->key), "text",
                     text_json(bid->text), "estimate", estimate_json(bid->estimate), "evidence",
                     evidence_name(bid->evidence), "feedback", probe_kinds_json(bid->probes), "cost", bid->cost,
                     "waiting", bid->waiting);
}
