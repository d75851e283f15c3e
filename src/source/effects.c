#include "source/effects.h"

#include "base/each.h"

#define DEEPEST 6

struct Effects {
    GPtrArray *nodes;     // Node: all of the project's
    GPtrArray *addresses; // Node
    GPtrArray *implicit;  // Node: function definitions and lambdas that can run without a call that names them
    GHashTable *records;  // a type's canonical spelling -> its NODE_RECORD
    GHashTable *stepped;  // set of canonical spellings
    GHashTable *writers;  // Decl -> Writers
    GHashTable *reaches;  // Node -> Reach
    GRegex *harmless, *synchronizing;
    bool reference_fields; // some class has a member that refers to a number or a pointer, and can write it
};

typedef struct {
    GPtrArray *nodes; // Node: each expression that writes it by name, or writes an object that holds it
    bool exposed;     // a pointer of some other type may lead to it
    bool overlaid;    // it lies in a union
} Writers;

// What running a statement may do.
typedef struct {
    GHashTable *roots; // set of Node: the statement, and the functions that may run
    bool opaque;       // it calls code that is not seen, or not known by name
    bool stores;       // it writes through a pointer or a reference
    bool foreign;      // it calls a function that the project declares and another language or a library defines
    bool anything;     // it meets other threads, so the effects of any code can show
} Reach;

static void writers_free(Writers *writers)
{
    g_ptr_array_unref(writers->nodes);
    g_free(writers);
}

static void reach_free(Reach *reach)
{
    g_hash_table_unref(reach->roots);
    g_free(reach);
}

static const Node *user_of(const Node *node)
{
    while (node->parent->kind == NODE_PAREN)
        node = node->parent;
    return node->parent;
}

static bool is_call(const Node *node)
{
    return node->kind == NODE_CALL || node->kind == NODE_CONSTRUCT || node->overloaded;
}

static bool is_own(const Node *call)
{
    return call->decl && call->decl->defined && !call->decl->is_virtual;
}

static bool is_library(const Node *call)
{
    return is_call(call) && call->decl && !call->decl->defined && !call->decl->is_virtual;
}

static bool names_function_uncalled(const Node *node)
{
    if (node->kind != NODE_NAME || !node->decl || node->decl->kind != DECL_FUNCTION)
        return false;
    const Node *user = user_of(node);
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
    const Node *user = node->parent ? user_of(node) : NULL;
    if (!user || !node->type->element)
        return;
    bool steps = user->kind == NODE_INDEX
                     ? node_is(user_of(user), NODE_UNARY, "&")
                     : user->op && user->kind != NODE_MEMBER && user->op[0] && strchr("+-", user->op[0]);
    if (steps)
        g_hash_table_add(effects->stepped, (gpointer)node->type->element->canonical);
}

Effects *effects_new(Sources *sources)
{
    Effects *effects = g_new(Effects, 1);
    *effects = (Effects){
        .nodes = g_ptr_array_new(),
        .addresses = g_ptr_array_new(),
        .implicit = g_ptr_array_new(),
        .records = g_hash_table_new(NULL, NULL),
        .stepped = g_hash_table_new(NULL, NULL),
        .writers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)writers_free),
        .reaches = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)reach_free),
        .harmless = g_regex_new("^(c?r?begin|c?r?end|size|length|data|empty|front|back|at|min|max|clamp|strlen|"
                                "operator\\[\\]|__builtin_(expect|popcount|c[lt]z)l*|l*abs|"
                                "(fabs|sqrt|floor|ceil|l?round|pow|exp|log|log2|sin|cos|tanh?|fmin|fmax|fmod)f?)$",
                                G_REGEX_RAW, 0, NULL),
        .synchronizing = g_regex_new("^(pthread|thrd|mtx|cnd|sem|omp|_*(c11_)?atomic|__sync)_|lock|wait|context|"
                                     "^(join|load|get|exchange|compare_exchange\\w+|fetch_\\w+)$",
                                     G_REGEX_RAW, 0, NULL),
    };
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    EACH (SourceFile, file, files)
        g_ptr_array_extend_and_steal(effects->nodes, node_descendants(file->root));
    EACH (Node, node, effects->nodes) {
        if (node->kind == NODE_RECORD && node->children->len)
            g_hash_table_insert(effects->records, (gpointer)node->type->canonical, node);
        if (runs_unnamed(node))
            g_ptr_array_add(effects->implicit, node);
        if (names_function_uncalled(node)) {
            g_ptr_array_add(effects->addresses, node);
            if (node->decl->defined)
                g_ptr_array_add(effects->implicit, node->decl->node);
        }
        effects->reference_fields |= node->kind == NODE_VARIABLE && node->decl->kind == DECL_FIELD &&
                                     node->type->reference && !node->type->constant && node->type->kind != TYPE_RECORD;
        note_stepping(effects, node);
    }
    return effects;
}

