#include "source/edits.h"

#include "base/each.h"
#include "source/code.h"

typedef struct {
    SourceFile *file;
    Span span;
    char *text;
    int rank;         // orders insertions at one offset: what closes, from the inside out, then what opens
    const Node *body; // the bare body that this puts a brace around, or NULL
} Edit;

struct Edits {
    GPtrArray *list; // Edit, by file, place and rank
    Location conflict;
};

enum { RANK_AFTER = -1000, RANK_PLAIN = 0, RANK_BEFORE = 1 };

static void edit_free(Edit *edit)
{
    g_free(edit->text);
    g_free(edit);
}

Edits *edits_new(void)
{
    Edits *edits = g_new0(Edits, 1);
    edits->list = g_ptr_array_new_with_free_func((GDestroyNotify)edit_free);
    return edits;
}

void edits_free(Edits *edits)
{
    g_ptr_array_unref(edits->list);
    g_free(edits);
}

static bool goes_before(const Edit *a, const Edit *b)
{
    if (a->file != b->file)
        return strcmp(a->file->name, b->file->name) < 0;
    if (a->span.begin != b->span.begin)
        return a->span.begin < b->span.begin;
    return a->span.end != b->span.end ? a->span.end < b->span.end : a->rank < b->rank;
}

// Takes the edit's text.
static void add(Edits *edits, Edit edit)
{
    gint position = 0;
    EACH (Edit, other, edits->list) {
        position += !goes_before(&edit, other);
        if (other->file != edit.file)
            continue;
        bool same = other->span.begin == edit.span.begin && other->span.end == edit.span.end &&
                    other->body == edit.body && g_str_equal(other->text, edit.text);
        if (same && (edit.span.begin < edit.span.end || edit.body)) {
            g_free(edit.text);
            return;
        }
        if (other->span.begin < edit.span.end && edit.span.begin < other->span.end) {
            edits->conflict = source_location(edit.file, edit.span.begin);
            g_free(edit.text);
            return;
        }
    }
    g_ptr_array_insert(edits->list, position, g_memdup2(&edit, sizeof edit));
}

void edits_replace(Edits *edits, SourceFile *file, Span span, const char *text)
{
    add(edits, (Edit){file, span, g_strdup(text), RANK_PLAIN, NULL});
}

void edits_insert(Edits *edits, SourceFile *file, guint offset, const char *text)
{
    edits_replace(edits, file, (Span){offset, offset}, text);
}

static int depth_of(const Node *node)
{
    return node->parent ? depth_of(node->parent) + 1 : 0;
}

static bool is_bare_body(const Node *statement)
{
    return node_is_loop(statement->parent) || statement->parent->kind == NODE_IF ||
           statement->parent->kind == NODE_SWITCH;
}

static void add_braces(Edits *edits, const Node *body)
{
    SourceFile *file = body->file;
    g_autofree char *outer = source_statement_indentation(body->parent);
    g_autofree char *own_line = g_strconcat(file->newline, outer, NULL);
    guint open = source_header_end(body), close = source_statement_end(body);
    add(edits,
        (Edit){file, {open, open}, g_strconcat(file->brace_alone ? own_line : " ", "{", NULL), RANK_PLAIN, body});
    add(edits,
        (Edit){file, {close, close}, g_strconcat(own_line, "}", NULL), RANK_AFTER - 2 * depth_of(body) + 1, body});
}

void edits_make_room(Edits *edits, const Node *statement, bool braces)
{
    SourceFile *file = statement->file;
    if (braces && is_bare_body(statement))
        add_braces(edits, statement);
    if (source_starts_line(file, statement->span.begin))
        return;
    Span gap = {statement->span.begin, statement->span.begin};
    while (file->text[gap.begin - 1] == ' ' || file->text[gap.begin - 1] == '\t')
        gap.begin--;
    g_autofree char *indentation = source_statement_indentation(statement);
    add(edits, (Edit){file, gap, g_strconcat(file->newline, indentation, NULL), RANK_BEFORE, statement->parent});
}

void edits_before(Edits *edits, const Node *statement, const char *code)
{
    SourceFile *file = statement->file;
    g_autofree char *indentation = source_statement_indentation(statement);
    g_autofree char *lines = code_layout(file, indentation, code);
    edits_make_room(edits, statement, true);
    guint place = statement->span.begin;
    char *text;
    if (source_starts_line(file, place)) {
        place = source_line_start(file, place);
        text = g_steal_pointer(&lines);
    } else {
        text = g_strconcat(g_strchug(lines), indentation, NULL);
    }
    add(edits, (Edit){file, {place, place}, text, RANK_BEFORE + depth_of(statement), NULL});
}

