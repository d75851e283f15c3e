// Rewrites the places that draw, print, count or exit, and adds the helpers that they then need.
#include "base/each.h"
#include "moves/queue_draws.h"
#include "moves/queue_errands.h"

static const char POINTER[] = "// ${comment}\n"
                              "static ${type} *${name};\n"
                              "#pragma omp threadprivate(${name})\n";

static const char DRAW_SOURCE[] = "// Values that were drawn ahead, in their original order, for a parallel loop.\n"
                                  "static const ${type} *${name};\n"
                                  "#pragma omp threadprivate(${name})\n"
                                  "\n"
                                  "static ${type} ${name}_next(void)\n"
                                  "{\n"
                                  "\treturn *${name}++;\n"
                                  "}\n";

static const char SCRAMBLE[] = "// Seeds and steps the random streams of a parallel loop.\n"
                               "static unsigned long long ${name}(unsigned long long *state)\n"
                               "{\n"
                               "\tunsigned long long bits = *state += 0x9e3779b97f4a7c15ULL;\n"
                               "\tbits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;\n"
                               "\tbits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;\n"
                               "\treturn bits ^ bits >> 31;\n"
                               "}\n";

static const char HELD_TEXT[] =
    "// Output that a parallel loop holds back until it is the iteration's turn.\n"
    "struct ${name} {\n"
    "\tchar *bytes;\n"
    "\tsize_t length;\n"
    "};\n"
    "\n"
    "// Like fprintf, but adds to `held` unless that is NULL.\n"
    "static void ${name}_printf(struct ${name} *held, FILE *stream, const char *format, ...)\n"
    "{\n"
    "\tva_list arguments;\n"
    "\tchar *bytes = NULL;\n"
    "\tint length = -1;\n"
    "\tva_start(arguments, format);\n"
    "\tif (held && (length = vsnprintf(NULL, 0, format, arguments)) >= 0)\n"
    "\t\tbytes = (char *)realloc(held->bytes, held->length + (size_t)length + 1);\n"
    "\tva_end(arguments);\n"
    "\tva_start(arguments, format);\n"
    "\tif (bytes) {\n"
    "\t\theld->bytes = bytes;\n"
    "\t\theld->length += (size_t)vsnprintf(bytes + held->length, (size_t)length + 1, format, arguments);\n"
    "\t} else {\n"
    "\t\tvfprintf(stream, format, arguments);\n"
    "\t}\n"
    "\tva_end(arguments);\n"
    "}\n"
    "\n"
    "static void ${name}_release(struct ${name} *held, FILE *stream)\n"
    "{\n"
    "\tif (held && held->bytes) {\n"
    "\t\tfwrite(held->bytes, 1, held->length, stream);\n"
    "\t\tfree(held->bytes);\n"
    "\t\theld->bytes = NULL;\n"
    "\t\theld->length = 0;\n"
    "\t}\n"
    "}\n";

static const char WAIT[] =
    "static int ${name}_needed;\n"
    "#pragma omp threadprivate(${name}_needed)\n"
    "static volatile int ${name}_leaving;\n"
    "\n"
    "// Lets the earlier iterations of a parallel loop finish their output, and halts the later ones.\n"
    "static void ${name}(void)\n"
    "{\n"
    "\tif (${name}_needed) {\n"
    "\t\t#pragma omp ordered\n"
    "\t\t{\n"
    "\t\t\twhile (${name}_leaving)\n"
    "\t\t\t\tcontinue;\n"
    "\t\t\t${name}_leaving = 1;\n"
    "\t\t}\n"
    "\t\t${name}_needed = 0;\n"
    "\t}\n"
    "}\n";

static const char COUNT[] = "if (${pointer})\n"
                            "\t*${pointer} ${op} ${amount};\n"
                            "else\n"
                            "\t${statement}\n";

static void edit_print(const Writer *writer, const Errand *errand, Edits *edits)
{
    const Node *call = errand->node;
    const Printer *printer = printer_find(call);
    const Node *first = node_child(call, printer->stream == 1 ? 2 : 1);
    const Node *last = printer->stream == 2 ? first : node_last(call);
    g_autofree char *format = printer->format ? g_strdup_printf("\"%s\", ", printer->format) : g_strdup("");
    g_autofree char *opening = g_strdup_printf("%s_printf(%s, %s, %s", writer_file_name(writer, "held_text"),
                                               errand_pointer(writer, errand), errand->target, format);
    edits_replace(edits, call->file, (Span){call->span.begin, first->span.begin}, opening);
    edits_replace(edits, call->file, (Span){last->span.end, call->span.end}, ")");
}

