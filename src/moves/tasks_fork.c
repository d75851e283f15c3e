// The code for a fork: its strands as tasks, or for calls of other functions, as sections.
#include "base/each.h"
#include "base/strings.h"
#include "moves/tasks.h"

typedef struct {
    Region *region;
    const GPtrArray *fork;
    const Recursion *recursion; // NULL for sections
    Edits *edits;               // inside the fork's text
    GString *declarations, *before, *after;
    GPtrArray *strands; // char *: the code of each
} Writing;

Span fork_span(const GPtrArray *fork)
{
    const Node *last = node_statement(fork->pdata[fork->len - 1]);
    guint end = node_statement_span(last).end;
    return (Span){node_statement(fork->pdata[0])->span.begin, source_after_comments(last->file, end)};
}

const char *task_carry_reference(Region *region, const Decl *reference, GString *before, GString *inside)
{
    const char *pointer = region_name(region, "%s_address", reference->name);
    g_string_append_printf(before, "auto *%s = &%s;\n", pointer, reference->name);
    g_string_append_printf(inside, "auto &%s = *%s;\n", reference->name, pointer);
    return pointer;
}

static void declare(const Writing *writing, const Type *type, const char *name, const char *value)
{
    g_autofree char *declaration = type_declare(type, name);
    g_string_append_printf(writing->declarations, "%s%s;\n", declaration, value);
}

// Each call's result goes into a variable, which takes its place in the statement.
static void split_statement(const Writing *writing)
{
    const Node *statement = node_statement(writing->fork->pdata[0]);
    g_autoptr(Edits) results = edits_new();
    EACH (Node, call, writing->fork) {
        const char *name = region_name(writing->region, "part%u", call_index + 1);
        const Type *type = writing->recursion && call->type->kind == TYPE_DEPENDENT
                               ? writing->recursion->function->decl->type
                               : call->type;
        g_autofree char *text = code_quote(call->file, call->span, writing->edits);
        declare(writing, type, name, "");
        g_ptr_array_add(writing->strands, g_strdup_printf("%s = %s;", name, text));
        edits_replace(results, call->file, call->span, name);
    }
    g_autofree char *rest = code_quote_statement(statement, results);
    g_string_append_printf(writing->after, "%s\n", rest);
}

static bool is_shared_total(const Writing *writing, const Decl *total)
{
    const Storage *storage = total ? loop_find_storage(writing->region->site->loop, total->name) : NULL;
    return storage && storage->role == ROLE_REDUCTION;
}

// Terms are added to a total after the wait, in their original order.
static void add_statement(const Writing *writing, const Node *strand, guint index)
{
    const Decl *variable = strand_declares(strand), *total = strand_total(strand);
    if (variable) {
        const Node *value = node_last(node_child(strand, 0));
        Span span = {value->span.begin, source_after_comments(strand->file, node_statement_span(strand).end)};
        g_autofree char *text = code_quote(strand->file, span, writing->edits);
        declare(writing, variable->type, variable->name, "");
        g_ptr_array_add(writing->strands, g_strdup_printf("%s = %s", variable->name, text));
        return;
    }
    if (is_shared_total(writing, total)) {
        const char *part = region_name(writing->region, "%s%u", total->name, index + 1);
        g_autoptr(GPtrArray) uses = node_uses(strand, total);
        edits_replace(writing->edits, strand->file, ((const Node *)uses->pdata[0])->span, part);
        declare(writing, total->type, part, " = 0");
        g_string_append_printf(writing->after, "%s += %s;\n", total->name, part);
    }
    g_ptr_array_add(writing->strands, code_quote_statement(strand, writing->edits));
}

static bool ends_function(const Node *statement, const Node *function)
{
    for (; statement->parent != function; statement = statement->parent)
        if (statement->parent->kind == NODE_BLOCK ? statement != node_last(statement->parent)
                                                  : statement->parent->kind != NODE_IF)
            return false;
    return true;
}

// A compound literal, a temporary object or a block from alloca().
static bool is_unnamed_storage(const Node *node)
{
    return node->kind == NODE_LIST || node->kind == NODE_CONSTRUCT ||
           (node->kind == NODE_CALL && node->name && strstr(node->name, "alloca") && node->type->kind == TYPE_POINTER);
}

// Whether some variable's storage could be in use by a task when the function returns.
static bool frame_matters(const Node *function)
{
    g_autoptr(GPtrArray) nodes = node_descendants(function);
    EACH (Node, node, nodes) {
        if (is_unnamed_storage(node))
            return true;
        const Decl *variable = node->kind == NODE_NAME || node->kind == NODE_VARIABLE ? node->decl : NULL;
        if (!variable || variable->scope != SCOPE_LOCAL ||
            (variable->kind == DECL_PARAMETER && variable->type->reference))
            continue;
        TypeKind kind = variable->type->kind;
        bool scalar = kind == TYPE_INTEGER || kind == TYPE_FLOAT || kind == TYPE_POINTER ||
                      (kind == TYPE_ARRAY && variable->kind == DECL_PARAMETER);
        if (!scalar || variable->type->reference || (node->kind == NODE_NAME && node_lends(node)))
            return true;
    }
    EACH (Node, parameter, function->children) // a recursive call could bind it to a variable, or to a temporary
        if (parameter->kind == NODE_VARIABLE && parameter->type->reference && parameter->type->kind != TYPE_RECORD)
            return true;
    return false;
}