void edits_after(Edits *edits, const Node *statement, const char *code)
{
    SourceFile *file = statement->file;
    g_autofree char *indentation = source_statement_indentation(statement);
    g_autofree char *lines = code_layout(file, indentation, code);
    guint place = source_statement_end(statement);
    if (is_bare_body(statement))
        edits_make_room(edits, statement, true);
    // A directive or a comment would swallow what follows the statement on its line.
    const Token *next = source_token_after(file, place);
    bool swallows = next && next->span.begin < source_next_line(file, place) && !is_bare_body(statement) &&
                    g_regex_match_simple("(^|\n)\t*(#|// ).*$", code, G_REGEX_RAW, 0);
    char *text = g_strconcat(file->newline, swallows ? lines : g_strchomp(lines), swallows ? indentation : "", NULL);
    add(edits, (Edit){file, {place, place}, text, RANK_AFTER - 2 * depth_of(statement), NULL});
}

void edits_remove(Edits *edits, const Node *statement)
{
    SourceFile *file = statement->file;
    Span span = node_statement_span(statement);
    bool needed = statement->parent->kind == NODE_CASE || statement->parent->kind == NODE_LABEL;
    if (is_bare_body(statement) || needed) {
        edits_replace(edits, file, span, "{}");
        return;
    }
    span.end += (guint)strspn(file->text + span.end, " \t");
    if (source_starts_line(file, span.begin) && g_str_has_prefix(file->text + span.end, file->newline))
        span.begin = source_line_start(file, span.begin) - (guint)strlen(file->newline) * (statement->where.line > 1);
    edits_replace(edits, file, span, "");
}

void edits_include(Edits *edits, const Node *user, const char *header)
{
    SourceFile *file = user->file;
    while (user->parent && user->parent->kind != NODE_FILE)
        user = user->parent;
    g_autofree char *quoted = g_regex_escape_string(header, -1);
    g_autofree char *pattern = g_strconcat("include\\s*", quoted, NULL);
    // It goes after the last #include above the user that is in force wherever the user is: each open #if has its own.
    g_autoptr(GArray) places = g_array_new(false, true, sizeof(guint));
    g_autoptr(GArray) present = g_array_new(false, true, sizeof(bool));
    guint depth = 0;
    for (const Token *token = source_token_after(file, 0); token && token->span.end <= user->span.begin;
         token = source_token_after(file, token->span.end)) {
        depth += source_directive_is(file, token, "if");
        if (source_directive_is(file, token, "el|endif")) {
            g_array_set_size(places, MIN(places->len, depth));
            g_array_set_size(present, MIN(present->len, depth));
        }
        depth -= depth > 0 && source_directive_is(file, token, "endif");
        if (source_directive_is(file, token, "include\\s*<")) {
            g_array_set_size(places, depth + 1);
            g_array_set_size(present, depth + 1);
            g_array_index(places, guint, depth) = source_next_line(file, token->span.end);
            g_array_index(present, bool, depth) |= source_directive_is(file, token, pattern);
        }
    }
    guint place = 0;
    for (guint i = 0; i < places->len; i++) {
        if (g_array_index(present, bool, i))
            return;
        place = MAX(place, g_array_index(places, guint, i));
    }
    g_autofree char *code = code_fill(g_str_equal(header, "<omp.h>") ? "#ifdef _OPENMP\n#include ${header}\n#endif\n"
                                                                     : "#include ${header}\n",
                                      "header", header, NULL);
    g_autofree char *text = code_layout(file, "", code);
    EACH (Edit, edit, edits->list)
        if (edit->file == file && edit->span.begin <= user->span.begin && g_str_equal(edit->text, text))
            return;
    place = place ? place : source_above_comments(file, user->span.begin);
    add(edits, (Edit){file, {place, place}, g_steal_pointer(&text), RANK_PLAIN - 1, NULL});
}

Edits *edits_split(Edits *edits, const Node *statement)
{
    Edits *inside = edits_new();
    Span span = {statement->span.begin, source_statement_end(statement)};
    for (guint i = 0; i < edits->list->len;) {
        const Edit *edit = edits->list->pdata[i];
        bool follows = edit->span.begin == span.end && edit->rank == RANK_PLAIN; // as a new function follows a body
        if (edit->file == statement->file && span_contains(span, edit->span) && !follows &&
            (!edit->body || (edit->body != statement && node_inside(edit->body, statement))))
            g_ptr_array_add(inside->list, g_ptr_array_steal_index(edits->list, i));
        else
            i++;
    }
    return inside;
}

