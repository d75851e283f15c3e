#include "discover/caches.h"

#include "base/each.h"
#include "discover/explain.h"
#include "discover/memo.h"

// The Storage, scratch aside, that `node` or its callees touch.
static GPtrArray *touched_by(const Loop *loop, const Node *node)
{
    GPtrArray *touched = g_ptr_array_new();
    EACH (Storage, storage, loop->storage)
        EACH (Access, access, storage->accesses)
            if (storage->role != ROLE_SCRATCH && node_leads_to(node, access->stack)) {
                g_ptr_array_add(touched, storage);
                break;
            }
    return touched;
}

static bool is_memo(Sources *sources, const Node *function, const GPtrArray *touched)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    EACH (Storage, storage, touched) {
        const Path *path = storage->path;
        if (path->kind == ROOT_LIBRARY || path->kind == ROOT_UNKNOWN)
            return false;
        EACH (Access, access, storage->accesses)
            if (!node_covers(function, access->where))
                return false;
        const char *qualifier_end = strrchr(path->root, ':');
        g_hash_table_add(names, (char *)(qualifier_end ? g_intern_string(qualifier_end + 1) : path->root));
        for (guint i = 0; i < path->steps->len; i++)
            if (path_step(path, i)->kind == PATH_FIELD)
                g_hash_table_add(names, (char *)path_step(path, i)->field);
    }
    return memo_is_pure(sources, function, names);
}

// The `if` with no `else` that a function starts with, after its declarations; or NULL.
static const Node *opening_test(const Node *function)
{
    EACH (Node, statement, node_last(function)->children)
        if (statement->kind != NODE_DECLARATION)
            return statement->kind == NODE_IF && node_child(statement, 2)->kind == NODE_EMPTY ? statement : NULL;
    return NULL;
}

// A template's parameter is fixed in each instance. A structured binding has no node of its own.
static bool varies_with_the_call(const Decl *local)
{
    return local->kind != DECL_CONSTANT && (local->kind != DECL_VARIABLE || !local->node || local->node->initialized);
}

// Whether the statement gives the same result on every call, and leaves it in static variables only.
static bool ignores_the_call(const Node *statement, const Node *function)
{
    g_autoptr(GPtrArray) nodes = node_descendants(statement);
    EACH (Node, node, nodes) {
        const Decl *local =
            node->kind == NODE_NAME && node->decl && node->decl->scope == SCOPE_LOCAL ? node->decl : NULL;
        if (node->kind == NODE_THIS || node->kind == NODE_RETURN || node->kind == NODE_GOTO)
            return false;
        if (local && !decl_inside(local, statement) && decl_inside(local, function) && varies_with_the_call(local))
            return false;
    }
    return true;
}

// Whether it reads a static variable that `filling` also changes, and so may differ from one filling to the next.
static bool may_evolve(const Node *value, const Node *filling)
{
    g_autoptr(GPtrArray) nodes = node_descendants(value);
    EACH (Node, node, nodes) {
        const Decl *variable = node_variable(node);
        if (!variable || variable->scope != SCOPE_STATIC)
            continue;
        g_autoptr(GPtrArray) uses = node_uses(filling, variable);
        EACH (Node, use, uses)
            if (node_is_written(node_widen(use)))
                return true;
    }
    return false;
}

// Whether `condition`, which tests a flag, is false once that has `value`. A pointer is taken to get a table.
static bool turns_off(const Node *condition, const Node *value, const Node *filling)
{
    if (!value->has_value)
        return value->type->kind == TYPE_POINTER || value->type->kind == TYPE_ARRAY || !may_evolve(value, filling);
    if (node_is(condition, NODE_BINARY, "=="))
        return !node_equal(node_child(condition, 1), value);
    return (value->value != 0) == node_is(condition, NODE_UNARY, "!");
}

// The filling must turn the test off for good: `if (!ready) { ...; ready = 1; }`.
static bool fills_once(const Node *test)
{
    const Node *condition = node_unwrap(node_child(test, 0)), *filling = node_child(test, 1), *setting = NULL;
    bool wrapped = node_is(condition, NODE_UNARY, "!") || node_is(condition, NODE_BINARY, "==");
    const Decl *flag = node_variable(wrapped ? node_child(condition, 0) : condition);
    g_autoptr(GPtrArray) uses = flag ? node_uses(filling, flag) : g_ptr_array_new();
    EACH (Node, use, uses)
        setting = node_is_written(use) ? use->parent : setting;
    return node_is(setting, NODE_ASSIGN, "=") && node_unconditional(setting, filling) &&
           !node_mentions(node_last(setting), flag) && turns_off(condition, node_last(setting), filling);
}

static bool is_lazy_table(const Node *function, const Node *test, const GPtrArray *touched)
{
    EACH (Storage, storage, touched) {
        const Path *path = storage->path;
        if (path->kind != ROOT_STATIC || path->declared.file != function->file->name ||
            path->declared.line < function->where.line || path->declared.line > test->where.line)
            return false;
        EACH (Access, access, storage->accesses)
            if (access->writes && !node_leads_to(node_child(test, 1), access->stack))
                return false;
    }
    return fills_once(test) && ignores_the_call(test, function);
}

