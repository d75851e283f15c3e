// Lists the storage that a loop touches and decides, from its role and its hazards, how the stages may share it.
#include "base/each.h"
#include "moves/calls.h"
#include "moves/queue_flow.h"

#include <string.h>

// Larger scratch variables are left to the storage moves, which keep them off the threads' stacks.
enum { MOST_LOCAL_BYTES = 64 << 10 };

static bool is_waived(const Flow *flow, const Hazard *hazard)
{
    return flow->site->assumed || (flow->premises.guarded && hazard->guard);
}

// The block in which the access's statement always runs, or else that statement.
static const Node *straight_run(const Flow *flow, const Access *access)
{
    const Node *node = sources_node(flow->site->context->sources, access->where);
    const Node *statement = node ? node_statement(node) : NULL;
    if (!statement || !node_is_expression(statement) || !node_unconditional(node, statement) ||
        statement->parent->kind != NODE_BLOCK)
        return NULL;
    EACH (Node, sibling, statement->parent->children)
        if (!node_is_expression(sibling) && sibling->kind != NODE_DECLARATION)
            return NULL;
    return statement->parent;
}

// Whether a guard that keeps `guarded` from happening keeps `access` from happening too.
static bool falls_with(const Flow *flow, const Access *guarded, const Access *access)
{
    if (guarded->stack->len != access->stack->len)
        return false;
    for (guint i = 0; i < access->stack->len; i++) {
        Location where = g_array_index(access->stack, Frame, i).where;
        if (location_equal(g_array_index(guarded->stack, Frame, i).where, where))
            continue;
        const Node *run = location_equal(where, access->where) ? straight_run(flow, guarded) : NULL;
        return run && node_leads_to(run, access->stack);
    }
    return true;
}

guint queue_access_offset(const Flow *flow, const Access *access)
{
    if (!access->stack->len)
        return G_MAXUINT;
    Location where = g_array_index(access->stack, Frame, 0).where;
    return where.file == flow->site->file->name && where.line ? source_offset(flow->site->file, where) : G_MAXUINT;
}

// Whether the premises rule the access out, or it happens only on the way to exit().
static bool is_moot(const Flow *flow, const Access *access)
{
    guint offset = queue_access_offset(flow, access);
    if (flow_skips(flow, offset))
        return true;
    if (flow->premises.guarded && !access->ran)
        EACH (Hazard, hazard, flow->site->loop->hazards)
            if (hazard->guard && (hazard->kind == HAZARD_UNTRIED || hazard->kind == HAZARD_EXIT) &&
                falls_with(flow, hazard->first, access))
                return true;
    const Piece *piece = flow_piece_at(flow, offset);
    if (piece && piece->error_paths)
        EACH (Node, path, piece->error_paths)
            if (node_leads_to(path, access->stack))
                return true;
    return false;
}

// An object that lives in registers may be said to change in the header, which does not name it.
bool queue_is_misplaced(const Flow *flow, const Datum *datum, const Access *access)
{
    const Piece *piece = flow_piece_at(flow, queue_access_offset(flow, access));
    return datum->variable && datum->variable->scope == SCOPE_LOCAL && !datum->aliased && access->stack->len == 1 &&
           piece && piece->kind == PIECE_ADVANCE && piece->node && piece->node->kind == NODE_UNARY &&
           !node_mentions(piece->node, datum->variable);
}

void queue_touch(Flow *flow, Datum *datum, const Access *access)
{
    if (!access || is_moot(flow, access) || queue_is_misplaced(flow, datum, access))
        return;
    guint offset = queue_access_offset(flow, access);
    if (flow->init && span_holds(flow->init->span, offset))
        return;
    if (!flow_piece_at(flow, offset))
        flow_refuse(flow, flow->site->statement, "do that work in a statement of its own",
                    "shared state is touched outside any statement, as by a destructor, so the loop cannot be split "
                    "into stages");
    datum_touch(datum, (Touch){.offset = offset, .access = access, .writes = access->writes});
}

static bool is_hazardous(const Flow *flow, const Storage *storage)
{
    EACH (Hazard, hazard, flow->site->loop->hazards)
        if (hazard->storage == storage && !is_waived(flow, hazard) && !is_moot(flow, hazard->first))
            return true;
    return false;
}

static bool has_answer(const Flow *flow, const Storage *storage)
{
    g_autoptr(Offer) offer = offer_new(flow->site, "queue", NULL);
    return offer_answer(offer, flow->site, storage);
}

// The facts give up on a variable whose address is passed. If only the loop names it, nothing else can read it.
static bool is_read_later(const Flow *flow, const Datum *datum)
{
    if (!datum->storage->live_out || datum->variable->scope != SCOPE_LOCAL)
        return datum->storage->live_out;
    const Node *loop = flow->site->statement;
    g_autoptr(GPtrArray) uses = node_uses(node_enclosing(loop, NODE_FUNCTION), datum->variable);
    EACH (Node, use, uses)
        if (!node_inside(use, loop) || (usage_takes_address(usage_of(use)) && !usage_is_argument(use)))
            return true;
    return false;
}

