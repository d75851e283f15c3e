// Accesses that a piece of storage does not list as its own, and that stages must keep in order all the same: those by
// other paths, and reads that the optimizer folded into the access before them.
#include "base/each.h"
#include "moves/queue_calls.h"
#include "moves/queue_flow.h"

static const char *last_field(const Path *path)
{
    const PathStep *last = path->steps->len ? path_step(path, path->steps->len - 1) : NULL;
    return last && last->kind == PATH_FIELD ? last->field : NULL;
}

static bool is_handle(const Decl *root)
{
    return root->type->kind == TYPE_POINTER || root->type->reference;
}

// Whether a read from `root` may have been folded into a touch that the source makes through the same variable.
static bool repeats_touch(const Flow *flow, const Datum *datum, const Node *node, const Decl *root)
{
    EACH (Touch, touch, datum->touches) {
        const Node *twin = touch->access ? sources_access(flow->site->context->sources, touch->access->where) : NULL;
        if (twin && node_root(twin) == root && twin->kind == node->kind &&
            (node->kind != NODE_MEMBER || twin->name == node->name))
            return true;
    }
    return false;
}

static bool may_read(const Flow *flow, const Datum *datum, const Storage *storage, const Node *node)
{
    bool dereferences = node->kind == NODE_INDEX || node->kind == NODE_MEMBER || node_is(node, NODE_UNARY, "*");
    if (!dereferences || node_widen(node) != node || usage_of(node) == USAGE_KILL)
        return false;
    const Decl *root = node_root(node);
    bool by_own_name = datum->variable && root == site_root(flow->site, storage);
    if (root && !by_own_name && repeats_touch(flow, datum, node, root))
        return true;
    // The syntax shows every use of a variable by its own name.
    if (datum->variable)
        return false;
    if ((node->kind == NODE_MEMBER ? node->name : NULL) != last_field(storage->path) ||
        node->type->size != (gint64)storage->size)
        return false;
    if (!root || root->name == storage->path->root || root == site_root(flow->site, storage))
        return root != NULL;
    return is_handle(root) && root->scope == SCOPE_LOCAL &&
           (decl_inside(root, flow->site->body) || !node_inside(node, flow->site->body));
}

// A read is folded only in straight code, so loops are not entered, and neither are the calls of callees.
static bool reads_at_once(const Flow *flow, const Datum *datum, const Storage *storage, const Node *node)
{
    if (node_is_loop(node))
        return false;
    EACH (Node, child, node->children)
        if (reads_at_once(flow, datum, storage, child))
            return true;
    return may_read(flow, datum, storage, node);
}

// Whether the datum has a touch that may run before the node, as any in the same piece may, and none in it.
static bool follows_touch(const Datum *datum, const Node *node, const Piece *piece)
{
    bool follows = false;
    EACH (Touch, touch, datum->touches) {
        if (span_holds(node->span, touch->offset))
            return false;
        follows |= touch->offset < node->span.begin || span_holds(piece->span, touch->offset);
    }
    return follows;
}

static void touch_folded_reads(Flow *flow, Datum *datum, const Storage *storage, const Node *node)
{
    if (node_is_loop(node))
        return;
    EACH (Node, child, node->children)
        touch_folded_reads(flow, datum, storage, child);
    const Node *callee = calls_definition(flow->site, node);
    const Piece *piece = flow_piece_at(flow, node->anchor);
    if (piece && (may_read(flow, datum, storage, node) || (callee && reads_at_once(flow, datum, storage, callee))) &&
        follows_touch(datum, node, piece) && !flow_skips(flow, node->anchor))
        datum_touch(datum, (Touch){.offset = node->anchor});
}

static void share_touches(const Datum *from, Datum *to)
{
    EACH (Touch, touch, from->touches)
        datum_touch(to, *touch);
}

void queue_aliases(Flow *flow)
{
    guint count = flow->data->len;
    Datum *aliased = flow_add_datum(flow, DATUM_OWN, "memory with two names");
    for (guint i = 0; i < count; i++) {
        Datum *datum = flow->data->pdata[i];
        if (datum->kind != DATUM_OWN && datum->kind != DATUM_ORDERED)
            continue;
        if (datum->storage->path->kind != ROOT_LIBRARY)
            touch_folded_reads(flow, datum, datum->storage, flow->site->body);
        if (datum->storage->aliased && datum->kind == DATUM_OWN)
            share_touches(datum, aliased);
        if (datum->storage->overlaps->len == 0)
            continue;
        Datum *overlap = flow_add_datum(flow, DATUM_OWN, aliased->name);
        share_touches(datum, overlap);
        EACH (Access, access, datum->storage->overlaps)
            queue_touch(flow, overlap, access);
        touch_folded_reads(flow, overlap, datum->storage, flow->site->body);
    }
}