static void edit_count(const Writer *writer, const Errand *errand, Edits *edits)
{
    const Node *statement = errand->node, *target = node_child(statement, 0), *amount = node_child(statement, 1);
    const char *pointer = errand_pointer(writer, errand);
    if (edits != writer->rewrite->edits) {
        g_autofree char *member = g_strdup_printf("(*%s)", pointer);
        edits_replace(edits, target->file, target->span, member);
        return;
    }
    // An `if` in the middle of a line would be misleading.
    if (!source_starts_line(statement->file, statement->span.begin)) {
        g_autofree char *name = node_text(target);
        g_autofree char *either = g_strdup_printf("(*(%s ? %s : &%s))", pointer, pointer, name);
        edits_replace(edits, target->file, target->span, either);
        return;
    }
    g_autofree char *by = amount ? node_text(amount) : g_strdup("1"), *before = code_quote_statement(statement, NULL);
    g_autofree char *code = code_fill(COUNT, "pointer", pointer, "op", *statement->op == '+' ? "+=" : "-=", "amount",
                                      by, "statement", before, NULL);
    code_replace(edits, statement, code, false);
}

// What stands for the errand's node while its pointer is set.
static char *substitute(const Writer *writer, const Errand *errand)
{
    const char *pointer = errand_pointer(writer, errand), *name = errand->node->name;
    const char *type = errand->node->type->canonical;
    if (errand->kind == ERRAND_INSERT)
        return g_strdup_printf("static_cast<std::ostream &>(*%s)", pointer);
    if (errand->kind == ERRAND_DRAW)
        return g_str_equal(type, draws_type(writer->flow)) ? g_strdup_printf("%s_next()", pointer)
                                                           : g_strdup_printf("(%s)%s_next()", type, pointer);
    const char *scramble = writer_file_name(writer, "scramble");
    if (name_among(name, "drand48"))
        return g_strdup_printf("(double)(%s(%s) >> 11) / 9007199254740992.0", scramble, pointer);
    return g_strdup_printf("(%s)(%s(%s) >> 33%s)", type, scramble, pointer,
                           name_among(name, "rand") ? " & RAND_MAX" : "");
}

static void edit_errand(const Writer *writer, const Errand *errand, Edits *edits)
{
    const Node *node = errand->node;
    const char *pointer = errand_pointer(writer, errand);
    if (errand->kind == ERRAND_PRINT) {
        edit_print(writer, errand, edits);
    } else if (errand->kind == ERRAND_COUNT) {
        edit_count(writer, errand, edits);
    } else if (errand->kind == ERRAND_SEED && !errand_seeds_library(errand)) {
        g_autofree char *state = g_strdup_printf("(*(%s ? %s : &%s))", pointer, pointer, errand->target);
        edits_replace(edits, node->file, node->span, state);
    } else if (edits != writer->rewrite->edits) {
        g_autofree char *value = substitute(writer, errand);
        edits_replace(edits, node->file, node->span, value);
    } else {
        // Insertions, so that several loops can each wrap the same call.
        g_autofree char *value = substitute(writer, errand), *opening = g_strdup_printf("(%s ? %s : ", pointer, value);
        edits_insert(edits, node->file, node->span.begin, opening);
        edits_insert(edits, node->file, node->span.end, ")");
    }
}

static bool in_body(const Writer *writer, const Node *node)
{
    return node_inside(node, writer->flow->site->statement);
}

static bool first_visit(const Writer *writer, const char *purpose, const Node *node)
{
    g_autofree char *key = g_strdup_printf("%s at %u", purpose, node->span.begin);
    return rewrite_once(writer->rewrite, node->file, key);
}

// Output that the piece holds back comes before its last message.
static void edit_error_path(const Writer *writer, const Piece *piece, const Node *path, Edits *edits)
{
    g_autoptr(GString) code = g_string_new(NULL);
    g_string_append_printf(code, "%s();\n", writer_file_name(writer, "wait_for_turn"));
    const Piece *relay = flow_helper(writer->flow, piece, PIECE_RELAY);
    if (relay)
        EACH (Errand, errand, relay->errands) {
            const char *pointer = errand_pointer(writer, errand);
            if (errand->kind == ERRAND_PRINT && errand_leads_field(relay, errand))
                g_string_append_printf(code, "%s_release(%s, %s);\n", writer_file_name(writer, "held_text"), pointer,
                                       errand->target);
            if (errand->kind == ERRAND_INSERT && errand_leads_field(relay, errand))
                g_string_append_printf(code, "if (%s)\n\t%s << %s->str();\n", pointer, errand->target, pointer);
        }
    edits_before(edits, path->kind == NODE_BLOCK ? node_child(path, 0) : path, code->str);
}

