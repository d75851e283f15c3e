// Improves the loops of the best plan, one choice at a time. An alternative stays only if it is significantly faster.
#include "search/state.h"

#include "base/each.h"

// A loop whose part of the best plan's time is below this could not show a difference between versions.
#define VISIBLE_PART 0.1
// A plan that has reached this part of its estimated speed has nothing measurable left to gain.
#define NEAR_IDEAL 0.96

static bool is_near_ideal(const Search *search)
{
    double ideal = 1;
    EACH (const Prospect, prospect, search->prospects)
        if (prospect->chosen)
            ideal -= prospect->loop->share * (1 - 1.0 / search->result->threads);
    return ideal >= NEAR_IDEAL * search->time;
}

// The time that the loop still takes, discounted by the contests that it has had.
static double promise(const Search *search, const Prospect *prospect)
{
    double share = prospect->loop->share;
    double left = MAX(share - prospect->saved, share / search->result->threads);
    return prospect->chosen && left >= VISIBLE_PART * search->time ? left / (1 + prospect->contests) : 0;
}

static Prospect *most_promising(const Search *search, const GPtrArray *exhausted)
{
    Prospect *best = NULL;
    EACH (Prospect, prospect, search->prospects)
        if (promise(search, prospect) > (best ? promise(search, best) : 0) &&
            !g_ptr_array_find((GPtrArray *)exhausted, prospect, NULL))
            best = prospect;
    return best;
}

void search_refine(Search *search)
{
    g_autoptr(GPtrArray) exhausted = g_ptr_array_new();
    while (search_has_time(search) && candidate_is_fit(search->best) && !is_near_ideal(search)) {
        Prospect *prospect = most_promising(search, exhausted);
        if (!prospect)
            return;
        g_autoptr(GPtrArray) versions = prospect_variations(prospect, SEARCH_BATCH, PURPOSE_REFINE);
        g_autoptr(GPtrArray) candidates = g_ptr_array_new();
        if (!versions->len)
            g_ptr_array_add(exhausted, prospect);
        else if (!search_try_each(search, versions, candidates))
            prospect->contests++;
    }
}
