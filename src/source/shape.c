// libclang leaves out absent parts, and shows overloaded operators as calls. This evens both out.
#include "base/each.h"
#include "source/parse.h"

static Node *add_child(Node *parent, Node *child)
{
    child->parent = parent;
    g_ptr_array_add(parent->children, child);
    return child;
}

static Node *empty_at(Sources *sources, const Node *parent, guint offset)
{
    return parse_node_new(sources, NODE_EMPTY, parent->file, (Span){offset, offset});
}

// Adds parts[from, to) as one child.
static void add_part(Sources *sources, Node *node, const GPtrArray *parts, guint from, guint to, guint offset)
{
    if (to - from <= 1) {
        add_child(node, from == to ? empty_at(sources, node, offset) : parts->pdata[from]);
        return;
    }
    const Node *first = parts->pdata[from], *last = parts->pdata[to - 1];
    Span span = {first->span.begin, MAX(first->span.end, last->span.end)};
    Node *group = add_child(node, parse_node_new(sources, NODE_OTHER, node->file, span));
    for (guint i = from; i < to; i++)
        add_child(group, parts->pdata[i]);
}

static GPtrArray *take_children(Node *node)
{
    GPtrArray *parts = node->children;
    node->children = g_ptr_array_new();
    return parts;
}

// The offsets of the header's two semicolons and of its closing parenthesis.
static bool find_separators(const Node *loop, guint separators[3])
{
    const SourceFile *file = loop->file;
    guint found = 0, depth = 0;
    for (const Token *token = source_token_after(file, loop->span.begin); token && token->span.end <= loop->span.end;
         token = source_token_after(file, token->span.end)) {
        int symbol = token->kind == TOKEN_PUNCTUATION ? (guchar)file->text[token->span.begin] : ' ';
        depth += symbol == '(' || symbol == '{';
        if (depth == 1 && (symbol == ')' || (symbol == ';' && found < 2)))
            separators[found++] = token->span.begin;
        if ((symbol == ')' || symbol == '}') && --depth == 0)
            break;
    }
    return found == 3;
}

static void shape_for(Sources *sources, Node *node)
{
    guint separators[3];
    node->in_macro = node->in_macro || !find_separators(node, separators);
    g_autoptr(GPtrArray) parts = take_children(node);
    guint body = parts->len ? parts->len - 1 : 0, from = 0;
    for (guint part = 0; part < 3; part++) {
        guint to = from;
        while (to < body &&
               (node->in_macro ? to == from || part == 2 : ((Node *)parts->pdata[to])->span.begin < separators[part]))
            to++;
        add_part(sources, node, parts, from, to, node->in_macro ? node->span.begin : separators[part]);
        from = to;
    }
    add_part(sources, node, parts, from, parts->len, node->span.end);
}

// An init statement or a declared condition joins the condition.
static void shape_conditional(Sources *sources, Node *node)
{
    g_autoptr(GPtrArray) parts = take_children(node);
    guint branches = MIN(parts->len, 1);
    if (node->kind == NODE_IF && parts->len > 2) {
        const Node *last = parts->pdata[parts->len - 1];
        const Token *before = source_token_before(node->file, last->span.begin);
        branches += node->in_macro || !source_token_is(node->file, before, ")");
    }
    guint then = parts->len - branches;
    add_part(sources, node, parts, 0, then, node->span.begin);
    add_part(sources, node, parts, then, MIN(then + 1, parts->len), node->span.end);
    if (node->kind == NODE_IF)
        add_part(sources, node, parts, MIN(then + 1, parts->len), parts->len, node->span.end);
}

static void shape_range_for(Sources *sources, Node *node)
{
    g_autoptr(GPtrArray) parts = take_children(node);
    guint range = MAX(parts->len, 2) - 2, body = MAX(parts->len, 1) - 1;
    add_part(sources, node, parts, 0, range, node->span.begin);
    add_part(sources, node, parts, range, body, node->span.begin);
    add_part(sources, node, parts, body, parts->len, node->span.end);
    // The variable's initializer is the compiler's own.
    Node *variable = node_child(node, 0);
    if (variable->kind == NODE_VARIABLE) {
        g_ptr_array_set_size(variable->children, 0);
        variable->initialized = false;
    }
}

