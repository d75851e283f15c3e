#include "search/prospect.h"

#include "base/each.h"

// Another shape is worth timing if its estimate reaches this part of the current one's.
#define RIVAL_SHAPE_GAIN 0.6
// Another answer for storage is worth timing if its estimated cost is within this of the current one's.
#define RIVAL_STORAGE_COST 0.1

static const Choice *offer_choice(const Offer *offer, guint index)
{
    return g_ptr_array_index(offer->choices, index);
}

const Offer *version_offer(const Version *version)
{
    return g_ptr_array_index(version->prospect->offers, version->shape);
}

Version *version_new(Prospect *prospect, guint shape)
{
    Version *version = g_new0(Version, 1);
    *version = (Version){prospect, shape, NULL};
    const Offer *offer = version_offer(version);
    version->picks = g_new0(guint, offer->choices->len + 1);
    EACH (const Choice, choice, offer->choices)
        for (guint i = choice->alternatives->len; i-- > 0;)
            if (!choice_alternative(choice, i)->races)
                version->picks[choice_index] = i;
    return version;
}

Version *version_copy(const Version *version)
{
    Version *copy = g_memdup2(version, sizeof *version);
    copy->picks = g_memdup2(version->picks, (version_offer(version)->choices->len + 1) * sizeof(guint));
    return copy;
}

void version_free(Version *version)
{
    if (!version)
        return;
    g_free(version->picks);
    g_free(version);
}

bool version_races(const Version *version)
{
    const Offer *offer = version_offer(version);
    EACH (const Choice, choice, offer->choices)
        if (choice_alternative(choice, version->picks[choice_index])->races)
            return true;
    return offer_evidence(offer, version->picks) == EVIDENCE_STATISTICAL;
}

bool version_merge(Version *version, const Version *start, const Version *variation)
{
    for (guint i = 0; i < version_offer(start)->choices->len; i++) {
        if (variation->picks[i] != start->picks[i] && version->picks[i] == start->picks[i]) {
            version->picks[i] = variation->picks[i];
            return true;
        }
    }
    return false;
}

static int accuracy(const Alternative *alternative)
{
    return alternative->races ? 0 : alternative->reorders ? 1 : 2;
}

Version *version_safest(const Version *version)
{
    g_autoptr(Version) safest = version_copy(version);
    bool differs = false;
    EACH (const Choice, choice, version_offer(version)->choices) {
        guint *pick = &safest->picks[choice_index];
        for (guint i = 0; i < choice->alternatives->len; i++) {
            if (accuracy(choice_alternative(choice, i)) > accuracy(choice_alternative(choice, *pick))) {
                *pick = i;
                differs = true;
            }
        }
    }
    return differs ? g_steal_pointer(&safest) : NULL;
}

Prospect *prospect_new(Loop *loop, GPtrArray *offers)
{
    Prospect *prospect = g_new0(Prospect, 1);
    prospect->loop = loop;
    prospect->offers = offers;
    prospect->around = g_ptr_array_new();
    prospect->tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    prospect->version = offers->len ? version_new(prospect, 0) : NULL;
    prospect->outcome = offers->len                            ? OUTCOME_UNTRIED
                        : loop->analysed || loop->reasons->len ? OUTCOME_REFUSED
                                                               : OUTCOME_SMALL;
    return prospect;
}

void prospect_free(Prospect *prospect)
{
    version_free(prospect->version);
    version_free(prospect->previous);
    version_free(prospect->runner_up);
    g_ptr_array_unref(prospect->offers);
    g_ptr_array_unref(prospect->around);
    g_hash_table_unref(prospect->tried);
    g_free(prospect);
}

bool prospect_is_open(const Prospect *prospect)
{
    return prospect->version && !prospect->chosen;
}

double prospect_gain(const Prospect *prospect)
{
    return prospect->version ? version_offer(prospect->version)->gain : 0;
}

bool prospect_inside(const Prospect *inner, const Prospect *outer)
{
    return g_ptr_array_find(inner->around, outer, NULL);
}

bool prospects_nest(const Prospect *a, const Prospect *b)
{
    return prospect_inside(a, b) || prospect_inside(b, a);
}

