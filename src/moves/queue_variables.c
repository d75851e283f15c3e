// Lists the variables that a loop names, and joins them with what the facts say about their storage.
#include "base/each.h"
#include "moves/queue_flow.h"
#include "moves/variable.h"

// Whether a use such as `box.size.x` may lie in the storage, going by the fields that both name.
static bool use_may_reach(const Node *use, const Path *path)
{
    for (guint i = path_variable_steps(path); i < path->steps->len && path_step(path, i)->kind == PATH_FIELD; i++) {
        if (!use->type->plain || g_str_has_prefix(use->type->canonical, "union "))
            return true;
        use = use->parent;
        if (!node_is(use, NODE_MEMBER, ".") || !use->decl || use->decl->kind != DECL_FIELD)
            return true;
        if (use->name != path_step(path, i)->field)
            return false;
    }
    return true;
}

static bool seen_in_callee(const Storage *storage)
{
    EACH (Access, access, storage->accesses)
        if (access->stack->len > 1)
            return true;
    return false;
}

static bool is_in_memory(const Flow *flow, const Datum *datum)
{
    const Storage *storage = datum->storage;
    if (!storage || storage->in_register)
        return false;
    EACH (Access, access, storage->accesses)
        if (queue_is_misplaced(flow, datum, access))
            return false;
    const Type *type = datum->variable->type;
    return storage->path->kind != ROOT_LOCAL || type->kind == TYPE_ARRAY || !type->plain || seen_in_callee(storage);
}

// The facts are complete for memory. Only a variable that may live in registers needs the syntax's worst case.
static void touch_shared_use(const Flow *flow, Datum *datum, const Node *use)
{
    const Storage *storage = datum->storage;
    // A use outside all pieces is not evaluated, as in `char bytes[sizeof total];`.
    if (!flow_piece_at(flow, use->span.begin) || (storage && !use_may_reach(use, storage->path)))
        return;
    const Type *type = datum->variable->type;
    Usage usage = usage_of(use);
    bool assigns = usage == USAGE_KILL || usage == USAGE_WRITE;
    bool in_memory = is_in_memory(flow, datum);
    if (in_memory) {
        EACH (Touch, touch, datum->touches)
            if (touch->access && span_holds(node_statement_span(node_statement(use)), touch->offset)) {
                datum_touch(datum, (Touch){.offset = use->span.begin, .use = use, .writes = assigns});
                return;
            }
        if (usage_takes_address(usage) && type->kind == TYPE_RECORD && type->plain)
            return;
    }
    datum_touch(
        datum,
        (Touch){.offset = use->span.begin, .use = use, .writes = assigns || (!in_memory && usage_writes(usage))});
}

static Datum *add_local(Flow *flow, const Decl *variable, const GPtrArray *uses)
{
    Datum *datum = flow_add_datum(flow, DATUM_LOCAL, variable->name);
    datum->variable = variable;
    datum->type = variable->type;
    bool constant =
        variable->type->constant || (variable->scope == SCOPE_STATIC && decl_inside(variable, flow->site->body));
    EACH (Node, use, uses) {
        bool declares = use->kind == NODE_VARIABLE;
        Usage usage = declares ? USAGE_KILL : variable->type->reference ? USAGE_READ : usage_of(use);
        guint offset = declares ? source_offset(use->file, variable->where) : use->span.begin;
        const Piece *piece = flow_piece_at(flow, offset);
        if (piece)
            datum_touch(
                datum, (Touch){.offset = offset, .use = use, .writes = declares || (!constant && usage_writes(usage))});
        datum->escapes |= usage_takes_address(usage);
    }
    return datum;
}

// Whether a variable from outside the body carries nothing from one iteration to the next, nor out of the loop.
static bool is_local(const Flow *flow, const Decl *variable, const GPtrArray *uses, const GPtrArray *parts)
{
    EACH (Datum, part, parts)
        if (part->kind != DATUM_LOCAL)
            return false;
    EACH (Node, use, uses) {
        const Piece *piece = flow_piece_at(flow, use->span.begin);
        if (piece && piece->kind == PIECE_LEAVE && usage_writes(usage_of(use)) && usage_of(use) != USAGE_ESCAPE)
            return false;
        if (piece && piece_in_header(piece) && !parts->len)
            return false;
    }
    // The facts may know a captured variable only by a path through the closure.
    const Node *lambda = node_enclosing(flow->site->statement, NODE_LAMBDA);
    bool captured = lambda && !decl_inside(variable, lambda);
    return parts->len ||
           (variable->scope == SCOPE_LOCAL && !captured && usage_of(g_ptr_array_index(uses, 0)) == USAGE_KILL);
}

