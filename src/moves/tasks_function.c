// The three functions that a recursive one becomes.
#include "base/each.h"
#include "moves/tasks.h"

static const char BOTTOM[] = "if (${depth} == 0)\n"
                             "\treturn ${serial}(${arguments});\n";

static const char VOID_BOTTOM[] = "if (${depth} == 0) {\n"
                                  "\t${serial}(${arguments});\n"
                                  "\treturn;\n"
                                  "}\n";

static const char ENTRY[] = "${header}\n"
                            "\t${declaration}\n"
                            "\t#pragma omp parallel\n"
                            "\t#pragma omp single\n"
                            "\t${assignment}${tasks}(${depth}${arguments});\n"
                            "\t${return}\n"
                            "}\n";

// The last token of the node before `end` that is this word.
static const Token *find_word(const Node *node, const char *word, guint end)
{
    const Token *found = NULL;
    for (const Token *token = source_token_after(node->file, node->span.begin); token && token->span.end <= end;
         token = source_token_after(node->file, token->span.end))
        found = source_token_is(node->file, token, word) ? token : found;
    return found;
}

// The name in a declaration of the function; NULL if it is not a plain word before a parenthesis.
static const Token *name_token(const Node *declaration)
{
    const SourceFile *file = declaration->file;
    for (const Token *token = source_token_after(file, declaration->span.begin);
         token && token->span.end < declaration->span.end; token = source_token_after(file, token->span.end))
        if (source_token_is(file, token, declaration->decl->name) &&
            source_token_is(file, source_token_after(file, token->span.end), "("))
            return token;
    return NULL;
}

static const Token *callee_token(const Node *call, const Node *function)
{
    const Node *callee = node_child(call, 0);
    bool opens = source_token_is(call->file, source_token_after(call->file, callee->span.end), "(");
    return opens && !call->in_macro ? find_word(callee, function->decl->name, callee->span.end) : NULL;
}

static bool header_has(const Node *function, const char *word)
{
    return find_word(function, word, name_token(function)->span.begin) != NULL;
}

GPtrArray *recursion_calls(const Node *function)
{
    GPtrArray *calls = g_ptr_array_new();
    g_autoptr(GPtrArray) nodes = node_descendants(function);
    EACH (Node, node, nodes)
        if (call_is_of(node, function))
            g_ptr_array_add(calls, node);
    return calls;
}

// For a member that is defined outside its class.
static const Node *declaration_in_class(const Node *function)
{
    EACH (Node, declaration, function->decl->nodes)
        if (declaration != function && declaration->parent->kind == NODE_RECORD && function->decl->owner)
            return declaration;
    return NULL;
}

static const char *fault_of_header(const Node *function)
{
    const Decl *decl = function->decl;
    const Node *member = declaration_in_class(function);
    const Token *name = name_token(function);
    if (!name || function->in_macro || (member && (member->in_macro || !name_token(member))) ||
        g_str_equal(decl->name, "main") || decl->variadic || header_has(function, "extern") ||
        (!decl->owner && source_token_is(function->file, source_token_before(function->file, name->span.begin), "::")))
        return "is declared in a way that cannot be copied under another name";
    if (decl->is_virtual || header_has(function, "constexpr"))
        return "is virtual or constexpr";
    g_autofree char *result = type_declare(decl->type, "result");
    if (decl->type->reference || !result)
        return "returns a reference, or a type without a name";
    EACH (Node, parameter, function->children)
        if (parameter->kind == NODE_VARIABLE &&
            (!parameter->decl->name || !*parameter->decl->name ||
             source_token_is(function->file, source_token_after(function->file, parameter->span.end), ";")))
            return "has an unnamed or old-style parameter";
    return NULL;
}

static const char *fault_of_body(const Site *site, const Node *function)
{
    g_autoptr(GPtrArray) nodes = node_descendants(function), calls = recursion_calls(function);
    EACH (Node, node, nodes)
        if (node->kind == NODE_VARIABLE && node->decl->scope == SCOPE_STATIC && !node->type->constant)
            return "has a static variable, which a copy would not share";
    guint end = function->span.end;
    if (find_word(function, "__func__", end) || find_word(function, "__FUNCTION__", end) ||
        find_word(function, "__PRETTY_FUNCTION__", end))
        return "uses its own name";
    EACH (Node, call, calls)
        if (!callee_token(call, function) || node_enclosing(call, NODE_LAMBDA))
            return "calls itself through a macro or a lambda";
    EACH (Frame, callee, site->loop->callees) {
        const Node *other = sources_function(site->context->sources, callee->where);
        if (other && other != function && node_mentions(other, function->decl))
            return "also calls itself through another function";
    }
    return NULL;
}

