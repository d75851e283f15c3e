// Cuts a loop into pieces. Blocks and `if` statements are opened; any other statement, an inner loop too, stays whole.
#include "base/each.h"
#include "moves/calls.h"
#include "moves/queue_flow.h"

static Piece *append(Flow *flow, PieceKind kind, const Node *node, const Node *statement)
{
    return flow_add_piece(flow, flow->pieces->len, kind, node, statement);
}

static const Node *present(const Node *node)
{
    return node && node->kind != NODE_EMPTY ? node : NULL;
}

// The first jump below `node` that leaves the loop's body, and that is a `continue` or is not.
static const Node *find_jump(const Flow *flow, const Node *node, bool continues)
{
    g_autoptr(GPtrArray) jumps = node_loop_jumps(flow->site->statement);
    EACH (Node, jump, jumps)
        if ((jump->kind == NODE_CONTINUE) == continues && (jump == node || node_inside(jump, node)))
            return jump;
    return NULL;
}

static bool always_leaves(const Node *statement)
{
    switch (statement->kind) {
    case NODE_BLOCK: return node_last(statement) && always_leaves(node_last(statement));
    case NODE_BREAK:
    case NODE_RETURN:
    case NODE_GOTO:
    case NODE_THROW: return true;
    default: return false;
    }
}

static void cut_statement(Flow *flow, const Node *statement);

// The queue is freed just before the branch's last statement.
static void check_single_way_out(Flow *flow, const Node *branch)
{
    const Node *last = branch;
    while (last->kind == NODE_BLOCK && !last->in_macro)
        last = node_last(last);
    const Node *jump = find_jump(flow, branch, false);
    if (jump && jump != last)
        flow_refuse(flow, jump, "leave the loop first, and decide what to do after it",
                    "a branch with two ways out keeps the loop from being split into stages");
}

// A branch that never comes back is no part of the loop as the facts see it, so it is kept whole.
static void cut_branch(Flow *flow, const Node *branch)
{
    bool exits = calls_always_exit(flow->site, branch);
    if (!exits && (!always_leaves(branch) || find_jump(flow, branch, true))) {
        cut_statement(flow, branch);
        return;
    }
    check_single_way_out(flow, branch);
    g_ptr_array_add(flow->jumps, (Node *)branch);
    append(flow, exits ? PIECE_EXIT : PIECE_LEAVE, branch, branch);
}

static bool can_open(const Node *statement)
{
    const Node *test = node_child(statement, 0);
    if (statement->in_macro || statement->children->len != 3 || !node_is_expression(test))
        return false;
    // Not `if constexpr (...)`, nor `if (init; test)`.
    const Token *open = source_token_after(statement->file, statement->span.begin + 1);
    return source_token_is(statement->file, open, "(") &&
           source_token_before(statement->file, test->span.begin) == open;
}

static void cut_if(Flow *flow, const Node *statement)
{
    if (statement != flow->premises.flag)
        append(flow, PIECE_TEST, node_child(statement, 0), statement);
    for (guint i = 1; i <= 2; i++)
        if (node_child(statement, i) != flow->premises.skipped)
            cut_branch(flow, node_child(statement, i));
}

// Declarators that run no code are repeated in each stage that needs them.
static bool runs_code(const Node *variable)
{
    const Type *type = variable->decl->type;
    if (variable->decl->scope != SCOPE_LOCAL)
        return false;
    // In C++ a plain struct has an initializer that is not written and does nothing.
    guint name_end = source_offset(variable->file, variable->decl->where) + (guint)strlen(variable->decl->name);
    g_autofree char *rest = source_text(variable->file, (Span){name_end, MAX(variable->span.end, name_end)});
    if (variable->initialized && strpbrk(rest, "=({"))
        return !(type->constant && !type->reference && type->kind == TYPE_INTEGER && node_last(variable)->has_value);
    return !type->plain || type->size < 0;
}

static void cut_declaration(Flow *flow, const Node *statement)
{
    if (!statement->children->len)
        flow_refuse(flow, statement, "declare it above the loop", "the stages of a split loop would not all see this");
    EACH (Node, variable, statement->children) {
        if (variable->kind != NODE_VARIABLE || variable->in_macro) {
            flow_refuse(flow, statement, "declare plain variables here, and anything else above the loop",
                        "this declaration cannot be shared between the stages of a split loop");
            return;
        }
        if (runs_code(variable))
            append(flow, PIECE_VARIABLE, variable, statement)->span.begin =
                source_offset(variable->file, variable->decl->where);
    }
}

