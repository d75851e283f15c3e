#include "discover/memo.h"

#include "base/each.h"

typedef struct {
    const Node *function;
    GHashTable *names;
    GPtrArray *nodes;    // all of the function's body
    GHashTable *handles; // Decl: locals that point or refer into the memo
    GHashTable *loaded;  // Decl: locals that start with a number from it
    GPtrArray *stored;   // Node: the values put into it
} Memo;

static bool is_among(const char *name, const char *alternatives)
{
    g_autofree char *pattern = g_strdup_printf("^(%s)$", alternatives);
    return name && g_regex_match_simple(pattern, name, G_REGEX_RAW, 0);
}

static bool is_number(const Type *type)
{
    return !type->reference && (type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT);
}

static bool names_memo(const Memo *memo, const Node *node)
{
    return (node->kind == NODE_NAME || node->kind == NODE_MEMBER) && node->decl &&
           ((node->decl->scope != SCOPE_LOCAL && g_hash_table_contains(memo->names, node->name)) ||
            g_hash_table_contains(memo->handles, node->decl));
}

// With `loaded`, a number that was read from the memo counts too.
static bool mentions(const Memo *memo, const Node *expression, bool loaded)
{
    g_autoptr(GPtrArray) nodes = node_descendants(expression);
    EACH (Node, node, nodes)
        if (names_memo(memo, node) || (loaded && g_hash_table_contains(memo->loaded, node->decl)))
            return true;
    return false;
}

static bool is_method_call(const Memo *memo, const Node *node)
{
    return node->kind == NODE_CALL && node_is(node_child(node, 0), NODE_MEMBER, NULL) &&
           mentions(memo, node_child(node, 0), false);
}

static bool is_test(const Memo *memo, const Node *node)
{
    return node->kind == NODE_IF && mentions(memo, node_child(node, 0), true);
}

// Whether `write` happens only on one outcome of a test: under it, or after one that may return.
static bool follows_test(const Memo *memo, const Node *write)
{
    EACH (Node, node, memo->nodes) {
        const Node *test = node->kind == NODE_RETURN ? node_enclosing(node, NODE_IF) : node;
        if (test && is_test(memo, test) &&
            (test == node ? node_inside(write, test) : test->span.end <= write->span.begin))
            return true;
    }
    return false;
}

static bool add_store(Memo *memo, const Node *write, Node *value)
{
    g_ptr_array_add(memo->stored, node_unwrap(value));
    return follows_test(memo, write) && !mentions(memo, value, !node_variable(node_unwrap(value)));
}

// What goes in must not depend on what is there.
static bool check_change(Memo *memo, const Node *node)
{
    if (is_method_call(memo, node)) {
        if (is_among(node->name, "emplace|try_emplace|insert_or_assign"))
            return add_store(memo, node, node_last(node));
        return is_among(node->name, "find|count|contains|at|c?end");
    }
    if (node->kind == NODE_CALL)
        return !mentions(memo, node, true);
    if (!node_is_written(node) || !mentions(memo, node, true))
        return true;
    if (!node_is(node->parent, NODE_ASSIGN, "="))
        return false;
    Node *value = node_last(node->parent);
    return mentions(memo, node, false) ? add_store(memo, node, value) : !mentions(memo, value, true);
}

// Nothing else that the function computes may depend on whether it hit.
static bool check_read(const Memo *memo, const Node *node)
{
    const Node *statement = node_statement(node);
    if (statement->kind == NODE_IF || statement->kind == NODE_RETURN || statement->kind == NODE_DECLARATION)
        return true;
    return is_method_call(memo, statement) ||
           (statement->kind == NODE_ASSIGN && mentions(memo, node_child(statement, 0), true));
}

// Once the memo was consulted, the result is what it holds or what was just put there.
static bool check_return(const Memo *memo, const Node *statement, bool consulted)
{
    const Node *value = node_child(statement, 0);
    if (!value)
        return false;
    EACH (Node, stored, memo->stored)
        if (node_equal(stored, value))
            return true;
    return !consulted || mentions(memo, value, false);
}

