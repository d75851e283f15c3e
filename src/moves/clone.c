// Writes the clones of `specialize`: a check, the code with constants, and the original as the fallback.
// A clone may hold parallel loops or lie in one. Overlays let the loops' moves quote its text without knowing of it.
#include "moves/sequential_move.h"

#include "base/each.h"
#include "base/strings.h"
#include "moves/operands.h"

static const char template[] = "// The same code for the usual ${values}, so that the compiler can build ${them} in.\n"
                               "if (${check}) {\n"
                               "\t${fast}\n"
                               "} else {\n"
                               "\t${general}\n"
                               "}";

typedef struct {
    const Node *stretch;
    GArray *steps; // Step
    char *fast;    // code
} Clone;

static void clone_free(Clone *clone)
{
    g_array_unref(clone->steps);
    g_free(clone->fast);
    g_free(clone);
}

char *specialize_constant(const Node *use, const char *value)
{
    static const char *const suffixes[][2] = {{"int", ""},         {"unsigned int", "u"},
                                              {"long", "L"},       {"unsigned long", "UL"},
                                              {"long long", "LL"}, {"unsigned long long", "ULL"}};
    const Type *type = use->type;
    if (type->kind == TYPE_POINTER)
        return g_regex_match_simple("^[A-Za-z_]\\w*\\z", value, G_REGEX_RAW, 0) ? g_strdup(value) : NULL;
    gint64 number, lowest = type->size < 8 ? G_MININT32 : G_MININT64;
    if (!g_ascii_string_to_signed(value, 10, lowest + 1, G_MAXINT64, &number, NULL))
        return NULL;
    if (type->kind == TYPE_FLOAT)
        return number ? g_strdup_printf(number < 0 ? "(%s.0%s)" : "%s.0%s", value, type->size == 4 ? "f" : "") : NULL;
    if (type->is_bool && use->file->cxx)
        return g_strdup(number ? "true" : "false");
    // A narrow bit-field is promoted to int, whatever its type.
    if (use->decl->bit_field)
        return number >= 0 && type->size <= 4 && number <= G_MAXINT16 ? g_strdup(value) : NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (!g_str_equal(type->canonical, suffixes[i][0]))
            continue;
        if (type->is_unsigned)
            return g_strdup_printf("%" G_GUINT64_FORMAT "%s", (guint64)number, suffixes[i][1]);
        return g_strdup_printf(number < 0 ? "(%s%s)" : "%s%s", value, suffixes[i][1]);
    }
    if (!use->file->cxx && type->size < 4)
        return g_strdup_printf(number < 0 ? "(%s)" : "%s", value);
    g_autofree char *spellable = type_declare(type, "name");
    if (!spellable)
        return NULL;
    return g_strdup_printf(use->file->cxx ? "static_cast<%s>(%s)" : "((%s)%s)", type->spelling, value);
}

// Whether only the value of `use` is asked for, and a compiler would not complain of that constant there.
static bool takes_constant(const Node *use, const char *value)
{
    while (use->parent->kind == NODE_PAREN)
        use = use->parent;
    const Node *user = use->parent;
    if (user->overloaded || node_lends(use) || node_enclosing(use, NODE_SIZEOF))
        return false;
    if (use->type->kind == TYPE_POINTER)
        return user->kind == NODE_CALL || node_is(user, NODE_UNARY, "*") ||
               (user->kind == NODE_VARIABLE && !use->file->cxx);
    switch (user->kind) {
    case NODE_BINARY:
    case NODE_ASSIGN:
        if (use != node_last(user))
            return user->kind == NODE_BINARY;
        if (g_str_has_prefix(user->op, "<<") || g_str_has_prefix(user->op, ">>"))
            return g_ascii_string_to_unsigned(value, 10, 0, (guint64)MAX(user->type->size, 1) * 8 - 1, NULL, NULL);
        return !strchr("/%", user->op[0]) || !g_str_equal(value, "0");
    case NODE_VARIABLE: return user->initialized && use == node_last(user) && !user->type->reference;
    case NODE_CALL: return !use->file->cxx || !user->type->reference;
    case NODE_CAST: return !user->type->reference;
    case NODE_CONDITIONAL: return use == node_child(user, 0);
    case NODE_UNARY:
    case NODE_IF:
    case NODE_SWITCH: return true;
    default: return false;
    }
}

