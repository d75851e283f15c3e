#include "source/writers.h"

#include "base/each.h"
#include "source/calls.h"

#define DEEPEST 6

struct WriterIndex {
    GPtrArray *nodes;      // Node: all of the project's
    GHashTable *records;   // a type's canonical spelling -> its NODE_RECORD
    GHashTable *found;     // Decl -> Writers
    bool reference_fields; // some class has a member that refers to a number or a pointer, and can write it
};

static void writers_free(Writers *writers)
{
    g_ptr_array_unref(writers->nodes);
    g_free(writers);
}

WriterIndex *writer_index_new(GPtrArray *nodes)
{
    WriterIndex *index = g_new(WriterIndex, 1);
    *index = (WriterIndex){
        .nodes = g_ptr_array_ref(nodes),
        .records = g_hash_table_new(NULL, NULL),
        .found = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)writers_free),
    };
    EACH (Node, node, nodes) {
        if (node->kind == NODE_RECORD && node->children->len)
            g_hash_table_insert(index->records, (gpointer)node->type->canonical, node);
        index->reference_fields |= node->kind == NODE_VARIABLE && node->decl->kind == DECL_FIELD &&
                                   node->type->reference && !node->type->constant && node->type->kind != TYPE_RECORD;
    }
    return index;
}

void writer_index_free(WriterIndex *index)
{
    g_ptr_array_unref(index->nodes);
    g_hash_table_unref(index->records);
    g_hash_table_unref(index->found);
    g_free(index);
}

static bool is_union(const Node *record)
{
    return source_token_is(record->file, source_token_after(record->file, record->span.begin), "union");
}

// Whether an object of that type may have the field in it. Classes from outside the project, and templates, are judged
// by their names. A base class is not in the tree, so a class with one may hold anything.
static bool holds(const WriterIndex *index, const Type *type, const Decl *field, guint depth)
{
    if (type->kind == TYPE_ARRAY)
        return holds(index, type->element, field, depth);
    if (field->kind != DECL_FIELD || (type->kind != TYPE_RECORD && type->kind != TYPE_DEPENDENT))
        return false;
    const Node *record = g_hash_table_lookup(index->records, type->canonical), *owner = field->node->parent;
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
            holds(index, member->type, field, depth + 1))
            return true;
    return false;
}

static bool points_to_holder(const WriterIndex *index, const Type *type, const Decl *field)
{
    return type->element && holds(index, type->element, field, 0);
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
    const Node *call = node_user(pointer);
    if (call_is_library(call))
        return call->kind == NODE_CALL && !gives_pointer(call) &&
               g_regex_match_simple("scanf|read|^mem|^strto|printf", call->name, 0, 0);
    const Node *parameter = call->kind == NODE_CALL && call_is_own(call) ? parameter_for(call, pointer) : NULL;
    if (!parameter || depth > DEEPEST)
        return false;
    g_autoptr(GPtrArray) uses = node_uses(call->decl->node, parameter->decl);
    EACH (const Node, use, uses) {
        const Node *user = node_user(use);
        bool followed = node_is(user, NODE_UNARY, "*") && !node_lends(user);
        g_ptr_array_add(writers->nodes, (gpointer)use);
        if (!followed && user->kind != NODE_IF && !only_lent(writers, use, depth + 1))
            return false;
    }
    return true;
}

// Whether a reference, or an `asm`, may be bound to it in a way that node_lends does not see.
static bool may_be_bound(const WriterIndex *index, const Node *use)
{
    const Node *user = node_user(use), *function = node_enclosing(use, NODE_FUNCTION);
    if (user->kind == NODE_OTHER && !node_is_expression(user))
        return true;
    if (!use->file->cxx)
        return false;
    if (user->kind == NODE_CONDITIONAL && !node_inside(use, node_child(user, 0)))
        return node_is_written(user) || node_lends(user) || may_be_bound(index, user);
    if (user->kind == NODE_RETURN)
        return function && function->type->reference && !function->type->constant;
    if (user->kind == NODE_CAST)
        return user->type->reference;
    return (user->kind == NODE_FUNCTION || user->kind == NODE_LIST) && index->reference_fields;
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
    return node_is_call(user) ? user : NULL;
}

// Whether a reference that `binder` takes may outlive it.
static bool keeps_reference(const Node *binder)
{
    if (!call_is_library(binder) || binder->kind == NODE_CONSTRUCT)
        return true;
    return !binder->overloaded &&
           (gives_pointer(binder) || g_regex_match_simple("&|reference_wrapper", binder->type->canonical, 0, 0) ||
            g_regex_match_simple("^(ref|tie|move|forward)", binder->name, 0, 0));
}

static void note_use(const WriterIndex *index, Writers *writers, const Node *use)
{
    const Node *user = node_user(use);
    bool lent = node_lends(use) || may_be_bound(index, use);
    const Node *binder = use->type->kind == TYPE_RECORD ? NULL : binder_of(use);
    if (binder && call_is_library(binder) && call_is_harmless(binder))
        binder = NULL;
    writers->exposed |= binder && keeps_reference(binder);
    if (lent || binder || node_is_written(use))
        g_ptr_array_add(writers->nodes, (gpointer)use);
    if (lent && node_is(user, NODE_UNARY, "&"))
        writers->exposed |= !only_lent(writers, user, 0);
    else if (lent)
        writers->exposed |= !call_is_library(user) || g_regex_match_simple("^(ref|tie)$", user->name, 0, 0);
}

