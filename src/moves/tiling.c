// Whether a nest's text and storage allow tiles. tile_code.c writes them.
#include "moves/tiling.h"

#include "base/each.h"
#include "moves/slice.h"

// The compiler may have answered a read from an earlier write, so the text is asked as well as the facts.
static bool names_written_number(const Site *site, const Node *node)
{
    EACH (Storage, storage, site->loop->storage) {
        const Decl *root = storage->path->steps->len ? site_root(site, storage) : NULL;
        g_autoptr(GPtrArray) uses = root ? node_uses(node, root) : g_ptr_array_new();
        EACH (Node, use, uses) {
            const Node *whole = node_widen(use);
            if (whole->kind == NODE_INDEX && !node_lends(whole) &&
                (whole->type->kind == TYPE_INTEGER || whole->type->kind == TYPE_FLOAT))
                return true;
        }
    }
    return false;
}

// Whether it reaches storage that the nest writes, other than in the body of an inner loop.
static bool touches_between(const Site *site, const Node *node)
{
    const GArray *between = site->loop->nest->between;
    for (guint i = 0; i < between->len; i++)
        if (moves_place_within(g_array_index(between, Location, i), node->file, node->span))
            return true;
    return false;
}

// Whether the expression has the same value at any time during one row.
static bool is_steady(const Site *site, const Node *expression)
{
    return !touches_between(site, expression) && node_is_pure(expression) && !names_written_number(site, expression);
}

static bool is_reduced(const Site *site, const Decl *variable)
{
    EACH (Storage, storage, site->loop->storage)
        if (storage->role != ROLE_SCRATCH && site_root(site, storage) == variable)
            return true;
    return false;
}

static bool is_repeatable(const Site *site, const Node *statement)
{
    if (node_is(statement, NODE_ASSIGN, "=")) {
        const Decl *target = node_variable(node_child(statement, 0));
        return target && variable_is_scalar(target) && !is_reduced(site, target) &&
               is_steady(site, node_last(statement)) && !statement->in_macro;
    }
    EACH (Node, variable, statement->children)
        if (variable->kind != NODE_VARIABLE || !(variable_is_scalar(variable->decl) || variable->type->reference) ||
            !is_steady(site, variable) ||
            (variable->type->reference && (!node_root(node_last(variable)) || node_variable(node_last(variable)))))
            return false;
    return statement->kind == NODE_DECLARATION;
}

// Whether it is an `if` whose condition one of the loop's guards denies, as around a timer that is switched off.
static bool is_ruled_out(const Site *site, const Node *statement)
{
    if (statement->kind != NODE_IF || node_child(statement, 2)->kind != NODE_EMPTY ||
        !node_invariant(node_child(statement, 0), site->statement))
        return false;
    g_autofree char *condition = node_operand_text(node_child(statement, 0));
    g_autofree char *denial = g_strconcat("!", condition, NULL);
    EACH (Hazard, hazard, site->loop->hazards)
        if (hazard->kind == HAZARD_UNTRIED && hazard->guard && hazard->guard->kind == GUARD_CONDITION &&
            !nest_orders_hazard(site->loop->nest, hazard) && g_str_equal(hazard->guard->condition, denial))
            return true;
    return false;
}

static PieceKind kind_of(const Node *statement, const void *data)
{
    const Site *site = data;
    const Nest *nest = site->loop->nest;
    for (guint i = 0; i < nest->loops->len; i++) {
        const NestLoop *loop = nest_loop(nest, i);
        if (!loop->call.file && statement->kind == NODE_FOR && location_equal(statement->where, loop->where))
            return PIECE_LOOP;
        if (statement->kind == NODE_CALL && location_equal(statement->where, loop->call))
            return PIECE_CALL;
    }
    if (is_ruled_out(site, statement))
        return PIECE_DROPPED;
    return is_repeatable(site, statement) ? PIECE_REPEATED : PIECE_ONCE;
}

static bool read_loop(Tiling *tiling, Node *loop)
{
    guint index = tiling->headers->len;
    const Nest *nest = tiling->site->loop->nest;
    LoopHeader *header = slice_header_new(loop);
    g_ptr_array_add(tiling->headers, header);
    return header && index < nest->loops->len && location_equal(loop->where, nest_loop(nest, index)->where) &&
           header->downward == nest_loop(nest, index)->negated && is_steady(tiling->site, header->start) &&
           is_steady(tiling->site, header->bound) && slice_runs_through(loop, true);
}

