#include "moves/callee.h"

#include "base/each.h"
#include "moves/slice.h"

static const char signature_template[] = "static void ${name}(${parameters}long ${from}, long ${to})";

static const char variant_template[] = "// ${function}, for the part of its loops that lies in [${from}, ${to}).\n"
                                       "${signature}";

static const char whole_template[] = "${unused}${signature}\n"
                                     "{\n"
                                     "\t${name}(${arguments}LONG_MIN / 2, LONG_MAX / 2);\n"
                                     "}\n";

static bool orders_field(const Nest *nest, const char *field)
{
    EACH (Path, path, nest->ordered)
        for (guint i = 0; i < path->steps->len; i++)
            if (path_step(path, i)->field == field && (i + 1 == path->steps->len || path_in_place(path)))
                return true;
    return false;
}

// The compiler may have answered a read of an element from an earlier write, and the facts would then not show it.
static bool is_steady(const Callee *callee, const Node *expression)
{
    g_autoptr(GPtrArray) nodes = node_descendants(expression);
    EACH (Node, node, nodes) {
        bool element = node->kind == NODE_INDEX || node_is(node, NODE_UNARY, "*") ||
                       (node->kind == NODE_MEMBER && orders_field(callee->site->loop->nest, node->name));
        if (element && !node_lends(node) && (node->type->kind == TYPE_INTEGER || node->type->kind == TYPE_FLOAT))
            return false;
    }
    return node_is_pure(expression);
}

static bool is_repeatable(const Callee *callee, const Node *statement)
{
    if (node_is(statement, NODE_ASSIGN, "=")) {
        const Decl *target = node_variable(node_child(statement, 0));
        return target && variable_is_scalar(target) && is_steady(callee, node_last(statement));
    }
    EACH (Node, variable, statement->children)
        if (variable->kind != NODE_VARIABLE || variable->decl->scope != SCOPE_LOCAL || !variable->type->plain ||
            !is_steady(callee, variable))
            return false;
    return statement->kind == NODE_DECLARATION;
}

static PieceKind kind_of(const Node *statement, const void *data)
{
    if (statement->kind == NODE_FOR)
        return PIECE_LOOP;
    return is_repeatable(data, statement) ? PIECE_REPEATED : PIECE_ONCE;
}

static bool read_loop(Callee *callee, Node *statement)
{
    const Nest *nest = callee->site->loop->nest;
    guint index = callee->first + callee->headers->len;
    if (index >= nest->loops->len || !location_equal(nest_loop(nest, index)->where, statement->where) ||
        !location_equal(nest_loop(nest, index)->call, callee->call->where))
        return false;
    LoopHeader *header = slice_header_new(statement);
    if (!header)
        return false;
    g_ptr_array_add(callee->headers, header);
    return is_steady(callee, header->start) && is_steady(callee, header->bound) && slice_runs_through(statement, true);
}

// Nothing but the parentheses may follow the name.
static bool find_parameters(Callee *callee)
{
    const Node *function = callee->function, *body = node_last(function);
    const SourceFile *file = function->file;
    const Token *token = source_token_after(file, function->span.begin);
    while (token && token->span.begin < body->span.begin && !source_token_is(file, token, function->name))
        token = source_token_is(file, token, "template") ? NULL : source_token_after(file, token->span.end);
    token = token ? source_token_after(file, token->span.end) : NULL;
    if (!source_token_is(file, token, "("))
        return false;
    callee->parameters.begin = token->span.end;
    for (int depth = 1; token && depth > 0;) {
        token = source_token_after(file, token->span.end);
        depth += source_token_is(file, token, "(") - source_token_is(file, token, ")");
    }
    callee->parameters.end = token ? token->span.begin : 0;
    return token && token == source_token_before(file, body->span.begin);
}

