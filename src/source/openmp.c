#include "source/openmp.h"

#include "base/each.h"
#include "source/parse.h"

#define OPENMP_PRAGMA "pragma\\s+omp\\b"
#define SWITCH "ORIGINAL_OPENMP"
#define STRING_REST "(?:[^\"\\\\]|\\\\.)*\""
// The word that opens a directive which a macro will pass to _Pragma: `PRAGMA(omp for)`, `DO_PRAGMA("omp for")`.
#define LOOSE_WORD "\\bomp(?=\\s+\\w)"
#define QUOTED_WORD "\\w*(?i:pragma)\\w*\\s*\\(\\s*\"\\s*\\Komp\\b"
#define SKIP_STRINGS "\"" STRING_REST "(*SKIP)(*FAIL)"
#define SKIP_COMMENTS "(?:/\\*(?s:.*?)\\*/|//.*)(*SKIP)(*FAIL)"
#define DIRECTIVE_WORD "(?:" QUOTED_WORD "|" SKIP_STRINGS "|" SKIP_COMMENTS "|" LOOSE_WORD ")"

static const Token *token_at(const SourceFile *file, guint index)
{
    return &g_array_index(file->tokens, Token, index);
}

// The text from the token on in which a directive may stand; empty if there is none. A word brings its arguments if
// its name or the first of them suggests one.
static Span directive_span(const SourceFile *file, const Token *token)
{
    if (source_directive_is(file, token, OPENMP_PRAGMA "|define"))
        return token->span;
    const Token *next = token->kind == TOKEN_WORD ? source_token_after(file, token->span.end) : NULL;
    if (next && next->kind == TOKEN_WORD && source_token_is(file, token, "omp"))
        return (Span){token->span.begin, next->span.end};
    const Token *literal = source_token_is(file, next, "(") ? source_token_after(file, next->span.end) : NULL;
    if (!literal || literal->kind != TOKEN_LITERAL || file->text[literal->span.begin] != '"')
        return (Span){0};
    const Token *close = source_token_after(file, literal->span.end);
    return (Span){token->span.begin, close ? close->span.end : literal->span.end};
}

// Directives that only declare do not count.
static bool spells_directive(const SourceFile *file, const Token *token)
{
    Span span = directive_span(file, token);
    g_autofree char *text = span.end ? source_text(file, span) : NULL;
    return text && g_regex_match_simple(DIRECTIVE_WORD "(?!\\s+(declare|end|threadprivate))", text, G_REGEX_RAW, 0);
}

static GStrv words_of(const SourceFile *file, const Token *token)
{
    g_autofree char *text = source_text(file, token->span);
    return g_regex_split_simple("\\W+", text, G_REGEX_RAW, 0);
}

// Adds the macro that the token defines, if it expands to a directive. Returns whether that is news.
static bool learn_macro(const SourceFile *file, const Token *token, GHashTable *macros)
{
    enum { NAME = 2 }; // after "" and "define"
    g_auto(GStrv) words = source_directive_is(file, token, "define\\s+\\w") ? words_of(file, token) : NULL;
    if (!words || g_hash_table_contains(macros, words[NAME]))
        return false;
    bool expands = spells_directive(file, token);
    for (char **word = words + NAME + 1; *word && !expands; word++)
        expands = g_hash_table_contains(macros, *word);
    return expands && g_hash_table_add(macros, g_strdup(words[NAME]));
}

static void mark_token(SourceFile *file, Token *token, GHashTable *macros, GHashTable *per_thread)
{
    g_autofree char *word = token->kind == TOKEN_WORD ? source_text(file, token->span) : NULL;
    token->openmp |= (word && g_hash_table_contains(macros, word)) ||
                     (!source_directive_is(file, token, "define") && spells_directive(file, token));
    if (source_directive_is(file, token, OPENMP_PRAGMA "\\s*threadprivate")) {
        g_auto(GStrv) words = words_of(file, token);
        for (char **name = words; *name; name++)
            g_hash_table_add(per_thread, (gpointer)g_intern_string(*name));
    }
}

