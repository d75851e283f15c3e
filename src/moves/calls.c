#include "moves/calls.h"

#include "base/each.h"
#include "moves/queue_usage.h"

enum { COST_MATH = 20, COST_TEXT = 30, COST_LIBRARY = 4, COST_UNKNOWN = 1000, COST_SORT = 5000, GUESSED_TRIPS = 16 };
enum { MOST_EXIT_WRAPPERS = 4 };

static const char MATH[] = "exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan atan2 sinh cosh tanh "
                           "erf erfc lgamma tgamma cbrt hypot fmod expf logf powf sinf cosf tanhf cexp cpow";
static const char TEXT[] = "printf fprintf sprintf snprintf scanf fscanf sscanf strtod atof stod to_string";
static const char SORTS[] = "qsort qsort_r sort stable_sort partial_sort nth_element";
static const char RANGE_ALGORITHMS[] = "accumulate inner_product transform for_each count_if find_if generate";
static const char ALLOCATORS[] = "malloc calloc realloc aligned_alloc strdup strndup";

static bool is_call(const Node *node)
{
    return node->kind == NODE_CALL || node->kind == NODE_CONSTRUCT || node->overloaded;
}

static bool is_indirect(const Node *node)
{
    if (node->kind != NODE_CALL || (!node->decl && node_is_pure(node)))
        return false;
    if (!node->decl || node->decl->kind != DECL_FUNCTION || node->decl->is_virtual)
        return true;
    return node->decl->node ? node->decl->node->kind != NODE_FUNCTION
                            : g_str_has_prefix(node_child(node, 0)->type->canonical, "std::function") ||
                                  g_str_has_prefix(node_child(node, 0)->type->canonical, "(lambda");
}

Node *calls_definition(const Site *site, const Node *node)
{
    if (!is_call(node) || !node->decl || node->decl->kind != DECL_FUNCTION || is_indirect(node) || !node->decl->node)
        return NULL;
    Node *function = sources_definition(site->context->sources, node->decl);
    return function && node_last(function) && node_last(function)->kind == NODE_BLOCK ? function : NULL;
}

// The facts name every callee, which covers calls whose target the syntax does not show.
static void add_all_callees(const Site *site, GPtrArray *reached)
{
    EACH (Frame, callee, site->loop->callees) {
        Node *function = sources_function(site->context->sources, callee->where);
        if (function && !node_inside(site->statement, function))
            list_add_once(reached, function);
    }
}

GPtrArray *calls_reach(const Site *site, const Node *node)
{
    GPtrArray *reached = g_ptr_array_new();
    list_add_once(reached, node);
    EACH (Node, root, reached) {
        g_autoptr(GPtrArray) below = node_descendants(root);
        EACH (Node, call, below) {
            if (is_indirect(call))
                add_all_callees(site, reached);
            list_add_once(reached, calls_definition(site, call));
        }
    }
    return reached;
}

static double loop_trips(const Site *site, const Node *loop)
{
    const Loop *facts = loops_find(site->context->loops, loop->where);
    return facts && facts->invocations ? (double)facts->iterations / (double)facts->invocations : (double)GUESSED_TRIPS;
}

static double function_cost(const Site *site, const Node *function, GHashTable *known)
{
    double *cost = g_hash_table_lookup(known, function);
    if (!cost) {
        cost = g_new(double, 1);
        *cost = COST_UNKNOWN; // what a recursive call sees
        g_hash_table_insert(known, (Node *)function, cost);
        *cost = calls_cost(site, node_last(function), known);
    }
    return *cost;
}

static double own_cost(const Site *site, const Node *node, GHashTable *known)
{
    const Node *function = calls_definition(site, node);
    if (function)
        return function_cost(site, function, known);
    if (node->kind != NODE_CALL)
        return node->kind == NODE_BINARY || node->kind == NODE_ASSIGN || node->kind == NODE_UNARY;
    if (name_among(node->name, MATH))
        return COST_MATH;
    if (name_among(node->name, TEXT))
        return COST_TEXT;
    if (name_among(node->name, SORTS))
        return COST_SORT;
    return is_indirect(node) || name_among(node->name, RANGE_ALGORITHMS) ? COST_UNKNOWN : COST_LIBRARY;
}

