// The calls of the generator are found by following the piece into its callees. If the text fixes how many there are
// and in what order, a sequential stage can rehearse just those calls and queue their results.
#include "moves/queue_draws.h"

#include "base/each.h"
#include "moves/calls.h"
#include "moves/queue_invariant.h"

enum { DEEPEST_CALL = 8, GUESSED_REPEATS = 16 };

// A call of the generator, or a repetition of others.
typedef struct {
    const Node *call; // NULL for a repetition
    char *text;       // the call, or the number of repeats, as the loop spells it
    GPtrArray *parts; // Draw
} Draw;

typedef struct {
    Flow *flow;
    const Piece *piece;
    const GPtrArray *state; // Datum
    GPtrArray *entered;     // Node: calls whose insides are rehearsed
    const Node *obstacle;
} Search;

static void draw_free(Draw *draw)
{
    g_free(draw->text);
    g_ptr_array_unref(draw->parts);
    g_free(draw);
}

// Takes `text`.
static Draw *draw_add(GPtrArray *draws, const Node *call, char *text)
{
    Draw *draw = g_new(Draw, 1);
    *draw = (Draw){call, text, g_ptr_array_new_with_free_func((GDestroyNotify)draw_free)};
    g_ptr_array_add(draws, draw);
    return draw;
}

static void list_calls(const GPtrArray *draws, guint first, GPtrArray *calls)
{
    for (guint i = first; i < draws->len; i++) {
        Draw *draw = g_ptr_array_index(draws, i);
        if (draw->call)
            g_ptr_array_add(calls, draw);
        list_calls(draw->parts, 0, calls);
    }
}

static bool all_alike(const GPtrArray *draws, guint first)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    list_calls(draws, first, calls);
    EACH (Draw, draw, calls)
        if (!g_str_equal(draw->text, ((Draw *)calls->pdata[0])->text))
            return false;
    return true;
}

static bool leads_to_state(const Search *search, const Node *node)
{
    g_autoptr(GPtrArray) reached = calls_reach(search->flow->site, node);
    EACH (Datum, datum, search->state)
        EACH (Touch, touch, datum->touches)
            if (touch->piece == search->piece && touch->access)
                EACH (Node, root, reached)
                    if (node_leads_to(root, touch->access->stack))
                        return true;
    return false;
}

// Whether every access to the state within `node` happens in one of the draws from `first` on.
static bool covers(const Search *search, const Node *node, const GPtrArray *draws, guint first)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    list_calls(draws, first, calls);
    EACH (Datum, datum, search->state)
        EACH (Touch, touch, datum->touches) {
            if (touch->piece != search->piece)
                continue;
            // Nothing says where in the piece a touch through an alias happens.
            if (!touch->access && !touch->use)
                return false;
            bool within = touch->access ? node_leads_to(node, touch->access->stack)
                                        : node == search->piece->node && !usage_takes_address(usage_of(touch->use));
            EACH (Draw, draw, calls)
                within &= !(touch->access ? node_leads_to(draw->call, touch->access->stack)
                                          : node_inside(touch->use, draw->call));
            if (within && (touch->access || touch->use->type->kind != TYPE_RECORD))
                return false;
        }
    return true;
}

static bool touches_only_state(const Search *search, const Node *call)
{
    EACH (Datum, datum, search->flow->data)
        if (!list_has(search->state, datum) && datum_is_written(datum))
            EACH (Touch, touch, datum->touches)
                if (touch->piece == search->piece && touch->access && node_leads_to(call, touch->access->stack))
                    return false;
    g_autoptr(GPtrArray) error_paths = calls_error_paths(search->flow->site, call);
    return !error_paths->len;
}

static bool blocked(Search *search, const Node *obstacle)
{
    if (!search->obstacle)
        search->obstacle = obstacle;
    return false;
}

