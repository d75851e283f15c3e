// A file's lines, tokens and layout.
#include "base/each.h"
#include "source/parse.h"

// Where the logical line around `offset` ends, before its line end.
static guint logical_line_end(const SourceFile *file, guint offset)
{
    for (;;) {
        guint next = source_next_line(file, offset), end = next;
        while (end > offset && (file->text[end - 1] == '\n' || file->text[end - 1] == '\r'))
            end--;
        if (next == file->length || end == offset || file->text[end - 1] != '\\')
            return end;
        offset = next;
    }
}

static Token convert_token(CXTranslationUnit translation, CXToken token)
{
    static const TokenKind kinds[] = {
        [CXToken_Punctuation] = TOKEN_PUNCTUATION, [CXToken_Keyword] = TOKEN_WORD,    [CXToken_Identifier] = TOKEN_WORD,
        [CXToken_Literal] = TOKEN_LITERAL,         [CXToken_Comment] = TOKEN_COMMENT,
    };
    Token result = {.kind = kinds[clang_getTokenKind(token)]};
    CXSourceRange range = clang_getTokenExtent(translation, token);
    clang_getFileLocation(clang_getRangeStart(range), NULL, NULL, NULL, &result.span.begin);
    clang_getFileLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &result.span.end);
    return result;
}

void parse_tokens(SourceFile *file, CXTranslationUnit translation, CXFile handle)
{
    // For the compiler a lone CR ends a line too.
    for (guint offset = 0; offset <= file->length; offset++)
        if (offset == 0 || file->text[offset - 1] == '\n' ||
            (file->text[offset - 1] == '\r' && file->text[offset] != '\n'))
            g_array_append_val(file->lines, offset);

    CXToken *tokens;
    unsigned count;
    clang_tokenize(translation,
                   clang_getRange(clang_getLocationForOffset(translation, handle, 0),
                                  clang_getLocationForOffset(translation, handle, file->length)),
                   &tokens, &count);
    for (unsigned i = 0; i < count; i++) {
        Token token = convert_token(translation, tokens[i]);
        Token *last = file->tokens->len ? &g_array_index(file->tokens, Token, file->tokens->len - 1) : NULL;
        if (last && last->kind == TOKEN_DIRECTIVE && token.span.begin < last->span.end) {
            if (token.span.end > last->span.end) // a comment that runs on
                last->span.end = logical_line_end(file, token.span.end);
            continue;
        }
        if (source_token_is(file, &token, "#"))
            token =
                (Token){.kind = TOKEN_DIRECTIVE, .span = {token.span.begin, logical_line_end(file, token.span.begin)}};
        g_array_append_val(file->tokens, token);
    }
    clang_disposeTokens(translation, tokens, count);
}

static void vote_on_indent(const Node *block, GHashTable *votes)
{
    const Node *first = node_child(block, 0);
    if (!first || first->file != block->file || !source_starts_line(block->file, first->span.begin))
        return;
    g_autofree char *outer = source_indentation(block->file, block->parent->span.begin);
    g_autofree char *inner = source_indentation(block->file, first->span.begin);
    if (!g_str_has_prefix(inner, outer) || g_str_equal(inner, outer))
        return;
    gpointer step = (gpointer)g_intern_string(inner + strlen(outer));
    g_hash_table_insert(votes, step, GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(votes, step)) + 1));
}

static const char *winning_indent(GHashTable *votes)
{
    const char *best = "    ";
    guint most = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, votes);
    for (gpointer step, count; g_hash_table_iter_next(&iterator, &step, &count);)
        if (GPOINTER_TO_UINT(count) > most || (GPOINTER_TO_UINT(count) == most && strcmp(step, best) < 0)) {
            best = step;
            most = GPOINTER_TO_UINT(count);
        }
    return best;
}

static bool needs_c99(const Node *node)
{
    if (node->kind == NODE_FOR)
        return node_child(node, 0)->kind == NODE_DECLARATION;
    for (guint i = 1; node->kind == NODE_BLOCK && i < node->children->len; i++)
        if (node_child(node, i)->kind == NODE_DECLARATION && node_child(node, i - 1)->kind != NODE_DECLARATION)
            return true;
    return false;
}

void parse_style(SourceFile *file)
{
    const char *line_end = memchr(file->text, '\n', file->length);
    file->newline = line_end && line_end > file->text && line_end[-1] == '\r' ? "\r\n" : "\n";
    if (!line_end && memchr(file->text, '\r', file->length))
        file->newline = "\r";

    g_autoptr(GHashTable) indents = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = node_descendants(file->root);
    int braces_alone = 0, line_comments = 0;
    bool modern = file->cxx;
    EACH (Node, node, nodes) {
        if (node->in_macro || node->file != file)
            continue;
        modern |= needs_c99(node);
        if (node->kind == NODE_BLOCK)
            vote_on_indent(node, indents);
        if (node->kind == NODE_BLOCK && (node_is_loop(node->parent) || node->parent->kind == NODE_IF))
            braces_alone += source_starts_line(file, node->span.begin) ? 1 : -1;
    }
    for (guint i = 0; i < file->tokens->len; i++) {
        const Token *token = &g_array_index(file->tokens, Token, i);
        if (token->kind == TOKEN_COMMENT)
            line_comments += file->text[token->span.begin + 1] == '/' ? 1 : -1;
    }
    file->indent = winning_indent(indents);
    file->brace_alone = braces_alone > 0;
    file->line_comments = !file->c89 && (line_comments > 0 || (line_comments == 0 && file->cxx));
    file->c89 |= !modern;
}