// The uses in the stretch of what the step's subject means at its start. A lambda may run later, or have a copy.
static GPtrArray *find_uses(const Node *stretch, Step step)
{
    g_autoptr(GPtrArray) nodes = node_descendants(stretch);
    GPtrArray *uses = g_ptr_array_new();
    EACH (Node, node, nodes) {
        const Decl *root = operand_text(node) == step.subject ? node_root(node) : NULL;
        if (root && !decl_inside(root, stretch) &&
            node_enclosing(node, NODE_LAMBDA) == node_enclosing(stretch, NODE_LAMBDA))
            g_ptr_array_add(uses, node);
    }
    return uses;
}

static void overlay_constants(const Clone *clone)
{
    for (guint i = 0; i < clone->steps->len; i++) {
        Step step = g_array_index(clone->steps, Step, i);
        g_autoptr(GPtrArray) uses = find_uses(clone->stretch, step);
        EACH (const Node, use, uses) {
            g_autofree char *constant = specialize_constant(use, step.argument);
            if (constant && !use->in_macro && takes_constant(use, step.argument))
                edits_overlay(use->file, use->span, constant);
        }
    }
}

// A function that is defined further down needs a declaration.
static void declare_callee(Rewrite *rewrite, const Node *stretch, const char *name)
{
    EACH (const Node, function, stretch->file->root->children) {
        if (function->kind != NODE_FUNCTION || !g_str_equal(function->name, name))
            continue;
        EACH (const Node, node, function->decl->nodes)
            if (node->file != stretch->file ? node->file->header : node->span.begin < stretch->span.begin)
                return;
        const Node *body = node_last(function);
        Span head = {function->span.begin, node_is(body, NODE_BLOCK, NULL) ? body->span.begin : function->span.end};
        g_autofree char *text = g_strchomp(source_text(function->file, head));
        g_autofree char *code = g_strconcat(text, ";\n", NULL);
        rewrite_helper(rewrite, stretch, code, code);
        return;
    }
}

static char *write_check(Rewrite *rewrite, const Clone *clone)
{
    g_autoptr(GPtrArray) tests = strings_new();
    for (guint i = 0; i < clone->steps->len; i++) {
        Step step = g_array_index(clone->steps, Step, i);
        g_autoptr(GPtrArray) uses = find_uses(clone->stretch, step);
        const Node *use = uses->len ? uses->pdata[0] : NULL;
        g_autofree char *constant = use ? specialize_constant(use, step.argument) : NULL;
        if (!constant) {
            rewrite_fail(rewrite, "the plan does not fit `%s` on line %u", step.subject, clone->stretch->where.line);
            continue;
        }
        if (use->type->kind == TYPE_POINTER)
            declare_callee(rewrite, clone->stretch, step.argument);
        operand_add_pointer_tests(use, clone->stretch, tests);
        g_ptr_array_add(tests, g_strdup_printf("%s == %s", step.subject, constant));
    }
    return g_strjoinv(" && ", (GStrv)strings_vector(tests));
}

// Takes the edits inside the stretch out of `edits`.
static char *quote(const Node *stretch, Edits *edits)
{
    g_autoptr(Edits) inside = edits_split(edits, stretch);
    return operand_is_body(stretch) ? code_quote_body(stretch, inside) : code_quote_statement(stretch, inside);
}

