#include "source/pragma.h"

const Token *pragma_above(const Node *statement, const char *word)
{
    const SourceFile *file = statement->file;
    g_autofree char *pattern = g_strdup_printf("pragma\\s+heddle\\s+%s\\b", word);
    for (const Token *token = source_token_before(file, statement->span.begin);
         token && source_directive_is(file, token, "pragma"); token = source_token_before(file, token->span.begin))
        if (source_directive_is(file, token, pattern))
            return token;
    return NULL;
}

char *pragma_clauses(const SourceFile *file, const Token *pragma)
{
    if (!pragma)
        return NULL;
    g_autofree char *text = source_text(file, pragma->span);
    g_autoptr(GRegex) head = g_regex_new("^#\\s*pragma\\s+heddle\\s+\\w+", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(head, text, -1, 0, "", 0, NULL);
}