static bool is_plain_function(const Node *call)
{
    const Decl *function = call->decl;
    if (!function || !function->defined || call->in_macro || call->overloaded || node_child(call, 0)->kind != NODE_NAME)
        return false;
    const Node *node = function->node;
    if (node->file != call->file || node->parent->kind != NODE_FILE || node->in_macro || function->owner ||
        function->variadic || function->type->kind != TYPE_VOID || !node_is(node_last(node), NODE_BLOCK, NULL) ||
        node_inside(call, node) || node->children->len != call->children->len)
        return false;
    EACH (Node, parameter, node->children)
        if (parameter != node_last(node) &&
            (parameter->kind != NODE_VARIABLE || parameter->initialized || !*parameter->decl->name ||
             !(parameter->type->plain || parameter->type->reference || parameter->type->kind == TYPE_ARRAY)))
            return false;
    return true;
}

// For a variable that the text cannot follow: one loop uses it, and no iteration of that reads what another wrote.
static Evidence refilled_in_iteration(const Callee *callee, const Decl *variable)
{
    const Node *user = NULL;
    EACH (Piece, piece, callee->pieces) {
        EACH (Node, statement, piece->statements) {
            if (node_mentions(statement, variable) && (user || piece->kind != PIECE_LOOP))
                return EVIDENCE_NONE;
            user = node_mentions(statement, variable) ? statement : user;
        }
    }
    if (!user)
        return EVIDENCE_PROVEN;
    Loop *loop = loops_find(callee->site->context->loops, user->where);
    if (!loop || !loop->analysed)
        return EVIDENCE_NONE;
    Evidence evidence = EVIDENCE_PROVEN;
    EACH (Storage, storage, loop->storage) {
        if (storage->path->kind != ROOT_LOCAL || storage->path->root != variable->name)
            continue;
        bool shown = storage->role == ROLE_SCRATCH && (storage->evidence == EVIDENCE_PROVEN || loop->traced);
        EACH (Hazard, hazard, loop->hazards)
            shown &= hazard->storage != storage;
        evidence = MIN(evidence, shown ? storage->evidence : EVIDENCE_NONE);
    }
    return evidence;
}

// Each call of the variant starts with fresh variables.
static Evidence variable_evidence(const Callee *callee, const Decl *variable)
{
    bool parameter = variable->kind == DECL_PARAMETER;
    if (variable->type->reference || variable->type->constant)
        return EVIDENCE_PROVEN;
    if ((variable_is_scalar(variable) || (parameter && variable->type->kind == TYPE_ARRAY)) &&
        !variable_is_lent(callee->function, variable))
        return pieces_confine(callee->pieces, variable, parameter) ? EVIDENCE_PROVEN : EVIDENCE_NONE;
    return refilled_in_iteration(callee, variable);
}

Callee *callee_new(const Site *site, const Node *call, guint first)
{
    if (!is_plain_function(call))
        return NULL;
    g_autoptr(Callee) callee = g_new(Callee, 1);
    *callee = (Callee){.site = site, .call = call, .function = call->decl->node, .first = first};
    callee->headers = g_ptr_array_new_with_free_func((GDestroyNotify)header_free);
    if (!find_parameters(callee) || !(callee->pieces = pieces_of(node_last(callee->function), kind_of, callee)))
        return NULL;
    EACH (Piece, piece, callee->pieces)
        if (piece->kind == PIECE_ONCE || (piece->kind == PIECE_LOOP && !read_loop(callee, piece_first(piece))))
            return NULL;
    g_autoptr(GPtrArray) variables = pieces_variables(callee->pieces);
    EACH (Node, parameter, callee->function->children)
        if (parameter->kind == NODE_VARIABLE)
            g_ptr_array_add(variables, parameter->decl);
    callee->evidence = EVIDENCE_PROVEN;
    EACH (Decl, variable, variables)
        callee->evidence = MIN(callee->evidence, variable_evidence(callee, variable));
    return callee->headers->len ? g_steal_pointer(&callee) : NULL;
}

void callee_free(Callee *callee)
{
    g_clear_pointer(&callee->pieces, g_ptr_array_unref);
    g_ptr_array_unref(callee->headers);
    g_free(callee);
}

