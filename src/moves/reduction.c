// One number that is only ever updated: each thread gathers its own, and OpenMP combines them.
#include "base/each.h"
#include "moves/variable.h"

static const struct {
    const char *clause, *noun;
} operators[] = {
    [REDUCE_ADD] = {"reduction(+)", "sum"},       [REDUCE_MULTIPLY] = {"reduction(*)", "product"},
    [REDUCE_AND] = {"reduction(&)", "and"},       [REDUCE_OR] = {"reduction(|)", "or"},
    [REDUCE_XOR] = {"reduction(^)", "xor"},       [REDUCE_MIN] = {"reduction(min)", "minimum"},
    [REDUCE_MAX] = {"reduction(max)", "maximum"}, [REDUCE_SET] = {NULL, "flag"},
};

static const char flag_template[] = "if (${name} == ${constant}) {\n"
                                    "\t#pragma omp critical\n"
                                    "\t${any} = ${name};\n"
                                    "}\n";

static bool has_follower(const Loop *loop, const Storage *leader)
{
    EACH (Storage, storage, loop->storage)
        if (storage->role == ROLE_FOLLOWER && storage->leader == leader)
            return true;
    return false;
}

static void propose_reduction(const Site *site, const Storage *storage, Choice *choice)
{
    if (storage->role != ROLE_REDUCTION || storage->op == REDUCE_NONE || has_follower(site->loop, storage))
        return;
    const Type *type = variable_type(site, storage);
    if (!type || type->kind == TYPE_RECORD || (storage->op == REDUCE_SET && !storage->constant))
        return;
    bool number = (storage->value == VALUE_INTEGER || storage->value == VALUE_FLOAT) && !type->is_enum;
    bool reorders = storage->value == VALUE_FLOAT && (storage->op == REDUCE_ADD || storage->op == REDUCE_MULTIPLY);
    if ((number || storage->op == REDUCE_SET) && !(reorders && site->context->reproducible))
        choice_add(choice, (Alternative){.step = step_make("reduction", storage->name, operators[storage->op].noun),
                                         .evidence = storage->evidence,
                                         .reorders = reorders});
}

static bool is_truth_value(const Node *value)
{
    value = node_unwrap(value);
    if (value->has_value)
        return value->value == 0 || value->value == 1;
    return value->type->is_bool || (!value->overloaded && (value->kind == NODE_BINARY || value->kind == NODE_UNARY) &&
                                    g_regex_match_simple("^(&&|\\|\\||[<>]=?|[!=]=|!)$", value->op, 0, 0));
}

// Whether the flag only ever holds 0 or 1, which is all that a logical reduction can give.
static bool holds_truth_values(const Site *site, const Storage *storage)
{
    const Decl *root = site_root(site, storage);
    const Node *function = node_enclosing(site->statement, NODE_FUNCTION);
    if (variable_type(site, storage)->is_bool)
        return true;
    if (storage->path->steps->len > 0 || root->kind != DECL_VARIABLE || root->scope != SCOPE_LOCAL || !function ||
        root->type->kind != TYPE_INTEGER || root->type->is_enum ||
        (root->node->initialized && !is_truth_value(node_last(root->node))))
        return false;
    g_autoptr(GPtrArray) uses = node_uses(function, root);
    EACH (Node, use, uses) {
        const Node *user = use->parent;
        if (node_lends(use) ||
            (node_is_written(use) && !(node_is(user, NODE_ASSIGN, "=") && is_truth_value(node_last(user)))))
            return false;
    }
    return true;
}

static void emit_flag(Region *region, const Storage *storage, const char *name)
{
    bool clears = g_str_equal(storage->constant, "0") || g_str_equal(storage->constant, "false");
    if (holds_truth_values(region->site, storage)) {
        region_clause(region, clears ? "reduction(&&)" : "reduction(||)", name);
        return;
    }
    const Type *type = variable_type(region->site, storage);
    const char *any = region_name(region, "overall_%s", name);
    // The constant comes from machine code, which knows neither the sign nor the type that the source gave it.
    g_autofree char *constant =
        clears || g_str_equal(storage->constant, "1") || type->kind == TYPE_DEPENDENT
            ? g_strdup(storage->constant)
            : g_strdup_printf("(%s)%s", region->site->file->cxx ? type->canonical : type->spelling, storage->constant);
    variable_initialize(region, storage);
    region_declare(region, PART_BEFORE, region_copy(region, type, any, name));
    region_clause(region, "firstprivate", name);
    region_add(region, PART_THREAD_END, code_fill(flag_template, "name", name, "constant", constant, "any", any, NULL));
    variable_settle(region, g_strdup_printf("%s = %s;\n", name, any));
}

static void emit_reduction(Region *region, const Storage *storage, const char *argument G_GNUC_UNUSED)
{
    const char *name = variable_for(region, storage);
    if (storage->op == REDUCE_SET)
        emit_flag(region, storage, name);
    else
        region_clause(region, operators[storage->op].clause, name);
}

const Move move_reduction = {
    .name = "reduction",
    .kind = MOVE_STORAGE,
    .summary = "${argument} `${subject}`",
    .propose = propose_reduction,
    .emit = emit_reduction,
};
