#include "moves/updates.h"

#include "base/each.h"

#include <string.h>

static bool is_commutative(const char *op)
{
    return op && op[1] == '\0' && strchr("+*&|^", op[0]);
}

static bool is_builtin_number(const Node *target)
{
    const Node *bare = node_unwrap(target);
    return (target->type->kind == TYPE_INTEGER || target->type->kind == TYPE_FLOAT) && !target->type->is_enum &&
           target->type->size <= 8 && !(bare->decl && bare->decl->bit_field);
}

// `target = target op term`, or the other way round.
static void parse_assignment(Update *update, const Node *value, const Storage *storage)
{
    if (storage->op == REDUCE_SET && value->kind != NODE_BINARY && value->kind != NODE_CONDITIONAL) {
        update->op = "=";
        update->term = (Node *)value;
    }
    if (value->kind != NODE_BINARY || value->in_macro || !node_is_pure(update->target))
        return;
    if ((is_commutative(value->op) || node_is(value, NODE_BINARY, "-")) &&
        node_equal(node_child(value, 0), update->target))
        update->term = node_child(value, 1);
    else if (is_commutative(value->op) && node_equal(node_child(value, 1), update->target))
        update->term = node_child(value, 0);
    update->op = update->term ? value->op : NULL;
}

static void parse_operator(Update *update, const Storage *storage)
{
    const Node *write = update->statement;
    if (!update->target || update->target->parent != write || write->overloaded || !is_builtin_number(update->target))
        return;
    if (write->kind == NODE_UNARY) {
        update->op = write->op[0] == '+' ? "+" : "-";
    } else if (strcmp(write->op, "=") == 0) {
        parse_assignment(update, node_last(write), storage);
    } else if (strchr("+-*&|^", write->op[0])) {
        g_autofree char *op = g_strndup(write->op, 1);
        update->op = g_intern_string(op);
        update->term = node_last(write);
    }
}

static Node *target_of(Node *write)
{
    for (; write && node_is_expression(write); write = write->parent) {
        bool assigns =
            write->kind == NODE_ASSIGN || node_is(write, NODE_UNARY, "++") || node_is(write, NODE_UNARY, "--");
        if (assigns)
            return write->in_macro ? NULL : node_child(write, 0);
    }
    return NULL;
}

// All that one use of a macro expands to is guarded together.
static Node *whole_statement(const Node *node)
{
    Node *statement = node_statement(node);
    while (statement && statement->in_macro && statement->parent && statement->parent->in_macro)
        statement = statement->parent;
    return statement;
}

static bool covered(const GPtrArray *updates, const Node *node)
{
    EACH (Update, update, updates)
        if (node_inside(node, update->statement))
            return true;
    return false;
}

// A read in the condition of an `if` joins the writes under it: `if (v > most) most = v;`.
static bool widen_to(GPtrArray *updates, const Node *read)
{
    Node *statement = whole_statement(read);
    bool widened = false;
    EACH (Update, update, updates)
        if (statement && statement->kind == NODE_IF && node_inside(update->statement, statement)) {
            update->statement = statement;
            widened = true;
        }
    return widened;
}

static bool can_be_guarded(const Node *statement)
{
    if (statement->file->error ||
        (!node_is_expression(statement) && statement->kind != NODE_IF && !statement->in_macro))
        return false;
    g_autoptr(GPtrArray) nodes = node_descendants(statement);
    EACH (Node, node, nodes)
        if (node->kind == NODE_RETURN || node->kind == NODE_GOTO || node->kind == NODE_BREAK ||
            node->kind == NODE_CONTINUE || node->kind == NODE_THROW)
            return false;
    return true;
}

bool update_stands_in_body(const Site *site, const Update *update)
{
    const Node *around = update->statement;
    while (around && !node_is_loop(around))
        around = around->parent;
    return around == site->statement;
}

static void add_update(GPtrArray *all, const Update *update)
{
    EACH (Update, known, all)
        if (known->statement == update->statement && known->target == update->target)
            return;
    g_ptr_array_add(all, g_memdup2(update, sizeof *update));
}