static void mark_cache(Loop *loop, Storage *storage)
{
    storage->role = ROLE_CACHE;
    storage->op = REDUCE_NONE;
    storage->aliased = false; // every access lies in the one function, under the names that were checked
    storage->evidence = EVIDENCE_TESTED;
    storage->in_callee = storage->path->kind == ROOT_GLOBAL || storage->path->kind == ROOT_STATIC;
    // A copy for each thread closes all but an overlap with other storage.
    for (guint i = loop->hazards->len; i-- > 0;) {
        const Hazard *hazard = g_ptr_array_index(loop->hazards, i);
        if (hazard->storage == storage && hazard->kind != HAZARD_OVERLAP)
            g_ptr_array_remove_index(loop->hazards, i);
    }
}

static bool recognize_in(Sources *sources, Loop *loop, const Node *function)
{
    const Node *test = opening_test(function);
    g_autoptr(GPtrArray) filled = test ? touched_by(loop, test) : g_ptr_array_new();
    g_autoptr(GPtrArray) touched = touched_by(loop, function);
    const GPtrArray *cache = filled->len > 0 && is_lazy_table(function, test, filled)  ? filled
                             : touched->len > 0 && is_memo(sources, function, touched) ? touched
                                                                                       : NULL;
    if (!cache)
        return false;
    EACH (Storage, storage, cache)
        mark_cache(loop, storage);
    return true;
}

// The `v.resize(n)` that `access` is made by, if it runs on every pass through its block, before any other use of `v`
// there; else NULL.
static const Node *opening_resize(Sources *sources, const Access *access)
{
    const Node *node = sources_node(sources, access->where);
    const Node *call = node ? node_statement(node) : NULL;
    if (!node_is(call, NODE_CALL, NULL) || g_strcmp0(call->name, "resize") != 0 || call->parent->kind != NODE_BLOCK ||
        !node_is(node_child(call, 0), NODE_MEMBER, NULL))
        return NULL;
    const Decl *container = node_variable(node_child(node_child(call, 0), 0));
    g_autoptr(GPtrArray) uses = container ? node_uses(call->parent, container) : NULL;
    bool first = uses && node_inside(g_ptr_array_index(uses, 0), node_child(call, 0));
    bool again = uses && uses->len > 1 && node_inside(g_ptr_array_index(uses, 1), call);
    return first && !again ? call : NULL;
}

static bool is_used_outside(Sources *sources, const Node *resize)
{
    const Decl *container = node_variable(node_child(node_child(resize, 0), 0));
    if (container->kind == DECL_PARAMETER || container->type->reference)
        return true;
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    EACH (SourceFile, file, files) {
        g_autoptr(GPtrArray) uses = node_uses(file->root, container);
        EACH (Node, use, uses)
            if (!node_inside(use, resize->parent) && use->parent->kind != NODE_FUNCTION)
                return true;
    }
    return false;
}

// A container whose size each iteration sets first, and whose elements the trace shows to be scratch.
static bool recognize_resized(Sources *sources, Loop *loop, Storage *container)
{
    g_autofree char *name = g_strconcat(container->name, "[]", NULL);
    Storage *elements = loop_find_storage(loop, name);
    if (container->role != ROLE_CARRIED || !elements || elements->role != ROLE_SCRATCH)
        return false;
    const Node *resize = NULL;
    EACH (Access, access, container->accesses) {
        const Node *call = access->writes ? opening_resize(sources, access) : resize;
        if (access->writes && (!call || (resize && call != resize)))
            return false;
        resize = call;
    }
    EACH (Access, access, container->accesses)
        if (!resize || !node_leads_to(resize->parent, access->stack))
            return false;
    if (!resize || is_used_outside(sources, resize))
        return false;

    container->role = ROLE_SCRATCH;
    container->evidence = EVIDENCE_TESTED;
    container->in_callee = elements->in_callee;
    container->live_out = container->always_written = false;
    for (guint i = loop->hazards->len; i-- > 0;) {
        const Hazard *hazard = g_ptr_array_index(loop->hazards, i);
        if (hazard->kind == HAZARD_UNTRIED && node_covers(resize, hazard->first->where))
            g_ptr_array_remove_index(loop->hazards, i);
    }
    return true;
}

static void explain_again(Loop *loop)
{
    bool ordered = !loop->counted, reduces = false;
    EACH (Access, exit, loop->exits)
        ordered |= exit->ran;
    EACH (Storage, storage, loop->storage) {
        ordered |= storage->role == ROLE_CARRIED;
        reduces |= storage->role == ROLE_REDUCTION;
    }
    if (!ordered)
        loop->pattern = reduces ? PATTERN_REDUCE : PATTERN_MAP;
    g_ptr_array_set_size(loop->reasons, 0);
    explain_loop(loop);
}

void caches_recognize(Sources *sources, Loop *loop)
{
    if (!loop->analysed || !loop->traced || loop->evidence != EVIDENCE_NONE)
        return;
    bool found = false;
    EACH (Frame, callee, loop->callees) {
        const Node *function = sources_function(sources, callee->where);
        if (function && function->decl && !function->file->error && !node_covers(function, loop->where))
            found |= recognize_in(sources, loop, function);
    }
    EACH (Storage, storage, loop->storage)
        found |= recognize_resized(sources, loop, storage);
    if (found)
        explain_again(loop);
}
