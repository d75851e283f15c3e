#include "moves/queue_flow.h"

#include "base/each.h"
#include "moves/calls.h"

enum { MOST_PIECES = 400 };
// Two calls of exp() or a short inner loop are worth a stage; a single call is if there is nothing larger.
enum { HEAVY_COST = 40, LEAST_HEAVY_COST = 20 };

static void piece_free(Piece *piece)
{
    g_ptr_array_unref(piece->errands);
    g_clear_pointer(&piece->error_paths, g_ptr_array_unref);
    g_free(piece->rehearsal);
    g_free(piece->draws);
    g_free(piece);
}

static void datum_free(Datum *datum)
{
    g_ptr_array_unref(datum->touches);
    g_free(datum);
}

static void weigh_pieces(Flow *flow)
{
    if (flow->pieces->len > MOST_PIECES)
        flow_refuse(flow, flow->site->statement, "move parts of it into functions",
                    "the body has too many statements to be split into stages");
    flow->heavy = LEAST_HEAVY_COST;
    EACH (Piece, piece, flow->pieces) {
        if (piece->node && piece->kind != PIECE_LEAVE && piece->kind != PIECE_EXIT)
            piece->cost = calls_cost(flow->site, piece->node, flow->costs);
        if (piece->cost >= 2 * HEAVY_COST)
            flow->heavy = HEAVY_COST;
    }
}

Flow *flow_new(const Site *site, Premises premises)
{
    static void (*const phases[])(Flow *) = {queue_pieces, weigh_pieces, queue_state,  queue_variables, queue_handovers,
                                             queue_terms,  queue_relays, queue_values, queue_copies,    queue_outcomes,
                                             queue_pin,    queue_stages, queue_slot};
    Flow *flow = g_new0(Flow, 1);
    flow->site = site;
    flow->premises = premises;
    flow->pieces = g_ptr_array_new_with_free_func((GDestroyNotify)piece_free);
    flow->data = g_ptr_array_new_with_free_func((GDestroyNotify)datum_free);
    flow->jumps = g_ptr_array_new();
    flow->entered = g_ptr_array_new();
    flow->costs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    flow->evidence = EVIDENCE_PROVEN;
    for (guint i = 0; i < G_N_ELEMENTS(phases) && !flow->refusal; i++)
        phases[i](flow);
    return flow;
}

void flow_free(Flow *flow)
{
    g_ptr_array_unref(flow->pieces);
    g_ptr_array_unref(flow->data);
    g_ptr_array_unref(flow->jumps);
    g_ptr_array_unref(flow->entered);
    g_hash_table_unref(flow->costs);
    g_free(flow->edges);
    g_clear_pointer(&flow->refusal, reason_free);
    g_clear_pointer(&flow->hint, reason_free);
    g_free(flow);
}

double flow_stage_share(const Flow *flow, guint stage)
{
    double own = 0, all = 1;
    EACH (Piece, piece, flow->pieces) {
        all += piece->cost;
        own += piece->stage == stage ? piece->cost : 0;
    }
    return own / all;
}

double flow_parallel_share(const Flow *flow)
{
    double share = 0;
    for (guint stage = 1; stage < flow->stages && !flow->refusal; stage += 2)
        share += flow_stage_share(flow, stage);
    return share;
}

void flow_refuse(Flow *flow, const Node *node, const char *advice, const char *message)
{
    if (flow->refusal)
        return;
    flow->refusal = reason_new(node->where, NULL, "%s", message);
    flow->refusal->advice = g_strdup(advice);
}

Piece *flow_add_piece(Flow *flow, guint index, PieceKind kind, const Node *node, const Node *statement)
{
    Piece *piece = g_new0(Piece, 1);
    piece->kind = kind;
    piece->node = node;
    piece->statement = statement;
    piece->errands = g_ptr_array_new_with_free_func(g_free);
    if (node)
        piece->span = node == statement ? node_statement_span(node) : node->span;
    g_ptr_array_insert(flow->pieces, (gint)index, piece);
    EACH (Piece, each, flow->pieces)
        each->index = each_index;
    return piece;
}

