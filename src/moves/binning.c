#include "moves/binning.h"

#include "base/each.h"

void binning_free(Binning *binning)
{
    g_ptr_array_unref(binning->run);
    g_free(binning);
}

GPtrArray *binning_elements(const Site *site, const Binning *binning)
{
    return site_mentions(site, binning->cursors, binning->cursors->path->steps->len);
}

// The number of the path's one indexed step; the number of steps if it has none or several.
static guint sole_index(const Path *path)
{
    guint found = path->steps->len, count = 0;
    for (guint i = 0; i < path->steps->len; i++) {
        found = path_step(path, i)->indexed ? i : found;
        count += path_step(path, i)->indexed;
    }
    return count == 1 ? found : path->steps->len;
}

static const Storage *find_cursors(const Loop *loop)
{
    const Storage *cursors = NULL;
    EACH (Storage, storage, loop->storage) {
        if (storage->role == ROLE_CARRIED && cursors)
            return NULL;
        cursors = storage->role == ROLE_CARRIED ? storage : cursors;
    }
    return cursors && cursors->value == VALUE_INTEGER && cursors->size >= 4 && !cursors->aliased &&
                   sole_index(cursors->path) + 1 == cursors->path->steps->len
               ? cursors
               : NULL;
}

static bool find_step(const Site *site, Binning *binning)
{
    g_autoptr(GPtrArray) elements = binning_elements(site, binning);
    g_autoptr(GPtrArray) arrays = site_mentions(site, binning->cursors, binning->cursors->path->steps->len - 1);
    EACH (Node, element, elements) {
        bool steps = node_is(element->parent, NODE_UNARY, "++") || node_is(element->parent, NODE_UNARY, "--");
        if (element->kind != NODE_INDEX || element->in_macro || !node_equal(element, elements->pdata[0]) ||
            !node_is_pure(element) || (steps ? binning->step != NULL : node_is_written(element) || node_lends(element)))
            return false;
        binning->step = steps ? element->parent : binning->step;
    }
    binning->element = binning->step ? node_child(binning->step, 0) : NULL;
    // Either the step itself gives the position, or it comes after those who read it.
    return binning->step && arrays->len == elements->len &&
           (elements->len == 1 ||
            (node_statement(binning->step) == binning->step && elements->pdata[elements->len - 1] == binning->element));
}

static bool is_shared(const Binning *binning, const Storage *storage)
{
    return storage == binning->cursors || storage->role == ROLE_DISJOINT;
}

static bool holds(const Node *statement, Location where)
{
    return moves_place_within(where, statement->file, statement->span);
}

static bool holds_shared_access(const Site *site, const Binning *binning, const Node *statement)
{
    EACH (Storage, storage, site->loop->storage)
        EACH (Access, access, storage->accesses)
            if (is_shared(binning, storage) && holds(statement, access->where))
                return true;
    return false;
}

static bool find_run(const Site *site, Binning *binning)
{
    Node *statement = node_statement(binning->step);
    if (statement->parent->kind != NODE_BLOCK)
        g_ptr_array_add(binning->run, statement);
    EACH (Node, sibling, statement->parent->children) {
        if (statement->parent->kind != NODE_BLOCK || !holds_shared_access(site, binning, sibling))
            continue;
        if (binning->run->len &&
            binning->run->pdata[binning->run->len - 1] != node_child(statement->parent, sibling_index - 1))
            return false;
        g_ptr_array_add(binning->run, sibling);
    }
    EACH (Storage, storage, site->loop->storage) {
        EACH (Access, access, storage->accesses) {
            bool inside = false;
            EACH (Node, member, binning->run)
                inside |= holds(member, access->where);
            if (is_shared(binning, storage) && (!inside || (storage != binning->cursors && !access->writes)))
                return false;
        }
    }
    return binning->run->len > 0;
}

static bool is_cursor(const Binning *binning, const Node *node)
{
    node = node_unwrap(node);
    return node == binning->step || node_equal(node, binning->element);
}

