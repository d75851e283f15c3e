// A block that an iteration allocates is its own only until it leaves the address where later iterations find it, as in
// `log = realloc(log, size)` or `head = node`. What it does to the block afterwards must keep its order with them.
#include "base/each.h"
#include "moves/queue_flow.h"

// Where the first piece that writes the datum ends; G_MAXUINT if only the header does, which runs last.
static guint end_of_first_write(const Flow *flow, const Datum *datum)
{
    guint end = G_MAXUINT;
    EACH (Touch, touch, datum->touches) {
        const Piece *piece = flow_piece_at(flow, touch->offset);
        if (touch->writes && piece && piece->kind != PIECE_ADVANCE)
            end = MIN(end, piece->span.end);
    }
    return end;
}

static void order_handover(Flow *flow, const Datum *pointer)
{
    Datum *block = flow_add_datum(flow, DATUM_ORDERED, pointer->name);
    guint shared_from = end_of_first_write(flow, pointer);
    EACH (Access, access, pointer->storage->handed)
        if (queue_access_offset(flow, access) >= shared_from)
            queue_touch(flow, block, access);
    if (!block->touches->len) {
        g_ptr_array_remove(flow->data, block);
        return;
    }
    EACH (Access, access, pointer->storage->takers)
        queue_touch(flow, block, access);
}

void queue_handovers(Flow *flow)
{
    EACH (Datum, datum, flow->data)
        if (datum->kind == DATUM_ORDERED && datum->storage && datum->storage->handed->len)
            order_handover(flow, datum);
}
