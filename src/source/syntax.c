#include "source/syntax.h"

#include "base/each.h"
#include "source/source.h"

#define DEEPEST_PURE_CALL 4

Node *node_last(const Node *node)
{
    return node->children->len ? node_child(node, node->children->len - 1) : NULL;
}

Node *node_loop_body(const Node *loop)
{
    return loop->kind == NODE_DO ? node_child(loop, 0) : node_last(loop);
}

bool node_is_loop(const Node *node)
{
    return node->kind == NODE_FOR || node->kind == NODE_RANGE_FOR || node->kind == NODE_WHILE || node->kind == NODE_DO;
}

bool node_is_expression(const Node *node)
{
    return node->kind >= NODE_NAME || (node->kind == NODE_OTHER && *node->type->spelling);
}

bool node_is(const Node *node, NodeKind kind, const char *op)
{
    return node && node->kind == kind && (!op || g_strcmp0(node->op, op) == 0);
}

Node *node_unwrap(const Node *node)
{
    while (node->kind == NODE_PAREN)
        node = node_last(node);
    return (Node *)node;
}

Node *node_bare(const Node *node)
{
    while (node->kind == NODE_PAREN || node->kind == NODE_CAST)
        node = node_last(node);
    return (Node *)node;
}

Node *node_enclosing(const Node *node, NodeKind kind)
{
    Node *ancestor = node->parent;
    while (ancestor && ancestor->kind != kind)
        ancestor = ancestor->parent;
    return ancestor;
}