void edits_overlay(SourceFile *file, Span span, const char *text)
{
    Dormant overlay = {span, g_intern_string(text), true};
    guint position = 0;
    while (position < file->dormant->len && g_array_index(file->dormant, Dormant, position).span.begin < span.begin)
        position++;
    g_array_insert_val(file->dormant, position, overlay);
}

void edits_overlay_statement(const Edits *edits, const Node *statement)
{
    EACH (const Edit, edit, edits->list)
        if (edit->file == statement->file && span_contains(edit->span, statement->span))
            edits_overlay(edit->file, edit->span, edit->text);
}

void edits_clear_overlays(SourceFile *file)
{
    for (guint i = file->dormant->len; i-- > 0;)
        if (g_array_index(file->dormant, Dormant, i).overlay)
            g_array_remove_index(file->dormant, i);
}

static void copy_original(GString *text, const SourceFile *file, Span span)
{
    for (guint i = 0; i < file->dormant->len; i++) {
        const Dormant *dormant = &g_array_index(file->dormant, Dormant, i);
        if (span_contains(span, dormant->span)) {
            g_string_append_len(text, file->text + span.begin, dormant->span.begin - span.begin);
            g_string_append(text, dormant->asleep);
            span.begin = dormant->span.end;
        }
    }
    g_string_append_len(text, file->text + span.begin, span.end - span.begin);
}

static bool is_within_line(const GString *text)
{
    gsize end = text->len;
    while (end > 0 && (text->str[end - 1] == ' ' || text->str[end - 1] == '\t'))
        end--;
    return end > 0 && text->str[end - 1] != '\n' && !g_str_equal(text->str, "\xef\xbb\xbf");
}

static GString *edited(const Edits *edits, const SourceFile *file, Span span, const Node *unbraced)
{
    GString *text = g_string_new(NULL);
    guint copied = span.begin;
    for (guint i = 0; edits && i < edits->list->len; i++) {
        const Edit *edit = edits->list->pdata[i];
        if (edit->file != file || !span_contains(span, edit->span) ||
            (unbraced && edit->body == unbraced && edit->rank != RANK_BEFORE))
            continue;
        copy_original(text, file, (Span){copied, edit->span.begin});
        if (edit->text[0] == '#' && is_within_line(text))
            g_string_append(text, file->newline);
        g_string_append(text, edit->text);
        copied = edit->span.end;
    }
    copy_original(text, file, (Span){copied, span.end});
    return text;
}

char *edits_text(const Edits *edits, const SourceFile *file, Span span)
{
    return g_string_free(edited(edits, file, span, NULL), false);
}

char *edits_body_text(const Edits *edits, const Node *body)
{
    bool braced = body->kind == NODE_BLOCK && !body->in_macro;
    Span span = braced ? (Span){body->span.begin + 1, body->span.end - 1}
                       : (Span){source_header_end(body), source_statement_end(body)};
    return g_string_free(edited(edits, body->file, span, body), false);
}

void edits_forget(Edits *edits, const SourceFile *file, Span span)
{
    for (guint i = edits->list->len; i-- > 0;) {
        const Edit *edit = edits->list->pdata[i];
        if (edit->file == file && span_contains(span, edit->span))
            g_ptr_array_remove_index(edits->list, i);
    }
}

bool edits_empty(const Edits *edits)
{
    return edits->list->len == 0;
}

Location edits_conflict(const Edits *edits)
{
    return edits->conflict;
}

GPtrArray *edits_apply(const Edits *edits)
{
    GPtrArray *files = g_ptr_array_new_with_free_func((GDestroyNotify)edited_file_free);
    const SourceFile *done = NULL;
    EACH (Edit, edit, edits->list) {
        if (edit->file == done)
            continue;
        done = edit->file;
        EditedFile *file = g_new(EditedFile, 1);
        *file = (EditedFile){done->name, g_bytes_new(done->text, done->length),
                             g_string_free_to_bytes(edited(edits, done, (Span){0, done->length}, NULL))};
        g_ptr_array_add(files, file);
    }
    return files;
}

void edited_file_free(EditedFile *file)
{
    g_bytes_unref(file->before);
    g_bytes_unref(file->after);
    g_free(file);
}
