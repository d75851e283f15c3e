#include "source/openmp.h"

#include "base/each.h"
#include "source/parse.h"

#define OPENMP_PRAGMA "pragma\\s+omp\\b"
#define SWITCH "ORIGINAL_OPENMP"

// The text after `pragma` in the directive that `token` is, or inside the `_Pragma("...")` that it ends; or NULL.
// Sets `first` to the token that starts it.
static const char *pragma_text(const SourceFile *file, const Token *token, const Token **first)
{
    *first = token;
    if (source_directive_is(file, token, "pragma"))
        return strstr(file->text + token->span.begin, "pragma") + strlen("pragma");
    const Token *literal = source_token_is(file, token, ")") ? source_token_before(file, token->span.begin) : NULL;
    const Token *open = literal ? source_token_before(file, literal->span.begin) : NULL;
    const Token *keyword = open ? source_token_before(file, open->span.begin) : NULL;
    if (!source_token_is(file, keyword, "_Pragma"))
        return NULL;
    *first = keyword;
    return file->text + literal->span.begin + 1;
}

static bool has_pragma_before(const Node *statement)
{
    const SourceFile *file = statement->file;
    for (const Token *token = source_token_before(file, statement->span.begin); token;
         token = source_token_before(file, token->span.begin)) {
        const char *text = pragma_text(file, token, &token);
        if (!text && token->kind != TOKEN_DIRECTIVE)
            break;
        if (text && g_regex_match_simple("^\\s*omp\\b(?!\\s+(declare|end|threadprivate))", text, G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

bool openmp_governs(const Node *loop)
{
    const SourceFile *file = loop->file;
    if (!file->openmp)
        return false;
    for (const Node *node = loop; node && node->kind != NODE_FUNCTION; node = node->parent)
        if (has_pragma_before(node))
            return true;
    for (const Token *token = source_token_after(file, loop->span.begin), *first;
         token && token->span.end <= loop->span.end; token = source_token_after(file, token->span.end)) {
        const char *text = pragma_text(file, token, &first);
        if (text && g_regex_match_simple("^\\s*omp\\b", text, G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

static void add_dormant(SourceFile *file, Span span, const char *asleep)
{
    Dormant dormant = {span, g_intern_string(asleep), false};
    g_array_append_val(file->dormant, dormant);
}

// Tests of _OPENMP, and _Pragma("omp ...").
static void find_in_text(SourceFile *file, Span span)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "\\b_OPENMP\\b|\\b_Pragma\\s*\\(\\s*\"\\s*omp\\b(?:[^\"\\\\]|\\\\.)*\"\\s*\\)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(regex, file->text, span.end, (gint)span.begin, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        gint begin, end;
        g_match_info_fetch_pos(match, 0, &begin, &end);
        g_autofree char *found = g_match_info_fetch(match, 0);
        g_autofree char *comment = g_strdup_printf("/* %s */", found);
        add_dormant(file, (Span){(guint)begin, (guint)end}, g_str_equal(found, "_OPENMP") ? SWITCH : comment);
    }
}

static void find_at(SourceFile *file, const Token *token)
{
    if (source_directive_is(file, token, OPENMP_PRAGMA)) {
        Span line = {source_line_start(file, token->span.begin), token->span.end};
        g_autofree char *text = source_text(file, line);
        g_autofree char *wrapped = g_strjoin(file->newline, "#ifdef " SWITCH, text, "#endif", NULL);
        add_dormant(file, line, wrapped);
    } else if (token->kind == TOKEN_DIRECTIVE) {
        find_in_text(file, token->span);
    } else if (source_token_is(file, token, "_Pragma")) {
        const Token *close = token;
        while (close && !source_token_is(file, close, ")"))
            close = source_token_after(file, close->span.end);
        find_in_text(file, (Span){token->span.begin, close ? close->span.end : file->length});
    }
}

void parse_dormant(SourceFile *file)
{
    for (guint i = 0; !file->openmp && i < file->tokens->len; i++)
        find_at(file, &g_array_index(file->tokens, Token, i));
}

guint openmp_keep_asleep(Sources *sources, Edits *edits)
{
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    guint total = 0;
    EACH (SourceFile, file, files) {
        total += file->dormant->len;
        if (file->dormant->len > 0)
            edits_insert(edits, file, 0, ""); // any edit brings the whole file's dormant text with it
    }
    return total;
}