static void write_clone(Rewrite *rewrite, const Clone *clone, Edits *edits)
{
    const Node *stretch = clone->stretch;
    g_autofree char *check = write_check(rewrite, clone), *general = quote(stretch, edits);
    bool several = clone->steps->len > 1;
    g_autofree char *code = code_fill(template, "values", several ? "values" : "value", "them", several ? "them" : "it",
                                      "check", check, "fast", clone->fast, "general", general, NULL);
    if (!operand_is_body(stretch)) {
        code_replace(edits, stretch, code, false);
        return;
    }
    g_autofree char *outer = source_indentation(stretch->file, stretch->parent->span.begin);
    g_autofree char *inner = g_strconcat(outer, stretch->file->indent, NULL);
    g_autofree char *lines = code_layout(stretch->file, inner, code);
    g_autofree char *text = g_strconcat("{", stretch->file->newline, lines, outer, "}", NULL);
    edits_replace(edits, stretch->file, stretch->span, text);
}

static const Node *find_stretch(Sources *sources, Location where)
{
    const Node *function = sources_function(sources, where);
    g_autoptr(GPtrArray) nodes = function ? node_descendants(node_last(function)) : g_ptr_array_new();
    EACH (const Node, node, nodes)
        if (location_equal(node->where, where) && (operand_is_body(node) || node_statement(node) == node))
            return operand_stretch_is_free(sources, node) ? node : NULL;
    return NULL;
}

static GPtrArray *gather_clones(const Plan *plan, Rewrite *rewrite)
{
    GPtrArray *clones = g_ptr_array_new_with_free_func((GDestroyNotify)clone_free);
    for (guint i = 0; i < plan->program->len; i++) {
        ProgramStep step = plan_program_step(plan, i);
        if (!g_str_equal(step.step.move, sequential_specialize.name))
            continue;
        const Node *stretch = find_stretch(rewrite->context->sources, step.where);
        if (!stretch || !step.step.subject || !step.step.argument) {
            rewrite_fail(rewrite, "the plan specializes code on line %u that is not there", step.where.line);
            continue;
        }
        Clone *last = clones->len ? clones->pdata[clones->len - 1] : NULL;
        if (!last || last->stretch != stretch) {
            g_ptr_array_add(clones, last = g_new(Clone, 1));
            *last = (Clone){stretch, g_array_new(false, false, sizeof(Step)), NULL};
        }
        g_array_append_val(last->steps, step.step);
    }
    return clones;
}

static bool lies_in_parallel_loop(const Plan *plan, const Node *stretch)
{
    for (const Node *node = stretch->parent; node; node = node->parent)
        if (node_is_loop(node) && plan_find(plan, node->where))
            return true;
    return false;
}

// Leaves the clone as an overlay, for the parallel loop around it to quote.
static void overlay_clone(Rewrite *rewrite, const Clone *clone)
{
    g_autoptr(Edits) edits = edits_new();
    write_clone(rewrite, clone, edits);
    edits_overlay_statement(edits, clone->stretch);
}

void specialize_render(const Plan *plan, Rewrite *rewrite, void (*render_loops)(const Plan *plan, Rewrite *rewrite))
{
    g_autoptr(GPtrArray) clones = gather_clones(plan, rewrite);
    EACH (Clone, clone, clones) {
        g_autoptr(Rewrite) scratch = rewrite_new(rewrite->context);
        overlay_constants(clone);
        if (!lies_in_parallel_loop(plan, clone->stretch))
            render_loops(plan, scratch);
        clone->fast = quote(clone->stretch, scratch->edits);
        edits_clear_overlays(clone->stretch->file);
    }
    EACH (const Clone, clone, clones)
        if (lies_in_parallel_loop(plan, clone->stretch))
            overlay_clone(rewrite, clone);
    render_loops(plan, rewrite);
    EACH (const Clone, clone, clones)
        edits_clear_overlays(clone->stretch->file);
    EACH (const Clone, clone, clones)
        if (!lies_in_parallel_loop(plan, clone->stretch))
            write_clone(rewrite, clone, rewrite->edits);
}
