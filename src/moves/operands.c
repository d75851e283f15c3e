#include "moves/operands.h"

#include "base/each.h"
#include "base/strings.h"
#include "model/overview.h"

// More than this would not be reviewed twice.
#define LONGEST_STRETCH_LINES 120
// Below this, the loops do not show where the time goes: the program recurses.
#define LEAST_LOOP_SHARE 0.7

static bool is_constexpr(const Node *function)
{
    for (const Token *token = source_token_after(function->file, function->span.begin);
         token && token->span.end <= function->anchor; token = source_token_after(function->file, token->span.end))
        if (source_token_is(function->file, token, "constexpr") || source_token_is(function->file, token, "consteval"))
            return true;
    return false;
}

static void add_function(GPtrArray *functions, const Node *function)
{
    const Node *body = function ? node_last(function) : NULL;
    if (node_is(body, NODE_BLOCK, NULL) && !body->in_macro && !function->in_macro && !function->file->error &&
        !is_constexpr(function) && !g_ptr_array_find(functions, function, NULL))
        g_ptr_array_add(functions, (gpointer)function);
}

static void add_callees(Sources *sources, GPtrArray *functions, const Node *code)
{
    g_autoptr(GPtrArray) nodes = node_descendants(code);
    EACH (const Node, node, nodes)
        if (node->decl && node->decl->kind == DECL_FUNCTION && node->kind != NODE_FUNCTION && node->decl->node)
            add_function(functions, sources_definition(sources, node->decl));
}

static const Node *find_main(Sources *sources)
{
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    EACH (const SourceFile, file, files)
        EACH (const Node, node, file->root->children)
            if (node->kind == NODE_FUNCTION && node->decl->node == node && g_str_equal(node->name, "main"))
                return node;
    return NULL;
}

GPtrArray *operands_hot_functions(const MoveContext *context)
{
    GPtrArray *functions = g_ptr_array_new();
    if (loops_share(context->loops) < LEAST_LOOP_SHARE)
        add_function(functions, find_main(context->sources));
    EACH (const Loop, loop, context->loops) {
        const Node *statement =
            loop->share >= LOOP_HOT_SHARE ? sources_loop(context->sources, loop->where, NULL) : NULL;
        if (statement)
            add_callees(context->sources, functions, statement);
        if (loop->share >= LOOP_HOT_SHARE)
            EACH (const Frame, callee, loop->callees)
                add_function(functions, sources_function(context->sources, callee->where));
    }
    EACH (const Node, function, functions)
        add_callees(context->sources, functions, function);
    EACH (const Loop, loop, context->loops)
        if (loop->share >= LOOP_HOT_SHARE)
            add_function(functions, sources_function(context->sources, loop->where));
    return functions;
}

static const Node *base_of(const Node *node)
{
    return node->kind == NODE_MEMBER ? node_unwrap(node_child(node, 0)) : NULL;
}

const char *operand_text(const Node *node)
{
    if (node->kind == NODE_THIS)
        return g_intern_string("this");
    if ((node->kind != NODE_NAME && node->kind != NODE_MEMBER) || !node->decl || node->decl->kind > DECL_FIELD ||
        !*node->name || node->has_value)
        return NULL;
    const Node *base = base_of(node);
    if (!base || base->implicit) {
        // In C++ a name may be qualified, which only its own text shows.
        bool qualifiable = node->file->cxx && node->decl->scope == SCOPE_GLOBAL;
        g_autofree char *text = qualifiable ? node_text(node) : g_strdup(node->name);
        return (qualifiable && node->in_macro) || strpbrk(text, "\n\t") ? NULL : g_intern_string(text);
    }
    bool plain = base->kind == NODE_THIS || (base->type->kind == TYPE_POINTER) == g_str_equal(node->op, "->");
    const char *start = plain ? operand_text(base) : NULL;
    g_autofree char *text = start ? g_strconcat(start, node->op, node->name, NULL) : NULL;
    return g_intern_string(text);
}

static bool is_callee(const Node *node)
{
    return node->parent->kind == NODE_CALL && node_child(node->parent, 0) == node;
}

static bool is_fixed(const Node *node)
{
    return node->has_value || node->kind == NODE_LITERAL;
}

static bool is_condition(const Node *node)
{
    const Node *user = node->parent;
    return node == node_child(user, user->kind == NODE_FOR || user->kind == NODE_DO) &&
           (user->kind == NODE_IF || user->kind == NODE_SWITCH || user->kind == NODE_CONDITIONAL ||
            (node_is_loop(user) && user->kind != NODE_RANGE_FOR));
}