static bool take_call(Search *search, const Node *call, const Activation *inside, GPtrArray *draws)
{
    if (!type_is_arithmetic(call->type) || call->type->is_enum || usage_of(call) != USAGE_READ ||
        !touches_only_state(search, call))
        return blocked(search, call);
    char *text = invariant_spell_call(search->flow, call, inside);
    return text ? draw_add(draws, call, text) != NULL : blocked(search, call);
}

static bool walk(Search *search, const Node *node, const Activation *inside, GPtrArray *draws);

static bool walk_operands(Search *search, const Node *node, const Activation *inside, GPtrArray *draws)
{
    guint first = draws->len, drawing = 0;
    bool in_sequence = node->kind == NODE_DECLARATION || node->kind == NODE_RETURN;
    EACH (Node, operand, node->children) {
        // Debug information puts a call at the name of its callee.
        if ((node->kind == NODE_CALL && operand_index == 0) || !leads_to_state(search, operand))
            continue;
        if (!in_sequence && !usage_unconditional(operand))
            return blocked(search, node);
        guint before = draws->len;
        if (!walk(search, operand, inside, draws))
            return false;
        drawing += draws->len > before;
    }
    // Compilers differ in the order of operands, which does not matter if all draw alike.
    return in_sequence || drawing < 2 || all_alike(draws, first) || blocked(search, node);
}

static bool enter_call(Search *search, const Node *call, const Activation *inside, GPtrArray *draws)
{
    const Node *function = calls_definition(search->flow->site, call);
    guint depth = 0;
    for (const Activation *outer = inside; outer; outer = outer->caller)
        depth++;
    if (!function || function->file != search->flow->site->file || call->overloaded || depth >= DEEPEST_CALL)
        return false;
    guint first = draws->len;
    Activation activation = {call, function, inside};
    return walk(search, node_last(function), &activation, draws) && covers(search, function, draws, first);
}

// The innermost calls are best, since the arithmetic around them then runs in parallel.
static bool walk_call(Search *search, const Node *call, const Activation *inside, GPtrArray *draws)
{
    guint first = draws->len, entered = search->entered->len;
    const Node *function = calls_definition(search->flow->site, call), *obstacle = search->obstacle;
    bool itself = function ? leads_to_state(search, function) : !node_is_pure(call);
    if (walk_operands(search, call, inside, draws) &&
        (function ? !itself || enter_call(search, call, inside, draws) : covers(search, call, draws, first))) {
        g_ptr_array_add(search->entered, (Node *)call);
        return true;
    }
    g_ptr_array_set_size(draws, (gint)first);
    g_ptr_array_set_size(search->entered, (gint)entered);
    if (!take_call(search, call, inside, draws))
        return false;
    search->obstacle = obstacle;
    return true;
}

static bool jumps_out(const Node *node, bool breaks, bool continues)
{
    if (node->kind == NODE_RETURN || node->kind == NODE_GOTO || node->kind == NODE_THROW ||
        (breaks && node->kind == NODE_BREAK) || (continues && node->kind == NODE_CONTINUE))
        return true;
    bool loop = node_is_loop(node);
    EACH (Node, child, node->children)
        if (node->kind != NODE_LAMBDA &&
            jumps_out(child, breaks && !loop && node->kind != NODE_SWITCH, continues && !loop))
            return true;
    return false;
}

// A `goto` may come back to it, and repeat what follows.
static bool holds_label(const Node *statement)
{
    g_autoptr(GPtrArray) below = node_descendants(statement);
    EACH (Node, node, below)
        if (node->kind == NODE_LABEL)
            return true;
    return false;
}

static bool walk_block(Search *search, const Node *block, const Activation *inside, GPtrArray *draws)
{
    const Node *jump = NULL;
    EACH (Node, statement, block->children) {
        if (jump && leads_to_state(search, statement))
            return blocked(search, jump);
        if (!walk(search, statement, inside, draws))
            return false;
        if (jumps_out(statement, true, true) || holds_label(statement))
            jump = statement;
    }
    return true;
}

