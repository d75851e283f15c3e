#include "moves/pieces.h"

#include "base/each.h"

typedef enum { USE_NONE, USE_ASSIGNS, USE_READS } FirstUse;

static void piece_free(Piece *piece)
{
    g_ptr_array_unref(piece->statements);
    g_free(piece);
}

static bool has_directive(const SourceFile *file, Span span)
{
    for (const Token *token = source_token_after(file, span.begin); token && token->span.begin < span.end;
         token = source_token_after(file, token->span.end))
        if (token->kind == TOKEN_DIRECTIVE)
            return true;
    return false;
}

static Span trimmed(const SourceFile *file, Span span)
{
    while (span.begin < span.end && g_ascii_isspace(file->text[span.begin]))
        span.begin++;
    while (span.begin < span.end && g_ascii_isspace(file->text[span.end - 1]))
        span.end--;
    return span;
}

static void add_statement(GPtrArray *pieces, Node *statement, PieceKind kind, Span span)
{
    Piece *last = pieces->len ? pieces->pdata[pieces->len - 1] : NULL;
    if (!last || last->kind != kind || kind == PIECE_LOOP || kind == PIECE_CALL) {
        last = g_new(Piece, 1);
        *last = (Piece){kind, g_ptr_array_new(), span};
        g_ptr_array_add(pieces, last);
    }
    g_ptr_array_add(last->statements, statement);
    last->span.end = span.end;
}

GPtrArray *pieces_of(Node *body, PieceRule rule, const void *data)
{
    const SourceFile *file = body->file;
    bool braced = body->kind == NODE_BLOCK;
    guint count = braced ? body->children->len : 1;
    guint done = braced ? body->span.begin + 1 : header_span(body->parent).end;
    if (body->in_macro && braced)
        return NULL;
    g_autoptr(GPtrArray) pieces = g_ptr_array_new_with_free_func((GDestroyNotify)piece_free);
    for (guint i = 0; i < count; i++) {
        Node *statement = braced ? node_child(body, i) : body;
        Span own = node_statement_span(statement);
        guint end = braced && i + 1 == count ? body->span.end - 1 : source_after_comments(file, own.end);
        PieceKind kind = rule(statement, data);
        guint opening = kind == PIECE_LOOP ? node_loop_body(statement)->span.begin : own.begin;
        if (own.begin < done || has_directive(file, (Span){done, opening}) || has_directive(file, (Span){own.end, end}))
            return NULL;
        add_statement(pieces, statement, kind, trimmed(file, (Span){done, end}));
        done = end;
    }
    return g_steal_pointer(&pieces);
}

GPtrArray *pieces_new(const Site *site, PieceRule rule, const void *data)
{
    if (!site_may_repeat(site) || site->body->in_macro ||
        has_directive(site->file, (Span){site->statement->span.begin, site->body->span.begin}))
        return NULL;
    return pieces_of(site->body, rule, data);
}

static char *quote_lines(const SourceFile *file, Span span)
{
    span = trimmed(file, span);
    g_autofree char *code = code_quote(file, span, NULL);
    return g_strconcat(code, span.begin < span.end ? "\n" : "", NULL);
}

char *piece_quote_comments(const Piece *piece)
{
    const Node *first = piece_first(piece);
    // One that ends the loop's header has another indentation than those below it.
    guint middle = MIN(source_after_comments(first->file, piece->span.begin), first->span.begin);
    g_autofree char *beside = quote_lines(first->file, (Span){piece->span.begin, middle});
    g_autofree char *below = quote_lines(first->file, (Span){middle, first->span.begin});
    return g_strconcat(beside, below, NULL);
}

char *piece_quote(const Piece *piece, const Edits *edits)
{
    const Node *first = piece_first(piece);
    g_autofree char *comments = piece_quote_comments(piece);
    g_autofree char *code = code_quote(first->file, (Span){first->span.begin, piece->span.end}, edits);
    return g_strconcat(comments, code, "\n", NULL);
}

GPtrArray *pieces_variables(const GPtrArray *pieces)
{
    GPtrArray *variables = g_ptr_array_new();
    EACH (Piece, piece, pieces)
        EACH (Node, statement, piece->statements)
            EACH (Node, variable, statement->children)
                if (statement->kind == NODE_DECLARATION && variable->kind == NODE_VARIABLE)
                    g_ptr_array_add(variables, variable->decl);
    return variables;
}