double calls_cost(const Site *site, const Node *node, GHashTable *known)
{
    if (node->has_value || node->kind == NODE_SIZEOF)
        return 0;
    double cost = own_cost(site, node, known);
    EACH (Node, child, node->children) {
        bool branch = (node->kind == NODE_IF || node->kind == NODE_CONDITIONAL) && child_index > 0;
        cost += calls_cost(site, child, known) / (branch ? 2 : 1);
    }
    return node_is_loop(node) ? cost * MAX(loop_trips(site, node), 1) : cost;
}

static const Node *find_call(const Node *node, const char *names)
{
    g_autoptr(GPtrArray) below = node_descendants(node);
    EACH (Node, call, below)
        if (call->kind == NODE_CALL && name_among(call->name, names) && !(call->decl && call->decl->node))
            return call;
    return NULL;
}

const Node *calls_find_sort(const Site *site, const Node *node)
{
    g_autoptr(GPtrArray) reached = calls_reach(site, node);
    EACH (Node, root, reached) {
        const Node *sort = find_call(root, SORTS);
        if (sort)
            return sort;
    }
    return NULL;
}

static bool may_jump(const Node *node)
{
    g_autoptr(GPtrArray) below = node_descendants(node);
    EACH (Node, jump, below)
        if (jump->kind == NODE_RETURN || jump->kind == NODE_GOTO || jump->kind == NODE_CONTINUE ||
            jump->kind == NODE_BREAK)
            return true;
    return false;
}

static bool always_exits(const Site *site, const Node *statement, int depth)
{
    if (statement->kind == NODE_BLOCK)
        return node_last(statement) && always_exits(site, node_last(statement), depth) && !may_jump(statement);
    if (statement->kind != NODE_CALL)
        return false;
    const Node *function = calls_definition(site, statement);
    if (!function)
        return name_among(statement->name, "exit _exit _Exit quick_exit err errx");
    return depth < MOST_EXIT_WRAPPERS && always_exits(site, node_last(function), depth + 1);
}

bool calls_always_exit(const Site *site, const Node *statement)
{
    return always_exits(site, statement, 0);
}

static bool holds_allocation(const Node *pointer)
{
    const Decl *variable = node_variable(pointer);
    if (variable && variable->kind == DECL_PARAMETER && pointer->type->element->kind == TYPE_VOID)
        return true; // check_alloc(void *p)
    g_autoptr(GPtrArray) below = node_descendants(node_enclosing(pointer, NODE_FUNCTION));
    EACH (Node, node, below) {
        bool sets = node->kind == NODE_VARIABLE ? node->decl == variable
                                                : node->kind == NODE_ASSIGN && node_equal(node_child(node, 0), pointer);
        if (sets && find_call(node, ALLOCATORS))
            return true;
    }
    return false;
}

// No other pointer can be written without a name or a string.
static bool is_null(const Node *pointer)
{
    g_autoptr(GPtrArray) below = node_descendants(pointer);
    EACH (Node, node, below)
        if (node->decl || node->kind == NODE_THIS || node->type->kind == TYPE_ARRAY)
            return false;
    return true;
}

// Whether the condition says only that allocations have failed.
static bool tests_allocation(const Node *condition)
{
    const Node *test = node_unwrap(condition);
    if (node_is(test, NODE_BINARY, "||"))
        return tests_allocation(node_child(test, 0)) && tests_allocation(node_child(test, 1));
    if (!node_is(test, NODE_UNARY, "!") && !(node_is(test, NODE_BINARY, "==") && is_null(node_child(test, 1))))
        return false;
    const Node *pointer = node_unwrap(node_child(test, 0));
    return pointer->type->kind == TYPE_POINTER && (find_call(pointer, ALLOCATORS) || holds_allocation(pointer));
}

static void collect_error_paths(const Site *site, const Node *node, GPtrArray *paths)
{
    if (!calls_always_exit(site, node)) {
        EACH (Node, child, node->children)
            collect_error_paths(site, child, paths);
        return;
    }
    const Node *around = node->parent;
    // A function that always exits is accounted for where it is called.
    if (around->kind != NODE_FUNCTION && !(around->kind == NODE_IF && tests_allocation(node_child(around, 0))))
        list_add_once(paths, node);
}

GPtrArray *calls_error_paths(const Site *site, const Node *node)
{
    GPtrArray *paths = g_ptr_array_new();
    g_autoptr(GPtrArray) reached = calls_reach(site, node);
    EACH (Node, root, reached)
        collect_error_paths(site, root, paths);
    return paths;
}