static char *spell_trips(const Search *search, const Node *loop, const Activation *inside)
{
    g_autofree char *why = NULL;
    g_autoptr(LoopHeader) header = header_analyse((Node *)loop, &why);
    if (!header || header->kind != HEADER_INTEGER || !header->start || !header->bound || header->counter.amount ||
        header->steps_in_test || header->downward || !name_among(header->comparison, "< <=") ||
        header->bound->type->kind != TYPE_INTEGER || node_variable(header->tested) != header->counter.variable ||
        !header->start->has_value || header->start->value < 0)
        return NULL;
    gint64 first = header->start->value - name_among(header->comparison, "<=");
    if (header->bound->has_value)
        return g_strdup_printf("%" G_GINT64_FORMAT, MAX(header->bound->value - first, 0));
    g_autofree char *bound = invariant_operand(invariant_spell(search->flow, header->bound, inside));
    if (!bound)
        return NULL;
    if (first == 0)
        return g_strdup_printf("(%s > 0 ? (size_t)%s : 0)", bound, bound);
    return g_strdup_printf("((long)%s > %" G_GINT64_FORMAT " ? (size_t)((long)%s %c %" G_GINT64_FORMAT ") : 0)", bound,
                           first, bound, first < 0 ? '+' : '-', ABS(first));
}

static bool walk_for(Search *search, const Node *loop, const Activation *inside, GPtrArray *draws)
{
    const Node *body = node_loop_body(loop);
    EACH (Node, part, loop->children)
        if (part != body && leads_to_state(search, part))
            return blocked(search, loop);
    char *trips = jumps_out(body, true, false) ? NULL : spell_trips(search, loop, inside);
    return trips ? walk(search, body, inside, draw_add(draws, NULL, trips)->parts) : blocked(search, loop);
}

static bool walk_if(Search *search, const Node *statement, const Activation *inside, GPtrArray *draws)
{
    if (!walk(search, node_child(statement, 0), inside, draws))
        return false;
    for (guint i = 1; i <= 2; i++) {
        if (!leads_to_state(search, node_child(statement, i)))
            continue;
        g_autofree char *test = invariant_operand(invariant_spell(search->flow, node_child(statement, 0), inside));
        if (!test)
            return blocked(search, statement);
        Draw *branch = draw_add(draws, NULL, g_strdup_printf("(%s ? %du : %du)", test, i == 1, i == 2));
        if (!walk(search, node_child(statement, i), inside, branch->parts))
            return false;
    }
    return true;
}

static bool walk(Search *search, const Node *node, const Activation *inside, GPtrArray *draws)
{
    if (!leads_to_state(search, node) || node->kind == NODE_NAME)
        return true;
    if (node->in_macro)
        return node_is_expression(node) ? take_call(search, node, inside, draws) : blocked(search, node);
    switch (node->kind) {
    case NODE_BLOCK: return walk_block(search, node, inside, draws);
    case NODE_FOR: return walk_for(search, node, inside, draws);
    case NODE_IF: return walk_if(search, node, inside, draws);
    case NODE_CALL: return walk_call(search, node, inside, draws);
    default:
        if (calls_definition(search->flow->site, node) &&
            leads_to_state(search, calls_definition(search->flow->site, node)))
            return blocked(search, node);
        return walk_operands(search, node, inside, draws);
    }
}

static bool parse_count(const char *text, gint64 *count)
{
    return g_ascii_string_to_signed(text, 10, 0, G_MAXINT32, count, NULL);
}