static bool holds_directive(const SourceFile *file, guint begin, guint end)
{
    const Token *token = source_token_after(file, begin);
    for (; token && token->span.begin < end; token = source_token_after(file, token->span.end))
        if (token->kind == TOKEN_DIRECTIVE)
            return true;
    return false;
}

static void cut_block(Flow *flow, const Node *block)
{
    guint done = block->span.begin;
    EACH (Node, statement, block->children) {
        Span span = node_statement_span(statement);
        if (statement->kind != NODE_EMPTY && span.begin < done)
            flow_refuse(flow, statement, "wrap the macro's statements in `do { ... } while (0)`",
                        "this macro holds several statements, so the loop cannot be split into stages");
        if (holds_directive(block->file, done, span.begin))
            flow_refuse(flow, statement, "move the directive and its statements into a function",
                        "a preprocessor directive between the statements keeps the loop from being split into stages");
        cut_statement(flow, statement);
        done = MAX(done, span.end);
    }
    if (holds_directive(block->file, done, block->span.end))
        flow_refuse(flow, block, "move the directive and its statements into a function",
                    "a preprocessor directive ends this block, which keeps the loop from being split into stages");
}

static void cut_statement(Flow *flow, const Node *statement)
{
    if (statement->kind == NODE_EMPTY)
        return;
    if (statement->kind == NODE_BLOCK && !statement->in_macro) {
        cut_block(flow, statement);
    } else if (statement->kind == NODE_IF && can_open(statement)) {
        cut_if(flow, statement);
    } else if (statement->kind == NODE_DECLARATION) {
        cut_declaration(flow, statement);
    } else if (statement->kind == NODE_CONTINUE) {
        g_ptr_array_add(flow->jumps, (Node *)statement);
    } else {
        const Node *jump = find_jump(flow, statement, false);
        if (jump)
            flow_refuse(flow, jump, "test for the end in a plain `if` at the top of the body",
                        "leaving the loop from here keeps it from being split into stages");
        append(flow, PIECE_STATEMENT, statement, statement);
    }
}

// The original loop stays as the fallback, so its text must bear being there twice.
static void check_repeatable(Flow *flow)
{
    g_autoptr(GPtrArray) below = node_descendants(flow->site->body);
    EACH (Node, node, below) {
        if (node->kind == NODE_LABEL)
            flow_refuse(flow, node, "replace the `goto` by `if` or `continue`",
                        "a label in the body keeps the loop from being split into stages");
        if (node->kind != NODE_VARIABLE || node->decl->scope != SCOPE_STATIC)
            continue;
        const Type *type = node->decl->type;
        if (!type->constant && !(type->kind == TYPE_ARRAY && type->element->constant))
            flow_refuse(flow, node, "declare it above the loop",
                        "a static variable in the body keeps the loop from being split into stages");
    }
}

static void read_header(Flow *flow)
{
    const Node *loop = flow->site->statement;
    if (loop->kind == NODE_FOR) {
        flow->init = present(node_child(loop, 0));
        flow->condition = present(node_child(loop, 1));
        flow->advance = present(node_child(loop, 2));
    } else if (loop->kind == NODE_WHILE) {
        flow->condition = node_child(loop, 0);
    } else if (loop->kind == NODE_DO) {
        flow->advance = node_child(loop, 1);
    }
    bool declares = loop->kind == NODE_RANGE_FOR
                        ? node_child(loop, 0)->kind != NODE_VARIABLE || !node_child(loop, 0)->decl->name ||
                              !g_ascii_isalpha(*node_child(loop, 0)->decl->name)
                        : flow->condition && !node_is_expression(flow->condition);
    if (declares)
        flow_refuse(flow, loop, "declare one plain variable, and take it apart in the body",
                    "the declaration in this header keeps the loop from being split into stages");
}

void queue_pieces(Flow *flow)
{
    const Node *loop = flow->site->statement, *body = flow->site->body;
    read_header(flow);
    check_repeatable(flow);
    append(flow, PIECE_CONDITION, flow->condition, NULL)->span = (Span){loop->span.begin, body->span.begin};
    if (loop->kind == NODE_RANGE_FOR)
        append(flow, PIECE_ELEMENT, node_child(loop, 0), NULL);
    cut_statement(flow, body);
    append(flow, PIECE_ADVANCE, flow->advance, NULL);
}