void parse_directives(const GPtrArray *files, GHashTable *per_thread)
{
    g_autoptr(GHashTable) macros = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (bool learning = true; learning;) {
        learning = false;
        EACH (const SourceFile, file, files)
            for (guint i = 0; i < file->tokens->len; i++)
                learning |= learn_macro(file, token_at(file, i), macros);
    }
    EACH (SourceFile, file, files)
        for (guint i = 0; file->openmp && i < file->tokens->len; i++)
            mark_token(file, &g_array_index(file->tokens, Token, i), macros, per_thread);
}

static bool has_directive_before(const Node *statement)
{
    const SourceFile *file = statement->file;
    for (const Token *token = source_token_before(file, statement->span.begin);
         token && !(token->kind == TOKEN_PUNCTUATION && strchr(";{}", file->text[token->span.begin]));
         token = source_token_before(file, token->span.begin))
        if (token->openmp)
            return true;
    return false;
}

bool openmp_stands_in(const Node *node)
{
    const SourceFile *file = node->file;
    for (const Token *token = file->openmp ? source_token_after(file, node->span.begin) : NULL;
         token && token->span.end <= node->span.end; token = source_token_after(file, token->span.end))
        if (token->openmp)
            return true;
    return false;
}

bool openmp_governs(const Node *loop)
{
    for (const Node *node = loop; loop->file->openmp && node && node->kind != NODE_FUNCTION; node = node->parent)
        if (has_directive_before(node))
            return true;
    return openmp_stands_in(loop);
}

static void add_dormant(SourceFile *file, Span span, const char *asleep)
{
    Dormant dormant = {span, g_intern_string(asleep), false};
    g_array_append_val(file->dormant, dormant);
}

static char *text_asleep(const char *found)
{
    if (g_str_equal(found, "_OPENMP"))
        return g_strdup(SWITCH);
    return g_str_equal(found, "omp") ? g_strdup("original_omp") : g_strdup_printf("/* %s */", found);
}

static void find_in_text(SourceFile *file, Span span, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(regex, file->text, span.end, (gint)span.begin, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        gint begin, end;
        g_match_info_fetch_pos(match, 0, &begin, &end);
        g_autofree char *found = g_match_info_fetch(match, 0), *asleep = text_asleep(found);
        add_dormant(file, (Span){(guint)begin, (guint)end}, asleep);
    }
}

static void find_at(SourceFile *file, const Token *token)
{
    Span span = directive_span(file, token);
    if (source_directive_is(file, token, OPENMP_PRAGMA)) {
        Span line = {source_line_start(file, token->span.begin), token->span.end};
        g_autofree char *text = source_text(file, line);
        g_autofree char *wrapped = g_strjoin(file->newline, "#ifdef " SWITCH, text, "#endif", NULL);
        add_dormant(file, line, wrapped);
    } else if (span.end) {
        find_in_text(file, span,
                     "\\b_OPENMP\\b|\\b_Pragma\\s*\\(\\s*\"\\s*omp\\b" STRING_REST "\\s*\\)|" DIRECTIVE_WORD);
    } else if (token->kind == TOKEN_DIRECTIVE) {
        find_in_text(file, token->span, "\\b_OPENMP\\b");
    }
}

void parse_dormant(SourceFile *file)
{
    for (guint i = 0; !file->openmp && i < file->tokens->len; i++)
        find_at(file, token_at(file, i));
}

void openmp_keep_asleep(Sources *sources, Edits *edits)
{
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    EACH (SourceFile, file, files)
        if (file->dormant->len > 0)
            edits_insert(edits, file, 0, ""); // any edit brings the whole file's dormant text with it
}

GArray *openmp_dormant_places(Sources *sources)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(Location));
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    EACH (const SourceFile, file, files) {
        for (guint i = 0; i < file->dormant->len; i++) {
            Location where = source_location(file, g_array_index(file->dormant, Dormant, i).span.begin);
            g_array_append_val(places, where);
        }
    }
    return places;
}