// OPERAND_ROLES if it has none. An expression that would be constant along with it passes its role on.
static OperandRole role_of(const Node *node)
{
    const Node *user = node->parent;
    if (is_callee(node))
        return OPERAND_CALLEE;
    if (user->kind == NODE_CALL && node == node_child(user, 2) && user->decl && !user->decl->node &&
        (g_str_equal(user->name, "pow") || g_str_equal(user->name, "powf")))
        return OPERAND_EXPONENT;
    if (is_condition(node))
        return node_is_loop(user) ? OPERAND_BOUND : OPERAND_FLAG;
    if (user->kind == NODE_PAREN || user->kind == NODE_CAST || node_is(user, NODE_UNARY, "-") ||
        node_is(user, NODE_UNARY, "!") || node_is(user, NODE_UNARY, "*"))
        return role_of(user);
    if (user->kind == NODE_VARIABLE && user->parent->parent->kind == NODE_FOR &&
        node_child(user->parent->parent, 0) == user->parent)
        return OPERAND_BOUND;
    if ((user->kind != NODE_BINARY && user->kind != NODE_ASSIGN) || user->overloaded)
        return OPERAND_ROLES;
    bool right = node == node_last(user), whole = user->type->kind == TYPE_INTEGER;
    if (user->kind == NODE_ASSIGN && user->parent->kind == NODE_FOR && node_last(user->parent) != user)
        return right ? OPERAND_BOUND : OPERAND_ROLES;
    if (right && whole && strchr("/%", user->op[0]))
        return OPERAND_DIVISOR;
    if (g_str_equal(user->op, "&&") || g_str_equal(user->op, "||"))
        return OPERAND_FLAG;
    OperandRole outer = user->kind == NODE_BINARY ? role_of(user) : OPERAND_ROLES;
    if (outer == OPERAND_BOUND || (outer != OPERAND_ROLES && is_fixed(node_child(user, !right))))
        return outer;
    bool shifts = right && (g_str_has_prefix(user->op, "<<") || g_str_has_prefix(user->op, ">>"));
    return whole && (shifts || user->op[0] == '*') ? OPERAND_FACTOR : OPERAND_ROLES;
}

static bool holds_directive(const Node *node)
{
    for (const Token *token = source_token_after(node->file, node->span.begin);
         token && token->span.begin < node->span.end; token = source_token_after(node->file, token->span.end))
        if (token->kind == TOKEN_DIRECTIVE && !source_directive_is(node->file, token, "pragma\\s+(?!omp)"))
            return true;
    return false;
}

bool operand_is_body(const Node *stretch)
{
    return stretch->kind == NODE_BLOCK && stretch->parent->kind == NODE_FUNCTION;
}

bool operand_stretch_is_free(Sources *sources, const Node *stretch)
{
    const SourceFile *file = stretch->file;
    if (node_is_loop(stretch) ? sources_loop(sources, stretch->where, NULL) != stretch
                              : stretch->in_macro || holds_directive(stretch))
        return false;
    if (source_directive_is(file, source_token_before(file, stretch->span.begin), "pragma"))
        return false;
    for (const Node *outer = stretch->parent; outer; outer = outer->parent)
        if (outer->in_macro)
            return false;
    g_autoptr(GPtrArray) nodes = node_descendants(stretch);
    EACH (const Node, node, nodes)
        if (node->kind == NODE_LABEL || (node->kind == NODE_VARIABLE && node->decl->scope == SCOPE_STATIC) ||
            (node->kind == NODE_CASE && !node_inside(node_enclosing(node, NODE_SWITCH), stretch)))
            return false;
    return true;
}

static bool is_invariant(Effects *effects, const Node *use, const Node *stretch)
{
    for (const Node *step = use; step && step->kind != NODE_THIS; step = base_of(step)) {
        // The field that is read from a record speaks for the record.
        bool container = step != use && step->type->kind == TYPE_RECORD;
        if (decl_inside(step->decl, stretch) || step->type->is_volatile ||
            (!container && effects_may_change(effects, stretch, step->decl)))
            return false;
    }
    return true;
}

static const Node *stretch_of(const MoveContext *context, Effects *effects, const Node *use)
{
    const Node *stretch = NULL;
    for (const Node *node = use->parent; node->kind != NODE_FUNCTION && node->kind != NODE_LAMBDA;
         node = node->parent) {
        // A function's body is for what stands outside its loops.
        if (!node_is_loop(node) && (!operand_is_body(node) || stretch))
            continue;
        if (source_location(node->file, node->span.end).line - node->where.line > LONGEST_STRETCH_LINES ||
            !is_invariant(effects, use, node))
            break;
        if (operand_stretch_is_free(context->sources, node))
            stretch = node;
    }
    const Node *own = node_statement(use);
    bool simple = (own->kind == NODE_RETURN || node_is_expression(own)) && !node_is_expression(own->parent->parent);
    return !stretch && simple && is_invariant(effects, use, own) && operand_stretch_is_free(context->sources, own)
               ? own
               : stretch;
}

static bool has_usable_type(const Node *node)
{
    const Type *type = node->type;
    if (type->kind == TYPE_FLOAT)
        return type->size <= 8;
    return type->kind == TYPE_INTEGER ? type->size > 0 && type->size <= 8
                                      : type->kind == TYPE_POINTER && type->element->kind == TYPE_FUNCTION;
}

