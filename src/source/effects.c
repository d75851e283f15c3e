#include "source/effects.h"

#include "base/each.h"
#include "source/calls.h"
#include "source/writers.h"

struct Effects {
    WriterIndex *writers;
    GPtrArray *addresses; // Node
    GPtrArray *implicit;  // Node: function definitions and lambdas that can run without a call that names them
    GHashTable *stepped;  // set of canonical spellings
    GHashTable *reaches;  // Node -> Reach
    GRegex *synchronizing;
};

// What running a statement may do.
typedef struct {
    GHashTable *roots; // set of Node: the statement, and the functions that may run
    bool opaque;       // it calls code that is not seen, or not known by name
    bool stores;       // it writes through a pointer or a reference
    bool foreign;      // it calls a function that the project declares and another language or a library defines
    bool anything;     // it meets other threads, so the effects of any code can show
} Reach;

static void reach_free(Reach *reach)
{
    g_hash_table_unref(reach->roots);
    g_free(reach);
}

static bool names_function_uncalled(const Node *node)
{
    if (node->kind != NODE_NAME || !node->decl || node->decl->kind != DECL_FUNCTION)
        return false;
    const Node *user = node_user(node);
    return user->kind != NODE_CALL || !node_inside(node, node_child(user, 0));
}

static bool runs_unnamed(const Node *node)
{
    if (node->kind == NODE_LAMBDA)
        return true;
    // A field's initializer.
    if (node->kind == NODE_VARIABLE)
        return node->decl->kind == DECL_FIELD && node->children->len;
    return node->kind == NODE_FUNCTION && node->decl->node == node && node->file->cxx &&
           (node->decl->is_virtual || g_regex_match_simple("^(~|operator\\b|(begin|end|swap)$)", node->name, 0, 0) ||
            (node->decl->owner && g_str_has_suffix(node->decl->owner, node->name)));
}

static void note_stepping(Effects *effects, const Node *node)
{
    const Node *user = node->parent ? node_user(node) : NULL;
    if (!user || !node->type->element)
        return;
    bool steps = user->kind == NODE_INDEX
                     ? node_is(node_user(user), NODE_UNARY, "&")
                     : user->op && user->kind != NODE_MEMBER && user->op[0] && strchr("+-", user->op[0]);
    if (steps)
        g_hash_table_add(effects->stepped, (gpointer)node->type->element->canonical);
}

Effects *effects_new(Sources *sources)
{
    g_autoptr(GPtrArray) files = sources_all_files(sources), nodes = g_ptr_array_new();
    EACH (SourceFile, file, files)
        g_ptr_array_extend_and_steal(nodes, node_descendants(file->root));
    Effects *effects = g_new(Effects, 1);
    *effects = (Effects){
        .writers = writer_index_new(nodes),
        .addresses = g_ptr_array_new(),
        .implicit = g_ptr_array_new(),
        .stepped = g_hash_table_new(NULL, NULL),
        .reaches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)reach_free),
        .synchronizing = g_regex_new("^(pthread|thrd|mtx|cnd|sem|omp|_*(c11_)?atomic|__sync)_|lock|wait|context|"
                                     "^(join|load|get|exchange|compare_exchange\\w+|fetch_\\w+)$",
                                     G_REGEX_RAW, 0, NULL),
    };
    EACH (Node, node, nodes) {
        if (runs_unnamed(node))
            g_ptr_array_add(effects->implicit, node);
        if (names_function_uncalled(node)) {
            g_ptr_array_add(effects->addresses, node);
            if (node->decl->defined)
                g_ptr_array_add(effects->implicit, node->decl->node);
        }
        note_stepping(effects, node);
    }
    return effects;
}

void effects_free(Effects *effects)
{
    writer_index_free(effects->writers);
    g_ptr_array_unref(effects->addresses);
    g_ptr_array_unref(effects->implicit);
    g_hash_table_unref(effects->stepped);
    g_hash_table_unref(effects->reaches);
    g_regex_unref(effects->synchronizing);
    g_free(effects);
}

bool effects_steps_over(const Effects *effects, const Type *type)
{
    return g_hash_table_contains(effects->stepped, type->canonical);
}

const GPtrArray *effects_function_addresses(const Effects *effects)
{
    return effects->addresses;
}

