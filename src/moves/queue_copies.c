// Lets a piece that only reads a carried variable, such as the counter, a list pointer or a running offset, read a
// copy. That removes the edge from the reader to the next write, which would put the reader into the cycle.
#include "base/each.h"
#include "moves/queue_flow.h"

enum { MOST_RECORD_BYTES = 256, MOST_ARRAY_BYTES = 16 << 10 };

static bool is_iterator(const Type *type)
{
    return type->kind == TYPE_RECORD &&
           g_regex_match_simple("^(std|__gnu_cxx)::[\\w:]*(?<!stream_)iterator<", type->canonical, 0, 0);
}

bool queue_can_copy(const Flow *flow, const Datum *datum)
{
    const Decl *variable = datum->variable;
    if (!variable || variable->type->reference || variable->bit_field || !queue_can_hold(variable->type))
        return false;
    EACH (Datum, part, flow->data)
        if (part->variable == variable && !part->original && (part->kind != DATUM_ORDERED || part->aliased))
            return false;
    const Type *type = variable->type;
    if (!type->plain)
        return type_is_standard(type, "basic_string") || is_iterator(type);
    return type->size <= (type->kind == TYPE_ARRAY ? MOST_ARRAY_BYTES : MOST_RECORD_BYTES);
}

static bool defines_pointer(const Flow *flow, const Piece *piece)
{
    EACH (Datum, datum, flow->data) {
        if (datum->kind != DATUM_LOCAL || (datum->type->kind != TYPE_POINTER && !datum->type->reference))
            continue;
        EACH (Touch, touch, datum->touches)
            if (touch->piece == piece && touch->writes)
                return true;
    }
    return false;
}

// Whether the piece reaches the variable only by its name, and only to read it.
static bool only_reads(const Flow *flow, const GPtrArray *parts, const Piece *piece)
{
    bool names = false, lends = false, below = false;
    EACH (Datum, part, parts)
        EACH (Touch, touch, part->touches) {
            if (touch->piece != piece)
                continue;
            if (touch->writes || (touch->use && !queue_can_rename(touch->use)))
                return false;
            names |= touch->use != NULL;
            lends |= touch->use && usage_takes_address(usage_of(touch->use));
            if (touch->access && touch->access->stack->len > 1) {
                if (part->storage->in_callee || part->variable->scope == SCOPE_MEMBER)
                    return false;
                below = true;
            }
        }
    return names && (lends ? !defines_pointer(flow, piece) : !below);
}

static bool is_written_in(const GPtrArray *parts, Span span)
{
    EACH (Datum, part, parts)
        EACH (Touch, touch, part->touches)
            if (touch->writes && span_holds(span, touch->offset))
                return true;
    return false;
}

// The first statement that is sure to run before `reader` and after which the variable does not change until then.
// The earlier the copy is made, the fewer tests it depends on.
static const Node *earliest_place(const Flow *flow, const GPtrArray *parts, const Piece *reader)
{
    guint end = reader->span.end;
    const Node *place = NULL;
    for (const Node *node = reader->statement; node != flow->site->statement; node = node->parent) {
        if (is_written_in(parts, (Span){node->span.begin, end}))
            break;
        place = node;
        if (node->parent->kind != NODE_BLOCK)
            continue;
        EACH (Node, sibling, node->parent->children)
            if (sibling->span.begin < place->span.begin && sibling->kind != NODE_EMPTY &&
                !is_written_in(parts, (Span){sibling->span.begin, end}))
                place = sibling;
    }
    return place;
}

static guint first_piece_from(const Flow *flow, const Node *place)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->statement && piece->statement->span.begin >= place->span.begin)
            return piece->index;
    g_assert_not_reached();
}

static Datum *copy_at(Flow *flow, const GPtrArray *parts, const Node *place)
{
    const Datum *original = g_ptr_array_index(parts, 0);
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == PIECE_COPY && piece->statement == place && piece->result->original == original)
            return piece->result;
    Piece *piece = flow_add_piece(flow, first_piece_from(flow, place), PIECE_COPY, NULL, place);
    Datum *copy = piece->result = flow_add_datum(flow, DATUM_LOCAL, original->variable->name);
    copy->original = original;
    copy->variable = original->variable;
    copy->type = original->variable->type;
    copy->definition = piece;
    copy->shadows = (copy->type->plain || is_iterator(copy->type)) && copy->type->kind != TYPE_ARRAY &&
                    copy->variable->scope == SCOPE_LOCAL && !is_written_in(parts, flow->site->body->span);
    datum_touch(copy, (Touch){.piece = piece, .offset = place->span.begin, .writes = true});
    EACH (Datum, part, parts)
        datum_touch(part, (Touch){.piece = piece, .offset = place->span.begin});
    return copy;
}

static void copy_for_readers(Flow *flow, const Decl *variable)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    EACH (Datum, part, flow->data)
        if (part->variable == variable && part->kind == DATUM_ORDERED)
            g_ptr_array_add(parts, part);
    g_autoptr(GPtrArray) readers = g_ptr_array_new();
    EACH (Piece, piece, flow->pieces)
        if (piece->statement && piece->node && piece->kind != PIECE_LEAVE && only_reads(flow, parts, piece))
            g_ptr_array_add(readers, piece);
    EACH (Piece, reader, readers) {
        const Node *place = earliest_place(flow, parts, reader);
        if (!place)
            continue;
        Datum *copy = copy_at(flow, parts, place);
        EACH (Datum, part, parts)
            datum_move_touches(part, reader, copy);
    }
}

void queue_copies(Flow *flow)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    EACH (Datum, datum, flow->data)
        if (datum->kind == DATUM_ORDERED && datum_is_written(datum) && queue_can_copy(flow, datum) &&
            g_hash_table_add(done, (Decl *)datum->variable))
            copy_for_readers(flow, datum->variable);
}
