// The code for a loop that calls its own function, as in backtracking or a walk over a node's children. The statements
// that step from one iteration to the next stay in the loop, and the rest of the body becomes a task.
#include "base/each.h"
#include "base/strings.h"
#include "moves/tasks.h"

static const char LOOP[] = "${totals}\n"
                           "${header} {\n"
                           "\t${lead}\n"
                           "\t${pointers}\n"
                           "\t#pragma omp task default(shared)${copies}\n"
                           "\t{\n"
                           "\t\t${start}\n"
                           "\t\t${work}\n"
                           "\t\t${merge}\n"
                           "\t}\n"
                           "}\n"
                           "#pragma omp taskwait\n"
                           "${results}\n";

// How a task's copy of a total starts, and joins the whole. Without a start, it has the value from before the loop.
static const struct {
    const char *start, *merge;
} OPERATORS[] = {
    [REDUCE_ADD] = {"0", "#pragma omp atomic\n${all} += ${own};\n"},
    [REDUCE_MULTIPLY] = {"1", "#pragma omp atomic\n${all} *= ${own};\n"},
    [REDUCE_AND] = {NULL, "#pragma omp atomic\n${all} &= ${own};\n"},
    [REDUCE_OR] = {NULL, "#pragma omp atomic\n${all} |= ${own};\n"},
    [REDUCE_XOR] = {"0", "#pragma omp atomic\n${all} ^= ${own};\n"},
    [REDUCE_MIN] = {NULL, "#pragma omp critical\nif (${own} < ${all})\n\t${all} = ${own};\n"},
    [REDUCE_MAX] = {NULL, "#pragma omp critical\nif (${own} > ${all})\n\t${all} = ${own};\n"},
    [REDUCE_SET] = {NULL, "#pragma omp critical\nif (${own} == ${constant})\n\t${all} = ${own};\n"},
};

static GPtrArray *body_statements(const Site *site)
{
    GPtrArray *statements = g_ptr_array_new();
    if (site->body->kind == NODE_BLOCK)
        g_ptr_array_extend(statements, site->body->children, NULL, NULL);
    else
        g_ptr_array_add(statements, site->body);
    return statements;
}

static bool is_scalar(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT || type->kind == TYPE_POINTER;
}

// The storage as a plain local variable that the text names, or NULL.
static const Decl *variable_of(const Site *site, const Storage *storage)
{
    const Decl *root = site_clause_reaches(site, storage) ? site_root(site, storage) : NULL;
    return root && root->scope == SCOPE_LOCAL && !root->type->reference && is_scalar(root->type) ? root : NULL;
}

static bool may_change(const Node *scope, const Decl *variable)
{
    g_autoptr(GPtrArray) uses = node_uses(scope, variable);
    EACH (Node, use, uses)
        if (node_is_written(use) || node_lends(use))
            return true;
    return false;
}

// Whether the variable leads from one iteration to the next. Scratch does if the step reads it, as in `p = next`.
static bool is_cursor(const Site *site, const Storage *storage)
{
    if (storage->role != ROLE_REDUCTION && storage->role != ROLE_SCRATCH)
        return storage->role == ROLE_COUNTER || storage->role == ROLE_CARRIED;
    EACH (Node, part, site->statement->children)
        if (part != site->body && variable_of(site, storage) && node_mentions(part, variable_of(site, storage)))
            return true;
    return false;
}

// How many of the body's statements stay in the loop.
static guint count_lead(const Site *site, const GPtrArray *statements)
{
    guint lead = 0;
    EACH (Storage, storage, site->loop->storage) {
        const Decl *cursor = is_cursor(site, storage) ? site_root(site, storage) : NULL;
        EACH (Node, statement, statements)
            if (cursor && may_change(statement, cursor))
                lead = MAX(lead, statement_index + 1);
    }
    return lead;
}

bool spawning_answers(const Site *site, const Storage *storage)
{
    const Decl *variable = variable_of(site, storage);
    switch (storage->role) {
    case ROLE_DISJOINT: return storage->evidence == EVIDENCE_PROVEN || site->assumed;
    case ROLE_SCRATCH: return variable && !storage->live_out && storage->evidence == EVIDENCE_PROVEN;
    case ROLE_REDUCTION:
        return variable && (storage->value == VALUE_INTEGER || storage->op >= REDUCE_MIN ||
                            !(site->context->exact || site->context->reproducible));
    case ROLE_COUNTER:
    case ROLE_CARRIED: // a range-for has an iterator of its own
        return variable || (site->statement->kind == NODE_RANGE_FOR && !storage->in_callee && !storage->aliased &&
                            (storage->path->kind == ROOT_LOCAL || storage->path->kind == ROOT_UNKNOWN) &&
                            path_in_place(storage->path) && !site_root(site, storage));
    default: return false;
    }
}