void effects_free(Effects *effects)
{
    g_ptr_array_unref(effects->nodes);
    g_ptr_array_unref(effects->addresses);
    g_ptr_array_unref(effects->implicit);
    g_hash_table_unref(effects->records);
    g_hash_table_unref(effects->stepped);
    g_hash_table_unref(effects->writers);
    g_hash_table_unref(effects->reaches);
    g_regex_unref(effects->harmless);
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

static bool is_harmless(const Effects *effects, const Node *call)
{
    // Objects are compared and hashed by the project's own code.
    for (guint i = 1; i < call->children->len; i++)
        if (node_child(call, i)->type->kind == TYPE_RECORD)
            return false;
    return call->name && g_regex_match(effects->harmless, call->name, 0, NULL);
}

static bool is_union(const Node *record)
{
    return source_token_is(record->file, source_token_after(record->file, record->span.begin), "union");
}

// Whether an object of that type may have the field in it. Classes from outside the project, and templates, are judged
// by their names. A base class is not in the tree, so a class with one may hold anything.
static bool holds(const Effects *effects, const Type *type, const Decl *field, guint depth)
{
    if (type->kind == TYPE_ARRAY)
        return holds(effects, type->element, field, depth);
    if (field->kind != DECL_FIELD || (type->kind != TYPE_RECORD && type->kind != TYPE_DEPENDENT))
        return false;
    const Node *record = g_hash_table_lookup(effects->records, type->canonical), *owner = field->node->parent;
    if (!record)
        return strstr(type->canonical, owner->name) != NULL;
    if (record == owner || depth > DEEPEST)
        return true;
    for (const Token *token = source_token_after(record->file, record->span.begin);
         token && !source_token_is(record->file, token, "{"); token = source_token_after(record->file, token->span.end))
        if (source_token_is(record->file, token, ":"))
            return true;
    EACH (const Node, member, record->children)
        if ((member->kind == NODE_VARIABLE || member->kind == NODE_RECORD) &&
            holds(effects, member->type, field, depth + 1))
            return true;
    return false;
}

static bool points_to_holder(const Effects *effects, const Type *type, const Decl *field)
{
    return type->element && holds(effects, type->element, field, 0);
}

// The parameter that receives `argument` in a call of one of the project's functions, or NULL.
static const Node *parameter_for(const Node *call, const Node *argument)
{
    EACH (const Node, child, call->children) {
        if (!node_inside(argument, child))
            continue;
        bool skips_first = call->overloaded ? call->decl->scope == SCOPE_MEMBER : call->kind == NODE_CALL;
        const Node *parameter = node_child(call->decl->node, child_index - skips_first);
        return node_is(parameter, NODE_VARIABLE, NULL) ? parameter : NULL;
    }
    return NULL;
}

// Whether the result of a call is a pointer that is used, and so may be one that it was handed.
static bool gives_pointer(const Node *call)
{
    return call->type->kind == TYPE_POINTER && node_statement(call) != call;
}

// Whether the address that `pointer` gives is forgotten when the call that it is handed to returns. Each use of it in
// the callee then counts as a write.
static bool only_lent(Writers *writers, const Node *pointer, guint depth)
{
    const Node *call = user_of(pointer);
    if (is_library(call))
        return call->kind == NODE_CALL && !gives_pointer(call) &&
               g_regex_match_simple("scanf|read|^mem|^strto|printf", call->name, 0, 0);
    const Node *parameter = call->kind == NODE_CALL && is_own(call) ? parameter_for(call, pointer) : NULL;
    if (!parameter || depth > DEEPEST)
        return false;
    g_autoptr(GPtrArray) uses = node_uses(call->decl->node, parameter->decl);
    EACH (const Node, use, uses) {
        const Node *user = user_of(use);
        bool followed = node_is(user, NODE_UNARY, "*") && !node_lends(user);
        g_ptr_array_add(writers->nodes, (gpointer)use);
        if (!followed && user->kind != NODE_IF && !only_lent(writers, use, depth + 1))
            return false;
    }
    return true;
}

// Whether a reference, or an `asm`, may be bound to it in a way that node_lends does not see.
static bool may_be_bound(const Effects *effects, const Node *use)
{
    const Node *user = user_of(use), *function = node_enclosing(use, NODE_FUNCTION);
    if (user->kind == NODE_OTHER && !node_is_expression(user))
        return true;
    if (!use->file->cxx)
        return false;
    if (user->kind == NODE_CONDITIONAL && !node_inside(use, node_child(user, 0)))
        return node_is_written(user) || node_lends(user) || may_be_bound(effects, user);
    if (user->kind == NODE_RETURN)
        return function && function->type->reference && !function->type->constant;
    if (user->kind == NODE_CAST)
        return user->type->reference;
    return (user->kind == NODE_FUNCTION || user->kind == NODE_LIST) && effects->reference_fields;
}

// In C++, what takes `use` while it is still an lvalue that can be written, and so binds a reference to it; or NULL.
static const Node *binder_of(const Node *use)
{
    if (!use->file->cxx || use->converted)
        return NULL;
    const Node *user = use->parent;
    bool is_result = user->kind == NODE_PAREN || (node_is_written(use) && !user->postfix) ||
                     (user->kind == NODE_CONDITIONAL && use != node_child(user, 0)) ||
                     (node_is(user, NODE_BINARY, ",") && use == node_last(user));
    if (is_result && !user->overloaded)
        return binder_of(user);
    if (user->kind == NODE_LAMBDA)
        return source_token_is(use->file, source_token_before(use->file, use->span.begin), "=") ? user : NULL;
    if (user->kind == NODE_VARIABLE)
        return user->type->reference || user->type->kind == TYPE_RECORD ? user : NULL;
    if (user->kind == NODE_LIST || user->kind == NODE_CAST)
        return g_regex_match_simple("&|reference_wrapper", user->type->canonical, 0, 0) ? user : NULL;
    return is_call(user) ? user : NULL;
}

// Whether a reference that `binder` takes may outlive it.
static bool keeps_reference(const Node *binder)
{
    if (!is_library(binder) || binder->kind == NODE_CONSTRUCT)
        return true;
    return !binder->overloaded &&
           (gives_pointer(binder) || g_regex_match_simple("&|reference_wrapper", binder->type->canonical, 0, 0) ||
            g_regex_match_simple("^(ref|tie|move|forward)", binder->name, 0, 0));
}

static void note_use(const Effects *effects, Writers *writers, const Node *use)
{
    const Node *user = user_of(use);
    bool lent = node_lends(use) || may_be_bound(effects, use);
    const Node *binder = use->type->kind == TYPE_RECORD ? NULL : binder_of(use);
    if (binder && is_library(binder) && is_harmless(effects, binder))
        binder = NULL;
    writers->exposed |= binder && keeps_reference(binder);
    if (lent || binder || node_is_written(use))
        g_ptr_array_add(writers->nodes, (gpointer)use);
    if (lent && node_is(user, NODE_UNARY, "&"))
        writers->exposed |= !only_lent(writers, user, 0);
    else if (lent)
        writers->exposed |= !is_library(user) || g_regex_match_simple("^(ref|tie)$", user->name, 0, 0);
}

// The type that the value of `node` is converted to by what uses it; NULL if it is not passed on.
static const Type *destination(const Node *node)
{
    const Node *user = user_of(node);
    const Node *receiver = NULL;
    if (user->kind == NODE_CAST || user->kind == NODE_VARIABLE)
        receiver = user;
    else if (node_is(user, NODE_ASSIGN, "=") && node_inside(node, node_last(user)))
        receiver = node_child(user, 0);
    else if (user->kind == NODE_RETURN)
        receiver = node_enclosing(user, NODE_FUNCTION);
    else if (is_call(user) && is_own(user))
        receiver = parameter_for(user, node);
    return receiver ? receiver->type : NULL;
}

// Whether a pointer goes where its type may be lost without a declaration that says so: into a number, a braced list,
// a variable argument, a call through a pointer, or a library that hands it back.
static bool loses_type(const Effects *effects, const Node *pointer, const Decl *field)
{
    const Node *user = user_of(pointer);
    // A designator stands between a list and its element.
    if (user->kind == NODE_OTHER && user->parent->kind == NODE_LIST)
        user = user->parent;
    if (user->kind == NODE_CAST)
        return user->type->kind == TYPE_INTEGER && !user->type->is_bool;
    if (user->kind == NODE_LIST) {
        const Node *record = g_hash_table_lookup(effects->records, user->type->canonical);
        for (guint i = 0; record && i < record->children->len; i++)
            if (strstr(node_child(record, i)->type->canonical, "void *"))
                return true;
        return strstr(user->type->canonical, "void *") != NULL;
    }
    if (user->kind != NODE_CALL || pointer->type->element->constant)
        return false;
    if (is_library(user))
        return gives_pointer(user) && destination(user) && !points_to_holder(effects, destination(user), field);
    return is_own(user) ? user->decl->variadic : strstr(node_child(user, 0)->type->canonical, "void *") != NULL;
}

// Whether a pointer to an object with the field turns into a pointer to something else here, or the other way round.
static bool puns(const Effects *effects, const Node *node, const Decl *field)
{
    if (node_is_expression(node) && points_to_holder(effects, node->type, field) && loses_type(effects, node, field))
        return true;
    const Type *to = node->type->element && node_is_expression(node) ? destination(node) : NULL;
    if (!to || !to->element || is_library(node_bare(node)) || node_bare(node)->has_value ||
        node_bare(node)->kind == NODE_LITERAL || is_library(user_of(user_of(node))))
        return false;
    bool from_holder = points_to_holder(effects, node->type, field), to_holder = points_to_holder(effects, to, field);
    // What comes out of a `void *` was put into it somewhere, or is fresh memory, which a variable may still lead to.
    const Decl *source = node_bare(node)->kind == NODE_CALL ? NULL : node_bare(node)->decl;
    bool kept = source && source->kind != DECL_PARAMETER;
    return from_holder != to_holder && (from_holder || kept || node->type->element->kind != TYPE_VOID);
}

static bool overwrites_holder(const Effects *effects, const Node *node, const Decl *field)
{
    if (node->kind == NODE_ASSIGN && holds(effects, node_child(node, 0)->type, field, 0))
        return true;
    if (node->kind != NODE_NEW && (!is_library(node) || is_harmless(effects, node) || node->kind == NODE_CONSTRUCT))
        return false;
    EACH (const Node, child, node->children) {
        const Type *type = node_bare(child->kind == NODE_MEMBER && !child_index ? node_child(child, 0) : child)->type;
        if (type->element ? !type->element->constant && holds(effects, type->element, field, 0)
                          : !type->constant && holds(effects, type, field, 0))
            return true;
    }
    return false;
}

// The initializers of a lambda's captures are not in the tree.
static bool initializes_capture(const Node *lambda, const char *name)
{
    const SourceFile *file = lambda->file;
    bool initializing = false;
    for (const Token *token = source_token_after(file, lambda->span.begin);
         token && token->span.begin < node_last(lambda)->span.begin;
         token = source_token_after(file, token->span.end)) {
        if (initializing && source_token_is(file, token, name))
            return true;
        initializing |= source_token_is(file, token, "=") &&
                        !source_token_is(file, source_token_before(file, token->span.begin), "[");
    }
    return false;
}

static const Writers *writers_of(Effects *effects, const Decl *decl)
{
    Writers *writers = g_hash_table_lookup(effects->writers, decl);
    if (writers)
        return writers;
    writers = g_new(Writers, 1);
    *writers = (Writers){.nodes = g_ptr_array_new()};
    g_hash_table_insert(effects->writers, (gpointer)decl, writers);
    EACH (const Node, node, effects->nodes) {
        // In a template, a member may be known by its name alone.
        bool named = node->decl == decl || (!node->decl && node->name == decl->name);
        // A structured binding is another name for some field of its type.
        named |= decl->kind == DECL_FIELD && node->decl && node->decl->kind == DECL_OTHER &&
                 node->type->canonical == decl->type->canonical;
        if (named && (node->kind == NODE_NAME || node->kind == NODE_MEMBER))
            note_use(effects, writers, node);
        if (node->kind == NODE_LAMBDA && node->children->len && initializes_capture(node, decl->name)) {
            g_ptr_array_add(writers->nodes, (gpointer)node);
            writers->exposed = true;
        }
        if (decl->kind != DECL_FIELD || !node->parent)
            continue;
        if (overwrites_holder(effects, node, decl))
            g_ptr_array_add(writers->nodes, (gpointer)node);
        writers->exposed |= puns(effects, node, decl);
        writers->overlaid |= node->kind == NODE_RECORD && is_union(node) && holds(effects, node->type, decl, 0);
    }
    return writers;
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

static bool runs_unseen(const Effects *effects, const Node *node)
{
    if (node->kind == NODE_NEW || node->kind == NODE_DELETE || (node->kind == NODE_OTHER && !node_is_expression(node)))
        return true;
    if (node->hides_call)
        return true;
    // An atomic operation, for one.
    if (node->kind == NODE_OTHER && node->children->len && node_child(node, 0)->type->kind == TYPE_POINTER)
        return true;
    if (node->kind == NODE_VARIABLE || node->kind == NODE_LIST || is_call(node))
        if (node->type->kind == TYPE_RECORD && !node->type->plain && !node->type->reference && !node->overloaded)
            return true;
    return is_call(node) && !is_own(node) && !(is_library(node) && is_harmless(effects, node));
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
        if (is_call(node) && node->decl)
            EACH (const Node, declaration, node->decl->nodes)
                add_to_reach(effects, reach, declaration);
        if (node->attributed && node->decl->kind == DECL_VARIABLE)
            reach->anything = reach->stores = true;
        if (!runs_unseen(effects, node))
            continue;
        reach->opaque = true;
        reach->foreign |= is_library(node) && node->decl->node;
        // A call that depends on a template's parameter could be of any function with that name.
        reach->anything |= is_call(node) && node->name &&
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
    const Writers *writers = writers_of(effects, decl);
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
