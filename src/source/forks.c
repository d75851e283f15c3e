#include "source/forks.h"

#include "base/each.h"
#include "source/openmp.h"

typedef struct {
    CallTest is_heavy;
    void *data;
    GPtrArray *forks;
} Finder;

// In a template, a call may have only its name.
bool call_is_of(const Node *call, const Node *function)
{
    if (call->kind != NODE_CALL || !node_child(call, 0))
        return false;
    const Node *callee = node_unwrap(node_child(call, 0));
    return call->decl ? call->decl == function->decl : !node_variable(callee) && callee->name == function->decl->name;
}

Node *node_recursion(const Node *node)
{
    const Node *function = node_enclosing(node, NODE_FUNCTION);
    g_autoptr(GPtrArray) nodes = node_descendants(node);
    EACH (Node, call, nodes)
        if (function && call_is_of(call, function))
            return call;
    return NULL;
}

static GPtrArray *heavy_calls(const Finder *finder, const Node *statement)
{
    GPtrArray *calls = g_ptr_array_new();
    g_autoptr(GPtrArray) nodes = node_descendants(statement);
    EACH (Node, node, nodes)
        if (node->kind == NODE_CALL && finder->is_heavy(node, finder->data))
            g_ptr_array_add(calls, node);
    return calls;
}

// Whether a variable of this type can be declared first, and get its value from a task.
static bool can_wait_for_value(const Type *type)
{
    g_autofree char *declaration = type_declare(type, "value");
    bool is_vector = g_str_has_prefix(type->canonical, "std::vector<");
    return declaration && !type->reference && !type->is_volatile && type->kind != TYPE_ARRAY &&
           type->kind != TYPE_VOID && (type->kind != TYPE_RECORD || type->plain || is_vector);
}

Decl *strand_declares(const Node *strand)
{
    return strand->kind == NODE_DECLARATION ? node_child(strand, 0)->decl : NULL;
}

static bool is_plain_declaration(const Node *statement)
{
    const Node *variable = statement->children->len == 1 ? node_child(statement, 0) : NULL;
    if (!variable || variable->kind != NODE_VARIABLE || !variable->initialized || variable->decl->scope != SCOPE_LOCAL)
        return false;
    const Node *value = node_last(variable);
    return can_wait_for_value(variable->type) && value->kind != NODE_LIST &&
           source_token_is(value->file, source_token_before(value->file, value->span.begin), "=");
}

// The expression that a statement comes to, perhaps under an `if`; NULL if it is anything else.
static Node *action_of(const Node *statement)
{
    if (statement->kind == NODE_IF && node_child(statement, 2)->kind == NODE_EMPTY) {
        statement = node_child(statement, 1);
        if (statement->kind == NODE_BLOCK && statement->children->len == 1)
            statement = node_child(statement, 0);
    }
    return node_is_expression(statement) ? (Node *)statement : NULL;
}

Decl *strand_total(const Node *strand)
{
    const Node *action = action_of(strand);
    Decl *total = action && node_is(action, NODE_ASSIGN, "+=") ? node_variable(node_child(action, 0)) : NULL;
    if (!total || total->scope != SCOPE_LOCAL || total->type->reference || node_child(action, 0)->in_macro)
        return NULL;
    const Type *term = node_child(action, 1)->type;
    bool exact = total->type->kind == TYPE_FLOAT
                     ? term->canonical == total->type->canonical
                     : total->type->kind == TYPE_INTEGER && !total->type->is_bool && term->kind == TYPE_INTEGER;
    g_autoptr(GPtrArray) uses = node_uses(strand, total);
    return exact && uses->len == 1 ? total : NULL;
}

static bool is_strand(const Finder *finder, const Node *statement)
{
    bool declares = statement->kind == NODE_DECLARATION;
    if (statement->in_macro || (declares ? !is_plain_declaration(statement) : !action_of(statement)))
        return false;
    g_autoptr(GPtrArray) calls = heavy_calls(finder, statement);
    return calls->len == 1;
}

// Takes `strands`.
static void add_fork(const Finder *finder, GPtrArray *strands)
{
    if (strands->len >= 2 && strands->len <= FORK_MOST_STRANDS)
        g_ptr_array_add(finder->forks, strands);
    else
        g_ptr_array_unref(strands);
}

