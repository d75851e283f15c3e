#include "source/code.h"

// Marks on the user's own lines. The first keeps what follows it as it is; the second also forbids indenting the line.
#define QUOTED "\001"
#define PINNED "\002"
// Surrounds the indentation that a line would have lost, had it not mixed tabs and spaces in another way.
#define MIXED "\003"

static const char *value_of(const char *name, size_t length, va_list pairs)
{
    for (const char *key; (key = va_arg(pairs, const char *));) {
        const char *value = va_arg(pairs, const char *);
        if (strlen(key) == length && memcmp(key, name, length) == 0)
            return value ? value : "";
    }
    g_error("no value for ${%.*s}", (int)length, name);
}

// A value that is alone on its line brings its own line end, or needs none if it is empty.
static void fill_line(GString *code, const char *line, va_list pairs)
{
    size_t start = code->len, tabs = strspn(line, "\t");
    const char *rest = line;
    for (const char *open; (open = strstr(rest, "${"));) {
        const char *close = strchr(open, '}');
        g_string_append_len(code, rest, open - rest);
        va_list copy;
        va_copy(copy, pairs);
        const char *value = value_of(open + 2, (size_t)(close - open - 2), copy);
        va_end(copy);
        rest = close + 1;
        bool alone = open == line + tabs && *rest == '\n';
        if (alone && !*value) {
            g_string_truncate(code, start);
            return;
        }
        for (; *value && !(alone && g_str_equal(value, "\n")); value++) {
            g_string_append_c(code, *value);
            if (*value == '\n')
                g_string_append_len(code, line, (gssize)tabs);
        }
    }
    g_string_append(code, rest);
}

char *code_fill(const char *template, ...)
{
    GString *code = g_string_new(NULL);
    va_list pairs;
    va_start(pairs, template);
    while (*template) {
        size_t length = strcspn(template, "\n");
        length += template[length] == '\n';
        g_autofree char *line = g_strndup(template, length);
        fill_line(code, line, pairs);
        template += length;
    }
    va_end(pairs);
    return g_string_free(code, false);
}

static void put_line(GString *text, const SourceFile *file, const char *indentation, const char *line)
{
    if (*line)
        g_string_append(text, indentation);
    g_string_append(g_string_append(text, line), file->newline);
}

// Changes `line`.
static void lay_out_line(GString *text, const SourceFile *file, const char *indentation, char *line)
{
    if (*line == *MIXED) {
        size_t lost = strcspn(line + 1, MIXED);
        const char *own = line + lost + 2, *rest = own + strspn(own, " \t");
        g_string_append_len(text, own, rest - own);
        put_line(text, file, indentation + MIN(lost, strlen(indentation)), rest);
    } else if (strpbrk(line, QUOTED PINNED)) {
        g_autoptr(GString) plain = g_string_new(line);
        g_string_replace(plain, QUOTED, "", 0);
        g_string_replace(plain, PINNED, "", 0);
        put_line(text, file, *line == *PINNED ? "" : indentation, plain->str);
    } else if (g_str_has_prefix(line, "// ") && !file->line_comments) {
        g_autoptr(GString) comment = g_string_new(line + strlen("// "));
        g_string_replace(comment, "*/", "* /", 0);
        g_string_replace(comment, "/*", "/ *", 0);
        put_line(text, file, indentation, g_string_append(g_string_prepend(comment, "/* "), " */")->str);
    } else if (*line == '#') {
        put_line(text, file, g_str_has_prefix(line, "#pragma") ? indentation : "", line);
    } else if (file->brace_alone && g_str_has_prefix(line, "} else")) {
        put_line(text, file, indentation, "}");
        lay_out_line(text, file, indentation, line + strlen("} "));
    } else if (file->brace_alone && g_str_has_suffix(line, " {") && !g_str_has_prefix(line, "//")) {
        line[strlen(line) - strlen(" {")] = '\0';
        put_line(text, file, indentation, line);
        put_line(text, file, indentation, "{");
    } else {
        put_line(text, file, indentation, line);
    }
}

char *code_layout(const SourceFile *file, const char *indentation, const char *code)
{
    GString *text = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(code, "\n", -1);
    for (guint i = 0; lines[i] && (lines[i + 1] || *lines[i]); i++) {
        g_autoptr(GString) margin = g_string_new(indentation);
        char *line = lines[i];
        for (; *line == '\t'; line++)
            g_string_append(margin, file->indent);
        lay_out_line(text, file, margin->str, line);
    }
    return g_string_free(text, false);
}

// Indenting inside a raw or continued string would change it.
static bool holds_long_literal(const SourceFile *file, Span span)
{
    for (const Token *token = source_token_after(file, span.begin); token && token->span.end <= span.end;
         token = source_token_after(file, token->span.end))
        if (token->kind == TOKEN_LITERAL && source_next_line(file, token->span.begin) < token->span.end)
            return true;
    return false;
}