static char *count_draws(const GPtrArray *draws)
{
    gint64 fixed = 0;
    GString *sum = g_string_new(NULL);
    EACH (Draw, draw, draws) {
        g_autofree char *each = draw->call ? g_strdup("1") : count_draws(draw->parts);
        gint64 repeats = 1, count;
        if ((draw->call || parse_count(draw->text, &repeats)) && parse_count(each, &count))
            fixed += repeats * count;
        else if (g_str_equal(each, "1"))
            g_string_append_printf(sum, "%s%s", sum->len ? " + " : "", draw->text);
        else
            g_string_append_printf(sum, strchr(each, '+') ? "%s%s * (%s)" : "%s%s * %s", sum->len ? " + " : "",
                                   draw->text, each);
    }
    if (fixed || !sum->len)
        g_string_append_printf(sum, "%s%" G_GINT64_FORMAT, sum->len ? " + " : "", fixed);
    return g_string_free(sum, false);
}

static double cost_of_draws(Flow *flow, const GPtrArray *draws)
{
    double cost = 0;
    EACH (Draw, draw, draws) {
        size_t length = strlen(draw->text);
        gint64 repeats = length >= 2 && draw->text[length - 2] == 'u' ? 1 : GUESSED_REPEATS;
        parse_count(draw->text, &repeats);
        cost += draw->call ? calls_cost(flow->site, draw->call, flow->costs)
                           : (double)repeats * cost_of_draws(flow, draw->parts);
    }
    return cost;
}

static void rehearse(const GPtrArray *draws, guint depth, GString *code)
{
    g_autofree char *margin = g_strnfill(depth, '\t');
    EACH (Draw, draw, draws) {
        if (draw->call) {
            g_string_append_printf(code, "%s*${draw}++ = %s;\n", margin, draw->text);
            continue;
        }
        g_string_append_printf(code, "%sfor (size_t ${draw}%u = 0; ${draw}%u < %s; ${draw}%u++) {\n", margin, depth,
                               depth, draw->text, depth);
        rehearse(draw->parts, depth + 1, code);
        g_string_append_printf(code, "%s}\n", margin);
    }
}

const char *draws_type(const Flow *flow)
{
    const char *type = NULL;
    bool alike = true, narrow = true;
    EACH (Piece, piece, flow->pieces)
        if (piece->kind == PIECE_DRAW)
            EACH (Errand, errand, piece->errands) {
                const Type *drawn = errand->node->type;
                type = type ? type : drawn->canonical;
                alike &= drawn->canonical == type;
                narrow &= drawn->size <= (drawn->kind == TYPE_FLOAT ? 8 : 4);
            }
    return alike ? type : narrow ? "double" : NULL;
}

// A call that is rewritten to take from the queue does so wherever it is reached from.
static bool is_consistent(const Search *search, const GPtrArray *calls)
{
    g_ptr_array_extend(search->flow->entered, search->entered, NULL, NULL);
    EACH (Draw, draw, calls)
        if (list_has(search->flow->entered, draw->call))
            return false;
    EACH (Piece, piece, search->flow->pieces)
        EACH (Errand, errand, piece->errands)
            if (errand->kind == ERRAND_DRAW && list_has(search->entered, errand->node))
                return false;
    return true;
}

static void hint(Flow *flow, const Piece *piece, const Datum *state, const Node *obstacle)
{
    if (flow->hint || !obstacle)
        return;
    flow->hint = reason_new(obstacle->where, state->name,
                            "how often and how `%s` is used here is not known before the work at line %u is done, "
                            "so it cannot move to a sequential stage",
                            state->name, piece->node->where.line);
    flow->hint->advice = g_strdup("move that use into the loop's own body and pass the values in or out; for a random "
                                  "generator, give each item its own, or use --allow-races");
}

static Piece *add_helper(Flow *flow, Piece *piece, PieceKind kind)
{
    Piece *helper = flow_add_piece(flow, piece->index, kind, NULL, piece->statement);
    helper->served = piece;
    return helper;
}