// Apart from its heavy calls, the statement changes nothing until they have all returned.
static bool only_combines(const Node *statement, const GPtrArray *calls)
{
    g_autoptr(GPtrArray) nodes = node_descendants(statement);
    EACH (Node, node, nodes) {
        guint below = 0;
        bool within = false;
        EACH (Node, call, calls) {
            below += call != node && node_inside(call, node);
            within |= call == node || node_inside(node, call);
        }
        bool acts = node->kind == NODE_ASSIGN || node->kind == NODE_CALL || node->kind == NODE_NEW ||
                    node->kind == NODE_DELETE || node_is(node, NODE_UNARY, "++") || node_is(node, NODE_UNARY, "--") ||
                    node_is(node, NODE_BINARY, ",") || node->overloaded;
        if (within ? below > 0 : below < calls->len && acts && !node_is_pure(node))
            return false;
    }
    return true;
}

static void find_in_statement(const Finder *finder, const Node *statement)
{
    if (statement->kind != NODE_RETURN && statement->kind != NODE_DECLARATION && !node_is_expression(statement))
        return;
    g_autoptr(GPtrArray) calls = heavy_calls(finder, statement);
    EACH (Node, call, calls)
        if (call->in_macro || !node_unconditional(call, statement) || !can_wait_for_value(call->type))
            return;
    if (calls->len > 1 && (statement->kind != NODE_DECLARATION || statement->children->len == 1) &&
        only_combines(statement, calls))
        add_fork(finder, g_steal_pointer(&calls));
}

// Calls of the function itself do not share a fork with others.
static void find_in_block(const Finder *finder, const Node *block)
{
    GPtrArray *run = g_ptr_array_new();
    EACH (Node, statement, block->children) {
        bool joins = is_strand(finder, statement);
        if (run->len && (!joins || !node_recursion(statement) != !node_recursion(run->pdata[0]))) {
            add_fork(finder, run);
            run = g_ptr_array_new();
        }
        if (joins)
            g_ptr_array_add(run, statement);
    }
    add_fork(finder, run);
}

GPtrArray *forks_find(const Node *function, CallTest is_heavy, void *data)
{
    Finder finder = {is_heavy, data, g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref)};
    g_autoptr(GPtrArray) nodes = node_descendants(node_last(function));
    EACH (Node, node, nodes) {
        if (node->in_macro || node_enclosing(node, NODE_LAMBDA) || node_enclosing(node, NODE_FUNCTION) != function)
            continue;
        if (node->kind == NODE_BLOCK)
            find_in_block(&finder, node);
        else if (node_statement(node) == node)
            find_in_statement(&finder, node);
    }
    return finder.forks;
}

bool fork_is_one_statement(const GPtrArray *fork)
{
    return node_statement(fork->pdata[0]) == node_statement(fork->pdata[1]);
}

bool fork_is_recursive(const GPtrArray *fork)
{
    EACH (Node, strand, fork)
        if (!node_recursion(strand))
            return false;
    return true;
}

static Extent extent_of(const Node *strand)
{
    return (Extent){strand->where, source_location(strand->file, strand->span.end)};
}

GArray *fork_extents(const GPtrArray *fork)
{
    GArray *extents = g_array_new(FALSE, FALSE, sizeof(Extent));
    EACH (Node, strand, fork) {
        Extent extent = extent_of(strand);
        g_array_append_val(extents, extent);
    }
    return extents;
}

GPtrArray *fork_at(Sources *sources, const GArray *extents)
{
    const Node *function = sources_function(sources, g_array_index(extents, Extent, 0).begin);
    g_autoptr(GPtrArray) nodes = function ? node_descendants(function) : g_ptr_array_new(), fork = g_ptr_array_new();
    EACH (Node, node, nodes) {
        if (fork->len == extents->len || (node->kind != NODE_CALL && node_statement(node) != node))
            continue;
        Extent own = extent_of(node), wanted = g_array_index(extents, Extent, fork->len);
        if (location_equal(own.begin, wanted.begin) && location_equal(own.end, wanted.end))
            g_ptr_array_add(fork, node);
    }
    return fork->len == extents->len ? g_steal_pointer(&fork) : NULL;
}

// NULL if it may be edited. Directives between the strands would be lost.
static const char *find_obstacle(const GPtrArray *fork)
{
    const Node *first = node_statement(fork->pdata[0]), *last = fork->pdata[fork->len - 1];
    for (const Token *token = source_token_after(first->file, first->span.begin);
         token && token->span.begin < last->span.end; token = source_token_after(first->file, token->span.end))
        if (token->kind == TOKEN_DIRECTIVE)
            return "a directive stands among its calls";
    return openmp_governs(first) ? "it uses OpenMP already" : NULL;
}

Node *sources_fork(Sources *sources, const GArray *extents, char **why)
{
    g_autoptr(GPtrArray) fork = fork_at(sources, extents);
    const char *obstacle = fork ? find_obstacle(fork) : "its calls are not found in the source";
    if (obstacle && why)
        *why = g_strdup(obstacle);
    return obstacle ? NULL : node_statement(fork->pdata[0]);
}