// The first line of `text` has no indentation of its own.
static char *quote(const char *text, const char *indentation, bool pinned)
{
    GString *code = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint i = 0; lines[i]; i++) {
        char *line = lines[i];
        if (g_str_has_suffix(line, "\r"))
            line[strlen(line) - 1] = '\0';
        if (i == 0)
            g_string_append_printf(code, "%s%s", *line == '#' && !g_str_has_prefix(line, "#pragma") ? PINNED : QUOTED,
                                   line);
        else if (!pinned && *line != '#' && g_str_has_prefix(line, indentation) && line[strlen(indentation)])
            g_string_append_printf(code, "\n" QUOTED "%s", line + strlen(indentation));
        else if (!pinned && *line == '\t' && line[strspn(line, " \t")])
            g_string_append_printf(code, "\n" MIXED "%s" MIXED "%s", indentation, line);
        else
            g_string_append_printf(code, "\n" PINNED "%s", line);
    }
    return g_string_free(code, false);
}

char *code_quote(const SourceFile *file, Span span, const Edits *edits)
{
    g_autofree char *text = edits_text(edits, file, span);
    if (!strchr(text, '\n') && !g_str_has_prefix(text, "//"))
        return g_steal_pointer(&text);
    g_autofree char *indentation = source_indentation(file, span.begin);
    return quote(text, indentation, holds_long_literal(file, span));
}

char *code_quote_statement(const Node *statement, const Edits *edits)
{
    return code_quote(statement->file, (Span){statement->span.begin, source_statement_end(statement)}, edits);
}

char *code_quote_body(const Node *body, const Edits *edits)
{
    g_autofree char *text = edits_body_text(edits, body);
    if (!*g_strstrip(text))
        return g_strdup("");
    const Node *first = body->kind == NODE_BLOCK && !body->in_macro && node_child(body, 0) ? node_child(body, 0) : body;
    g_autofree char *indentation = source_statement_indentation(first);
    g_autofree char *code = quote(text, indentation, holds_long_literal(body->file, body->span));
    return g_strconcat(code, "\n", NULL);
}

// Whether declarations may take the statement's place without a block of their own.
static bool may_declare_at(const Node *statement)
{
    const Node *parent = statement->parent, *function = node_enclosing(statement, NODE_FUNCTION);
    if (node_is_loop(parent) || parent->kind == NODE_IF)
        return true;
    if (statement->file->c89 || parent->kind != NODE_BLOCK || parent->parent->kind == NODE_SWITCH || !function)
        return false;
    g_autoptr(GPtrArray) nodes = node_descendants(function);
    for (guint i = 0; i < nodes->len; i++)
        if (node_is(nodes->pdata[i], NODE_GOTO, NULL))
            return false;
    return true;
}

// A compiler's hint must stand directly above a loop, and cannot share one with OpenMP.
static void disable_loop_hints(Edits *edits, const Node *statement)
{
    SourceFile *file = statement->file;
    for (const Token *token = source_token_before(file, statement->span.begin);
         source_directive_is(file, token, "pragma\\s+(GCC\\s+(ivdep|unroll|novector)|clang\\s+loop|(no)?unroll)");
         token = source_token_before(file, token->span.begin))
        edits_insert(edits, file, token->span.begin, "// ");
}

void code_replace(Edits *edits, const Node *statement, const char *code, bool several)
{
    SourceFile *file = statement->file;
    g_autofree char *whole =
        code_fill(several && !may_declare_at(statement) ? "{\n\t${code}\n}\n" : "${code}\n", "code", code, NULL);
    g_autofree char *indentation = source_statement_indentation(statement);
    g_autofree char *text = code_layout(file, indentation, whole);
    disable_loop_hints(edits, statement);
    // Without braces, a new `if` could capture the `else` of one around it.
    edits_make_room(edits, statement,
                    several || g_regex_match_simple("^if ", code, G_REGEX_RAW | G_REGEX_MULTILINE, 0));
    edits_replace(edits, file, (Span){statement->span.begin, source_statement_end(statement)}, g_strstrip(text));
}

static GRegex *name_pattern(const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![\\w.]|->|::)%s(?!\\w)", escaped);
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

bool code_mentions(const char *code, const char *name)
{
    g_autoptr(GRegex) pattern = name_pattern(name);
    return g_regex_match(pattern, code, 0, NULL);
}

char *code_substitute(const char *code, const char *name, const char *value)
{
    g_autoptr(GRegex) pattern = name_pattern(name);
    return g_regex_replace_literal(pattern, code, -1, 0, value, 0, NULL);
}