bool node_inside(const Node *node, const Node *ancestor)
{
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

static void collect(const Node *node, GPtrArray *nodes)
{
    g_ptr_array_add(nodes, (gpointer)node);
    for (guint i = 0; i < node->children->len; i++)
        collect(node_child(node, i), nodes);
}

GPtrArray *node_descendants(const Node *node)
{
    GPtrArray *nodes = g_ptr_array_new();
    collect(node, nodes);
    return nodes;
}

char *node_text(const Node *node)
{
    return source_text(node->file, node->span);
}

char *node_operand_text(const Node *node)
{
    g_autofree char *text = node_text(node);
    switch (node->kind) {
    case NODE_NAME:
    case NODE_MEMBER:
    case NODE_THIS:
    case NODE_INDEX:
    case NODE_CALL:
    case NODE_PAREN:
    case NODE_LITERAL: return g_steal_pointer(&text);
    default: return g_strdup_printf("(%s)", text);
    }
}

static bool ends_with_statement(const Node *node)
{
    return (node_is_loop(node) && node->kind != NODE_DO) || node->kind == NODE_IF || node->kind == NODE_SWITCH ||
           node->kind == NODE_CASE || node->kind == NODE_LABEL;
}

Span node_statement_span(const Node *statement)
{
    const Node *last = statement;
    while (ends_with_statement(last) && node_last(last)) {
        const Node *child = node_last(last);
        bool absent = child->kind == NODE_EMPTY && child->span.begin == child->span.end;
        last = absent && last->kind == NODE_IF ? node_child(last, 1) : child;
    }
    Span span = statement->span;
    bool closed = last->kind == NODE_BLOCK || last->kind == NODE_TRY || last->kind == NODE_DECLARATION ||
                  last->kind == NODE_EMPTY || last->kind == NODE_FUNCTION;
    const Token *next = source_token_after(statement->file, span.end);
    if ((!closed || last->in_macro) && source_token_is(statement->file, next, ";"))
        span.end = next->span.end;
    return span;
}

static bool is_statement(const Node *node)
{
    const Node *parent = node->parent;
    if (!parent || parent->kind == NODE_BLOCK || parent->kind == NODE_FILE || parent->kind == NODE_NAMESPACE ||
        parent->kind == NODE_RECORD)
        return true;
    if (parent->kind == NODE_IF)
        return node != node_child(parent, 0);
    return (parent->kind == NODE_DO || ends_with_statement(parent)) && node == node_loop_body(parent);
}

Node *node_statement(const Node *node)
{
    while (!is_statement(node))
        node = node->parent;
    return (Node *)node;
}

bool node_equal(const Node *a, const Node *b)
{
    a = node_unwrap(a);
    b = node_unwrap(b);
    if (a->has_value && b->has_value)
        return a->value == b->value;
    if (a->kind != b->kind || a->op != b->op || a->name != b->name || a->decl != b->decl || a->postfix != b->postfix ||
        a->children->len != b->children->len || (a->kind == NODE_CAST && a->type->canonical != b->type->canonical))
        return false;
    if (a->kind == NODE_LITERAL || a->kind == NODE_SIZEOF || a->kind == NODE_OTHER) {
        g_autofree char *first = node_text(a), *second = node_text(b);
        return g_str_equal(first, second);
    }
    for (guint i = 0; i < a->children->len; i++)
        if (!node_equal(node_child(a, i), node_child(b, i)))
            return false;
    return true;
}

Decl *node_variable(const Node *expression)
{
    const Node *node = node_unwrap(expression);
    bool named =
        node->kind == NODE_NAME || (node->kind == NODE_MEMBER && node_unwrap(node_child(node, 0))->kind == NODE_THIS);
    return named && node->decl && node->decl->kind != DECL_FUNCTION && node->decl->kind != DECL_CONSTANT ? node->decl
                                                                                                         : NULL;
}

// Whether the node reaches storage from its first child.
static bool is_step(const Node *node)
{
    if (node->kind == NODE_MEMBER)
        return !(node->parent->kind == NODE_CALL && node_child(node->parent, 0) == node);
    return node->kind == NODE_INDEX || node->kind == NODE_PAREN || node_is(node, NODE_UNARY, "*");
}

Decl *node_root(const Node *lvalue)
{
    while (!node_variable(lvalue) && is_step(lvalue))
        lvalue = node_child(lvalue, 0);
    return node_variable(lvalue);
}

Node *node_widen(const Node *node)
{
    while (node->parent && is_step(node->parent) && node_child(node->parent, 0) == node)
        node = node->parent;
    return (Node *)node;
}

GPtrArray *node_uses(const Node *node, const Decl *decl)
{
    g_autoptr(GPtrArray) nodes = node_descendants(node);
    GPtrArray *uses = g_ptr_array_new();
    EACH (Node, use, nodes)
        if (use->decl == decl && (use->kind == NODE_NAME || use->kind == NODE_MEMBER))
            g_ptr_array_add(uses, use);
    return uses;
}

bool node_mentions(const Node *node, const Decl *decl)
{
    g_autoptr(GPtrArray) uses = node_uses(node, decl);
    return uses->len > 0;
}

static const Node *with_parentheses(const Node *node)
{
    while (node->parent->kind == NODE_PAREN)
        node = node->parent;
    return node;
}

Node *node_user(const Node *expression)
{
    return with_parentheses(expression)->parent;
}

static bool writes(const Node *node)
{
    return node->kind == NODE_ASSIGN || node_is(node, NODE_UNARY, "++") || node_is(node, NODE_UNARY, "--");
}

bool node_is_written(const Node *expression)
{
    const Node *node = with_parentheses(expression);
    return writes(node->parent) && node_child(node->parent, 0) == node;
}

static bool parameter_writes(const Node *call, const Node *argument)
{
    guint position = 0;
    g_ptr_array_find(call->children, argument, &position);
    position -= call->kind == NODE_CALL && position > 0;
    const Decl *callee = call->decl;
    if (callee && !callee->node)
        return g_regex_match_simple("^(swap|exchange|tie|ref|getline|iota)$", callee->name, G_REGEX_RAW, 0);
    const Node *parameter = callee ? node_child(callee->node, position) : NULL;
    return !callee ||
           (node_is(parameter, NODE_VARIABLE, NULL) && parameter->type->reference && !parameter->type->constant);
}

bool node_lends(const Node *lvalue)
{
    const Node *node = with_parentheses(lvalue), *user = node->parent;
    if (node_is(user, NODE_UNARY, "&"))
        return true;
    if (!node->file->cxx)
        return false;
    if (user->kind == NODE_VARIABLE)
        return user->type->reference && !user->type->constant;
    if (user->kind == NODE_MEMBER)
        return user->decl && user->decl->kind == DECL_FUNCTION && !user->decl->const_method;
    if (user->overloaded && node_is(user, NODE_BINARY, ">>"))
        return true;
    return (user->kind == NODE_CALL || user->kind == NODE_CONSTRUCT) && parameter_writes(user, node);
}

bool node_changes(const Node *node, const Decl *decl)
{
    g_autoptr(GPtrArray) uses = node_uses(node, decl);
    EACH (Node, use, uses)
        if (node_is_written(use) || node_is(node_user(use), NODE_UNARY, "&"))
            return true;
    return false;
}

static bool is_pure(const Node *expression, unsigned depth);

static bool calls_pure(const Node *call, unsigned depth)
{
    static const char *const known =
        "^(c?r?begin|c?r?end|s?size|length|data|empty|front|back|get|min|max|distance|next|prev|strlen|"
        "(f?abs|labs|sqrt|floor|ceil|round|pow|exp|log|log2|sin|cos|fmin|fmax)f?)$";
    const Decl *callee = call->decl;
    // Unlike a smart pointer's, the `get` of a stream or a future takes something out.
    if (callee && callee->scope == SCOPE_MEMBER && !callee->const_method && !location_in_project(callee->where) &&
        g_str_equal(callee->name, "get"))
        return false;
    if (!callee || !location_in_project(callee->where))
        return call->name && g_regex_match_simple(known, call->name, G_REGEX_RAW, 0);
    const Node *body = callee->defined ? node_last(callee->node) : NULL;
    if (!body)
        return callee->const_method;
    return depth < DEEPEST_PURE_CALL && !callee->is_virtual && is_pure(body, depth + 1);
}

static bool is_pure(const Node *expression, unsigned depth)
{
    g_autoptr(GPtrArray) nodes = node_descendants(expression);
    EACH (Node, node, nodes) {
        if (writes(node) || node->kind == NODE_NEW || node->kind == NODE_DELETE || node->kind == NODE_THROW ||
            node->type->is_volatile || node_is(node, NODE_BINARY, ","))
            return false;
        if (node->overloaded && (node_is(node, NODE_BINARY, "<<") || node_is(node, NODE_BINARY, ">>")))
            return false;
        bool own_operator = node->overloaded && node->decl && location_in_project(node->decl->where);
        if ((node->kind == NODE_CALL || own_operator) && !node->effect_free && !calls_pure(node, depth))
            return false;
    }
    return true;
}

bool node_is_pure(const Node *expression)
{
    return is_pure(expression, 0);
}

bool node_unconditional(const Node *node, const Node *ancestor)
{
    for (; node != ancestor; node = node->parent) {
        const Node *parent = node->parent;
        bool branches = parent->kind == NODE_IF || parent->kind == NODE_CONDITIONAL || parent->kind == NODE_SWITCH ||
                        parent->kind == NODE_FOR || node_is(parent, NODE_BINARY, "&&") ||
                        node_is(parent, NODE_BINARY, "||");
        if (branches ? node != node_child(parent, 0)
                     : node_is_loop(parent) || parent->kind == NODE_LAMBDA || parent->kind == NODE_TRY ||
                           parent->kind == NODE_SIZEOF)
            return false;
    }
    return true;
}

bool node_invariant(const Node *expression, const Node *scope)
{
    g_autoptr(GPtrArray) nodes = node_descendants(expression);
    EACH (Node, node, nodes) {
        const Decl *variable = node_variable(node);
        if (!variable)
            continue;
        g_autoptr(GPtrArray) uses = node_uses(scope, variable);
        EACH (Node, use, uses)
            if (node_is_written(use))
                return false;
        if (decl_inside(variable, scope))
            return false;
    }
    return node_is_pure(expression);
}

bool node_covers(const Node *node, Location where)
{
    if (where.file != node->file->name)
        return false;
    guint offset = source_offset(node->file, where);
    return node->span.begin <= offset && offset < node->span.end;
}

bool node_leads_to(const Node *node, const GArray *stack)
{
    for (guint i = 0; i < stack->len; i++)
        if (node_covers(node, g_array_index(stack, Frame, i).where))
            return true;
    return false;
}

bool decl_inside(const Decl *decl, const Node *node)
{
    return node_covers(node, decl->where);
}

Decl *node_find_outer(const Node *node, const char *name)
{
    g_autoptr(GPtrArray) nodes = node_descendants(node);
    EACH (Node, use, nodes) {
        Decl *decl = node_variable(use);
        if (decl && g_str_equal(decl->name, name) && !decl_inside(decl, node))
            return decl;
    }
    return NULL;
}

static bool leaves(const Node *jump, const Node *loop, const GPtrArray *body)
{
    for (const Node *outer = jump->parent; outer != loop; outer = outer->parent) {
        if (outer->kind == NODE_LAMBDA || outer->kind == NODE_FUNCTION)
            return false;
        if (node_is_loop(outer) ? jump->kind == NODE_BREAK || jump->kind == NODE_CONTINUE
                                : outer->kind == NODE_SWITCH && jump->kind == NODE_BREAK)
            return false;
    }
    EACH (Node, label, body)
        if (jump->kind == NODE_GOTO && label->kind == NODE_LABEL && label->name == jump->name)
            return false;
    return true;
}

GPtrArray *node_loop_jumps(const Node *loop)
{
    g_autoptr(GPtrArray) body = node_descendants(node_loop_body(loop));
    GPtrArray *jumps = g_ptr_array_new();
    EACH (Node, node, body)
        if (node->kind >= NODE_GOTO && node->kind <= NODE_RETURN && leaves(node, loop, body))
            g_ptr_array_add(jumps, node);
    return jumps;
}

char *type_declare(const Type *type, const char *name)
{
    const char *spelling = type->spelling;
    if (!*spelling || g_regex_match_simple("\\((unnamed|anonymous|lambda) |<dependent|^auto\\b", spelling, 0, 0))
        return NULL;
    // The name goes before the first array bound or closing parenthesis that is not in a template's arguments.
    size_t place = 0;
    bool declarator = type->kind == TYPE_ARRAY || type->kind == TYPE_POINTER;
    for (int depth = 0; spelling[place] && !(declarator && depth == 0 && strchr("[)", spelling[place])); place++)
        depth += (spelling[place] == '<') - (spelling[place] == '>');
    bool tight = place > 0 && strchr("* ", spelling[place - 1]);
    bool group = spelling[place] == '[' && *name == '*';
    return g_strdup_printf("%.*s%s%s%s%s%s", (int)place, spelling, tight ? "" : " ", group ? "(" : "", name,
                           group ? ")" : "", spelling + place);
}

static void dump(const Node *node, int depth, GString *text)
{
    static const char *const kinds[] = {"other",    "empty",       "file",   "namespace", "record",  "function",
                                        "variable", "declaration", "block",  "if",        "for",     "range-for",
                                        "while",    "do",          "switch", "case",      "label",   "goto",
                                        "break",    "continue",    "return", "try",       "name",    "member",
                                        "this",     "index",       "call",   "construct", "unary",   "binary",
                                        "assign",   "conditional", "cast",   "paren",     "literal", "sizeof",
                                        "list",     "lambda",      "new",    "delete",    "throw"};
    G_STATIC_ASSERT(G_N_ELEMENTS(kinds) == NODE_THROW + 1);
    g_string_append_printf(text, "%*s%s", 2 * depth, "", kinds[node->kind]);
    if (node->op)
        g_string_append_printf(text, " %s", node->op);
    if (node->name && !node->overloaded)
        g_string_append_printf(text, " %s", node->name);
    if (node->has_value)
        g_string_append_printf(text, " =%" G_GINT64_FORMAT, node->value);
    g_string_append(text, node->in_macro ? " (macro)\n" : "\n");
    EACH (Node, child, node->children)
        dump(child, depth + 1, text);
}

char *node_dump(const Node *node)
{
    GString *text = g_string_new(NULL);
    dump(node, 0, text);
    return g_string_free(text, false);
}