// A variable that the loop's own text names wherever it is used, and that is dead between iterations.
static bool is_plain_scratch(const Flow *flow, const Datum *datum)
{
    const Storage *storage = datum->storage;
    return datum->variable && datum->variable->scope != SCOPE_MEMBER && !is_read_later(flow, datum) &&
           !storage->in_callee && !datum->aliased && datum->variable->type->copyable &&
           datum->variable->type->size <= MOST_LOCAL_BYTES;
}

static bool fills(const Node *use)
{
    const Node *call = use->parent;
    if (call->kind != NODE_CALL || (call->decl && call->decl->node))
        return false;
    return node_child(call, 1) == use ? name_among(call->name, "fgets snprintf sprintf strcpy")
                                      : node_child(call, 2) == use && name_among(call->name, "getline");
}

// The facts cannot tell that a text buffer is read only up to the end of what the same iteration put there.
static bool is_refilled(const Flow *flow, const Datum *datum)
{
    const Loop *loop = flow->site->loop;
    if (!datum->variable || !loop->traced || flow->site->context->evidence > EVIDENCE_TESTED)
        return false;
    EACH (Dependence, dependence, loop->dependences)
        if (dependence->storage == datum->storage && dependence->kind == DEPENDENCE_FLOW && dependence->count &&
            datum->variable->type->plain)
            return false;
    g_autoptr(GPtrArray) uses = node_uses(flow->site->statement, datum->variable);
    const Node *filler = NULL;
    EACH (Node, use, uses) {
        if (fills(use) && !(filler && node_inside(use, usage_kill_scope(filler))))
            filler = use;
        else if (!node_enclosing(use, NODE_SIZEOF) &&
                 (!filler || node_inside(use, filler->parent) || !node_inside(use, usage_kill_scope(filler))))
            return false;
    }
    return true;
}

static DatumKind storage_kind(const Flow *flow, const Datum *datum)
{
    const Storage *storage = datum->storage;
    const Site *site = flow->site;
    if (storage->role == ROLE_CARRIED && is_refilled(flow, datum) && is_plain_scratch(flow, datum))
        return DATUM_LOCAL;
    if (is_hazardous(flow, storage) || (storage->evidence < site->context->evidence && !site->assumed))
        return DATUM_ORDERED;
    switch (storage->role) {
    case ROLE_DISJOINT: return DATUM_OWN;
    case ROLE_SCRATCH:
        if (is_plain_scratch(flow, datum))
            return DATUM_LOCAL;
        // A term can carry a single value to a sequential stage, which leaves it as the original loop does.
        if (datum->variable && !storage->path->steps->len && !storage->in_callee && !flow->premises.reduces)
            return DATUM_ORDERED;
        break;
    case ROLE_CACHE: break;
    case ROLE_REDUCTION:
    case ROLE_FOLLOWER:
        if (flow->premises.reduces)
            break;
        return DATUM_ORDERED;
    default: return DATUM_ORDERED;
    }
    return has_answer(flow, storage) ? DATUM_PRIVATE : DATUM_ORDERED;
}

// The variable that the storage lies in or is owned by, or NULL.
static const Decl *storage_variable(const Flow *flow, const Storage *storage)
{
    const Path *path = storage->path;
    if (path->kind == ROOT_LIBRARY || path->kind == ROOT_UNKNOWN)
        return NULL;
    for (guint i = path_variable_steps(path); i < path->steps->len; i++)
        if (path_step(path, i)->kind == PATH_POINTER || path_step(path, i)->kind == PATH_REFERENCE)
            return NULL;
    return site_root(flow->site, storage);
}

// A container that changes in order may move its elements while an earlier iteration still refers to them.
static void order_moving_elements(Flow *flow)
{
    EACH (Datum, elements, flow->data)
        EACH (Datum, container, flow->data) {
            const Path *path = elements->storage->path;
            guint depth = container->storage->path->steps->len;
            if (container->kind == DATUM_ORDERED && datum_is_written(container) && depth < path->steps->len &&
                path_step(path, depth)->kind == PATH_CONTAINER && g_str_has_prefix(elements->name, container->name)) {
                elements->kind = DATUM_ORDERED;
                EACH (Touch, touch, elements->touches)
                    datum_touch(container, *touch);
            }
        }
}

// The object of which the storage is a private part, such as `noise` for the spare value of a normal distribution.
static char *hiding_object(const Storage *storage)
{
    for (guint i = 0; i < storage->path->steps->len; i++)
        if (path_step(storage->path, i)->hidden)
            return path_spell(storage->path, i, NULL);
    return NULL;
}

static void order_whole_objects(Flow *flow)
{
    EACH (Datum, part, flow->data) {
        g_autofree char *object = part->kind == DATUM_PRIVATE ? hiding_object(part->storage) : NULL;
        EACH (Datum, other, flow->data) {
            g_autofree char *others = object && other->kind == DATUM_ORDERED ? hiding_object(other->storage) : NULL;
            if (others && g_str_equal(object, others))
                part->kind = DATUM_ORDERED;
        }
    }
}