static bool is_assigned(const Decl *variable, const GPtrArray *uses)
{
    if (variable->scope != SCOPE_LOCAL || variable->type->reference)
        return false;
    EACH (Node, use, uses)
        if (usage_of(use) == USAGE_KILL || usage_of(use) == USAGE_WRITE)
            return true;
    return false;
}

static bool reads_initial_value(const Flow *flow, const Decl *variable)
{
    EACH (Path, input, flow->site->loop->inputs)
        if (input->root == variable->name && path_in_place(input))
            return true;
    return !variable->type->plain;
}

// Replaces the variable's parts by one datum. The accesses stay, since some go through pointers into it.
static void merge_parts(Flow *flow, Datum *whole, const GPtrArray *parts)
{
    whole->seeded = reads_initial_value(flow, whole->variable);
    EACH (Datum, part, parts) {
        // Another input may leave an element unwritten that every traced iteration filled.
        whole->seeded |= part->storage->evidence != EVIDENCE_PROVEN && part->storage->role == ROLE_SCRATCH &&
                         part->storage->path->steps->len > 0 && variable_used_before(flow->site, whole->variable);
        if (whole->escapes)
            EACH (Touch, touch, part->touches)
                datum_touch(whole, *touch);
        flow->evidence =
            MIN(flow->evidence, part->storage->role == ROLE_CARRIED ? EVIDENCE_TESTED : part->storage->evidence);
        g_ptr_array_remove(flow->data, part);
    }
}

static void list_variable(Flow *flow, const Decl *variable, const GPtrArray *uses)
{
    if (decl_inside(variable, flow->site->body) || ((Node *)g_ptr_array_index(uses, 0))->kind == NODE_VARIABLE) {
        add_local(flow, variable, uses);
        return;
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    EACH (Datum, datum, flow->data)
        if (datum->variable == variable)
            g_ptr_array_add(parts, datum);
    if (!parts->len && !is_assigned(variable, uses))
        return;
    if (is_local(flow, variable, uses, parts)) {
        merge_parts(flow, add_local(flow, variable, uses), parts);
        return;
    }
    if (!parts->len) {
        Datum *datum = flow_add_datum(flow, DATUM_ORDERED, variable->name);
        datum->variable = variable;
        g_ptr_array_add(parts, datum);
    }
    EACH (Datum, part, parts) {
        if (part->kind == DATUM_LOCAL)
            part->kind = DATUM_ORDERED;
        EACH (Node, use, uses)
            touch_shared_use(flow, part, use);
    }
}

static const Decl *named_variable(const Node *node)
{
    if (node->kind == NODE_VARIABLE)
        return node->decl;
    return node->kind == NODE_NAME || node->kind == NODE_MEMBER ? node_variable(node) : NULL;
}

void queue_variables(Flow *flow)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) below = node_descendants(flow->site->statement);
    EACH (Node, node, below)
        if (named_variable(node) && !flow_skips(flow, node->span.begin) &&
            !(flow->init && span_contains(flow->init->span, node->span)))
            g_ptr_array_add(names, node);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    EACH (Node, first, names) {
        const Decl *variable = named_variable(first);
        if (!g_hash_table_add(listed, (Decl *)variable))
            continue;
        g_autoptr(GPtrArray) uses = g_ptr_array_new();
        EACH (Node, name, names)
            if (named_variable(name) == variable)
                g_ptr_array_add(uses, name);
        list_variable(flow, variable, uses);
    }
    // Scratch storage that no name led to is reached in a way that the syntax does not show.
    EACH (Datum, datum, flow->data)
        if (datum->kind == DATUM_LOCAL && datum->storage)
            datum->kind = DATUM_ORDERED;
}
