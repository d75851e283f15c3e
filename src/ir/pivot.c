#include "ir/pivot.h"

#include "base/each.h"
#include "ir/encounter.h"
#include "ir/numbers.h"
#include "ir/spelling.h"

enum { MOST_PAIRS = 64, MOST_EFFECTS = 64 };

typedef struct {
    Side write, other;
} Clash;

static bool follows_counter(const Walk *walk, const Group *group)
{
    EACH (Effect, effect, group->effects)
        for (Place place = effect->place; effect->writes && place.base; place = place.base->from)
            if (poly_mentions(place.offset, walk->iteration))
                return true;
    return false;
}

// Adds the pairs that may meet in different iterations. Returns false if one is beyond this analysis.
static bool list_clashes(Walk *walk, const Group *group, const Group *rival, GArray *clashes)
{
    g_autoptr(GPtrArray) writes = group_distinct_effects(walk, group), others = group_distinct_effects(walk, rival);
    if (writes->len > MOST_EFFECTS || others->len > MOST_EFFECTS)
        return false;
    EACH (Effect, write, writes) {
        EACH (Effect, other, others) {
            if (write->state || other->state)
                return false;
            Clash clash = {side_of(walk, write), side_of(walk, other)};
            if (!write->writes || conflict_between(walk, clash.write, clash.other) == CONFLICT_NONE)
                continue;
            if (clashes->len == MOST_PAIRS || !conflict_bases_align(walk, clash.write, clash.other))
                return false;
            g_array_append_val(clashes, clash);
        }
    }
    return true;
}

// `past` is how far the counter lies above the pivot.
static bool is_apart_on_each_side(Walk *walk, Clash clash, const Poly *past)
{
    Algebra *algebra = walk->algebra;
    g_autoptr(Encounter) encounter = encounter_new(walk, clash.write, clash.other);
    const Poly *other_past = known_other(walk, past), *gap = poly_subtract(algebra, past, other_past);
    for (int side = -1; side <= 1; side += 2) {
        for (int order = -1; order <= 1; order += 2) {
            g_autoptr(GPtrArray) naturals = g_ptr_array_new();
            g_ptr_array_add(naturals, (void *)poly_shift(algebra, poly_scale(algebra, past, side), -1));
            g_ptr_array_add(naturals, (void *)poly_shift(algebra, poly_scale(algebra, other_past, side), -1));
            g_ptr_array_add(naturals, (void *)poly_shift(algebra, poly_scale(algebra, gap, order), -1));
            if (g_ptr_array_find(naturals, NULL, NULL) ||
                !subscripts_apart_where(encounter->meeting, encounter->zeros, naturals, false))
                return false;
        }
    }
    return true;
}

static char *try_value(const Footprint *footprint, const GArray *clashes, AtomId value)
{
    Walk *walk = footprint->walk;
    const Poly *pivot = poly_atom(walk->algebra, value);
    const Poly *past = poly_subtract(walk->algebra, number_of(walk, (Site){walk->root, footprint->counter}), pivot);
    bool splits = past && walk_find_atom(walk, value)->span == SPAN_LOOP;
    for (guint i = 0; splits && i < clashes->len; i++)
        splits = is_apart_on_each_side(walk, g_array_index(clashes, Clash, i), past);
    return splits ? spell_poly(&(Speller){.footprint = footprint}, pivot) : NULL;
}

// The pivot is among the fixed values that the first clash's other access is indexed by.
static char *find_value(const Footprint *footprint, const GArray *clashes)
{
    char *text = NULL;
    for (Place place = g_array_index(clashes, Clash, 0).other.place; place.base; place = place.base->from)
        EACH_ATOM (id, place.offset)
            text = text ? text : try_value(footprint, clashes, id);
    return text;
}

Pivot *pivot_find(const Footprint *footprint, const GPtrArray *groups)
{
    Walk *walk = footprint->walk;
    if (footprint->too_large || !footprint->counter || footprint->unknown_calls->len ||
        value_is_pointer(footprint->counter))
        return NULL;
    g_autoptr(GArray) clashes = g_array_new(FALSE, FALSE, sizeof(Clash));
    g_autoptr(GPtrArray) covered = g_ptr_array_new();
    EACH (Group, group, groups) {
        if (!group->written || !follows_counter(walk, group))
            continue;
        g_ptr_array_add(covered, group);
        EACH (Group, rival, group->rivals)
            if ((rival != group && rival->written) || !list_clashes(walk, group, rival, clashes))
                return NULL;
    }
    g_autofree char *value = clashes->len ? find_value(footprint, clashes) : NULL;
    Pivot *pivot = value ? pivot_new(value) : NULL;
    for (guint i = 0; pivot && i < covered->len; i++)
        g_ptr_array_add(pivot->apart, path_copy(((Group *)covered->pdata[i])->name->path));
    return pivot;
}