GPtrArray *updates_find(const Site *site, const Storage *storage)
{
    g_autoptr(GPtrArray) updates = g_ptr_array_new_with_free_func(g_free);
    EACH (Access, access, storage->accesses) {
        Node *node = access->writes ? sources_node(site->context->sources, access->where) : NULL;
        if (access->writes && (!node || !whole_statement(node)))
            return NULL;
        if (node)
            add_update(updates, &(Update){.statement = whole_statement(node), .target = target_of(node)});
    }
    EACH (Access, access, storage->accesses) {
        Node *node = sources_node(site->context->sources, access->where);
        if (!node || (!covered(updates, node) && !widen_to(updates, node)))
            return NULL;
    }
    // The facts do not list the reads of a variable that lives in a register.
    g_autoptr(GPtrArray) mentions = site_mentions(site, storage, storage->path->steps->len);
    EACH (Node, mention, mentions)
        if (!covered(updates, mention) && !widen_to(updates, mention) && !storage->path->steps->len &&
            !node_lends(mention))
            return NULL;
    EACH (Update, update, updates) {
        if (!can_be_guarded(update->statement) || (site->staged && update_stands_in_body(site, update)))
            return NULL;
        parse_operator(update, storage);
    }
    return updates->len > 0 ? g_steal_pointer(&updates) : NULL;
}

bool updates_are_simple(const GPtrArray *updates)
{
    EACH (Update, update, updates)
        if (!update->op)
            return false;
    return true;
}

const char *update_atomic_directive(const Update *update)
{
    return g_strcmp0(update->op, "=") == 0 ? "#pragma omp atomic write\n" : "#pragma omp atomic\n";
}

bool updates_round(const Storage *storage)
{
    return storage->value != VALUE_INTEGER && (storage->op == REDUCE_ADD || storage->op == REDUCE_MULTIPLY);
}

bool updates_may_interleave(const Site *site, const Storage *storage)
{
    EACH (Storage, other, site->loop->storage)
        if (other->leader == storage)
            return false;
    return storage->role == ROLE_REDUCTION && !(site->context->reproducible && updates_round(storage));
}

double updates_cost(const Storage *storage, double scale)
{
    return strstr(storage->name, "[]") ? scale : 4 * scale;
}

static const char *move_for(const LoopPlan *plan, const Storage *storage)
{
    for (guint i = 0; i < plan->steps->len; i++)
        if (g_strcmp0(loop_plan_step(plan, i).subject, storage->name) == 0)
            return loop_plan_step(plan, i).move;
    return NULL;
}

// An atomic update does not wait for a lock, and a lock does not stop an atomic update.
static void check_aliases_agree(Region *region, const char *move, const Storage *storage)
{
    EACH (Storage, other, region->site->loop->storage)
        if (storage->aliased && other->aliased && other->role == ROLE_REDUCTION &&
            g_strcmp0(move_for(region->plan, other), move) != 0)
            rewrite_fail(region->rewrite, "`%s` and `%s` may overlap, so they need the same move", storage->name,
                         other->name);
}

GPtrArray *updates_of_plan(Region *region, const char *move, const Storage *storage)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    if (g_strcmp0(loop_plan_find(region->plan, move)->subject, storage->name) != 0)
        return all;
    EACH (Storage, guarded, region->site->loop->storage) {
        if (g_strcmp0(move_for(region->plan, guarded), move) != 0)
            continue;
        check_aliases_agree(region, move, guarded);
        g_autoptr(GPtrArray) updates = updates_find(region->site, guarded);
        if (!updates) {
            rewrite_fail(region->rewrite, "the updates of `%s` were not found", guarded->name);
            continue;
        }
        EACH (Update, update, updates)
            add_update(all, update);
    }
    return all;
}

bool updates_claim(Region *region, const char *way, const Node *statement)
{
    g_autofree char *by_any = g_strdup_printf("update at %u", statement->span.begin);
    g_autofree char *by_this = g_strconcat(by_any, way, NULL);
    bool first = rewrite_once(region->rewrite, statement->file, by_any);
    if (rewrite_once(region->rewrite, statement->file, by_this) && !first)
        rewrite_fail(region->rewrite, "line %u would be guarded in two ways", statement->where.line);
    return first || node_inside(statement, region->site->body);
}

Edits *updates_edits(Region *region, const Node *statement)
{
    return node_inside(statement, region->site->body) ? region->body : region->rewrite->edits;
}