bool recursion_is_possible(const Site *site, const Node *function)
{
    const char *fault = fault_of_header(function);
    fault = fault ? fault : fault_of_body(site, function);
    if (fault)
        site_refuse(site, NULL, "move the recursion into a plain function that calls itself directly",
                    "tasks need a copy of `%s`, and it %s", function->decl->name, fault);
    return !fault;
}

// `open` is the parenthesis before a list of parameters or arguments.
static void prepend_item(Edits *edits, SourceFile *file, const Token *open, const char *item)
{
    const Token *next = source_token_after(file, open->span.end);
    bool is_void =
        source_token_is(file, next, "void") && source_token_is(file, source_token_after(file, next->span.end), ")");
    g_autofree char *text = g_strconcat("(", item, is_void || source_token_is(file, next, ")") ? "" : ", ", NULL);
    edits_replace(edits, file, (Span){open->span.begin, is_void ? next->span.end : open->span.end}, text);
}

// `depth` is the name of a new first parameter, or NULL.
static void rename_declaration(Edits *edits, const Node *declaration, const char *name, const char *depth)
{
    SourceFile *file = declaration->file;
    const Token *token = name_token(declaration);
    edits_replace(edits, file, token->span, name);
    g_autofree char *parameter = depth ? g_strconcat("int ", depth, NULL) : NULL;
    if (parameter)
        prepend_item(edits, file, source_token_after(file, token->span.end), parameter);
    bool exported = !declaration->decl->owner && !declaration->decl->internal && !header_has(declaration, "inline") &&
                    !header_has(declaration, "template");
    if (exported)
        edits_insert(edits, file, declaration->span.begin, "static ");
}

Recursion *recursion_new(Region *region, Span replaced)
{
    SourceFile *file = region->site->file;
    const Node *function = node_enclosing(region->site->statement, NODE_FUNCTION);
    g_autofree char *serial = g_strconcat(function->decl->name, "_serial", NULL);
    g_autofree char *tasks = g_strconcat(function->decl->name, "_tasks", NULL);
    Recursion *recursion = g_new(Recursion, 1);
    *recursion = (Recursion){region,
                             function,
                             rewrite_name(region->rewrite, file, serial),
                             rewrite_name(region->rewrite, file, tasks),
                             region_name(region, "levels"),
                             edits_new(),
                             edits_new()};
    g_autofree char *deeper = g_strconcat(recursion->depth, " - 1", NULL);
    g_autoptr(GPtrArray) calls = recursion_calls(function);
    EACH (Node, call, calls) {
        Edits *edits = span_contains(replaced, call->span) ? recursion->inner : recursion->copy;
        edits_replace(region->rewrite->edits, file, callee_token(call, function)->span, recursion->serial);
        edits_replace(edits, file, callee_token(call, function)->span, recursion->tasks);
        prepend_item(edits, file, source_token_after(file, node_child(call, 0)->span.end), deeper);
    }
    return recursion;
}

void recursion_guard(const Recursion *recursion, Span replaced, const Node *statement, const char *directive)
{
    edits_before(span_contains(replaced, statement->span) ? recursion->inner : recursion->copy, statement, directive);
}

// The parameters as arguments, each after a comma. An object that was passed by value moves on.
static char *forwarded(const Recursion *recursion)
{
    GString *text = g_string_new(NULL);
    EACH (Node, parameter, recursion->function->children) {
        if (parameter->kind != NODE_VARIABLE || parameter->decl->kind != DECL_PARAMETER)
            continue;
        const Type *type = parameter->type;
        bool moves = type->kind == TYPE_RECORD && !type->reference && !type->plain && !type->constant;
        if (moves)
            edits_include(recursion->region->rewrite->edits, recursion->function, "<utility>");
        g_string_append_printf(text, moves ? ", std::move(%s)" : ", %s", parameter->decl->name);
    }
    return g_string_free(text, FALSE);
}

