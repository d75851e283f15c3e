#include "model/overview.h"

#include "base/each.h"

#include <math.h>

double loop_mean_trips(const Loop *loop)
{
    return loop->invocations ? (double)loop->iterations / (double)loop->invocations : 0;
}

void names_insert(GPtrArray *names, char *name)
{
    guint place = 0;
    while (place < names->len && strcmp(names->pdata[place], name) < 0)
        place++;
    if (place < names->len && g_str_equal(names->pdata[place], name))
        g_free(name);
    else
        g_ptr_array_insert(names, (gint)place, name);
}

GPtrArray *loop_input_names(const Loop *loop)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    EACH (const Path, path, loop->inputs)
        names_insert(names, path_text(path));
    return names;
}

bool storage_is_output(const Storage *storage)
{
    if (storage->role == ROLE_SCRATCH)
        return storage->live_out;
    return storage->role != ROLE_COUNTER && storage->role != ROLE_CACHE;
}

GPtrArray *loop_output_names(const Loop *loop)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    EACH (const Storage, storage, loop->storage)
        if (storage_is_output(storage))
            names_insert(names, g_strdup(storage->name));
    return names;
}

static int compare_reasons(gconstpointer first, gconstpointer second)
{
    const Reason *a = *(Reason *const *)first, *b = *(Reason *const *)second;
    int order = location_compare(a->where, b->where);
    return order ? order : strcmp(a->message, b->message);
}

void loop_sort_reasons(Loop *loop)
{
    g_ptr_array_sort(loop->reasons, compare_reasons);
}

static bool is_counted_already(const GPtrArray *loops, guint index)
{
    const Loop *loop = loops->pdata[index];
    // Under recursion two loops lie inside each other, and the earlier one stands for both.
    EACH (const Loop, other, loops)
        if (other != loop && loop_inside(loop, other) && (other_index < index || !loop_inside(other, loop)))
            return true;
    return false;
}

double loops_share(const GPtrArray *loops)
{
    double share = 0;
    EACH (const Loop, loop, loops)
        share += is_counted_already(loops, loop_index) ? 0 : loop->share;
    return MIN(share, 1);
}

// How many threads it can keep busy; 0 for any number.
static unsigned width_of(const Loop *loop)
{
    return loop->calls && !loop_inside(loop, loop) ? loop->calls->len : 0;
}

static double amdahl_speedup(const GPtrArray *loops, unsigned threads)
{
    double share = 0, remaining = 0;
    EACH (const Loop, loop, loops) {
        double own = is_counted_already(loops, loop_index) ? 0 : loop->share;
        share += own;
        remaining += MAX(threads ? own / threads : 0, width_of(loop) ? own / width_of(loop) : 0);
    }
    double time = share > 1 ? remaining / share : 1 - share + remaining;
    return time > 0 ? 1 / time : INFINITY;
}

// The loops inside a narrow fork may do better without it.
double loops_best_speedup(const GPtrArray *loops, unsigned threads)
{
    g_autoptr(GPtrArray) wide = g_ptr_array_new();
    EACH (Loop, loop, loops)
        if (!width_of(loop))
            g_ptr_array_add(wide, loop);
    return MAX(amdahl_speedup(loops, threads), amdahl_speedup(wide, threads));
}

GPtrArray *loop_alone(const Loop *loop)
{
    GPtrArray *loops = g_ptr_array_new();
    g_ptr_array_add(loops, (gpointer)loop);
    return loops;
}