Datum *flow_add_datum(Flow *flow, DatumKind kind, const char *name)
{
    Datum *datum = g_new0(Datum, 1);
    datum->kind = kind;
    datum->name = g_intern_string(name);
    datum->touches = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(flow->data, datum);
    return datum;
}

Piece *flow_piece_at(const Flow *flow, guint offset)
{
    Piece *best = NULL;
    EACH (Piece, piece, flow->pieces)
        if (span_holds(piece->span, offset) &&
            (!best || piece->span.end - piece->span.begin < best->span.end - best->span.begin))
            best = piece;
    return best;
}

Piece *flow_helper(const Flow *flow, const Piece *served, PieceKind kind)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->served == served && piece->kind == kind)
            return piece;
    return NULL;
}

bool flow_has(const Flow *flow, PieceKind kind)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == kind)
            return true;
    return false;
}

bool flow_has_assistant(const Flow *flow, PieceKind kind)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == kind && piece_assists(piece))
            return true;
    return false;
}

bool flow_skips(const Flow *flow, guint offset)
{
    const Premises *premises = &flow->premises;
    return premises->flag && (span_holds(node_child(premises->flag, 0)->span, offset) ||
                              span_holds(node_statement_span(premises->skipped), offset));
}

bool piece_in_header(const Piece *piece)
{
    return piece->kind == PIECE_CONDITION || piece->kind == PIECE_ADVANCE;
}

bool piece_assists(const Piece *helper)
{
    return helper->errands->len && helper->stage != helper->served->stage;
}

const Piece *piece_root(const Piece *piece)
{
    while (piece->served)
        piece = piece->served;
    return piece;
}

const Piece *piece_carrier(const Piece *piece)
{
    while (piece->kind == PIECE_TERM && !piece->result->queued)
        piece = piece->served;
    return piece;
}

void piece_add_errand(Piece *helper, ErrandKind kind, const Node *node, const char *target)
{
    Errand errand = {kind, node, g_intern_string(target)};
    EACH (Errand, other, helper->errands)
        if (other->node == node && other->target == errand.target)
            return;
    g_ptr_array_add(helper->errands, g_memdup2(&errand, sizeof errand));
}

void datum_touch(Datum *datum, Touch touch)
{
    g_ptr_array_add(datum->touches, g_memdup2(&touch, sizeof touch));
}

bool datum_is_written(const Datum *datum)
{
    EACH (Touch, touch, datum->touches)
        if (touch->writes)
            return true;
    return false;
}

bool datum_touched_by(const Datum *datum, const Piece *piece)
{
    EACH (Touch, touch, datum->touches)
        if (touch->piece == piece)
            return true;
    return false;
}

bool datum_touched_in(const Datum *datum, guint stage)
{
    EACH (Touch, touch, datum->touches)
        if (touch->piece->stage == stage)
            return true;
    return false;
}

bool datum_touched_in_parallel(const Datum *datum)
{
    EACH (Touch, touch, datum->touches)
        if (stage_is_parallel(touch->piece->stage))
            return true;
    return false;
}

void datum_move_touches(Datum *from, const Piece *piece, Datum *to)
{
    for (guint i = 0; i < from->touches->len;) {
        const Touch *touch = g_ptr_array_index(from->touches, i);
        if (touch->piece != piece) {
            i++;
            continue;
        }
        if (to)
            datum_touch(to, *touch);
        g_ptr_array_remove_index(from->touches, i);
    }
}

void datum_hand_over(Datum *datum, const Piece *from, Piece *to)
{
    EACH (Touch, touch, datum->touches)
        if (touch->piece == from)
            touch->piece = to;
}

Datum *datum_group(Datum *datum)
{
    while (datum->group)
        datum = datum->group;
    return datum;
}