// For a variable that only its name leads to, the syntax shows every access, and places it better than the facts do.
static bool is_in_plain_sight(const Flow *flow, const Datum *datum)
{
    const Decl *variable = datum->variable;
    if (!variable || variable->scope != SCOPE_LOCAL || !variable->type->plain || variable->type->kind == TYPE_ARRAY ||
        node_enclosing(flow->site->statement, NODE_LAMBDA))
        return false;
    const Node *function = node_enclosing(flow->site->statement, NODE_FUNCTION);
    g_autoptr(GPtrArray) uses = node_uses(function, variable);
    EACH (Node, use, uses)
        if (node_enclosing(use, NODE_LAMBDA) ||
            (usage_takes_address(usage_of(use)) && use->span.begin < flow->site->statement->span.end))
            return false;
    return !datum->storage->aliased;
}

// The facts see a second path where a string points into itself, or a library call may write past one member.
static bool is_aliased(const Flow *flow, const Datum *datum)
{
    const Decl *variable = datum->variable;
    if (!datum->storage->aliased || !variable)
        return datum->storage->aliased;
    if (type_is_standard(variable->type, "basic_string"))
        return false;
    const Node *loop = flow->site->statement;
    g_autoptr(GPtrArray) uses = node_uses(node_enclosing(loop, NODE_FUNCTION), variable);
    EACH (Node, use, uses)
        if (usage_takes_address(usage_of(use)) && !node_inside(use, loop))
            return true;
    return variable->scope != SCOPE_LOCAL || !variable->type->plain;
}

static void list_storage(Flow *flow)
{
    const Loop *loop = flow->site->loop;
    EACH (Storage, storage, loop->storage) {
        Datum *datum = flow_add_datum(flow, DATUM_OWN, storage->name);
        datum->storage = storage;
        datum->variable = storage_variable(flow, storage);
        datum->aliased = is_aliased(flow, datum);
        datum->kind = storage_kind(flow, datum);
        if (is_in_plain_sight(flow, datum))
            continue;
        EACH (Access, access, storage->accesses)
            queue_touch(flow, datum, access);
        EACH (Hazard, hazard, loop->hazards)
            if (hazard->storage == storage && !is_waived(flow, hazard) && !is_moot(flow, hazard->first))
                queue_touch(flow, datum, hazard->second);
        if (datum->kind == DATUM_ORDERED && (storage->aliased || is_hazardous(flow, storage)))
            EACH (Access, access, storage->rivals)
                queue_touch(flow, datum, access);
        EACH (Dependence, dependence, loop->dependences)
            if (dependence->storage == storage && datum->kind == DATUM_ORDERED) {
                queue_touch(flow, datum, dependence->from);
                queue_touch(flow, datum, dependence->to);
            }
    }
    order_moving_elements(flow);
    order_whole_objects(flow);
}

// Jumps in the loop's own text are pieces already; the facts place them in their branch or at its test.
static void check_departure(Flow *flow, const Access *departure)
{
    const Piece *piece = flow_piece_at(flow, queue_access_offset(flow, departure));
    if (is_moot(flow, departure) || flow->site->assumed ||
        (piece && (piece->kind == PIECE_LEAVE || piece->kind == PIECE_EXIT)))
        return;
    if (departure->stack->len == 1 && (!piece || piece->kind == PIECE_TEST || piece_in_header(piece)))
        return;
    flow_refuse(flow, piece && piece->node ? piece->node : flow->site->statement,
                "check for the error before the loop, or report it and exit",
                "this may throw or jump out when later iterations have begun, so the loop is not split into stages");
}

static void check_hazards(Flow *flow)
{
    const Loop *loop = flow->site->loop;
    EACH (Access, departure, loop->exits)
        check_departure(flow, departure);
    EACH (Hazard, hazard, loop->hazards) {
        if (hazard->storage || is_waived(flow, hazard) || is_moot(flow, hazard->first))
            continue;
        if (hazard->kind == HAZARD_EXIT)
            check_departure(flow, hazard->first);
        else
            flow_refuse(flow, flow->site->statement, hazard->advice,
                        "a call with unknown effects could touch what any stage uses, so the loop is not split");
    }
    g_autoptr(GPtrArray) reached = calls_reach(flow->site, flow->site->statement);
    EACH (Node, root, reached) {
        g_autoptr(GPtrArray) below = node_descendants(root);
        EACH (Node, node, below)
            if (node->kind == NODE_NAME && node->decl && node->decl->per_thread)
                flow_refuse(flow, node, "make it an ordinary variable",
                            "the stages of a split loop would see different copies of this thread-local variable");
    }
}

void queue_state(Flow *flow)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->node && piece->kind != PIECE_LEAVE && piece->kind != PIECE_EXIT)
            piece->error_paths = calls_error_paths(flow->site, piece->node);
    check_hazards(flow);
    list_storage(flow);
    queue_aliases(flow);
    if (flow->premises.guarded || flow->premises.flag)
        flow->evidence = MIN(flow->evidence, EVIDENCE_GUARDED);
}