bool draws_lift(Flow *flow, Piece *piece, const GPtrArray *state)
{
    g_autoptr(GPtrArray) draws = g_ptr_array_new_with_free_func((GDestroyNotify)draw_free);
    g_autoptr(GPtrArray) entered = g_ptr_array_new(), calls = g_ptr_array_new();
    Search search = {flow, piece, state, entered, NULL};
    bool walked = walk(&search, piece->node, NULL, draws);
    list_calls(draws, 0, calls);
    if (!walked || !calls->len || ((Draw *)calls->pdata[0])->call == piece->node ||
        !covers(&search, piece->node, draws, 0) || !is_consistent(&search, calls)) {
        hint(flow, piece, g_ptr_array_index(state, 0), search.obstacle);
        return false;
    }
    double cost = cost_of_draws(flow, draws);
    // A draw that a term has taken out of the piece would be made twice.
    EACH (Draw, draw, calls)
        if (node_inside(draw->call, flow->site->body) && flow_piece_at(flow, draw->call->anchor) != piece)
            return false;
    if (cost > piece->cost * 3 / 4 && !flow->premises.thorough)
        return false;

    Piece *helper = add_helper(flow, piece, PIECE_DRAW);
    EACH (Draw, draw, calls)
        piece_add_errand(helper, ERRAND_DRAW, draw->call, draw->text);
    if (!draws_type(flow)) {
        flow_refuse(flow, piece->node, NULL, "no one type can queue all the values that are drawn here");
        return false;
    }
    helper->draws = count_draws(draws);
    if (!all_alike(draws, 0)) {
        GString *code = g_string_new(NULL);
        rehearse(draws, 0, code);
        helper->rehearsal = g_string_free(code, false);
    }
    helper->cost = cost;
    piece->cost = MAX(piece->cost - cost, 0);
    EACH (Datum, datum, state)
        datum_hand_over(datum, piece, helper);
    return true;
}

// A function without parameters that scrambles a global integer.
static bool is_generator(const Node *function, const Decl *state)
{
    if (!function || node_child(function, 0)->kind != NODE_BLOCK || !type_is_arithmetic(function->decl->type))
        return false;
    g_autoptr(GPtrArray) below = node_descendants(function);
    EACH (Node, node, below)
        if (name_among(node->op, "* *= ^ ^=") && node->children->len == 2 && node_mentions(node, state))
            return true;
    return false;
}

static bool list_seed_places(const Flow *flow, const Touch *touch, GPtrArray *places)
{
    const Node *node = touch->access ? sources_node(flow->site->context->sources, touch->access->where) : NULL;
    if (!node || node->file != flow->site->file || node->in_macro)
        return false;
    const Node *call = node->kind == NODE_NAME ? node->parent : node;
    if (call->kind == NODE_CALL && name_among(call->name, "rand random drand48 lrand48")) {
        g_ptr_array_add(places, (Node *)call);
        return !call->decl->node;
    }
    const Decl *state = node_variable(node->kind == NODE_NAME ? node : node_child(node, 0));
    const Node *function = node_enclosing(node, NODE_FUNCTION);
    if (!state || state->scope != SCOPE_GLOBAL || state->owner || state->type->kind != TYPE_INTEGER ||
        state->type->size < 4 || !is_generator(function, state))
        return false;
    g_ptr_array_extend_and_steal(places, node_uses(function, state));
    return true;
}

bool draws_reseed(Flow *flow, Piece *piece, const GPtrArray *state)
{
    Datum *generator = g_ptr_array_index(state, 0);
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    if (state->len != 1)
        return false;
    EACH (Touch, touch, generator->touches)
        if (touch->piece == piece && !list_seed_places(flow, touch, places))
            return false;
    EACH (Node, place, places)
        if (place->in_macro)
            return false;
    Piece *helper = add_helper(flow, piece, PIECE_SEED);
    EACH (Node, place, places)
        piece_add_errand(helper, ERRAND_SEED, place, place->name);
    datum_hand_over(generator, piece, helper);
    return true;
}