// The variable that the run's first statement gives the cursor's value, or NULL.
static const Decl *position_variable(const Binning *binning)
{
    const Node *first = binning->run->pdata[0];
    const Node *target = first->kind == NODE_DECLARATION && first->children->len == 1 ? node_child(first, 0) : NULL;
    const Decl *variable = target && target->initialized      ? target->decl
                           : node_is(first, NODE_ASSIGN, "=") ? node_variable(node_child(first, 0))
                                                              : NULL;
    bool wide =
        variable && variable->type->kind == TYPE_INTEGER && !variable->type->reference && variable->type->size >= 4;
    return wide && is_cursor(binning, node_last(target ? target : first)) ? variable : NULL;
}

// Whether leaving the statement out loses nothing but its store, and the step.
static bool only_stores(const Binning *binning, const Node *statement)
{
    if (!node_is(statement, NODE_ASSIGN, "=") || node_variable(node_child(statement, 0)) || statement->in_macro)
        return false;
    g_autoptr(GPtrArray) nodes = node_descendants(statement);
    EACH (Node, node, nodes)
        if (node != statement &&
            (node_inside(binning->step, node) ? node->kind == NODE_CALL || node->kind == NODE_ASSIGN
                                              : !node_is_pure(node)))
            return false;
    return true;
}

static bool is_well_formed(const Site *site, const Binning *binning, const Decl *position)
{
    EACH (Node, statement, binning->run) {
        if (statement != binning->step && (statement_index || !position) && !only_stores(binning, statement))
            return false;
        // A store to the loop's own scratch could be read by what follows.
        EACH (Storage, storage, site->loop->storage)
            EACH (Access, access, storage->accesses)
                if (!is_shared(binning, storage) && access->writes && (statement_index || !position) &&
                    holds(statement, access->where))
                    return false;
    }
    g_autoptr(GPtrArray) uses = position ? node_uses(site->body, position) : g_ptr_array_new();
    EACH (Node, use, uses)
        if (!g_ptr_array_find(binning->run, node_statement(use), NULL) || node_inside(use, binning->element))
            return false;
    return node_unconditional(binning->step, node_statement(binning->step));
}

// Whether every store to it is at the cursor's value.
static bool is_placed(const Site *site, const Binning *binning, const Decl *position, const Storage *storage)
{
    guint step = sole_index(storage->path);
    if (step == storage->path->steps->len || storage->aliased)
        return false;
    g_autoptr(GPtrArray) elements = site_mentions(site, storage, step + 1), arrays = site_mentions(site, storage, step);
    const Node *first = elements->len ? elements->pdata[0] : NULL;
    EACH (Node, element, elements) {
        const Node *index = element->kind == NODE_INDEX ? node_child(element, 1) : NULL;
        if (!index || !node_equal(index, node_child(first, 1)) ||
            !(is_cursor(binning, index) || (position && node_variable(node_unwrap(index)) == position)))
            return false;
    }
    return first && arrays->len == elements->len;
}

Binning *binning_find(const Site *site)
{
    const Storage *cursors = find_cursors(site->loop);
    if (!cursors)
        return NULL;
    g_autoptr(Binning) binning = g_new(Binning, 1);
    *binning = (Binning){.cursors = cursors, .run = g_ptr_array_new()};
    if (!find_step(site, binning) || !find_run(site, binning))
        return NULL;
    const Decl *position = position_variable(binning);
    if (!is_well_formed(site, binning, position))
        return NULL;
    EACH (Hazard, hazard, site->loop->hazards) {
        const Storage *storage = hazard->storage;
        bool with_itself = storage && storage != cursors && storage->role == ROLE_DISJOINT && hazard->second &&
                           storage_lists(storage, hazard->first) && storage_lists(storage, hazard->second);
        if (!hazard->guard && !(with_itself && is_placed(site, binning, position, storage)))
            return NULL;
    }
    return g_steal_pointer(&binning);
}
