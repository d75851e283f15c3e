// Frees a heavy piece of the ordered state that it touches in passing. What it prints and counts is left in its slot
// for a sequential stage to pass on, and what it draws is put there beforehand.
#include "base/each.h"
#include "moves/calls.h"
#include "moves/queue_draws.h"
#include "moves/queue_invariant.h"

// Rewriting callees is worth it only for a good part of the loop's work.
#define LEAST_SHARE 0.1

const Printer *printer_find(const Node *call)
{
    static const Printer printers[] = {
        {"printf", 0, NULL},  {"fprintf", 1, NULL}, {"puts", 0, "%s\\n"}, {"fputs", 2, "%s"},
        {"putchar", 0, "%c"}, {"fputc", 2, "%c"},   {"putc", 2, "%c"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(printers); i++)
        if (call->kind == NODE_CALL && name_among(call->name, printers[i].name) && call->decl && !call->decl->node)
            return &printers[i];
    return NULL;
}

static char *global_stream(const Flow *flow, const Node *stream)
{
    const Decl *variable = node_variable(stream);
    if (!variable || variable->scope != SCOPE_GLOBAL)
        return NULL;
    return variable->node ? invariant_spell(flow, stream, NULL) : node_text(stream);
}

static bool relay_print(const Flow *flow, const Node *statement, Piece *relay)
{
    if (statement->kind == NODE_CALL && name_among(statement->name, "fflush"))
        return true;
    const Printer *printer = printer_find(statement);
    if (!printer)
        return false;
    g_autofree char *stream =
        printer->stream ? global_stream(flow, node_child(statement, printer->stream)) : g_strdup("stdout");
    if (stream)
        piece_add_errand(relay, ERRAND_PRINT, statement, stream);
    return stream != NULL;
}

static const Node *node_of(const Flow *flow, const Touch *touch)
{
    return touch->access ? sources_node(flow->site->context->sources, touch->access->where) : touch->use;
}

static const Node *statement_of(const Flow *flow, const Touch *touch)
{
    const Node *node = node_of(flow, touch);
    return node ? node_statement(node) : NULL;
}

// Whether the datum is what the statement would print to. Its arguments are not held back, so they must not touch it.
static bool is_destination(const Flow *flow, const Datum *datum, const Node *statement)
{
    bool written = false;
    EACH (Touch, touch, datum->touches) {
        const Node *node = node_of(flow, touch);
        if (!node || node_statement(node) != statement)
            continue;
        if (node->span.begin != statement->span.begin)
            return false;
        written |= touch->writes;
    }
    return written;
}

// The stream at the start of a chain of <<, if nothing in the chain changes how later output is formatted.
static const Node *plain_insertion(const Node *statement)
{
    const Node *stream = statement;
    for (; node_is(stream, NODE_BINARY, "<<") && stream->overloaded; stream = node_child(stream, 0)) {
        const Node *item = node_child(stream, 1);
        bool text = item->type->kind == TYPE_ARRAY || item->type->kind == TYPE_POINTER ||
                    type_is_standard(item->type, "basic_string");
        if (!name_among(item->name, "endl flush") && !text && !type_is_arithmetic(item->type))
            return NULL;
    }
    return stream != statement && stream->kind == NODE_NAME && name_among(stream->name, "cout cerr clog") ? stream
                                                                                                          : NULL;
}

static bool relay_insertion(const Flow *flow, const Datum *datum, const Node *statement, Piece *relay)
{
    const Node *stream = plain_insertion(statement);
    if (!stream)
        return false;
    EACH (Touch, touch, datum->touches)
        if (!statement_of(flow, touch) || !plain_insertion(statement_of(flow, touch)))
            return false;
    g_autofree char *name = g_strconcat("std::", stream->name, NULL);
    piece_add_errand(relay, ERRAND_INSERT, stream, name);
    return true;
}

static bool relay_output(const Flow *flow, const Datum *datum, const Node *statement, Piece *relay)
{
    return is_destination(flow, datum, statement) &&
           (relay_print(flow, statement, relay) || relay_insertion(flow, datum, statement, relay));
}

// Each stream's text is held apart, which would lose the order between two that are one file.
static bool mixes_streams(const Piece *relay)
{
    EACH (Errand, a, relay->errands)
        EACH (Errand, b, relay->errands)
            if (a->kind != ERRAND_COUNT && b->kind != ERRAND_COUNT && a->target != b->target &&
                stream_is_error(a->target) == stream_is_error(b->target))
                return true;
    return false;
}

static guint count_calls(const Flow *flow, const Piece *piece, const Node *function)
{
    guint calls = 0;
    g_autoptr(GPtrArray) reached = calls_reach(flow->site, piece->node);
    EACH (Node, root, reached) {
        g_autoptr(GPtrArray) below = node_descendants(root);
        EACH (Node, node, below)
            calls += calls_definition(flow->site, node) == function;
    }
    return calls;
}

// Whether the statement means this storage whenever the piece gets there, and no other object of its type.
static bool has_one_meaning(const Flow *flow, const Piece *piece, const Datum *datum, const Touch *touch,
                            const Node *target)
{
    if (node_variable(target) && node_variable(target)->scope == SCOPE_GLOBAL)
        return true;
    if (!touch->access)
        return true;
    EACH (Storage, other, flow->site->loop->storage)
        if (other != datum->storage)
            EACH (Access, access, other->accesses)
                if (access->writes && location_equal(access->where, touch->access->where))
                    return false;
    for (guint depth = 1; depth < touch->access->stack->len; depth++) {
        Location where = g_array_index(touch->access->stack, Frame, depth).where;
        const Node *function = sources_function(flow->site->context->sources, where);
        if (!function || count_calls(flow, piece, function) != 1)
            return false;
    }
    return true;
}

static bool loop_can_spell(const Path *path)
{
    for (guint i = 0; i < path->steps->len; i++) {
        const PathStep *step = path_step(path, i);
        if (step->indexed || step->hidden || step->kind == PATH_ARRAY || step->kind == PATH_CONTAINER)
            return false;
    }
    return path->kind == ROOT_LOCAL || path->kind == ROOT_THIS || path->kind == ROOT_GLOBAL;
}

// In `bins[k] += 1`, what is counted is not `k`.
static bool has_no_operand(const Node *target)
{
    g_autoptr(GPtrArray) nodes = node_descendants(target);
    EACH (Node, node, nodes)
        if (node != target && node->type->kind == TYPE_INTEGER && !node->has_value)
            return false;
    return true;
}

static bool relay_count(const Flow *flow, const Datum *datum, const Touch *touch, const Node *statement, Piece *relay)
{
    const Storage *storage = datum->storage;
    if (!storage || storage->value != VALUE_INTEGER || storage->aliased || !loop_can_spell(storage->path) ||
        !name_among(statement->op, "++ -- += -=") || statement->overloaded)
        return false;
    const Node *target = node_child(statement, 0), *amount = node_child(statement, 1);
    const Type *type = target->type;
    if (type->kind != TYPE_INTEGER || type->is_bool || type->is_enum || !node_is_pure(target) ||
        !has_no_operand(node_unwrap(target)) || (target->decl && target->decl->bit_field) ||
        (amount && amount->type->kind != TYPE_INTEGER))
        return false;
    guint offset = touch->access ? source_offset(statement->file, touch->access->where) : touch->offset;
    // In the loop's own text, a reduction clause is simpler.
    if ((amount && offset >= amount->span.begin) ||
        (node_inside(statement, flow->site->body) && storage->role == ROLE_REDUCTION) ||
        !has_one_meaning(flow, relay->served, datum, touch, target))
        return false;
    piece_add_errand(relay, ERRAND_COUNT, statement, storage->name);
    return true;
}

// Adds an errand for each touch of the datum by the served piece, or else none.
static bool relay_datum(const Flow *flow, const Datum *datum, Piece *relay)
{
    guint before = relay->errands->len;
    EACH (Touch, touch, datum->touches) {
        if (touch->piece != relay->served)
            continue;
        const Node *statement = statement_of(flow, touch);
        bool relayed =
            statement && statement != relay->served->node && statement->file == flow->site->file &&
            !statement->in_macro && statement->parent->kind != NODE_RETURN &&
            (relay_output(flow, datum, statement, relay) || relay_count(flow, datum, touch, statement, relay));
        if (!relayed || mixes_streams(relay)) {
            g_ptr_array_set_size(relay->errands, (gint)before);
            return false;
        }
    }
    return relay->errands->len > before;
}

static bool holds_back(const Flow *flow, const Datum *datum, const Piece *piece)
{
    if (datum->kind != DATUM_ORDERED || !datum_is_written(datum))
        return false;
    EACH (Touch, touch, datum->touches)
        if (touch->piece == piece && (touch->writes || !queue_can_copy(flow, datum)))
            return true;
    return false;
}

static void free_piece(Flow *flow, Piece *piece)
{
    g_autoptr(GPtrArray) errands = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) relayed = g_ptr_array_new(), rest = g_ptr_array_new();
    Piece trial = {.served = piece, .errands = errands};
    EACH (Datum, datum, flow->data)
        if (holds_back(flow, datum, piece))
            g_ptr_array_add(piece->cost >= flow->heavy && relay_datum(flow, datum, &trial) ? relayed : rest, datum);
    if (rest->len && !draws_lift(flow, piece, rest) && !(flow->premises.streams && draws_reseed(flow, piece, rest)))
        return;
    if (!relayed->len)
        return;
    Piece *relay = flow_add_piece(flow, piece->index + 1, PIECE_RELAY, NULL, piece->statement);
    relay->served = piece;
    g_ptr_array_extend_and_steal(relay->errands, g_steal_pointer(&errands));
    EACH (Datum, datum, relayed)
        datum_hand_over(datum, piece, relay);
}

void queue_relays(Flow *flow)
{
    // The helpers are static, and each unit that includes a header would get its own.
    if (flow->site->file->header)
        return;
    double total = 0;
    EACH (Piece, piece, flow->pieces)
        total += piece->cost;
    g_autoptr(GPtrArray) heavy = g_ptr_array_new();
    EACH (Piece, piece, flow->pieces)
        if (piece->statement && piece->node && piece->kind != PIECE_LEAVE && piece->kind != PIECE_EXIT &&
            (flow->premises.thorough || piece->cost >= MAX(flow->heavy, LEAST_SHARE * total)))
            g_ptr_array_add(heavy, piece);
    EACH (Piece, piece, heavy)
        free_piece(flow, piece);
}
