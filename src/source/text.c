// Lines and tokens of a SourceFile.
#include "source/source.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

char *source_text(const SourceFile *file, Span span)
{
    g_assert(span.begin <= span.end && span.end <= file->length);
    return g_strndup(file->text + span.begin, span.end - span.begin);
}

// Counted from 0.
static guint line_of(const SourceFile *file, guint offset)
{
    guint low = 0, high = file->lines->len;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        *(g_array_index(file->lines, guint, middle) <= offset ? &low : &high) = middle;
    }
    return low;
}

Location source_location(const SourceFile *file, guint offset)
{
    guint line = line_of(file, offset);
    return (Location){file->name, line + 1, offset - g_array_index(file->lines, guint, line) + 1};
}

guint source_offset(const SourceFile *file, Location where)
{
    if (where.line == 0 || where.line > file->lines->len)
        return file->length;
    return MIN(g_array_index(file->lines, guint, where.line - 1) + MAX(where.column, 1) - 1, file->length);
}

guint source_line_start(const SourceFile *file, guint offset)
{
    guint start = g_array_index(file->lines, guint, line_of(file, offset));
    return start == 0 && g_str_has_prefix(file->text, BYTE_ORDER_MARK) ? (guint)strlen(BYTE_ORDER_MARK) : start;
}

guint source_next_line(const SourceFile *file, guint offset)
{
    guint next = line_of(file, offset) + 1;
    return next < file->lines->len ? g_array_index(file->lines, guint, next) : file->length;
}

char *source_indentation(const SourceFile *file, guint offset)
{
    const char *line = file->text + source_line_start(file, offset);
    return g_strndup(line, strspn(line, " \t"));
}

char *source_statement_indentation(const Node *statement)
{
    const Node *parent = statement->parent;
    if (source_starts_line(statement->file, statement->span.begin) || !parent || parent->kind == NODE_FILE)
        return source_indentation(statement->file, statement->span.begin);
    bool own_line = source_starts_line(statement->file, node_child(parent, 0)->span.begin);
    if (parent->kind == NODE_BLOCK && own_line)
        return source_indentation(statement->file, node_child(parent, 0)->span.begin);
    g_autofree char *outer = source_statement_indentation(parent);
    bool level = statement->kind == NODE_BLOCK || node_is_expression(statement->parent) ||
                 (statement->kind == NODE_IF && parent->kind == NODE_IF && node_last(parent) == statement);
    return g_strconcat(outer, level ? "" : statement->file->indent, NULL);
}

bool source_starts_line(const SourceFile *file, guint offset)
{
    guint start = source_line_start(file, offset);
    return start + strspn(file->text + start, " \t") >= offset;
}

// The index of the first token that starts at or after `offset`.
static guint token_index(const SourceFile *file, guint offset)
{
    guint low = 0, high = file->tokens->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(file->tokens, Token, middle).span.begin < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Token *source_token_after(const SourceFile *file, guint offset)
{
    for (guint i = token_index(file, offset); i < file->tokens->len; i++)
        if (g_array_index(file->tokens, Token, i).kind != TOKEN_COMMENT)
            return &g_array_index(file->tokens, Token, i);
    return NULL;
}

const Token *source_token_before(const SourceFile *file, guint offset)
{
    for (guint i = token_index(file, offset); i-- > 0;) {
        const Token *token = &g_array_index(file->tokens, Token, i);
        if (token->kind != TOKEN_COMMENT && token->span.end <= offset)
            return token;
    }
    return NULL;
}

bool source_token_is(const SourceFile *file, const Token *token, const char *text)
{
    return token && token->span.end - token->span.begin == strlen(text) &&
           memcmp(file->text + token->span.begin, text, strlen(text)) == 0;
}

bool source_directive_is(const SourceFile *file, const Token *token, const char *pattern)
{
    if (!token || token->kind != TOKEN_DIRECTIVE)
        return false;
    g_autofree char *text = source_text(file, token->span);
    g_autofree char *whole = g_strdup_printf("^#\\s*(?:%s)", pattern);
    return g_regex_match_simple(whole, text, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

guint source_after_comments(const SourceFile *file, guint offset)
{
    guint line_end = source_next_line(file, offset), end = offset;
    for (guint i = token_index(file, offset); i < file->tokens->len; i++) {
        const Token *token = &g_array_index(file->tokens, Token, i);
        if (token->span.begin >= line_end)
            break;
        if (token->kind != TOKEN_COMMENT)
            return offset;
        end = token->span.end - (file->text[token->span.end - 1] == '\r');
    }
    return end;
}

guint source_statement_end(const Node *statement)
{
    guint end = node_statement_span(statement).end;
    return statement->file->text[end - 1] == ';' ? source_after_comments(statement->file, end) : end;
}

guint source_header_end(const Node *body)
{
    const Token *token = source_token_before(body->file, body->span.begin);
    while (token->kind == TOKEN_DIRECTIVE)
        token = source_token_before(body->file, token->span.begin);
    return token->span.end;
}

guint source_above_comments(const SourceFile *file, guint offset)
{
    for (guint i = token_index(file, offset); i-- > 0;) {
        const Token *token = &g_array_index(file->tokens, Token, i);
        if (token->kind != TOKEN_COMMENT || !source_starts_line(file, token->span.begin) ||
            line_of(file, token->span.end - 1) + 1 < line_of(file, offset))
            break;
        offset = token->span.begin;
    }
    return source_starts_line(file, offset) ? source_line_start(file, offset) : offset;
}
