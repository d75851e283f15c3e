#include "discover/fork_choice.h"

#include "base/each.h"
#include "model/loop.h"

#define HEAVY_SHARE 0.1
#define COVERED_SHARE 0.85
#define LEAST_LOOP_SECONDS 20e-6

// Maps a function's definition to whether it is heavy.
typedef GHashTable Scale;

static bool is_heavy_call(const Node *call, void *scale);

// A function that is met again on the way down is recursive, which counts as heavy.
static bool is_heavy_function(Scale *scale, const Node *function)
{
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(scale, function, NULL, &known))
        return known != NULL;
    g_hash_table_insert(scale, (gpointer)function, GINT_TO_POINTER(true));
    g_autoptr(GPtrArray) nodes = node_descendants(function);
    bool heavy = false;
    EACH (Node, node, nodes)
        heavy = heavy || (node->kind == NODE_CALL && is_heavy_call(node, scale));
    g_hash_table_insert(scale, (gpointer)function, GINT_TO_POINTER(heavy));
    return heavy;
}

static bool is_heavy_call(const Node *call, void *scale)
{
    const Node *caller = node_enclosing(call, NODE_FUNCTION);
    if (caller && call_is_of(call, caller))
        return true;
    if (call->decl && call->decl->node && call->decl->defined)
        return is_heavy_function(scale, call->decl->node);
    return call->name && g_strv_contains((const char *const[]){"sort", "stable_sort", "qsort", NULL}, call->name);
}

// Beside a call of the function itself, others are only the work of one level.
static bool is_strand_call(const Node *call, void *scale)
{
    const Node *function = node_enclosing(call, NODE_FUNCTION);
    return node_recursion(node_last(function)) ? call_is_of(call, function) : is_heavy_call(call, scale);
}

static bool is_definition(const Node *node)
{
    return node->kind == NODE_FUNCTION && node_last(node) && node_last(node)->kind == NODE_BLOCK && !node->in_macro;
}

GPtrArray *forks_choose(Sources *sources, const GPtrArray *loops)
{
    g_autoptr(GHashTable) heavy = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) files = sources_all_files(sources);
    EACH (Loop, loop, loops)
        if (loop->share >= HEAVY_SHARE && sources_function(sources, loop->where))
            g_hash_table_insert(heavy, sources_function(sources, loop->where), GINT_TO_POINTER(true));
    GPtrArray *forks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    EACH (SourceFile, file, files) {
        g_autoptr(GPtrArray) nodes = node_descendants(file->root);
        EACH (Node, node, nodes)
            if (!file->error && is_definition(node))
                g_ptr_array_extend_and_steal(forks, forks_find(node, is_strand_call, heavy));
    }
    return forks;
}

static bool pays(const Loop *loop)
{
    return loop->evidence != EVIDENCE_NONE && loop->seconds >= LEAST_LOOP_SECONDS * (double)loop->invocations;
}

bool loops_leave_little(const GPtrArray *loops)
{
    double covered = 0;
    EACH (Loop, loop, loops) {
        bool outermost = pays(loop);
        EACH (Loop, outer, loops)
            outermost = outermost && !(pays(outer) && loop_inside(loop, outer));
        covered += outermost ? loop->share : 0;
    }
    return covered >= COVERED_SHARE;
}