void prospect_take(Prospect *prospect, const Version *version)
{
    Version *copy = version_copy(version);
    version_free(prospect->version);
    prospect->version = copy;
}

void prospect_retire(Prospect *prospect, Outcome outcome, const Candidate *lost)
{
    guint next = prospect->version->shape + 1;
    if (outcome == OUTCOME_NO_GAIN && !prospect->runner_up)
        prospect->runner_up = version_copy(prospect->version);
    // What a trial showed says more than a later shape's poor estimate.
    if (lost || !prospect->lost) {
        prospect->outcome = outcome;
        prospect->lost = lost;
    }
    g_clear_pointer(&prospect->previous, version_free);
    version_free(prospect->version);
    prospect->version = next < prospect->offers->len ? version_new(prospect, next) : NULL;
    prospect->chosen = false;
}

// Marks an alternative of a choice as tried, and says whether it was new. Choice -1 is the shape itself.
static bool claim(Prospect *prospect, guint shape, int choice, guint alternative)
{
    return g_hash_table_add(prospect->tried, g_strdup_printf("%u/%d/%u", shape, choice, alternative));
}

static void vary_shape(Prospect *prospect, GPtrArray *versions, guint count)
{
    claim(prospect, prospect->version->shape, -1, 0);
    EACH (const Offer, offer, prospect->offers)
        if (versions->len < count && offer_index > prospect->version->shape &&
            offer->gain >= RIVAL_SHAPE_GAIN * prospect_gain(prospect) && claim(prospect, offer_index, -1, 0))
            g_ptr_array_add(versions, version_new(prospect, offer_index));
}

static double urgency(const Offer *offer, guint index)
{
    const Choice *choice = offer_choice(offer, index);
    const Storage *storage = choice->kind == MOVE_STORAGE ? loop_find_storage(offer->loop, choice->subject) : NULL;
    return storage ? storage_density(storage) : choice->kind == MOVE_STORAGE ? 0 : -1;
}

static int compare_urgency(gconstpointer a, gconstpointer b, gpointer offer)
{
    double first = urgency(offer, *(const guint *)a), second = urgency(offer, *(const guint *)b);
    return (first < second) - (first > second);
}

// Timings are few, and wasted on replacing an answer that costs nothing, or on one that is clearly dearer.
static bool could_be_faster(const Choice *choice, guint current, guint other)
{
    double cost = choice_alternative(choice, current)->cost, other_cost = choice_alternative(choice, other)->cost;
    return choice->kind != MOVE_STORAGE || other_cost < cost || (cost > 0 && other_cost <= cost + RIVAL_STORAGE_COST);
}

static void vary_choices(Prospect *prospect, GPtrArray *versions, guint count, Purpose purpose)
{
    const Version *current = prospect->version;
    const Offer *offer = version_offer(current);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(guint));
    guint longest = 0;
    EACH (const Choice, choice, offer->choices) {
        g_array_append_val(order, choice_index);
        claim(prospect, current->shape, (int)choice_index, current->picks[choice_index]);
        longest = MAX(longest, choice->alternatives->len);
    }
    g_array_sort_with_data(order, compare_urgency, (gpointer)offer);

    for (guint rank = 0; rank < longest; rank++) {
        for (guint i = 0; i < order->len && versions->len < count; i++) {
            guint index = g_array_index(order, guint, i);
            const Choice *choice = offer_choice(offer, index);
            if (rank >= choice->alternatives->len ||
                (purpose == PURPOSE_REFINE && !could_be_faster(choice, current->picks[index], rank)) ||
                !claim(prospect, current->shape, (int)index, rank))
                continue;
            Version *version = version_copy(current);
            version->picks[index] = rank;
            g_ptr_array_add(versions, version);
        }
    }
}

GPtrArray *prospect_variations(Prospect *prospect, guint count, Purpose purpose)
{
    GPtrArray *versions = g_ptr_array_new_with_free_func((GDestroyNotify)version_free);
    if (purpose == PURPOSE_REFINE)
        vary_shape(prospect, versions, count);
    vary_choices(prospect, versions, count, purpose);
    return versions;
}
