// The statements of one stage: the user's own, in their order and under their conditions, without those of other
// stages. A queued value is either used in its slot, or stored after each write and loaded where it was defined.
#include "base/each.h"
#include "moves/queue_errands.h"

// Takes `text`, which may be NULL.
static void put(GString *code, char *text)
{
    g_string_append(code, text ? text : "");
    g_free(text);
}

static char *member_of(const Writer *writer, const Datum *datum)
{
    return g_strconcat(writer->slot, ".", datum->field, NULL);
}

static bool is_renamed(const Datum *datum, const Touch *touch)
{
    if (!datum->in_place || !touch->use)
        return false;
    const Piece *definition = datum->definition;
    if (datum->original)
        return touch->piece->stage > definition->stage;
    // A declaration stays as it is, and its value then moves to the slot.
    return touch->piece != definition || (definition->kind != PIECE_VARIABLE && definition->kind != PIECE_ELEMENT);
}

void writer_begin(Writer *writer, guint stage, Edits *edits)
{
    const QueueNames *names = writer->names;
    g_autofree char *slot = g_strdup_printf("%s[%s]", names->queue, stage ? names->slot : names->count);
    writer->stage = stage;
    writer->edits = edits;
    writer->slot = g_intern_string(slot);
    EACH (Datum, datum, writer->flow->data)
        EACH (Touch, touch, datum->touches) {
            if (touch->piece->stage != stage || !is_renamed(datum, touch))
                continue;
            g_autofree char *member = member_of(writer, datum);
            g_autoptr(GArray) spans = queue_name_spans(touch->use);
            for (guint i = 0; i < spans->len; i++)
                edits_replace(edits, touch->use->file, g_array_index(spans, Span, i), member);
        }
    errands_edit_body(writer);
    rewrite_check(writer->rewrite, edits);
}

static void keep_edits(const Writer *writer, Span span, Edits *edits)
{
    SourceFile *file = writer->flow->site->file;
    g_autofree char *text = edits_text(writer->edits, file, span);
    if (span.begin < span.end)
        edits_replace(edits, file, span, text);
}

static char *quote_span(const Writer *writer, const Piece *piece, Span span)
{
    SourceFile *file = writer->flow->site->file;
    g_autoptr(Edits) edits = edits_new();
    guint done = span.begin;
    EACH (Piece, term, writer->flow->pieces) {
        if (term->kind != PIECE_TERM || !term->result->queued || piece_carrier(term->served) != piece)
            continue;
        g_autofree char *member = member_of(writer, term->result);
        keep_edits(writer, (Span){done, term->span.begin}, edits);
        edits_replace(edits, file, term->span, member);
        done = term->span.end;
    }
    keep_edits(writer, (Span){done, span.end}, edits);
    return code_quote(file, span, edits);
}

char *writer_quote(const Writer *writer, const Piece *piece)
{
    return quote_span(writer, piece, piece->node->span);
}

static char *quote_statement(const Writer *writer, const Piece *piece, const Node *statement)
{
    Span span = node_statement_span(statement);
    span.end = source_after_comments(statement->file, span.end);
    g_autofree char *text = quote_span(writer, piece, span);
    return g_strconcat(text, "\n", NULL);
}

// The comments between a statement and the one before it, but for those at the end of that one's line.
static char *comments_above(const Node *statement)
{
    const SourceFile *file = statement->file;
    const Token *before = source_token_before(file, statement->span.begin);
    guint begin = before->span.end, end = statement->span.begin;
    if (source_token_is(file, before, ";") || source_token_is(file, before, "}"))
        begin = MIN(source_after_comments(file, begin), end);
    while (begin < end && g_ascii_isspace(file->text[begin]))
        begin++;
    while (begin < end && g_ascii_isspace(file->text[end - 1]))
        end--;
    g_autofree char *text = begin < end ? code_quote(file, (Span){begin, end}, NULL) : NULL;
    return text ? g_strconcat(text, "\n", NULL) : NULL;
}

const char *writer_file_name(const Writer *writer, const char *wanted)
{
    return rewrite_name(writer->rewrite, writer->flow->site->file, wanted);
}

char *writer_copy(const Writer *writer, const Type *type, const char *to, const char *from)
{
    if (type->kind != TYPE_ARRAY)
        return g_strdup_printf("%s = %s;\n", to, from);
    edits_include(writer->rewrite->edits, writer->flow->site->statement, "<string.h>");
    return g_strdup_printf("memcpy(%s, %s, sizeof %s);\n", to, from, from);
}

static bool is_needed_later(const Writer *writer, const Datum *datum)
{
    EACH (Touch, touch, datum->touches)
        if (touch->piece->stage > writer->stage)
            return true;
    return false;
}