// An operator's call has the first operand, the operator's name, then the other operands.
static const char *overloaded_symbol(const Node *call)
{
    const Node *callee = node_child(call, 1);
    if (!callee || callee->kind != NODE_NAME || !callee->name || !g_str_has_prefix(callee->name, "operator"))
        return NULL;
    const char *symbol = callee->name + strlen("operator");
    return g_ascii_ispunct(*symbol) && *symbol != '_' ? g_intern_string(symbol) : NULL;
}

static Node *shape_call(Node *node)
{
    const char *symbol = overloaded_symbol(node);
    if (!symbol) {
        if (node->name && !*node->name && node->children->len > 0 && node_child(node, 0)->name)
            node->name = node_child(node, 0)->name;
        return node;
    }
    g_ptr_array_remove_index(node->children, 1);
    node->overloaded = true;
    if (g_str_equal(symbol, "->"))
        return node_child(node, 0);
    if (g_str_equal(symbol, "()"))
        return node;
    node->op = symbol;
    if (g_str_equal(symbol, "++") || g_str_equal(symbol, "--")) {
        node->postfix =
            node->children->len > 1 || (!node->in_macro && node_child(node, 0)->span.begin == node->span.begin);
        g_ptr_array_set_size(node->children, 1);
    }
    if (g_str_equal(symbol, "[]"))
        node->kind = NODE_INDEX;
    else if (node->children->len == 1)
        node->kind = NODE_UNARY;
    else
        node->kind = g_regex_match_simple("^([-+*/%&|^]|<<|>>)?=$", symbol, 0, 0) ? NODE_ASSIGN : NODE_BINARY;
    return node;
}

static void shape_member(Sources *sources, Node *node)
{
    const SourceFile *file = node->file;
    if (node->children->len == 0) {
        Node *self = add_child(node, empty_at(sources, node, node->span.begin));
        self->kind = NODE_THIS;
        self->implicit = true;
    }
    const Node *object = node_child(node, 0);
    bool arrow = object->kind == NODE_THIS || object->type->kind == TYPE_POINTER ||
                 (!node->in_macro && source_token_is(file, source_token_after(file, object->span.end), "->"));
    node->op = g_intern_string(arrow ? "->" : ".");
    const Token *last = source_token_before(file, node->span.end);
    if (!*node->name && !node->in_macro && last && last->kind == TOKEN_WORD) {
        g_autofree char *name = source_text(file, last->span);
        node->name = g_intern_string(name);
        node->anchor = last->span.begin;
    }
}

static void place_operator(Node *node)
{
    const Node *left = node_child(node, 0), *right = node_child(node, 1);
    // Operands that share text come from one macro.
    node->in_macro |= right && right->span.begin < left->span.end;
    const Token *token = source_token_after(node->file, left->span.end);
    if (token && !node->in_macro && (right || node->postfix))
        node->anchor = token->span.begin;
}

Node *parse_shape(Sources *sources, Node *node)
{
    if (node->kind == NODE_CALL && shape_call(node) != node)
        return node_child(node, 0);
    guint operands = node->children->len;
    switch (node->kind) {
    case NODE_FOR: shape_for(sources, node); break;
    case NODE_RANGE_FOR: shape_range_for(sources, node); break;
    case NODE_IF:
    case NODE_WHILE:
    case NODE_SWITCH: shape_conditional(sources, node); break;
    case NODE_MEMBER: shape_member(sources, node); break;
    case NODE_INDEX: node->kind = operands == 2 ? node->kind : NODE_OTHER; break;
    case NODE_PAREN:
    case NODE_CAST: node->kind = operands > 0 ? node->kind : NODE_OTHER; break;
    case NODE_UNARY:
    case NODE_BINARY:
    case NODE_ASSIGN:
        if (operands == (node->kind == NODE_UNARY ? 1 : 2))
            place_operator(node);
        else
            node->kind = NODE_OTHER;
        break;
    default: break;
    }
    return node;
}
