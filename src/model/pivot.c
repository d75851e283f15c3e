#include "model/pivot.h"

#include "base/each.h"

Pivot *pivot_new(const char *value)
{
    Pivot *pivot = g_new(Pivot, 1);
    *pivot = (Pivot){g_intern_string(value), g_ptr_array_new_with_free_func((GDestroyNotify)path_free)};
    return pivot;
}

void pivot_free(Pivot *pivot)
{
    if (!pivot)
        return;
    g_ptr_array_unref(pivot->apart);
    g_free(pivot);
}

bool pivot_covers(const Pivot *pivot, const Path *path)
{
    return paths_contain(pivot->apart, path);
}

bool pivot_equal(const Pivot *a, const Pivot *b)
{
    EACH (Path, path, a->apart)
        if (!pivot_covers(b, path))
            return false;
    return a->value == b->value && a->apart->len == b->apart->len;
}