static bool read_call(Tiling *tiling, Node *call)
{
    const Site *site = tiling->site;
    bool steady = !touches_between(site, call);
    EACH (Node, argument, call->children)
        steady = steady && is_steady(site, argument);
    Callee *callee = steady ? callee_new(site, call, tiling->headers->len) : NULL;
    if (!callee)
        return false;
    g_ptr_array_add(tiling->callees, callee);
    g_ptr_array_set_size(tiling->headers, (gint)(tiling->headers->len + callee->headers->len));
    return true;
}

static bool read_headers(Tiling *tiling)
{
    const Nest *nest = tiling->site->loop->nest;
    EACH (Piece, piece, tiling->pieces)
        if ((piece->kind == PIECE_LOOP && !read_loop(tiling, piece_first(piece))) ||
            (piece->kind == PIECE_CALL && !read_call(tiling, piece_first(piece))))
            return false;
    for (guint i = 0; i < nest->loops->len; i++) {
        if (site_skips(tiling->site, nest_loop(nest, i)->where))
            return false;
        const Loop *inner = loops_find(tiling->site->context->loops, nest_loop(nest, i)->where);
        if (inner)
            tiling->columns = MAX(tiling->columns, (double)inner->iterations / (double)MAX(inner->invocations, 1));
    }
    return tiling->headers->len == nest->loops->len;
}

const Callee *tiling_callee(const Tiling *tiling, const Piece *piece)
{
    EACH (Callee, callee, tiling->callees)
        if (callee->call == piece_first(piece))
            return callee;
    g_assert_not_reached();
}

// A tile sees a row's variable only if it sets it itself.
static bool stays_in_tile(const Tiling *tiling, const Decl *variable)
{
    guint users = 0;
    bool owned = false;
    EACH (Piece, piece, tiling->pieces) {
        users += piece_mentions(piece, variable);
        owned |= piece->kind == PIECE_ONCE && moves_place_within(variable->where, tiling->site->file, piece->span);
    }
    if (owned)
        return users == 1;
    return variable->type->reference ||
           (!variable_is_lent(tiling->site->body, variable) && pieces_confine(tiling->pieces, variable, false));
}

static void refuse_variable(const Site *site, const char *name)
{
    site_refuse(site, name, "keep it in an array, with an element for each iteration of the inner loop",
                "the nest could run in tiles, but `%s` passes a value from one tile to another", name);
}

static bool is_plain(const Tiling *tiling)
{
    const Node *outer = tiling->site->statement;
    EACH (Piece, piece, tiling->pieces)
        if (piece->kind == PIECE_ONCE || piece->kind == PIECE_CALL)
            return false;
    EACH (LoopHeader, header, tiling->headers)
        if (!slice_same_range(header, tiling->headers->pdata[0]) || tiling->slant.shift[2 * header_index + 1] ||
            !node_invariant(header->start, outer) || !node_invariant(header->bound, outer))
            return false;
    return tiling->slant.skew == 0;
}

static void free_header(LoopHeader *header)
{
    g_clear_pointer(&header, header_free);
}

Tiling *tiling_new(const Site *site)
{
    g_autoptr(LoopHeader) outer = site->loop->nest ? slice_header_new(site->statement) : NULL;
    if (!outer || !site->loop->counted || site->loop->exits->len || !slice_runs_through(site->statement, false))
        return NULL;
    GPtrArray *pieces = pieces_new(site, kind_of, site);
    if (!pieces)
        return NULL;
    g_autoptr(Tiling) tiling = g_new(Tiling, 1);
    *tiling = (Tiling){
        .site = site,
        .pieces = pieces,
        .headers = g_ptr_array_new_with_free_func((GDestroyNotify)free_header),
        .callees = g_ptr_array_new_with_free_func((GDestroyNotify)callee_free),
        .slant = nest_slant(site->loop->nest),
    };
    if (!read_headers(tiling))
        return NULL;
    g_autoptr(GPtrArray) variables = pieces_variables(pieces);
    EACH (Decl, variable, variables) {
        if (!stays_in_tile(tiling, variable)) {
            refuse_variable(site, variable->name);
            return NULL;
        }
    }
    tiling->plain = is_plain(tiling);
    return g_steal_pointer(&tiling);
}