static bool passes_references_on(const Node *call, const Node *function)
{
    guint argument = 0;
    EACH (Node, parameter, function->children) {
        if (parameter->kind != NODE_VARIABLE)
            continue;
        const Node *given = node_child(call, ++argument);
        if (parameter->type->reference && (!given || !node_variable(given)))
            return false;
    }
    return true;
}

// When the calls are all that is left to do, nothing needs to wait for them but the end of the parallel region. A
// thread that waits there can run any task, while GCC's `taskwait` runs only those of the waiting task itself.
static bool may_leave_running(const Writing *writing)
{
    const Node *function = writing->recursion->function;
    g_autoptr(GPtrArray) calls = recursion_calls(function);
    EACH (Node, call, calls)
        if (!passes_references_on(call, function))
            return false;
    return function->decl->type->kind == TYPE_VOID && calls->len == writing->fork->len &&
           ends_function(writing->fork->pdata[writing->fork->len - 1], function) && !frame_matters(function);
}

// With one level left, the calls below are serial, and a task's `if` keeps them in order.
static const char *add_guards(const Writing *writing)
{
    const char *clause = "";
    EACH (Hazard, hazard, writing->region->site->loop->hazards) {
        if (!hazard->guard)
            continue;
        const char *depth = writing->recursion->depth;
        g_string_append_printf(writing->before, "// Ranges that overlap keep their order.\nif (!(%s))\n\t%s = 1;\n",
                               hazard->guard->condition, depth);
        g_autofree char *text = g_strdup_printf(" if(%s > 1)", depth);
        clause = g_intern_string(text);
    }
    return clause;
}

static char *write_tasks(const Writing *writing)
{
    bool waits = !may_leave_running(writing);
    const char *condition = add_guards(writing);
    g_autoptr(GString) references = g_string_new(NULL);
    EACH (Node, parameter, writing->recursion->function->children) {
        bool used = false;
        for (guint i = 0; parameter->kind == NODE_VARIABLE && i + 1 < writing->fork->len; i++)
            used |= node_mentions(writing->fork->pdata[i], parameter->decl);
        if (used && !waits && parameter->type->reference)
            task_carry_reference(writing->region, parameter->decl, writing->before, references);
    }
    GString *code = g_string_new(NULL);
    for (guint i = 0; i + 1 < writing->strands->len; i++) {
        g_autofree char *task =
            code_fill(references->len ? "#pragma omp task${clauses}${if}\n{\n\t${references}\n\t${strand}\n}\n"
                                      : "#pragma omp task${clauses}${if}\n${strand}\n",
                      "clauses", waits ? " default(shared)" : "", "if", condition, "references", references->str,
                      "strand", writing->strands->pdata[i], NULL);
        g_string_append(code, task);
    }
    g_string_append_printf(code, "%s\n%s", (const char *)writing->strands->pdata[writing->strands->len - 1],
                           waits ? "#pragma omp taskwait\n" : "");
    return g_string_free(code, FALSE);
}

static char *write_sections(const Writing *writing)
{
    g_autoptr(GString) sections = g_string_new(NULL);
    EACH (char, strand, writing->strands)
        g_string_append_printf(sections, "#pragma omp section\n%s\n", strand);
    return code_fill("#pragma omp parallel sections\n{\n\t${sections}\n}\n", "sections", sections->str, NULL);
}

// New variables get a block of their own where C89 needs one, unless the user's own declarations must stay in sight.
static void put_in_place(const Writing *writing, Edits *edits, const char *calls)
{
    const Node *first = node_statement(writing->fork->pdata[0]);
    const Node *last = node_statement(writing->fork->pdata[writing->fork->len - 1]);
    SourceFile *file = first->file;
    bool declares = false;
    EACH (Node, strand, writing->fork)
        declares |= node_statement(strand)->kind == NODE_DECLARATION;
    bool nests = !declares && writing->declarations->len && (file->c89 || first->parent->kind != NODE_BLOCK);
    g_autofree char *whole =
        g_strconcat(writing->declarations->str, writing->before->str, calls, writing->after->str, NULL);
    if (first == last && !declares) {
        code_replace(edits, first, whole, true);
        return;
    }
    g_autofree char *code = code_fill(nests ? "{\n\t${whole}\n}\n" : "${whole}\n", "whole", whole, NULL);
    g_autofree char *indentation = source_statement_indentation(first);
    g_autofree char *text = code_layout(file, indentation, code);
    edits_make_room(edits, first, false);
    g_strstrip(text);
    bool ends_line = source_starts_line(file, source_token_after(file, fork_span(writing->fork).end)->span.begin);
    g_autofree char *ended = g_strconcat(text, ends_line ? "" : file->newline, NULL);
    edits_replace(edits, file, fork_span(writing->fork), ended);
}

void fork_render(Region *region, const GPtrArray *fork, const Recursion *recursion)
{
    g_autoptr(GString) declarations = g_string_new(NULL), before = g_string_new(NULL), after = g_string_new(NULL);
    g_autoptr(GPtrArray) strands = strings_new();
    Writing writing = {region,       fork,   recursion, recursion ? recursion->inner : region->body,
                       declarations, before, after,     strands};
    if (fork_is_one_statement(fork))
        split_statement(&writing);
    else
        EACH (Node, strand, fork)
            add_statement(&writing, strand, strand_index);
    g_autofree char *calls = recursion ? write_tasks(&writing) : write_sections(&writing);
    rewrite_check(region->rewrite, region->body);
    put_in_place(&writing, recursion ? recursion->copy : region->rewrite->edits, calls);
}
