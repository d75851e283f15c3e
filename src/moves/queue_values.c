// Refines the values that an iteration keeps to itself: separates the unrelated uses of one variable, groups values
// that may point into each other, and makes the outcome of each test a value that the pieces under it read.
#include "base/each.h"
#include "moves/queue_flow.h"

static gint compare_touches(gconstpointer a, gconstpointer b)
{
    const Touch *first = *(Touch *const *)a, *second = *(Touch *const *)b;
    if (first->piece != second->piece)
        return first->piece->index < second->piece->index ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static bool is_kill(const Touch *touch)
{
    return touch->use && touch->writes && (touch->use->kind == NODE_VARIABLE || usage_of(touch->use) == USAGE_KILL);
}

// Whether `later` can only run once `kill` has assigned the whole variable in the same iteration.
static bool dominates(const Touch *kill, const Touch *later)
{
    if (kill->use->kind == NODE_VARIABLE)
        return true;
    return later->offset >= kill->use->parent->span.end && span_holds(usage_kill_scope(kill->use)->span, later->offset);
}

static bool is_covered(const GPtrArray *touches, guint first, guint later)
{
    for (guint i = first; i < later; i++)
        if (is_kill(touches->pdata[i]) && dominates(touches->pdata[i], touches->pdata[later]))
            return true;
    return false;
}

// Whether no touch from `first` on can see a value from before it.
static bool starts_afresh(const GPtrArray *touches, guint first)
{
    for (guint later = first; later < touches->len; later++)
        if (!is_kill(touches->pdata[later]) && !is_covered(touches, first, later))
            return false;
    return true;
}

static const Piece *find_definition(const Datum *datum)
{
    if (!datum->touches->len)
        return NULL;
    const Piece *first = ((Touch *)datum->touches->pdata[0])->piece;
    EACH (Touch, kill, datum->touches) {
        if (kill->piece != first || !is_kill(kill) || piece_in_header(first))
            continue;
        bool all = true;
        EACH (Touch, later, datum->touches)
            all &= later->piece == first || dominates(kill, later);
        if (all)
            return first;
    }
    return NULL;
}

static bool is_scalar(const Datum *datum)
{
    return !datum->escapes && datum->type->plain && datum->type->kind != TYPE_ARRAY;
}

// A counter or a temporary that is reused further down holds a new value there.
static void separate_webs(Flow *flow, Datum *datum)
{
    GPtrArray *touches = datum->touches;
    g_ptr_array_sort(touches, compare_touches);
    bool declared =
        touches->len && ((Touch *)touches->pdata[0])->use && ((Touch *)touches->pdata[0])->use->kind == NODE_VARIABLE;
    for (guint first = touches->len; first-- > 1 && is_scalar(datum) && !declared && !datum->seeded;) {
        const Touch *touch = touches->pdata[first], *before = touches->pdata[first - 1];
        if (touch->piece->statement == before->piece->statement || !starts_afresh(touches, first))
            continue;
        Datum *web = flow_add_datum(flow, DATUM_LOCAL, datum->name);
        web->variable = datum->variable;
        web->type = datum->type;
        while (touches->len > first)
            g_ptr_array_add(web->touches, g_ptr_array_steal_index(touches, first));
        web->definition = find_definition(web);
    }
    datum->definition = find_definition(datum);
}

static bool may_hold_pointer(const Type *type)
{
    if (type->kind == TYPE_ARRAY && !type->reference)
        return may_hold_pointer(type->element);
    return type->reference || !(type_is_arithmetic(type) || type_is_standard(type, "basic_string complex"));
}

// Whether the touch lets a pointer into the datum, or one that it holds, flow elsewhere.
static bool gives_pointer(const Datum *datum, const Touch *touch)
{
    if (!touch->use || touch->use->kind == NODE_VARIABLE)
        return may_hold_pointer(datum->type);
    return usage_takes_address(usage_of(touch->use)) ||
           (may_hold_pointer(datum->type) && !type_is_arithmetic(node_widen(touch->use)->type));
}

static void join(Datum *a, Datum *b)
{
    if (datum_group(a) != datum_group(b))
        datum_group(a)->group = datum_group(b);
}

static void group_pointers(Flow *flow, Datum *holder)
{
    EACH (Touch, write, holder->touches) {
        if (!write->writes)
            continue;
        EACH (Datum, source, flow->data)
            if (source->kind == DATUM_LOCAL)
                EACH (Touch, touch, source->touches)
                    if (touch->piece == write->piece && gives_pointer(source, touch))
                        join(holder, source);
    }
}

static bool may_allocate(const Node *node)
{
    g_autoptr(GPtrArray) below = node_descendants(node);
    EACH (Node, call, below)
        if (call->kind == NODE_NEW || (call->kind == NODE_CALL && may_hold_pointer(call->type) &&
                                       call->type->kind != TYPE_VOID && !node_is_pure(call)))
            return true;
    return false;
}

// Whether the datum may be, or lead to, memory that the iteration created. The facts do not list that.
static bool is_unlisted_memory(const Datum *datum)
{
    if (datum->escapes || !datum->type->plain)
        return true;
    if (may_hold_pointer(datum->type))
        EACH (Touch, touch, datum->touches)
            if (touch->writes && touch->piece->node && may_allocate(touch->piece->node))
                return true;
    return false;
}

static bool may_write_through(const Datum *datum, const Touch *touch)
{
    if (touch->writes || !may_hold_pointer(datum->type))
        return touch->writes;
    if (!touch->use)
        return true;
    if (datum->type->kind == TYPE_POINTER)
        return usage_writes(usage_of_target(touch->use));
    return usage_writes(usage_of(touch->use)) || !type_is_arithmetic(node_widen(touch->use)->type);
}

static void order_group(Flow *flow, const GPtrArray *locals, const Datum *group)
{
    bool unlisted = false;
    EACH (Datum, member, locals)
        unlisted |= datum_group(member) == group && is_unlisted_memory(member);
    if (!unlisted)
        return;
    Datum *memory = flow_add_datum(flow, DATUM_OWN, group->name);
    EACH (Datum, member, locals)
        if (datum_group(member) == group)
            EACH (Touch, touch, member->touches)
                datum_touch(memory, (Touch){.piece = touch->piece,
                                            .offset = touch->offset,
                                            .writes = may_write_through(member, touch)});
}

// `o->cancelled` gives `if_cancelled`.
static char *test_name(const Node *test)
{
    g_autoptr(GPtrArray) below = node_descendants(test);
    EACH (Node, node, below)
        if (node->name && g_ascii_isalpha(*node->name) && !g_str_has_prefix(node->name, "operator"))
            return g_strconcat("if_", node->name, NULL);
    return g_strdup("taken");
}

static bool in_branch(const Node *node, const Node *statement)
{
    return node && node != statement && node_inside(node, statement);
}

static void add_outcome(Flow *flow, Piece *test)
{
    bool jumps = false;
    EACH (Node, jump, flow->jumps)
        jumps |= in_branch(jump, test->statement);
    g_autofree char *name = test_name(test->node);
    test->result = flow_add_datum(flow, DATUM_LOCAL, name);
    datum_touch(test->result, (Touch){.piece = test, .writes = true});
    EACH (Piece, piece, flow->pieces)
        if (in_branch(piece->statement, test->statement) ||
            (jumps && piece->statement && piece->statement->span.begin >= test->statement->span.end))
            datum_touch(test->result, (Touch){.piece = piece});
}

void queue_outcomes(Flow *flow)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == PIECE_TEST)
            add_outcome(flow, piece);
}

static GPtrArray *list_locals(const Flow *flow)
{
    GPtrArray *locals = g_ptr_array_new();
    EACH (Datum, datum, flow->data)
        if (datum->kind == DATUM_LOCAL)
            g_ptr_array_add(locals, datum);
    return locals;
}

void queue_values(Flow *flow)
{
    g_autoptr(GPtrArray) variables = list_locals(flow);
    EACH (Datum, datum, variables)
        if (datum->variable)
            separate_webs(flow, datum);
    g_autoptr(GPtrArray) locals = list_locals(flow);
    EACH (Datum, datum, locals)
        if (may_hold_pointer(datum->type))
            group_pointers(flow, datum);
    EACH (Datum, datum, locals)
        if (!datum->group)
            order_group(flow, locals, datum);
}
