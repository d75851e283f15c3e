#include "adapt/step.h"

#include "base/each.h"
#include "model/loop_json.h"

#include <math.h>

// A further move must add this much to stay, or noise would pile up moves that do nothing.
#define LEAST_ADDED 1.02

// On a machine that is always busy, the verdict is as good as it will get.
enum { MOST_DISTURBED_TRIES = 3 };

// Bids that passed alone, in the order in which they are put together.
typedef struct {
    Bid *bid;
    Attempt alone;
} Part;

static bool is_unjudged(const Bid *bid)
{
    return bid->blind || bid->forced;
}

static int compare_parts(gconstpointer a, gconstpointer b)
{
    const Part *first = a, *second = b;
    if (is_unjudged(first->bid) != is_unjudged(second->bid))
        return is_unjudged(second->bid) - is_unjudged(first->bid);
    return (first->alone.gain < second->alone.gain) - (first->alone.gain > second->alone.gain);
}

static GPtrArray *add_set(GPtrArray *sets)
{
    GPtrArray *set = g_ptr_array_new();
    g_ptr_array_add(sets, set);
    return set;
}

static GArray *try_alone(const GPtrArray *chosen, const Learner *learner, Trials *trials, Attempt *attempts,
                         GPtrArray *sets, GError **error)
{
    EACH (Bid, bid, chosen) {
        GPtrArray *set = add_set(sets);
        g_ptr_array_add(set, bid);
        attempts[bid_index] = (Attempt){.bids = set, .timed = !bid->blind, .gain = 1};
    }
    if (!trials->run(trials, attempts, chosen->len, error))
        return NULL;
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(Part));
    EACH (Bid, bid, chosen) {
        Part part = {bid, attempts[bid_index]};
        if ((part.alone.failure || part.alone.timed) && !part.alone.disturbed)
            learner_add(learner, bid->move, bid->estimate, part.alone.failure ? 1 : part.alone.gain);
        if (!part.alone.failure)
            g_array_append_val(parts, part);
    }
    g_array_sort(parts, compare_parts);
    return parts;
}

// Tries the first part, the first two, and so on. The first is timed again, since the timing that chose it flatters it.
static bool try_together(const GArray *parts, const Learner *learner, Trials *trials, Attempt *attempts,
                         GPtrArray *sets, GError **error)
{
    const Part *part = (const Part *)parts->data;
    for (guint i = 0; i < parts->len; i++) {
        GPtrArray *set = add_set(sets);
        for (guint k = 0; k <= i; k++)
            g_ptr_array_add(set, part[k].bid);
        attempts[i] = (Attempt){.bids = set, .timed = part[i].alone.timed, .gain = 1};
    }
    if (parts->len && !trials->run(trials, attempts, parts->len, error))
        return false;
    if (parts->len > 1 && attempts[0].timed && attempts[1].timed && !attempts[0].failure && !attempts[1].failure)
        learner_add_interaction(learner, part[0].bid->move, part[1].bid->move,
                                attempts[1].gain / (attempts[0].gain * part[1].alone.gain));
    return true;
}

// NULL if none is worth keeping.
static const Attempt *pick(const GArray *parts, const Attempt *together)
{
    const Attempt *best = NULL;
    for (guint i = 0; i < parts->len; i++) {
        const Attempt *attempt = &together[i];
        bool earned = attempt->faster && attempt->gain >= (best ? best->gain : 1) * LEAST_ADDED;
        if (!attempt->failure && (earned || is_unjudged(g_array_index(parts, Part, i).bid)))
            best = attempt;
    }
    return best;
}

