#include "model/nest.h"

#include "base/each.h"

Nest *nest_new(void)
{
    Nest *nest = g_new0(Nest, 1);
    nest->loops = g_array_new(FALSE, FALSE, sizeof(NestLoop));
    nest->upright = true;
    nest->ordered = g_ptr_array_new_with_free_func((GDestroyNotify)path_free);
    nest->between = g_array_new(FALSE, FALSE, sizeof(Location));
    nest->guards = g_ptr_array_new_with_free_func((GDestroyNotify)guard_free);
    return nest;
}

void nest_free(Nest *nest)
{
    if (!nest)
        return;
    g_array_unref(nest->loops);
    g_ptr_array_unref(nest->ordered);
    g_array_unref(nest->between);
    g_ptr_array_unref(nest->guards);
    g_free(nest);
}

bool nest_orders(const Nest *nest, const Path *path)
{
    return paths_contain(nest->ordered, path);
}

bool nest_orders_hazard(const Nest *nest, const Hazard *hazard)
{
    return hazard->storage && nest_orders(nest, hazard->storage->path);
}

static bool same_loop(const NestLoop *a, const NestLoop *b)
{
    return location_equal(a->where, b->where) && location_equal(a->call, b->call) && a->negated == b->negated &&
           a->start == b->start && a->end == b->end;
}

bool nest_merge(Nest *nest, const Nest *other)
{
    if (nest->loops->len != other->loops->len)
        return false;
    for (guint i = 0; i < nest->loops->len; i++)
        if (!same_loop(nest_loop(nest, i), nest_loop(other, i)))
            return false;
    for (int first = 0; first < NEST_MOST_PARTS; first++) {
        for (int second = 0; second < NEST_MOST_PARTS; second++) {
            nest->lag[first][second] = MAX(nest->lag[first][second], other->lag[first][second]);
            nest->slope[first][second] = MAX(nest->slope[first][second], other->slope[first][second]);
            nest->meet[first][second] |= other->meet[first][second];
            nest->crosses[first][second] |= other->crosses[first][second];
        }
    }
    nest->upright &= other->upright;
    for (guint i = nest->ordered->len; i-- > 0;)
        if (!nest_orders(other, nest->ordered->pdata[i]))
            g_ptr_array_remove_index(nest->ordered, i);
    g_array_append_vals(nest->between, other->between->data, other->between->len);
    EACH (Guard, guard, other->guards)
        g_ptr_array_add(nest->guards, guard_copy(guard));
    return true;
}

NestSlant nest_slant(const Nest *nest)
{
    NestSlant slant = {0};
    for (int second = 0; second < NEST_MOST_PARTS; second++)
        for (int first = 0; first < second; first++)
            if (nest->meet[first][second])
                slant.shift[second] = MAX(slant.shift[second], slant.shift[first] + nest->lag[first][second]);
    for (int first = 0; first < NEST_MOST_PARTS; first++) {
        for (int second = 0; second < NEST_MOST_PARTS; second++) {
            unsigned ahead = MAX(slant.shift[first], slant.shift[second]) - slant.shift[second];
            if (nest->meet[first][second])
                slant.skew = MAX(slant.skew, nest->slope[first][second] + ahead);
        }
    }
    return slant;
}