static FirstUse first_use(const Node *node, const Decl *variable);

static FirstUse first_use_in_turn(const GPtrArray *nodes, guint count, const Decl *variable)
{
    FirstUse use = USE_NONE;
    for (guint i = 0; i < count && !use; i++)
        use = first_use(nodes->pdata[i], variable);
    return use;
}

// The first `certain` children run in turn, and each of the others may run or not.
static FirstUse first_use_after(const Node *node, guint certain, const Decl *variable)
{
    FirstUse use = first_use_in_turn(node->children, MIN(certain, node->children->len), variable);
    for (guint i = certain; i < node->children->len && !use; i++)
        if (first_use(node_child(node, i), variable) == USE_READS)
            use = USE_READS;
    return use;
}

static FirstUse first_use(const Node *node, const Decl *variable)
{
    FirstUse use;
    switch (node->kind) {
    case NODE_NAME: return node->decl == variable ? USE_READS : USE_NONE;
    case NODE_VARIABLE:
        use = first_use_after(node, node->children->len, variable);
        return !use && node->decl == variable ? USE_ASSIGNS : use;
    case NODE_ASSIGN:
        use = first_use(node_last(node), variable);
        if (node_is(node, NODE_ASSIGN, "=") && node_variable(node_child(node, 0)) == variable)
            return MAX(use, USE_ASSIGNS);
        return MAX(use, first_use(node_child(node, 0), variable));
    case NODE_IF:
        if ((use = first_use_after(node, 1, variable)))
            return use;
        return MIN(first_use(node_child(node, 1), variable), first_use(node_child(node, 2), variable));
    case NODE_BLOCK:
        return first_use_after(node, node->parent->kind == NODE_SWITCH ? 0 : node->children->len, variable);
    case NODE_DECLARATION:
    case NODE_PAREN: return first_use_after(node, node->children->len, variable);
    case NODE_BINARY: return first_use_after(node, node_is(node, NODE_BINARY, ",") ? 2 : 0, variable);
    case NODE_FOR: return first_use_after(node, 2, variable);
    default: return first_use_after(node, 0, variable);
    }
}

bool piece_needs(const Piece *piece, const Decl *variable)
{
    const Node *loop = piece_first(piece);
    Advance step;
    if (piece->kind == PIECE_LOOP && !(advance_parse(node_child(loop, 2), &step) && step.variable == variable) &&
        first_use(node_loop_body(loop), variable) == USE_READS)
        return true;
    return first_use_in_turn(piece->statements, piece->statements->len, variable) == USE_READS;
}

bool piece_mentions(const Piece *piece, const Decl *variable)
{
    EACH (Node, statement, piece->statements)
        if (node_mentions(statement, variable) || decl_inside(variable, statement))
            return true;
    return false;
}

bool piece_changes(const Piece *piece, const Decl *variable)
{
    EACH (Node, statement, piece->statements)
        if (node_changes(statement, variable) || variable_is_lent(statement, variable) ||
            (decl_inside(variable, statement) && variable->node->initialized))
            return true;
    return false;
}

bool pieces_confine(const GPtrArray *pieces, const Decl *variable, bool given)
{
    bool changed = false, needed = false;
    EACH (Piece, piece, pieces) {
        *(piece->kind == PIECE_REPEATED ? &given : &changed) |= piece_changes(piece, variable);
        needed |= piece_needs(piece, variable);
    }
    return !needed || (given && !changed);
}

bool access_within(const Access *access, const SourceFile *file, Span span)
{
    Location where = access->stack->len ? g_array_index(access->stack, Frame, 0).where : access->where;
    return moves_place_within(where, file, span);
}

bool variable_is_lent(const Node *node, const Decl *variable)
{
    g_autoptr(GPtrArray) uses = node_uses(node, variable);
    EACH (Node, use, uses)
        if (node_lends(use))
            return true;
    return false;
}

bool variable_is_scalar(const Decl *variable)
{
    const Type *type = variable->type;
    return variable->scope == SCOPE_LOCAL && !type->reference && !type->is_volatile &&
           (type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT || type->kind == TYPE_POINTER);
}