// Whether the lvalue lies inside a variable that it names.
static bool is_direct(const Node *lvalue)
{
    const Node *node = node_unwrap(lvalue);
    if (node->kind == NODE_NAME)
        return node->decl && node->decl->kind != DECL_OTHER && !node->decl->type->reference;
    const Node *base = node_child(node, 0);
    bool inside = (node_is(node, NODE_MEMBER, ".") && node->decl && !node->decl->type->reference) ||
                  (node->kind == NODE_INDEX && base->type->kind == TYPE_ARRAY &&
                   !(node_variable(base) && node_variable(base)->kind == DECL_PARAMETER));
    return inside && is_direct(base);
}

static bool runs_unseen(const Node *node)
{
    if (node->kind == NODE_NEW || node->kind == NODE_DELETE || (node->kind == NODE_OTHER && !node_is_expression(node)))
        return true;
    if (node->hides_call)
        return true;
    // An atomic operation, for one.
    if (node->kind == NODE_OTHER && node->children->len && node_child(node, 0)->type->kind == TYPE_POINTER)
        return true;
    if (node->kind == NODE_VARIABLE || node->kind == NODE_LIST || node_is_call(node))
        if (node->type->kind == TYPE_RECORD && !node->type->plain && !node->type->reference && !node->overloaded)
            return true;
    return node_is_call(node) && !call_is_own(node) && !(call_is_library(node) && call_is_harmless(node));
}

static void add_to_reach(const Effects *effects, Reach *reach, const Node *root)
{
    if (!g_hash_table_add(reach->roots, (gpointer)root))
        return;
    g_autoptr(GPtrArray) nodes = node_descendants(root);
    EACH (const Node, node, nodes) {
        if (node != root && node_is_expression(node) && node_is_written(node))
            reach->stores |= !is_direct(node);
        // Default arguments may stand in any declaration.
        if (node_is_call(node) && node->decl)
            EACH (const Node, declaration, node->decl->nodes)
                add_to_reach(effects, reach, declaration);
        if (node->attributed && node->decl->kind == DECL_VARIABLE)
            reach->anything = reach->stores = true;
        if (!runs_unseen(node))
            continue;
        reach->opaque = true;
        reach->foreign |= call_is_library(node) && node->decl->node;
        // A call that depends on a template's parameter could be of any function with that name.
        reach->anything |= node_is_call(node) && node->name &&
                           (g_regex_match(effects->synchronizing, node->name, 0, NULL) ||
                            (!node->decl && node->type->kind == TYPE_DEPENDENT));
    }
}

static const Reach *reach_of(Effects *effects, const Node *statement)
{
    Reach *reach = g_hash_table_lookup(effects->reaches, statement);
    if (reach)
        return reach;
    reach = g_new0(Reach, 1);
    reach->roots = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(effects->reaches, (gpointer)statement, reach);
    add_to_reach(effects, reach, statement);
    if (reach->opaque)
        EACH (const Node, function, effects->implicit)
            add_to_reach(effects, reach, function);
    return reach;
}

static bool is_reached(const Reach *reach, const Node *node)
{
    while (node && !g_hash_table_contains(reach->roots, node))
        node = node->parent;
    return node || reach->anything;
}

bool effects_may_change(Effects *effects, const Node *statement, const Decl *decl)
{
    // A reference can stand for a variable that the statement writes by its own name.
    if (!decl->defined || decl->type->is_volatile || decl->type->reference)
        return true;
    if (decl->type->constant && decl->kind != DECL_FIELD)
        return false;
    const Writers *writers = writer_index_find(effects->writers, decl);
    const Reach *reach = reach_of(effects, statement);
    if (writers->overlaid || (writers->exposed && (reach->opaque || reach->stores)))
        return true;
    if (reach->foreign && decl->scope == SCOPE_GLOBAL && !decl->internal)
        return true;
    // Another call of the same function has its own local variables.
    bool own_frame = decl->scope == SCOPE_LOCAL && !writers->exposed;
    EACH (const Node, writer, writers->nodes)
        if (own_frame && !node_enclosing(writer, NODE_LAMBDA) ? node_inside(writer, statement)
                                                              : is_reached(reach, writer))
            return true;
    return false;
}
