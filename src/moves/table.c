// Every move. Among alternatives of equal cost, the earlier row comes first.
#include "moves/move.h"

#define MOVES(ROW)                                                                                                     \
    ROW(parallel)                                                                                                      \
    ROW(interchange)                                                                                                   \
    ROW(pivot)                                                                                                         \
    ROW(wavefront)                                                                                                     \
    ROW(team)                                                                                                          \
    ROW(tasks)                                                                                                         \
    ROW(queue)                                                                                                         \
    ROW(bins)                                                                                                          \
    ROW(leap)                                                                                                          \
    ROW(strip)                                                                                                         \
    ROW(speculate)                                                                                                     \
    ROW(streams)                                                                                                       \
    ROW(private)                                                                                                       \
    ROW(lastprivate)                                                                                                   \
    ROW(reduction)                                                                                                     \
    ROW(extremum)                                                                                                      \
    ROW(recompute)                                                                                                     \
    ROW(atomic)                                                                                                        \
    ROW(lock)                                                                                                          \
    ROW(racy)                                                                                                          \
    ROW(replicate)                                                                                                     \
    ROW(threadprivate)                                                                                                 \
    ROW(scratch)                                                                                                       \
    ROW(schedule)                                                                                                      \
    ROW(order)                                                                                                         \
    ROW(collapse)                                                                                                      \
    ROW(tiles)                                                                                                         \
    ROW(swap)                                                                                                          \
    ROW(cutoff)                                                                                                        \
    ROW(threshold)

#define DECLARE(name) extern const Move move_##name;
#define ADDRESS(name) &move_##name,
MOVES(DECLARE)

const Move *const *moves_all(void)
{
    static const Move *const table[] = {MOVES(ADDRESS) NULL};
    return table;
}

const Move *move_find(const char *name)
{
    for (const Move *const *move = moves_all(); *move; move++)
        if (g_strcmp0((*move)->name, name) == 0)
            return *move;
    return NULL;
}
