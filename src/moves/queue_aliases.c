// Accesses that a piece of storage does not list as its own, and that stages must keep in order all the same: those by
// other paths, and reads that the optimizer folded into the access before them.
#include "base/each.h"
#include "moves/calls.h"
#include "moves/queue_flow.h"

static const char *last_field(const Path *path)
{
    const PathStep *last = path->steps->len ? path_step(path, path->steps->len - 1) : NULL;
    return last && last->kind == PATH_FIELD ? last->field : NULL;
}

// A search for the reads of `storage` that were folded into a touch of `datum`.
typedef struct {
    const Flow *flow;
    const Storage *storage;
    Datum *datum;
    GPtrArray *touched; // Node: the lvalues of the datum's accesses, where the source writes them out
} Search;

// Whether a read from `root` may have been folded into a touch that the source makes through the same variable.
static bool repeats_touch(const Search *search, const Node *node, const Decl *root)
{
    EACH (Node, twin, search->touched)
        if (node_root(twin) == root && twin->kind == node->kind &&
            (node->kind != NODE_MEMBER || twin->name == node->name))
            return true;
    return false;
}

static bool may_read(const Search *search, const Node *node)
{
    bool dereferences = node->kind == NODE_INDEX || node->kind == NODE_MEMBER || node_is(node, NODE_UNARY, "*");
    const Decl *root = dereferences && node_widen(node) == node ? node_root(node) : NULL;
    if (!root || usage_of(node) == USAGE_KILL)
        return false;
    const Site *site = search->flow->site;
    const Storage *storage = search->storage;
    // The syntax shows every use of a variable by its own name.
    if (search->datum->variable)
        return root != site_root(site, storage) && repeats_touch(search, node, root);
    if (repeats_touch(search, node, root))
        return true;
    if ((node->kind == NODE_MEMBER ? node->name : NULL) != last_field(storage->path) ||
        node->type->size != (gint64)storage->size)
        return false;
    if (root->name == storage->path->root || root == site_root(site, storage))
        return true;
    return (root->type->kind == TYPE_POINTER || root->type->reference) && root->scope == SCOPE_LOCAL &&
           (decl_inside(root, site->body) || !node_inside(node, site->body));
}

// A read is folded only in straight code, so loops are not entered, and neither are the calls of callees.
static bool reads_at_once(const Search *search, const Node *node)
{
    if (node_is_loop(node))
        return false;
    EACH (Node, child, node->children)
        if (reads_at_once(search, child))
            return true;
    return may_read(search, node);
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

static void search_below(const Search *search, const Node *node)
{
    if (node_is_loop(node))
        return;
    EACH (Node, child, node->children)
        search_below(search, child);
    const Flow *flow = search->flow;
    const Node *callee = calls_definition(flow->site, node);
    const Piece *piece = flow_piece_at(flow, node->anchor);
    if (piece && (may_read(search, node) || (callee && reads_at_once(search, callee))) &&
        follows_touch(search->datum, node, piece) && !flow_skips(flow, node->anchor))
        datum_touch(search->datum, (Touch){.offset = node->anchor});
}

static void touch_folded_reads(const Flow *flow, const Storage *storage, Datum *datum)
{
    g_autoptr(GPtrArray) touched = g_ptr_array_new();
    EACH (Touch, touch, datum->touches)
        if (touch->access)
            list_add_once(touched, sources_access(flow->site->context->sources, touch->access->where));
    search_below(&(Search){flow, storage, datum, touched}, flow->site->body);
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
            touch_folded_reads(flow, datum->storage, datum);
        if (datum->storage->aliased && datum->kind == DATUM_OWN)
            share_touches(datum, aliased);
        if (datum->storage->overlaps->len == 0)
            continue;
        Datum *overlap = flow_add_datum(flow, DATUM_OWN, aliased->name);
        share_touches(datum, overlap);
        EACH (Access, access, datum->storage->overlaps)
            queue_touch(flow, overlap, access);
        // Reads may also be folded into those accesses, which the search above did not know.
        touch_folded_reads(flow, datum->storage, overlap);
    }
}
