// Whether a nest's text and storage allow tiles. tile_code.c writes them.
#include "moves/tiling.h"

#include "base/each.h"
#include "moves/slice.h"

static bool is_within(const Node *node, Span span, Location where)
{
    guint offset = where.file == node->file->name ? source_offset(node->file, where) : G_MAXUINT;
    return span.begin <= offset && offset < span.end;
}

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

// Whether the expression has the same value at any time during one row.
static bool is_steady(const Site *site, const Node *expression)
{
    const GArray *between = site->loop->nest->between;
    for (guint i = 0; i < between->len; i++)
        if (is_within(expression, expression->span, g_array_index(between, Location, i)))
            return false;
    return node_is_pure(expression) && !names_written_number(site, expression);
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

static PieceKind kind_of(const Node *statement, const void *data)
{
    const Site *site = data;
    const GArray *loops = site->loop->nest->loops;
    for (guint i = 0; statement->kind == NODE_FOR && i < loops->len; i++)
        if (location_equal(statement->where, g_array_index(loops, Location, i)))
            return PIECE_LOOP;
    return is_repeatable(site, statement) ? PIECE_REPEATED : PIECE_ONCE;
}

static bool only_continues(const Node *loop, bool may_continue)
{
    g_autoptr(GPtrArray) jumps = node_loop_jumps(loop);
    EACH (Node, jump, jumps)
        if (jump->kind != NODE_CONTINUE || !may_continue)
            return false;
    return true;
}

static bool read_headers(Tiling *tiling)
{
    const Site *site = tiling->site;
    EACH (Piece, piece, tiling->pieces) {
        if (piece->kind != PIECE_LOOP)
            continue;
        LoopHeader *header = slice_header_new(piece_first(piece));
        if (!header)
            return false;
        g_ptr_array_add(tiling->headers, header);
        if (!is_steady(site, header->start) || !is_steady(site, header->bound) || !only_continues(header->loop, true))
            return false;
        const Loop *inner = loops_find(site->context->loops, header->loop->where);
        if (inner)
            tiling->columns = MAX(tiling->columns, (double)inner->iterations / (double)MAX(inner->invocations, 1));
    }
    return tiling->headers->len == site->loop->nest->loops->len;
}

// A tile sees a row's variable only if it sets it itself.
static bool stays_in_tile(const Tiling *tiling, const Decl *variable)
{
    bool repeated = false, changed = false, needed = false;
    guint users = 0;
    const Piece *owner = NULL;
    EACH (Piece, piece, tiling->pieces) {
        *(piece->kind == PIECE_REPEATED ? &repeated : &changed) |= piece_changes(piece, variable);
        needed |= piece_needs(piece, variable);
        users += piece_mentions(piece, variable);
        if (piece->kind == PIECE_ONCE && decl_inside(variable, tiling->site->body) &&
            is_within(tiling->site->body, piece->span, variable->where))
            owner = piece;
    }
    if (owner)
        return users == 1;
    if (variable->type->reference)
        return true;
    return !variable_is_lent(tiling->site->body, variable) && (changed ? !needed : repeated || !needed);
}

static bool refuse_variable(const Site *site, const char *name)
{
    site_refuse(site, name, "keep it in an array, with an element for each iteration of the inner loop",
                "the nest could run in tiles, but `%s` passes a value from one tile to another", name);
    return false;
}

static bool has_same_range(const LoopHeader *a, const LoopHeader *b)
{
    return node_equal(a->start, b->start) && node_equal(a->bound, b->bound) && a->comparison == b->comparison &&
           a->downward == b->downward;
}

static bool is_plain(const Tiling *tiling)
{
    const Node *outer = tiling->site->statement;
    EACH (Piece, piece, tiling->pieces)
        if (piece->kind == PIECE_ONCE)
            return false;
    EACH (LoopHeader, header, tiling->headers)
        if (!has_same_range(header, tiling->headers->pdata[0]) || tiling->slant.shift[2 * header_index + 1] ||
            !node_invariant(header->start, outer) || !node_invariant(header->bound, outer))
            return false;
    return tiling->slant.skew == 0;
}

Tiling *tiling_new(const Site *site)
{
    g_autoptr(LoopHeader) outer = site->loop->nest ? slice_header_new(site->statement) : NULL;
    if (!outer || !site->loop->counted || site->loop->exits->len || !only_continues(site->statement, false))
        return NULL;
    GPtrArray *pieces = pieces_new(site, kind_of, site);
    if (!pieces)
        return NULL;
    g_autoptr(Tiling) tiling = g_new(Tiling, 1);
    *tiling = (Tiling){
        site,  pieces, g_ptr_array_new_with_free_func((GDestroyNotify)header_free), nest_slant(site->loop->nest),
        false, 0};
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

// Only these two answers hold in any order of the iterations.
static bool answer(Offer *offer, const Site *site, const Storage *storage)
{
    if (!offer_answer(offer, site, storage))
        return false;
    Choice *choice = offer->choices->pdata[offer->choices->len - 1];
    for (guint i = choice->alternatives->len; i-- > 0;)
        if (!g_strv_contains((const char *[]){"private", "reduction", NULL}, choice_alternative(choice, i)->step.move))
            g_array_remove_index(choice->alternatives, i);
    return choice->alternatives->len > 0;
}

static Evidence storage_evidence(const Tiling *tiling, Offer *offer, const Storage *storage)
{
    const Site *site = tiling->site;
    if (nest_orders(site->loop->nest, storage->path))
        return EVIDENCE_PROVEN;
    if (site_header_advances(site, storage))
        return offer_answer(offer, site, storage) ? EVIDENCE_PROVEN : EVIDENCE_NONE;
    if (storage->role == ROLE_DISJOINT)
        return !storage->ran && has_hazard(site->loop, storage, true) ? EVIDENCE_GUARDED : EVIDENCE_NONE;
    const Decl *root = site_root(site, storage);
    if (!root || (storage->evidence < EVIDENCE_PROVEN && !site->loop->traced) || !answer(offer, site, storage))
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
        if (!hazard->storage || !nest_orders(nest, hazard->storage->path))
            offer->evidence = MIN(offer->evidence, hazard->guard ? EVIDENCE_GUARDED : EVIDENCE_NONE);
    EACH (Storage, storage, site->loop->storage) {
        Evidence evidence = storage_evidence(tiling, offer, storage);
        if (evidence == EVIDENCE_NONE && nest->ordered->len && storage->role == ROLE_SCRATCH && !storage->live_out)
            refuse_variable(site, storage->name);
        offer->evidence = MIN(offer->evidence, evidence);
    }
    return offer->evidence >= MAX(site->context->evidence, EVIDENCE_TESTED) ? g_steal_pointer(&offer) : NULL;
}