static bool stores(const Writer *writer, const Piece *piece, const Datum *datum)
{
    if (!datum->queued || !datum->variable || datum->original)
        return false;
    if (datum->in_place)
        return datum->definition == piece && (piece->kind == PIECE_VARIABLE || piece->kind == PIECE_ELEMENT);
    EACH (Touch, touch, datum->touches)
        if (touch->writes && piece_carrier(touch->piece) == piece)
            return is_needed_later(writer, datum);
    return false;
}

static void write_stores(const Writer *writer, const Piece *piece, GString *code)
{
    EACH (Datum, datum, writer->flow->data) {
        if (!stores(writer, piece, datum))
            continue;
        const Type *type = datum->type;
        bool moves = !type->plain && !type->reference && type->kind == TYPE_RECORD;
        if (moves)
            edits_include(writer->rewrite->edits, writer->flow->site->statement, "<utility>");
        g_autofree char *member = member_of(writer, datum);
        g_autofree char *value = g_strdup_printf(type->reference ? "&%s" : moves ? "std::move(%s)" : "%s", datum->name);
        put(code,
            type->reference ? g_strdup_printf("%s = %s;\n", member, value) : writer_copy(writer, type, member, value));
    }
}

static bool loads(const Writer *writer, const Datum *datum)
{
    return datum->queued && !datum->in_place && datum->definition->stage < writer->stage &&
           datum_touched_in(datum, writer->stage);
}

static void write_load(const Writer *writer, const Datum *datum, GString *code)
{
    const Type *type = datum->type;
    PieceKind source = datum->definition->kind;
    g_autofree char *member = member_of(writer, datum);
    if (source != PIECE_VARIABLE && source != PIECE_ELEMENT && source != PIECE_COPY) {
        g_string_append_printf(code, "%s = %s;\n", datum->name, member);
        return;
    }
    g_autofree char *name = g_strconcat(type->reference ? "&" : "", datum->name, NULL);
    g_autofree char *declaration = queue_declare(type, name);
    g_string_append_printf(code, "%s%s = %s%s;\n", type->constant && type->kind != TYPE_POINTER ? "const " : "",
                           declaration, type->reference ? "*" : "", member);
}

// Loads what `statement` defines. A declarator is left to write_declarator.
static void write_loads(const Writer *writer, const Node *statement, GString *code)
{
    EACH (Datum, datum, writer->flow->data) {
        if (!loads(writer, datum) || datum->definition->kind == PIECE_VARIABLE)
            continue;
        const Node *place = datum->definition->statement;
        if ((place ? place : writer->flow->site->body) == statement)
            write_load(writer, datum, code);
    }
}

// Takes `text`, the piece's own code.
static void write_piece(const Writer *writer, const Piece *piece, char *text, GString *code)
{
    put(code, errands_around(writer, piece, text));
    g_free(text);
    write_stores(writer, piece, code);
}

static char *assign_result(const Writer *writer, const Piece *piece)
{
    g_autofree char *member = member_of(writer, piece->result), *value = writer_quote(writer, piece);
    const Node *node = piece->node;
    const char *template = "${member} = ${value};\n";
    if (piece->kind == PIECE_TEST && !node->type->is_bool && !name_among(node->op, "< <= > >= == != && || !"))
        template = node->file->cxx ? "${member} = bool(${value});\n" : "${member} = (${value}) != 0;\n";
    else if (node_is(node, NODE_BINARY, ","))
        template = "${member} = (${value});\n";
    return code_fill(template, "member", member, "value", value, NULL);
}

static bool stands_alone(const Piece *piece)
{
    return piece->result ? piece->result->queued : piece_assists(piece);
}

// Writes the terms and helpers of `root` that this stage runs before it, or after it.
static void write_helpers(const Writer *writer, const Piece *root, bool after, GString *code)
{
    EACH (Piece, piece, writer->flow->pieces) {
        if (piece == root || piece_root(piece) != root || (piece->index > root->index) != after ||
            piece->stage != writer->stage || !stands_alone(piece))
            continue;
        if (piece->kind == PIECE_TERM)
            write_piece(writer, piece, assign_result(writer, piece), code);
        else
            put(code, errands_run(writer, piece));
    }
}

static const Piece *piece_of(const Flow *flow, const Node *node)
{
    EACH (Piece, piece, flow->pieces)
        if (piece->node == node && piece->kind != PIECE_TERM)
            return piece;
    return NULL;
}