// Whether this use of a parameter, unchanged, selects or confirms an entry.
static bool is_key(const Memo *memo, const Node *use)
{
    const Node *user = use->parent;
    while (user->kind == NODE_PAREN || user->kind == NODE_LIST || user->kind == NODE_CONSTRUCT ||
           (user->kind == NODE_CALL && is_among(user->name, "make_pair|make_tuple")))
        user = user->parent;
    if (user->kind == NODE_INDEX)
        return mentions(memo, node_child(user, 0), false);
    if (node_is(user, NODE_BINARY, "==") || node_is(user, NODE_BINARY, "!="))
        return mentions(memo, user, false);
    return is_method_call(memo, user) && is_among(user->name, "find|count|contains");
}

static bool is_reached_through(const Memo *memo, const Decl *parameter)
{
    EACH (Node, node, memo->nodes)
        if (names_memo(memo, node) && node->kind == NODE_MEMBER &&
            (parameter ? node_root(node) == parameter : node_child(node, 0)->kind == NODE_THIS))
            return true;
    return false;
}

// Each argument is part of the key, or is the object that holds the memo.
static bool check_parameter(const Memo *memo, const Decl *parameter)
{
    g_autoptr(GPtrArray) uses = node_uses(node_last(memo->function), parameter);
    if (!is_number(parameter->type))
        return uses->len == 0 || is_reached_through(memo, parameter);
    EACH (Node, use, uses)
        if (is_key(memo, use))
            return !node_changes(memo->function, parameter);
    return uses->len == 0;
}

// Whether `use` lies in what the call resets, as opposed to a value or a source that it is given.
static bool is_reset_by(const Node *call, const Node *use)
{
    if (is_among(call->name, "clear|assign|resize|reserve|fill") && node_is(node_child(call, 0), NODE_MEMBER, NULL))
        return node_inside(use, node_child(call, 0));
    if (!is_among(call->name, "memset|free|fill|fill_n"))
        return false;
    return node_inside(use, node_child(call, 1)) ||
           (g_str_equal(call->name, "fill") && node_inside(use, node_child(call, 2)));
}

static bool only_resets(const Node *use)
{
    const Node *lvalue = node_widen(use), *call = node_enclosing(use, NODE_CALL);
    if (node_is_written(lvalue))
        return node_is(lvalue->parent, NODE_ASSIGN, "=");
    return node_enclosing(use, NODE_SIZEOF) || node_enclosing(use, NODE_DELETE) || use->parent->kind == NODE_FUNCTION ||
           (call && is_reset_by(call, use));
}

// The threads' copies are thrown away, so no other code may look at what the loop left.
static bool is_read_elsewhere(Sources *sources, const Memo *memo, const Decl *decl)
{
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    EACH (SourceFile, file, files) {
        g_autoptr(GPtrArray) uses = node_uses(file->root, decl);
        EACH (Node, use, uses)
            if (!node_inside(use, memo->function) && !only_resets(use))
                return true;
    }
    return false;
}

static bool check_body(Sources *sources, Memo *memo)
{
    EACH (Node, node, memo->nodes)
        if (node->kind == NODE_VARIABLE && node->initialized && mentions(memo, node_last(node), true))
            g_hash_table_add(is_number(node->decl->type) ? memo->loaded : memo->handles, node->decl);
    EACH (Node, node, memo->nodes)
        if (!check_change(memo, node))
            return false;
    bool consulted = false;
    EACH (Node, node, memo->nodes) {
        bool named = names_memo(memo, node);
        consulted |= named;
        if ((named || (node->kind == NODE_NAME && g_hash_table_contains(memo->loaded, node->decl))) &&
            !check_read(memo, node))
            return false;
        if (named && node->decl->scope != SCOPE_LOCAL && is_read_elsewhere(sources, memo, node->decl))
            return false;
        if (node->kind == NODE_RETURN && !check_return(memo, node, consulted))
            return false;
        if (node->kind == NODE_THIS && !is_reached_through(memo, NULL))
            return false;
    }
    return memo->stored->len > 0;
}

bool memo_is_pure(Sources *sources, const Node *function, GHashTable *names)
{
    g_autoptr(GPtrArray) nodes = node_descendants(node_last(function));
    g_autoptr(GHashTable) handles = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) loaded = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stored = g_ptr_array_new();
    Memo memo = {function, names, nodes, handles, loaded, stored};
    const Type *result = function->decl->type;
    if (result->kind == TYPE_VOID || result->kind == TYPE_POINTER || result->reference || !check_body(sources, &memo))
        return false;
    EACH (Node, child, function->children)
        if (child->kind == NODE_VARIABLE && !check_parameter(&memo, child->decl))
            return false;
    return true;
}