static void describe(StoredStep *step, const GPtrArray *chosen, const Attempt *alone, const Attempt *best)
{
    const char *failure = NULL;
    guint failures = 0;
    bool blind = false;
    step->taken = json_array();
    step->estimate = 1;
    EACH (const Bid, bid, chosen) {
        const Attempt *attempt = &alone[bid_index];
        bool kept = best && list_has(best->bids, bid);
        json_t *entry = bid_json(bid);
        json_object_update_new(entry,
                               json_pack("{sb sb so so}", "kept", kept, "faster",
                                         !attempt->failure && (attempt->faster || is_unjudged(bid)), "measured",
                                         attempt->timed && !attempt->failure ? json_real(attempt->gain) : json_null(),
                                         "failure", text_json(attempt->failure)));
        json_object_set_new(entry, "disturbed", json_boolean(attempt->disturbed && !kept));
        json_array_append_new(step->taken, entry);
        step->estimate *= kept || !best ? bid->estimate.gain : 1;
        step->measured = MAX(step->measured, attempt->timed && !attempt->failure ? attempt->gain : 0);
        blind |= kept && bid->blind;
        failures += attempt->failure != NULL;
        failure = failure ? failure : attempt->failure;
    }
    if (best)
        step->measured = blind ? 0 : best->gain;
    step->outcome = best ? STEP_PENDING : failures == chosen->len ? STEP_FAILED : STEP_DISAPPOINTED;
    step->note = g_strdup(best ? NULL : failures == chosen->len ? failure : "no faster in trials");
}

GPtrArray *step_take(StoredStep *step, const GPtrArray *chosen, const Learner *learner, Trials *trials, GError **error)
{
    g_assert(chosen->len > 0 && chosen->len <= STEP_WIDTH);
    Attempt alone[STEP_WIDTH] = {0}, together[STEP_WIDTH] = {0};
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) parts = try_alone(chosen, learner, trials, alone, sets, error);
    if (!parts || !try_together(parts, learner, trials, together, sets, error))
        return NULL;
    const Attempt *best = pick(parts, together);
    describe(step, chosen, alone, best);
    return best ? g_ptr_array_ref((GPtrArray *)best->bids) : g_ptr_array_new();
}

// What trials did not explain of the gain is shared among the blind moves, as their estimates were.
static void learn_from_runs(StoredStep *step, double measured, const Learner *learner)
{
    g_autoptr(GPtrArray) blind = g_ptr_array_new();
    double unexplained = log(measured), expected = 0;
    for (size_t i = 0; i < json_array_size(step->taken); i++) {
        json_t *entry = json_array_get(step->taken, i);
        double gain = json_number_value(json_object_get(entry, "measured"));
        if (!json_is_true(json_object_get(entry, "kept")) || !json_is_string(json_object_get(entry, "move")))
            continue;
        if (gain > 0) {
            unexplained -= log(gain);
        } else {
            expected += log(fmax(estimate_from_json(json_object_get(entry, "estimate")).gain, LEAST_ADDED));
            g_ptr_array_add(blind, entry);
        }
    }
    EACH (json_t, entry, blind) {
        Estimate estimate = estimate_from_json(json_object_get(entry, "estimate"));
        double gain = exp(unexplained * log(fmax(estimate.gain, LEAST_ADDED)) / expected);
        learner_add(learner, json_string_value(json_object_get(entry, "move")), estimate, gain);
        json_object_set_new(entry, "measured", json_real(gain));
    }
}

void step_conclude(StoredStep *step, StepOutcome outcome, double measured, const char *note, const Learner *learner)
{
    if (measured > 0) {
        learn_from_runs(step, measured, learner);
        step->measured = measured;
    }
    step->outcome = outcome;
    g_free(step->note);
    step->note = g_strdup(note);
}

void step_forbid(StoredStep *step)
{
    for (size_t i = 0; i < json_array_size(step->taken); i++) {
        json_t *entry = json_array_get(step->taken, i);
        if (json_is_true(json_object_get(entry, "kept")))
            json_object_update_new(entry, json_pack("{sb sb}", "kept", false, "faster", false));
    }
}

guint step_count_disturbed(const GPtrArray *steps, bool renew)
{
    json_auto_t *tries = json_object();
    guint count = 0;
    EACH (const StoredStep, step, steps) {
        for (size_t i = 0; i < json_array_size(step->taken); i++) {
            json_t *entry = json_array_get(step->taken, i);
            const char *key = json_string_value(json_object_get(entry, "key"));
            if (!key || !json_is_true(json_object_get(entry, "disturbed")))
                continue;
            json_int_t number = json_integer_value(json_object_get(tries, key)) + 1;
            json_object_set_new(tries, key, json_integer(number));
            if (number >= MOST_DISTURBED_TRIES || json_object_get(entry, "renewed"))
                continue;
            count++;
            if (renew)
                json_object_set_new(entry, "renewed", json_true());
        }
    }
    return count;
}