// For a declarator that runs no code: whether this stage has a use of the variable itself.
static bool is_needed(const Writer *writer, const Decl *variable)
{
    EACH (Datum, datum, writer->flow->data)
        if (datum->variable == variable && !datum->in_place && datum_touched_in(datum, writer->stage))
            return true;
    g_autoptr(GPtrArray) uses = node_uses(writer->flow->site->body, variable);
    EACH (Node, use, uses) {
        const Node *user = node_enclosing(use, NODE_VARIABLE);
        if (user && user->decl != variable && !flow_piece_at(writer->flow, use->span.begin) &&
            is_needed(writer, user->decl))
            return true;
    }
    return false;
}

// Where the `*`, `&` or `(` that belong to the declarator begin.
static guint declarator_begin(const Node *variable)
{
    const SourceFile *file = variable->file;
    guint begin = source_offset(file, variable->decl->where);
    for (const Token *token = source_token_before(file, begin);; token = source_token_before(file, token->span.begin)) {
        g_autofree char *word = source_text(file, token->span);
        if (name_among(word, "* & && ("))
            begin = token->span.begin;
        else if (!name_among(word, "const volatile restrict __restrict __restrict__"))
            return begin;
    }
}

static char *quote_declarator(const Writer *writer, const Piece *piece, const Node *variable)
{
    const Node *statement = variable->parent;
    if (statement->children->len == 1)
        return quote_statement(writer, piece, statement);
    Span shared = {statement->span.begin, declarator_begin(node_child(statement, 0))};
    g_autofree char *specifiers = g_strchomp(source_text(statement->file, shared));
    g_autofree char *own = quote_span(writer, piece, (Span){declarator_begin(variable), variable->span.end});
    return g_strdup_printf("%s %s;\n", specifiers, own);
}

static void write_declarator(const Writer *writer, const Node *variable, GString *code)
{
    const Piece *piece = piece_of(writer->flow, variable);
    if (!piece) {
        if (is_needed(writer, variable->decl))
            put(code, quote_declarator(writer, NULL, variable));
        return;
    }
    write_helpers(writer, piece, false, code);
    if (piece->stage == writer->stage)
        write_piece(writer, piece, quote_declarator(writer, piece, variable), code);
    EACH (Datum, datum, writer->flow->data)
        if (datum->definition == piece && loads(writer, datum) && datum->variable == variable->decl)
            write_load(writer, datum, code);
    write_helpers(writer, piece, true, code);
}

static bool stands_in(const Piece *piece, const Node *statement)
{
    return piece->statement && (piece->statement == statement || node_inside(piece->statement, statement));
}

// Whether the stage runs all of the statement, and nothing needs to be put inside it.
static bool stays_whole(const Writer *writer, const Node *statement)
{
    const Flow *flow = writer->flow;
    if (flow->premises.flag && (flow->premises.flag == statement || node_inside(flow->premises.flag, statement)))
        return false;
    bool any = false;
    EACH (Piece, piece, flow->pieces) {
        if (!stands_in(piece, statement) ||
            (piece->kind == PIECE_COPY && (piece->statement == statement || !stands_alone(piece))))
            continue;
        if (piece->stage != writer->stage || piece->kind == PIECE_LEAVE || stands_alone(piece) ||
            queue_waits(flow, piece))
            return false;
        EACH (Datum, datum, flow->data)
            if (stores(writer, piece, datum))
                return false;
        any = true;
    }
    if (statement->kind == NODE_DECLARATION)
        EACH (Node, variable, statement->children)
            any &= piece_of(flow, variable) || is_needed(writer, variable->decl);
    return any;
}

static void write_statement(const Writer *writer, const Node *statement, GString *code);

// The statements of a branch or a block, without braces.
static char *inside_of(const Writer *writer, const Node *statement)
{
    GString *code = g_string_new(NULL);
    write_statement(writer, statement, code);
    return g_string_free(code, false);
}

static const char *if_template(const char *then, const char *otherwise)
{
    if (*otherwise)
        return *then ? "if (${test}) {\n\t${then}\n} else {\n\t${else}\n}\n" : "if (!(${test})) {\n\t${else}\n}\n";
    return g_str_equal(then, "continue;\n") ? "if (${test})\n\t${then}\n" : "if (${test}) {\n\t${then}\n}\n";
}

static void write_if(const Writer *writer, const Node *statement, const Piece *test, GString *code)
{
    write_helpers(writer, test, false, code);
    bool here = test->stage == writer->stage, queued = test->result->queued;
    if (here && queued)
        write_piece(writer, test, assign_result(writer, test), code);
    write_helpers(writer, test, true, code);
    g_autofree char *then = inside_of(writer, node_child(statement, 1));
    g_autofree char *otherwise = inside_of(writer, node_child(statement, 2));
    if (!*then && !*otherwise && (queued || !here))
        return;
    g_autofree char *value = queued ? member_of(writer, test->result) : writer_quote(writer, test);
    put(code, code_fill(if_template(then, otherwise), "test", value, "then", then, "else", otherwise, NULL));
}

