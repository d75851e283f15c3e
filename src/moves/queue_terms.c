// Takes apart statements that mix heavy work with ordered state, such as `sum += work(i)` or `y = work(draw())`, and
// then gives each touch its piece. A term that ends up in the stage of its statement is put back when code is written.
#include "base/each.h"
#include "moves/calls.h"
#include "moves/queue_flow.h"

static bool touches_order(const Flow *flow, Span span)
{
    EACH (Datum, datum, flow->data) {
        if (datum->kind != DATUM_ORDERED || !datum_is_written(datum))
            continue;
        EACH (Touch, touch, datum->touches)
            if (span_holds(span, touch->offset) && (touch->writes || !queue_can_copy(flow, datum)))
                return true;
    }
    return false;
}

// Whether the touch belongs to an operation that takes `operand` as its input, and so comes after it anyway.
static bool follows(const Touch *touch, const Node *operand, const Piece *piece, bool operand_writes)
{
    for (const Node *node = operand; node != piece->node; node = node->parent) {
        const Node *operation = node->parent;
        if (touch->use ? touch->use == operation : touch->offset == operation->anchor)
            return true;
        bool target = touch->use && operation->kind == NODE_ASSIGN && node_child(operation, 0) == touch->use;
        if (target && !operand_writes)
            return true;
    }
    return false;
}

// The order within an expression is the compiler's choice, so parts that depend on it must stay together.
static bool depends_on_order(const Flow *flow, const Node *operand, const Piece *piece)
{
    EACH (Datum, datum, flow->data)
        EACH (Touch, inner, datum->touches) {
            if (!span_holds(operand->span, inner->offset))
                continue;
            EACH (Touch, outer, datum->touches)
                if ((inner->writes || outer->writes) && span_holds(piece->span, outer->offset) &&
                    !span_holds(operand->span, outer->offset) && !follows(outer, operand, piece, inner->writes))
                    return true;
        }
    return false;
}

// Compilers may fuse a product with the sum around it, which rounds once instead of twice.
static bool may_fuse(const Node *operand)
{
    const Node *sum = operand->parent;
    while (sum->kind == NODE_PAREN)
        sum = sum->parent;
    return operand->type->kind == TYPE_FLOAT && node_is(operand, NODE_BINARY, "*") && name_among(sum->op, "+ - += -=");
}

static bool is_value(const Node *operand)
{
    const Type *type = operand->type;
    if (operand->in_macro || operand->kind == NODE_PAREN || operand->kind == NODE_LIST || may_fuse(operand) ||
        !queue_can_hold(type))
        return false;
    if (type_is_arithmetic(type))
        return usage_of(operand) == USAGE_READ;
    if (operand->parent->kind == NODE_MEMBER || operand->parent->kind == NODE_INDEX ||
        operand->parent->kind == NODE_UNARY)
        return false;
    return operand->kind == NODE_CALL && operand->decl && !operand->decl->type->reference &&
           (operand->decl->node || operand->decl->type->kind != TYPE_DEPENDENT);
}

static bool is_worth_taking(Flow *flow, const Node *operand, const Piece *piece)
{
    // A light statement gives up only its draws, which an earlier stage may need to make.
    if (piece->cost < flow->heavy && !flow_helper(flow, piece, PIECE_TERM))
        return flow->premises.thorough && operand->kind == NODE_CALL && touches_order(flow, operand->span);

    if (!touches_order(flow, operand->span))
        return calls_cost(flow->site, operand, flow->costs) >= flow->heavy;
    switch (operand->kind) {
    case NODE_CALL:
    case NODE_NAME:
    case NODE_MEMBER:
    case NODE_INDEX:
    case NODE_ASSIGN: return true;
    case NODE_UNARY: return name_among(operand->op, "* ++ --");
    default: return false;
    }
}

static Piece *take_term(Flow *flow, const Node *operand, Piece *served)
{
    Piece *term = flow_add_piece(flow, served->index, PIECE_TERM, operand, served->statement);
    term->served = served;
    term->cost = calls_cost(flow->site, operand, flow->costs);
    term->error_paths = calls_error_paths(flow->site, operand);
    served->cost = MAX(served->cost - term->cost, 0);
    g_autofree char *name = g_strconcat(operand->name && !operand->overloaded ? operand->name : "term",
                                        operand->kind == NODE_CALL ? "_value" : "", NULL);
    term->result = flow_add_datum(flow, DATUM_LOCAL, name);
    term->result->type = operand->type;
    return term;
}

static bool is_touched_in(const Datum *datum, Span span, bool by_write)
{
    EACH (Touch, touch, datum->touches)
        if (span_holds(span, touch->offset) && (touch->writes || !by_write))
            return true;
    return false;
}

// A copy does not free work that reads what its own statement or a later one carries on, as in `sum = sum + work(i)`
// and in `delta = work(i) - mean; mean += delta / n`.
static bool stays_in_order(const Flow *flow, const Piece *piece)
{
    Span own = piece_root(piece)->span, from_there = {own.begin, G_MAXUINT};
    EACH (Datum, datum, flow->data) {
        bool counts = datum->storage && datum->storage->role == ROLE_COUNTER;
        if (datum->kind == DATUM_ORDERED && is_touched_in(datum, piece->span, false) &&
            is_touched_in(datum, counts ? own : from_there, true))
            return true;
    }
    return touches_order(flow, piece->span);
}

static void split(Flow *flow, const Node *node, Piece *piece)
{
    EACH (Node, operand, node->children) {
        if (operand->in_macro || !usage_unconditional(operand))
            continue;
        bool taken =
            is_value(operand) && is_worth_taking(flow, operand, piece) && !depends_on_order(flow, operand, piece);
        Piece *owner = taken ? take_term(flow, operand, piece) : piece;
        if (!taken || (owner->cost >= flow->heavy && stays_in_order(flow, owner)))
            split(flow, operand, owner);
    }
}

// A statement keeps only the error paths that its terms did not take with them, unless it reaches them itself.
static void hand_over_error_paths(Flow *flow, Piece *piece)
{
    g_ptr_array_set_size(piece->error_paths, 0);
    g_autoptr(GPtrArray) below = node_descendants(piece->node);
    EACH (Node, node, below) {
        if (flow_piece_at(flow, node->anchor) != piece ||
            (node->kind != NODE_CALL && !calls_definition(flow->site, node)))
            continue;
        const Node *function = calls_definition(flow->site, node);
        if (function || !node->decl || node->decl->node)
            g_ptr_array_extend_and_steal(piece->error_paths, calls_error_paths(flow->site, function ? function : node));
    }
}

void queue_terms(Flow *flow)
{
    g_autoptr(GPtrArray) whole = g_ptr_array_new();
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == PIECE_STATEMENT || piece->kind == PIECE_VARIABLE || piece->kind == PIECE_TEST)
            g_ptr_array_add(whole, piece);
    EACH (Piece, piece, whole)
        if (piece->cost >= flow->heavy ? stays_in_order(flow, piece) : touches_order(flow, piece->span))
            split(flow, piece->node, piece);

    EACH (Datum, datum, flow->data)
        EACH (Touch, touch, datum->touches)
            touch->piece = flow_piece_at(flow, touch->offset);
    EACH (Piece, piece, flow->pieces) {
        if (piece->kind == PIECE_TERM) {
            datum_touch(piece->result, (Touch){.piece = piece, .offset = piece->span.begin, .writes = true});
            datum_touch(piece->result, (Touch){.piece = piece->served, .offset = piece->span.begin});
        }
        if (flow_helper(flow, piece, PIECE_TERM))
            hand_over_error_paths(flow, piece);
    }
}