static void add_operand(GPtrArray *operands, Operand operand, const Node *effect)
{
    operand.effect = effect;
    operand.role = role_of(effect);
    bool suits = operand.use->type->kind == TYPE_FLOAT
                     ? operand.role == OPERAND_EXPONENT
                     : (operand.role == OPERAND_CALLEE) == (effect->type->kind == TYPE_POINTER);
    if (operand.role != OPERAND_ROLES && suits)
        g_ptr_array_add(operands, g_memdup2(&operand, sizeof operand));
}

GPtrArray *operands_find(const MoveContext *context, Effects *effects, const Node *function)
{
    GPtrArray *operands = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) nodes = node_descendants(node_last(function));
    EACH (const Node, use, nodes) {
        const Node *user = use->parent;
        bool copied = user->kind == NODE_VARIABLE && user->initialized && !node_changes(function, user->decl);
        Operand operand = {.use = use, .text = has_usable_type(use) ? operand_text(use) : NULL};
        if (!operand.text || (!copied && role_of(use) == OPERAND_ROLES) ||
            !(operand.stretch = stretch_of(context, effects, use)) || !operand_evidence(effects, use, operand.stretch))
            continue;
        add_operand(operands, operand, use);
        g_autoptr(GPtrArray) copies = copied ? node_uses(operand.stretch, user->decl) : g_ptr_array_new();
        EACH (const Node, copy, copies)
            add_operand(operands, operand, copy);
    }
    return operands;
}

// Whether `code` always evaluates `step`, or a field that it leads to.
static bool evaluates(const Node *code, const Node *step, bool followed)
{
    g_autoptr(GPtrArray) nodes = node_descendants(code);
    EACH (const Node, node, nodes)
        if (node->decl == step->decl && operand_text(node) == operand_text(step) &&
            (!followed || node->parent->kind == NODE_MEMBER) && node_unconditional(node, code))
            return true;
    return false;
}

// Whether the program itself evaluates `step` whenever it gets to `stretch`: in the loop's condition, in the body's
// first statement, or, if it cannot have changed since, earlier in the function.
static bool is_met(const Node *step, const Node *stretch, bool followed)
{
    const Node *first = node_is_expression(stretch) ? stretch
                        : stretch->kind == NODE_DO  ? NULL
                                                    : node_child(stretch, stretch->kind == NODE_FOR);
    if (first && stretch->kind != NODE_RANGE_FOR && evaluates(first, step, followed))
        return true;
    if (followed && (step->decl->scope != SCOPE_LOCAL || node_changes(node_enclosing(step, NODE_FUNCTION), step->decl)))
        return false;
    for (const Node *node = stretch; node->parent->kind != NODE_FUNCTION; node = node->parent)
        for (guint i = 0; node->parent->kind == NODE_BLOCK && node_child(node->parent, i) != node; i++)
            if (evaluates(node_child(node->parent, i), step, followed))
                return true;
    return false;
}

static bool may_be_null(const Node *step, const Node *stretch)
{
    return step->kind != NODE_THIS && step->type->kind == TYPE_POINTER && !is_met(step, stretch, true);
}

void operand_add_pointer_tests(const Node *use, const Node *stretch, GPtrArray *tests)
{
    const Node *base = base_of(use);
    if (!base)
        return;
    operand_add_pointer_tests(base, stretch, tests);
    if (may_be_null(base, stretch) && !strings_contain(tests, operand_text(base)))
        strings_add(tests, operand_text(base));
}

Evidence operand_evidence(const Effects *effects, const Node *use, const Node *stretch)
{
    Evidence evidence = EVIDENCE_GUARDED;
    for (const Node *step = use; step && step->kind != NODE_THIS; step = base_of(step)) {
        const Decl *decl = step->decl;
        bool unset = decl->kind == DECL_VARIABLE && decl->scope == SCOPE_LOCAL && !decl->node->initialized &&
                     !is_met(step, stretch, false);
        bool stale = step != use && may_be_null(step, stretch) &&
                     (decl->scope != SCOPE_LOCAL || effects_steps_over(effects, step->type->element));
        if (unset && step != use)
            return EVIDENCE_NONE;
        if (unset || stale)
            evidence = EVIDENCE_TESTED;
    }
    return evidence;
}

const Decl *operand_callee(const Effects *effects, const char *name)
{
    const Decl *found = NULL;
    EACH (const Node, node, effects_function_addresses(effects)) {
        const Decl *decl = node->decl;
        if (!g_str_equal(decl->name, name))
            continue;
        bool nameable = decl->node ? decl->node->parent->kind == NODE_FILE && !decl->owner &&
                                         !g_str_has_prefix(decl->node->file->text + decl->node->span.begin, "template")
                                   : !node->file->cxx;
        if (!nameable || (found && found != decl))
            return NULL;
        found = decl;
    }
    return found;
}