// The first place in the file that needs a helper.
static const Node *first_user(const Writer *writer)
{
    const Node *first = writer->flow->site->statement;
    EACH (Piece, piece, writer->flow->pieces) {
        EACH (Errand, errand, piece->errands)
            if (piece_assists(piece) && errand->node->span.begin < first->span.begin)
                first = errand->node;
        if (queue_waits(writer->flow, piece))
            EACH (Node, path, piece->error_paths)
                if (path->span.begin < first->span.begin)
                    first = path;
    }
    return first;
}

static void add_helper(const Writer *writer, const char *template, const char *name, const char *type,
                       const char *comment)
{
    g_autofree char *code = code_fill(template, "name", name, "type", type, "comment", comment, NULL);
    rewrite_helper(writer->rewrite, first_user(writer), name, code);
}

// Each loop has its own source of draws, since it decides by itself which calls are queued.
static const char *name_for_loop(const Writer *writer, const char *wanted)
{
    for (guint number = 1;; number++) {
        g_autofree char *name = number == 1 ? g_strdup(wanted) : g_strdup_printf("%s%u", wanted, number);
        g_autofree char *key = g_strconcat("claim ", name, NULL);
        if (rewrite_once(writer->rewrite, writer->flow->site->file, key))
            return writer_file_name(writer, name);
    }
}

static void add_helpers(const Writer *writer, const Errand *errand)
{
    QueueNames *names = writer->names;
    Edits *edits = writer->rewrite->edits;
    const Node *user = first_user(writer);
    const char *comment = "While a parallel loop runs, where the iteration leaves this for a sequential stage.";
    switch (errand->kind) {
    case ERRAND_DRAW:
        names->draw_source = names->draw_source ? names->draw_source : name_for_loop(writer, "queued_draws");
        add_helper(writer, DRAW_SOURCE, names->draw_source, errand_type(writer, errand), NULL);
        return;
    case ERRAND_SEED:
        add_helper(writer, SCRAMBLE, writer_file_name(writer, "scramble"), NULL, NULL);
        comment = "While a parallel loop runs, the iteration's own random stream. Results differ from the original's.";
        break;
    case ERRAND_PRINT:
        edits_include(edits, user, "<stdarg.h>");
        edits_include(edits, user, "<stdio.h>");
        edits_include(edits, user, "<stdlib.h>");
        add_helper(writer, HELD_TEXT, writer_file_name(writer, "held_text"), NULL, NULL);
        break;
    case ERRAND_INSERT: edits_include(edits, user, "<sstream>"); break;
    case ERRAND_COUNT: break;
    }
    add_helper(writer, POINTER, errand_pointer(writer, errand), errand_type(writer, errand), comment);
}

void errands_prepare(const Writer *writer)
{
    const Flow *flow = writer->flow;
    EACH (Piece, helper, flow->pieces)
        EACH (Errand, errand, helper->errands) {
            if (!piece_assists(helper))
                break;
            add_helpers(writer, errand);
            if (!in_body(writer, errand->node) && first_visit(writer, errand_pointer(writer, errand), errand->node))
                edit_errand(writer, errand, writer->rewrite->edits);
        }
    EACH (Piece, piece, flow->pieces) {
        if (!queue_waits(flow, piece))
            continue;
        add_helper(writer, WAIT, writer_file_name(writer, "wait_for_turn"), NULL, NULL);
        EACH (Node, path, piece->error_paths)
            if (!in_body(writer, path) && first_visit(writer, "wait", path))
                edit_error_path(writer, piece, path, writer->rewrite->edits);
    }
}

void errands_edit_body(const Writer *writer)
{
    EACH (Piece, piece, writer->flow->pieces) {
        if (piece->served && piece->served->stage == writer->stage && piece_assists(piece))
            EACH (Errand, errand, piece->errands)
                if (in_body(writer, errand->node))
                    edit_errand(writer, errand, writer->edits);
        if (piece->stage == writer->stage && queue_waits(writer->flow, piece))
            EACH (Node, path, piece->error_paths)
                if (in_body(writer, path))
                    edit_error_path(writer, piece, path, writer->edits);
    }
}