// Up to the opening brace.
static char *quote_header(const Node *function, const Edits *edits)
{
    return code_quote(function->file, (Span){function->span.begin, node_last(function)->span.begin + 1}, edits);
}

// C89 wants declarations first, so there the body gets a block of its own.
static char *write_copy(const Recursion *recursion, const char *arguments)
{
    const Node *function = recursion->function, *body = node_last(function);
    rename_declaration(recursion->copy, function, recursion->tasks, recursion->depth);
    g_autofree char *header = quote_header(function, recursion->copy);
    g_autofree char *bottom =
        code_fill(function->decl->type->kind == TYPE_VOID ? VOID_BOTTOM : BOTTOM, "depth", recursion->depth, "serial",
                  recursion->serial, "arguments", arguments + MIN(strlen(arguments), strlen(", ")), NULL);
    g_autofree char *rest = code_quote_body(body, recursion->copy);
    bool nests = function->file->c89 && node_child(body, 0)->kind == NODE_DECLARATION;
    return code_fill(nests ? "${header}\n\t${bottom}\n\t{\n\t\t${rest}\n\t}\n}\n"
                           : "${header}\n\t${bottom}\n\t${rest}\n}\n",
                     "header", header, "bottom", bottom, "rest", rest, NULL);
}

static char *write_entry(const Recursion *recursion, const char *depth, const char *arguments)
{
    const Node *function = recursion->function;
    g_autoptr(Edits) none = edits_new();
    g_autofree char *header = quote_header(function, none);
    const char *result = function->decl->type->kind == TYPE_VOID ? NULL : region_name(recursion->region, "result");
    g_autofree char *variable = result ? type_declare(function->decl->type, result) : NULL;
    g_autofree char *declaration = result ? g_strconcat(variable, ";\n", NULL) : NULL;
    g_autofree char *assignment = result ? g_strconcat(result, " = ", NULL) : NULL;
    g_autofree char *ending = result ? g_strconcat("return ", result, ";\n", NULL) : NULL;
    return code_fill(ENTRY, "header", header, "declaration", declaration, "assignment", assignment, "tasks",
                     recursion->tasks, "depth", depth, "arguments", arguments, "return", ending, NULL);
}

static void add_after(Edits *edits, const Node *declaration, guint end, const char *code)
{
    SourceFile *file = declaration->file;
    g_autofree char *indentation = source_indentation(file, declaration->span.begin);
    g_autofree char *lines = code_layout(file, indentation, code);
    g_autofree char *text = g_strconcat(file->newline, g_strchomp(lines), NULL);
    edits_insert(edits, file, source_after_comments(file, end), text);
}

static void declare_members(const Recursion *recursion, const Node *member)
{
    g_autoptr(Edits) serial = edits_new(), tasks = edits_new();
    rename_declaration(serial, member, recursion->serial, NULL);
    rename_declaration(tasks, member, recursion->tasks, recursion->depth);
    g_autofree char *first = code_quote(member->file, member->span, serial);
    g_autofree char *second = code_quote(member->file, member->span, tasks);
    g_autofree char *code = g_strdup_printf("%s;\n%s;\n", first, second);
    add_after(recursion->region->rewrite->edits, member, source_token_after(member->file, member->span.end)->span.end,
              code);
}

void recursion_finish(Recursion *recursion, const char *depth)
{
    Rewrite *rewrite = recursion->region->rewrite;
    const Node *function = recursion->function;
    g_autofree char *arguments = forwarded(recursion);
    g_autofree char *copy = write_copy(recursion, arguments), *entry = write_entry(recursion, depth, arguments);
    g_autofree char *code =
        code_fill("\n// The same, with its calls as tasks for so many levels.\n${copy}\n\n${entry}\n", "copy", copy,
                  "entry", entry, NULL);
    rename_declaration(rewrite->edits, function, recursion->serial, NULL);
    add_after(rewrite->edits, function, function->span.end, code);
    if (declaration_in_class(function))
        declare_members(recursion, declaration_in_class(function));
    rewrite_check(rewrite, recursion->inner);
    rewrite_check(rewrite, recursion->copy);
    edits_free(recursion->inner);
    edits_free(recursion->copy);
    g_free(recursion);
}