// The type that the value of `node` is converted to by what uses it; NULL if it is not passed on.
static const Type *destination(const Node *node)
{
    const Node *user = node_user(node);
    const Node *receiver = NULL;
    if (user->kind == NODE_CAST || user->kind == NODE_VARIABLE)
        receiver = user;
    else if (node_is(user, NODE_ASSIGN, "=") && node_inside(node, node_last(user)))
        receiver = node_child(user, 0);
    else if (user->kind == NODE_RETURN)
        receiver = node_enclosing(user, NODE_FUNCTION);
    else if (node_is_call(user) && call_is_own(user))
        receiver = parameter_for(user, node);
    return receiver ? receiver->type : NULL;
}

// Whether a pointer goes where its type may be lost without a declaration that says so: into a number, a braced list,
// a variable argument, a call through a pointer, or a library that hands it back.
static bool loses_type(const WriterIndex *index, const Node *pointer, const Decl *field)
{
    const Node *user = node_user(pointer);
    // A designator stands between a list and its element.
    if (user->kind == NODE_OTHER && user->parent->kind == NODE_LIST)
        user = user->parent;
    if (user->kind == NODE_CAST)
        return user->type->kind == TYPE_INTEGER && !user->type->is_bool;
    if (user->kind == NODE_LIST) {
        const Node *record = g_hash_table_lookup(index->records, user->type->canonical);
        for (guint i = 0; record && i < record->children->len; i++)
            if (strstr(node_child(record, i)->type->canonical, "void *"))
                return true;
        return strstr(user->type->canonical, "void *") != NULL;
    }
    if (user->kind != NODE_CALL || pointer->type->element->constant)
        return false;
    if (call_is_library(user))
        return gives_pointer(user) && destination(user) && !points_to_holder(index, destination(user), field);
    return call_is_own(user) ? user->decl->variadic : strstr(node_child(user, 0)->type->canonical, "void *") != NULL;
}

// Whether a pointer to an object with the field turns into a pointer to something else here, or the other way round.
static bool puns(const WriterIndex *index, const Node *node, const Decl *field)
{
    if (node_is_expression(node) && points_to_holder(index, node->type, field) && loses_type(index, node, field))
        return true;
    const Type *to = node->type->element && node_is_expression(node) ? destination(node) : NULL;
    if (!to || !to->element || call_is_library(node_bare(node)) || node_bare(node)->has_value ||
        node_bare(node)->kind == NODE_LITERAL || call_is_library(node_user(node_user(node))))
        return false;
    bool from_holder = points_to_holder(index, node->type, field), to_holder = points_to_holder(index, to, field);
    // What comes out of a `void *` was put into it somewhere, or is fresh memory, which a variable may still lead to.
    const Decl *source = node_bare(node)->kind == NODE_CALL ? NULL : node_bare(node)->decl;
    bool kept = source && source->kind != DECL_PARAMETER;
    return from_holder != to_holder && (from_holder || kept || node->type->element->kind != TYPE_VOID);
}

static bool overwrites_holder(const WriterIndex *index, const Node *node, const Decl *field)
{
    if (node->kind == NODE_ASSIGN && holds(index, node_child(node, 0)->type, field, 0))
        return true;
    if (node->kind != NODE_NEW && (!call_is_library(node) || call_is_harmless(node) || node->kind == NODE_CONSTRUCT))
        return false;
    EACH (const Node, child, node->children) {
        const Type *type = node_bare(child->kind == NODE_MEMBER && !child_index ? node_child(child, 0) : child)->type;
        if (type->element ? !type->element->constant && holds(index, type->element, field, 0)
                          : !type->constant && holds(index, type, field, 0))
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

const Writers *writer_index_find(WriterIndex *index, const Decl *decl)
{
    Writers *writers = g_hash_table_lookup(index->found, decl);
    if (writers)
        return writers;
    writers = g_new(Writers, 1);
    *writers = (Writers){.nodes = g_ptr_array_new()};
    g_hash_table_insert(index->found, (gpointer)decl, writers);
    EACH (const Node, node, index->nodes) {
        // In a template, a member may be known by its name alone.
        bool named = node->decl == decl || (!node->decl && node->name == decl->name);
        // A structured binding is another name for some field of its type.
        named |= decl->kind == DECL_FIELD && node->decl && node->decl->kind == DECL_OTHER &&
                 node->type->canonical == decl->type->canonical;
        if (named && (node->kind == NODE_NAME || node->kind == NODE_MEMBER))
            note_use(index, writers, node);
        if (node->kind == NODE_LAMBDA && node->children->len && initializes_capture(node, decl->name)) {
            g_ptr_array_add(writers->nodes, (gpointer)node);
            writers->exposed = true;
        }
        if (decl->kind != DECL_FIELD || !node->parent)
            continue;
        if (overwrites_holder(index, node, decl))
            g_ptr_array_add(writers->nodes, (gpointer)node);
        writers->exposed |= puns(index, node, decl);
        writers->overlaid |= node->kind == NODE_RECORD && is_union(node) && holds(index, node->type, decl, 0);
    }
    return writers;
}