// The first statements must leave nothing behind that a task could not take a copy of.
static const char *fault_of_lead(const Site *site, const Node *statement)
{
    if (node_recursion(statement))
        return "how the loop goes on is settled only after a recursive call";
    EACH (Storage, storage, site->loop->storage)
        if (storage->role == ROLE_REDUCTION && !is_cursor(site, storage) && variable_of(site, storage) &&
            node_mentions(statement, variable_of(site, storage)))
            return "a total is updated among the statements that step the loop";
    g_autoptr(GPtrArray) nodes = node_descendants(statement);
    EACH (Node, node, nodes)
        if (node->kind == NODE_VARIABLE && (!is_scalar(node->type) || node->type->reference))
            return "an array, object or reference is declared among the statements that step the loop";
    return NULL;
}

// A task runs on while the loop takes its next step, which the facts count as part of the same iteration.
static bool step_reads_results(const Site *site)
{
    bool writes = false, reads = false;
    EACH (Storage, storage, site->loop->storage)
        writes |= storage->role == ROLE_DISJOINT;
    g_autoptr(GPtrArray) nodes =
        site->statement->kind == NODE_FOR ? node_descendants(node_child(site->statement, 2)) : g_ptr_array_new();
    EACH (Node, node, nodes)
        reads |= node->kind == NODE_MEMBER || node->kind == NODE_INDEX || node->kind == NODE_CALL ||
                 node_is(node, NODE_UNARY, "*") || (node_variable(node) && node_variable(node)->scope != SCOPE_LOCAL);
    return writes && reads;
}

// The variables that the loop sets and its tasks name. Each task has its own copy.
static GPtrArray *copied_variables(const Site *site, const GPtrArray *statements, guint lead)
{
    GPtrArray *variables = g_ptr_array_new();
    for (guint i = lead; i < statements->len; i++) {
        g_autoptr(GPtrArray) nodes = node_descendants(statements->pdata[i]);
        EACH (Node, node, nodes) {
            Decl *variable = node->kind == NODE_NAME ? node_variable(node) : NULL;
            if (!variable || variable->scope != SCOPE_LOCAL || list_has(variables, variable))
                continue;
            bool copied = decl_inside(variable, site->statement) &&
                          variable->node->span.begin < ((const Node *)statements->pdata[lead])->span.begin;
            EACH (Storage, storage, site->loop->storage)
                copied |= storage->role != ROLE_DISJOINT && variable_of(site, storage) == variable;
            if (copied)
                g_ptr_array_add(variables, variable);
        }
    }
    return variables;
}

// A pointer to such a variable would lead to the loop's own, not to the task's copy.
static bool lends_early(const Site *site, const GPtrArray *statements, guint lead)
{
    for (guint i = 0; i < lead; i++) {
        g_autoptr(GPtrArray) nodes = node_descendants(statements->pdata[i]);
        EACH (Node, node, nodes)
            if (node->kind == NODE_NAME && node_variable(node) && decl_inside(node_variable(node), site->statement) &&
                node_is(node->parent, NODE_UNARY, "&"))
                return true;
    }
    return false;
}

static const char *fault_of_syntax(const Site *site)
{
    g_autoptr(GPtrArray) jumps = node_loop_jumps(site->statement), statements = body_statements(site);
    EACH (Node, jump, jumps)
        if (jump->kind != NODE_CONTINUE || jump->in_macro)
            return "it can end early";
    if (site->loop->exits->len && !site->assumed)
        return "it can end early";
    if (site->statement->kind == NODE_DO || site->body->in_macro || step_reads_results(site))
        return "it has no header that can run ahead of its body";
    guint lead = count_lead(site, statements);
    for (guint i = 0; i < lead; i++)
        if (fault_of_lead(site, statements->pdata[i]))
            return fault_of_lead(site, statements->pdata[i]);
    return lends_early(site, statements, lead) ? "it takes the address of a variable that a task would copy" : NULL;
}