static char *plus(const char *name, int amount)
{
    return amount ? g_strdup_printf("%s %c %d", name, amount > 0 ? '+' : '-', ABS(amount)) : g_strdup(name);
}

// Two nests that ask for different shifts edit the same text differently, which rules the plan out.
static void clip_loops(const Callee *callee, Rewrite *rewrite, const NestSlant *slant, const char *from, const char *to)
{
    EACH (LoopHeader, header, callee->headers) {
        guint index = callee->first + header_index;
        int later = (int)slant->shift[2 * index + 1] - (int)slant->shift[2 * callee->first + 1];
        int offset = (nest_loop(callee->site->loop->nest, index)->negated ? later : -later) - header->downward;
        g_autofree char *low = plus(from, offset), *high = plus(to, offset);
        g_autofree char *text =
            slice_clipped(header, rewrite, header->downward ? high : low, header->downward ? low : high);
        edits_replace(rewrite->edits, header->loop->file, header_span(header->loop), text);
    }
}

static void write_in_place(Rewrite *rewrite, SourceFile *file, Span span, const char *before, const char *code)
{
    g_autofree char *lines = code_layout(file, "", code);
    g_autofree char *text = g_strconcat(before, before, g_strchomp(lines), NULL);
    edits_replace(rewrite->edits, file, span, text);
}

// The function's text becomes the variant's, and the function a call of that.
static void split_function(const Callee *callee, Rewrite *rewrite, const char *name, const char *from, const char *to)
{
    const Node *function = callee->function;
    SourceFile *file = function->file;
    g_autoptr(GString) arguments = g_string_new(NULL);
    EACH (Node, parameter, function->children)
        if (parameter->kind == NODE_VARIABLE)
            g_string_append_printf(arguments, "%s, ", parameter->decl->name);
    Span head = {function->span.begin, callee->parameters.end + 1};
    g_autofree char *own = code_quote(file, callee->parameters, NULL), *original = code_quote(file, head, NULL);
    g_autofree char *parameters = arguments->len ? g_strconcat(own, ", ", NULL) : NULL;
    g_autofree char *signature =
        code_fill(signature_template, "name", name, "parameters", parameters, "from", from, "to", to, NULL);
    g_autofree char *variant =
        code_fill(variant_template, "function", function->name, "from", from, "to", to, "signature", signature, NULL);
    // The nest may have been its only caller.
    g_autofree char *whole =
        code_fill(whole_template, "unused", function->decl->internal ? "__attribute__((unused)) " : "", "signature",
                  original, "name", name, "arguments", arguments->str, NULL);
    edits_include(rewrite->edits, function, "<limits.h>");
    write_in_place(rewrite, file, head, "", variant);
    write_in_place(rewrite, file, (Span){function->span.end, function->span.end}, file->newline, whole);
    g_autofree char *prototype = g_strconcat(signature, ";\n", NULL);
    if (callee->call->span.begin < function->span.begin)
        rewrite_helper(rewrite, callee->call, name, prototype);
}

void callee_confine(const Callee *callee, Region *region, const NestSlant *slant, const char *from, const char *to)
{
    Rewrite *rewrite = region->rewrite;
    const Node *call = callee->call;
    SourceFile *file = call->file;
    g_autofree char *wanted = g_strconcat(callee->function->name, "_part", NULL);
    g_autofree char *key = g_strdup_printf("part of %u", callee->function->span.begin);
    const char *name = rewrite_name(rewrite, file, wanted);
    const char *low = rewrite_name(rewrite, file, "part_from"), *high = rewrite_name(rewrite, file, "part_to");
    clip_loops(callee, rewrite, slant, low, high);
    if (rewrite_once(rewrite, file, key))
        split_function(callee, rewrite, name, low, high);
    g_autofree char *range = g_strdup_printf("%s%s, %s", call->children->len > 1 ? ", " : "", from, to);
    edits_replace(region->body, file, node_child(call, 0)->span, name);
    edits_insert(region->body, file, call->span.end - 1, range);
}
