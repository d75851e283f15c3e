// Finds the shared loops after which a thread need not wait for the others.
#include "base/each.h"
#include "moves/slice.h"
#include "moves/team.h"

// The loop's part in the nest's table; 0 if the table does not tell all that the loop writes.
static guint part_of(const Team *team, const Shared *shared)
{
    const Nest *nest = team->site->loop->nest;
    const Node *statement = shared->site->statement;
    if (!nest || nest->guards->len || shared->reduces || shared->site->loop->hazards->len)
        return 0;
    EACH (Storage, storage, shared->site->loop->storage)
        if (storage->role == ROLE_DISJOINT && !storage->path->steps->len)
            return 0;
    EACH (Storage, storage, team->site->loop->storage) {
        if (nest_orders(nest, storage->path) || !storage->path->steps->len)
            continue;
        EACH (Access, access, storage->accesses)
            if (access->writes && access_within(access, statement->file, statement->span))
                return 0;
    }
    for (guint i = 0; i < nest->loops->len; i++)
        if (location_equal(nest_loop(nest, i)->where, statement->where) && !nest_loop(nest, i)->call.file)
            return 2 * i + 1;
    return 0;
}

// OpenMP deals two static loops of one length in one region alike.
static bool are_dealt_alike(const Shared *a, const Shared *b)
{
    const LoopHeader *first = a->site->header, *second = b->site->header;
    const Node *outer = a->site->statement->parent;
    return !a->site->loop->uneven && !b->site->loop->uneven && slice_same_range(first, second) &&
           node_invariant(first->start, outer) && node_invariant(first->bound, outer);
}

// Whether a thread may start on `later` while another is still in `earlier`. The even parts hold their headers.
static bool may_overlap(const Team *team, const Shared *earlier, const Shared *later)
{
    const Nest *nest = team->site->loop->nest;
    guint first = part_of(team, earlier), second = part_of(team, later);
    if (!first || !second)
        return false;
    for (guint a = first - 1; a <= first + 1; a++)
        for (guint b = second - 1; b <= second + 1; b++)
            if (nest->meet[a][b] && (a == first) != (b == second))
                return false;
    return !nest->meet[first][second] || (!nest->crosses[first][second] && are_dealt_alike(earlier, later));
}

void team_drop_barriers(Team *team)
{
    guint index = 0, running = 0; // the loops from `running` on have had no barrier yet
    EACH (Piece, piece, team->pieces) {
        if (piece->kind != PIECE_LOOP)
            continue;
        const Piece *next = piece_index + 1 < team->pieces->len ? team->pieces->pdata[piece_index + 1] : NULL;
        Shared *shared = team->loops->pdata[index++];
        shared->waits = !next || next->kind != PIECE_LOOP;
        for (guint i = running; i < index && !shared->waits; i++)
            shared->waits = !may_overlap(team, team->loops->pdata[i], team->loops->pdata[index]);
        running = shared->waits ? index : running;
    }
}
