#include "discover/nests.h"

#include "base/each.h"

// Tiles are for loops that cannot run in parallel as they are, or only with copies of an array.
static bool needs_tiles(const Loop *loop)
{
    EACH (Storage, storage, loop->storage)
        if (storage->role == ROLE_REDUCTION && g_strrstr(storage->name, "[]"))
            return true;
    return !pattern_is_parallel(loop->pattern);
}

static Nest *nest_of_all(const GPtrArray *copies)
{
    g_autoptr(Nest) nest = NULL;
    EACH (Copy, copy, copies) {
        g_autoptr(Nest) own = study_nest(copy->study);
        if (!own || (nest && !nest_merge(nest, own)))
            return NULL;
        if (!nest)
            nest = g_steal_pointer(&own);
    }
    return g_steal_pointer(&nest);
}

static Pivot *pivot_of_all(const GPtrArray *copies)
{
    g_autoptr(Pivot) pivot = NULL;
    EACH (Copy, copy, copies) {
        g_autoptr(Pivot) own = study_pivot(copy->study);
        if (!own || (pivot && !pivot_equal(pivot, own)))
            return NULL;
        if (!pivot)
            pivot = g_steal_pointer(&own);
    }
    return g_steal_pointer(&pivot);
}

void nests_describe(Loop *loop, const GPtrArray *copies)
{
    if (!loop->analysed || !copies->len)
        return;
    if (needs_tiles(loop))
        loop->nest = nest_of_all(copies);
    if (loop->pattern >= PATTERN_PIPELINE)
        loop->pivot = pivot_of_all(copies);
    // This only guides the search, so one copy speaks for all.
    study_crosswise(((Copy *)copies->pdata[0])->study, loop->crosswise);
}