void tiling_free(Tiling *tiling)
{
    g_ptr_array_unref(tiling->pieces);
    g_ptr_array_unref(tiling->headers);
    g_ptr_array_unref(tiling->callees);
    g_free(tiling);
}

static bool has_hazard(const Loop *loop, const Storage *storage, bool untried)
{
    EACH (Hazard, hazard, loop->hazards)
        if (hazard->storage == storage && (!untried || hazard->kind == HAZARD_UNTRIED))
            return true;
    return false;
}

// Of scratch that is no plain variable: one piece uses it, and an inner loop that does refills it in each iteration.
static Evidence refilled_in_tile(const Tiling *tiling, const Storage *storage, const Decl *root)
{
    const Piece *user = NULL;
    EACH (Piece, piece, tiling->pieces) {
        if (piece_mentions(piece, root) && user)
            return EVIDENCE_NONE;
        user = piece_mentions(piece, root) ? piece : user;
    }
    if (!user || user->kind != PIECE_LOOP)
        return user && user->kind == PIECE_ONCE ? storage->evidence : EVIDENCE_NONE;
    const Loop *inner = loops_find(tiling->site->context->loops, piece_first(user)->where);
    const Storage *same = inner ? loop_find_storage(inner, storage->name) : NULL;
    if (!same || same->role != ROLE_SCRATCH || has_hazard(inner, same, false) ||
        (same->evidence < EVIDENCE_PROVEN && !inner->traced))
        return EVIDENCE_NONE;
    return same->evidence;
}

static bool only_dropped_code_writes(const Tiling *tiling, const Storage *storage)
{
    EACH (Access, access, storage->accesses) {
        bool dropped = false;
        EACH (Piece, piece, tiling->pieces)
            dropped |= piece->kind == PIECE_DROPPED && access_within(access, tiling->site->file, piece->span);
        if (access->writes && !dropped)
            return false;
    }
    return !storage->ran && storage->accesses->len > 0;
}

static Evidence storage_evidence(const Tiling *tiling, Offer *offer, const Storage *storage)
{
    const Site *site = tiling->site;
    if (nest_orders(site->loop->nest, storage->path))
        return EVIDENCE_PROVEN;
    if (site_header_advances(site, storage))
        return offer_answer(offer, site, storage) ? EVIDENCE_PROVEN : EVIDENCE_NONE;
    if (only_dropped_code_writes(tiling, storage))
        return EVIDENCE_GUARDED;
    if (storage->role == ROLE_DISJOINT)
        return !storage->ran && has_hazard(site->loop, storage, true) ? EVIDENCE_GUARDED : EVIDENCE_NONE;
    const Decl *root = site_root(site, storage);
    if (!root || (storage->evidence < EVIDENCE_PROVEN && !site->loop->traced) ||
        !offer_answer_in_any_order(offer, site, storage))
        return EVIDENCE_NONE;
    if (storage->role == ROLE_REDUCTION)
        return storage->evidence;
    if (variable_is_scalar(root) && !storage->path->steps->len && stays_in_tile(tiling, root))
        return storage->evidence;
    return refilled_in_tile(tiling, storage, root);
}

Offer *tiling_offer(const Tiling *tiling, const char *shape, const char *argument)
{
    const Site *site = tiling->site;
    const Nest *nest = site->loop->nest;
    g_autoptr(Offer) offer = offer_new(site, shape, argument);
    offer->evidence = nest->guards->len ? EVIDENCE_GUARDED : EVIDENCE_PROVEN;
    EACH (Hazard, hazard, site->loop->hazards)
        if (!nest_orders_hazard(nest, hazard))
            offer->evidence = MIN(offer->evidence, hazard->guard ? EVIDENCE_GUARDED : EVIDENCE_NONE);
    EACH (Callee, callee, tiling->callees)
        offer->evidence = MIN(offer->evidence, callee->evidence);
    EACH (Storage, storage, site->loop->storage) {
        Evidence evidence = storage_evidence(tiling, offer, storage);
        if (evidence == EVIDENCE_NONE && nest->ordered->len && storage->role == ROLE_SCRATCH && !storage->live_out)
            refuse_variable(site, storage->name);
        offer->evidence = MIN(offer->evidence, evidence);
    }
    return offer->evidence >= MAX(site->context->evidence, EVIDENCE_TESTED) ? g_steal_pointer(&offer) : NULL;
}