bool spawning_is_possible(const Site *site)
{
    EACH (Storage, storage, site->loop->storage) {
        bool is_variable = variable_of(site, storage) != NULL;
        if (spawning_answers(site, storage) || (storage->role == ROLE_REDUCTION && !is_variable))
            continue;
        site_refuse(site, storage->name, "pass each call a copy of its own, and return its result",
                    "the recursive calls cannot be tasks, because they share `%s`", storage->name);
        return false;
    }
    const char *fault = fault_of_syntax(site);
    if (fault)
        site_refuse(site, NULL, "step the loop first, and make the recursive call last",
                    "the loop's recursive calls cannot be tasks, because %s", fault);
    return !fault;
}

static char *quote_statements(const Recursion *recursion, const GPtrArray *statements, guint begin, guint end)
{
    if (begin == end)
        return g_strdup("");
    const Node *first = statements->pdata[begin], *last = statements->pdata[end - 1];
    Span span = {first->span.begin, source_after_comments(last->file, node_statement_span(last).end)};
    return code_quote(first->file, span, recursion->inner);
}

// The parts of the LOOP template that a total adds to.
typedef struct {
    GString *totals, *start, *merge, *results;
} TotalCode;

static void add_total(const Recursion *recursion, const Storage *storage, TotalCode code)
{
    const Decl *own = variable_of(recursion->region->site, storage);
    const char *all = region_name(recursion->region, "%s_all", own->name);
    g_autofree char *declaration = type_declare(own->type, all);
    g_autofree char *merge =
        code_fill(OPERATORS[storage->op].merge, "all", all, "own", own->name, "constant", storage->constant, NULL);
    g_string_append_printf(code.totals, "%s = %s;\n", declaration, own->name);
    if (OPERATORS[storage->op].start)
        g_string_append_printf(code.start, "%s = %s;\n", own->name, OPERATORS[storage->op].start);
    g_string_append(code.merge, merge);
    g_string_append_printf(code.results, "%s = %s;\n", own->name, all);
}

// `continue` must not leave the task, and declarations must not follow its first statements in C89.
static char *write_work(const Recursion *recursion, const GPtrArray *statements, guint lead)
{
    const Site *site = recursion->region->site;
    g_autoptr(GPtrArray) jumps = node_loop_jumps(site->statement);
    g_autofree char *work = quote_statements(recursion, statements, lead, statements->len);
    bool nests = site->file->c89 && ((const Node *)statements->pdata[lead])->kind == NODE_DECLARATION;
    return code_fill(jumps->len ? "do {\n\t${work}\n} while (0);\n"
                     : nests    ? "{\n\t${work}\n}\n"
                                : "${work}\n",
                     "work", work, NULL);
}

void spawning_render(const Recursion *recursion)
{
    const Site *site = recursion->region->site;
    g_autoptr(GPtrArray) statements = body_statements(site);
    guint lead = count_lead(site, statements);
    g_autoptr(GString) totals = g_string_new(NULL), start = g_string_new(NULL), merge = g_string_new(NULL),
                       results = g_string_new(NULL), pointers = g_string_new(NULL), copies = g_string_new(NULL);
    g_autoptr(GPtrArray) variables = copied_variables(site, statements, lead);
    EACH (Decl, variable, variables) {
        const char *name = variable->type->reference
                               ? task_carry_reference(recursion->region, variable, pointers, start)
                               : variable->name;
        g_string_append_printf(copies, "%s%s%s", variable_index ? ", " : " firstprivate(", name,
                               variable_index + 1 == variables->len ? ")" : "");
    }
    EACH (Storage, storage, site->loop->storage)
        if (storage->role == ROLE_REDUCTION && !is_cursor(site, storage) && spawning_answers(site, storage))
            add_total(recursion, storage, (TotalCode){totals, start, merge, results});
    Span span = {site->statement->span.begin, source_token_before(site->file, site->body->span.begin)->span.end};
    g_autofree char *header = code_quote(site->file, span, recursion->inner);
    g_autofree char *first = quote_statements(recursion, statements, 0, lead),
                    *work = write_work(recursion, statements, lead);
    g_autofree char *code =
        code_fill(LOOP, "totals", totals->str, "header", header, "lead", first, "pointers", pointers->str, "copies",
                  copies->str, "start", start->str, "work", work, "merge", merge->str, "results", results->str, NULL);
    code_replace(recursion->copy, site->statement, code, true);
}