static void write_departure(const Writer *writer, const Piece *piece, const Node *statement, GString *code)
{
    if (statement->kind == NODE_BLOCK && !statement->in_macro) {
        EACH (Node, child, statement->children) {
            put(code, comments_above(child));
            write_departure(writer, piece, child, code);
        }
        return;
    }
    if (statement->kind == NODE_RETURN || statement->kind == NODE_GOTO || statement->kind == NODE_THROW)
        g_string_append(code, writer->release);
    put(code, quote_statement(writer, piece, statement));
}

static bool has_work_after(const Writer *writer, const Node *jump)
{
    EACH (Piece, piece, writer->flow->pieces)
        if (piece->stage == writer->stage && piece->statement && piece->statement->span.begin >= jump->span.end)
            return true;
    return false;
}

static void write_jump(const Writer *writer, const Node *jump, const Piece *piece, GString *code)
{
    const QueueNames *names = writer->names;
    if (piece && piece->kind == PIECE_LEAVE && writer->stage == 0)
        g_string_append_printf(code, "%s = 1;\n%s++;\nbreak;\n", names->stopped, names->count);
    else if (piece && piece->stage == writer->stage)
        write_departure(writer, piece, jump, code);
    else if (has_work_after(writer, jump))
        g_string_append(code, "continue;\n");
}

static void write_copies(const Writer *writer, const Node *statement, GString *code)
{
    EACH (Piece, piece, writer->flow->pieces)
        if (piece->kind == PIECE_COPY && piece->statement == statement && piece->stage == writer->stage &&
            piece->result->queued) {
            g_autofree char *member = member_of(writer, piece->result);
            put(code, writer_copy(writer, piece->result->type, member, piece->result->name));
        }
}

static void write_block(const Writer *writer, const Node *block, GString *code)
{
    EACH (Node, statement, block->children) {
        g_autofree char *text = inside_of(writer, statement);
        bool scope = (statement->kind == NODE_BLOCK || statement == writer->flow->premises.flag) && *text;
        put(code, code_fill(scope ? "{\n\t${text}\n}\n" : "${text}\n", "text", text, NULL));
    }
}

static bool owns_comments(const Writer *writer, const Node *statement)
{
    EACH (Piece, piece, writer->flow->pieces)
        if (piece->statement == statement && piece->node && !piece->served)
            return piece->stage == writer->stage;
    return false;
}

static void write_statement(const Writer *writer, const Node *statement, GString *code)
{
    const Flow *flow = writer->flow;
    if (statement->kind == NODE_EMPTY || statement == flow->premises.skipped)
        return;
    write_copies(writer, statement, code);
    write_loads(writer, statement, code);
    if (statement != flow->site->body && owns_comments(writer, statement))
        put(code, comments_above(statement));
    const Piece *piece = piece_of(flow, statement);
    if (list_has(flow->jumps, statement)) {
        write_jump(writer, statement, piece, code);
    } else if (piece) {
        write_helpers(writer, piece, false, code);
        if (piece->stage == writer->stage)
            write_piece(writer, piece, quote_statement(writer, piece, statement), code);
        write_helpers(writer, piece, true, code);
    } else if (statement->kind == NODE_BLOCK) {
        write_block(writer, statement, code);
    } else if (stays_whole(writer, statement)) {
        put(code, quote_statement(writer, NULL, statement));
    } else if (statement->kind == NODE_DECLARATION) {
        EACH (Node, variable, statement->children)
            write_declarator(writer, variable, code);
    } else if (statement == flow->premises.flag) {
        write_statement(writer, node_child(statement, 1), code);
        write_statement(writer, node_child(statement, 2), code);
    } else {
        write_if(writer, statement, piece_of(flow, node_child(statement, 0)), code);
    }
}

char *writer_body(const Writer *writer)
{
    GString *code = g_string_new(NULL);
    EACH (Piece, piece, writer->flow->pieces)
        if (piece->kind == PIECE_ELEMENT && writer->stage == 0) {
            const Node *variable = piece->node;
            guint end = source_offset(variable->file, variable->decl->where) + (guint)strlen(variable->decl->name);
            g_autofree char *declarator = source_text(variable->file, (Span){variable->span.begin, end});
            write_piece(writer, piece, g_strdup_printf("%s = *%s;\n", declarator, writer->names->next), code);
        }
    write_statement(writer, writer->flow->site->body, code);
    return g_string_free(code, false);
}
