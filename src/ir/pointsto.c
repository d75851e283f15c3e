#include "base/each.h"
#include "ir/pointsto_query.h"

enum {
    DEFAULT_BUDGET = 8000000,
    CHEAP_COMPARISON = 4, // pairs of stretches; below this the cache would cost more than it saves
};

typedef struct {
    const Target *target;
    gint64 bytes;
} Stretch;

struct View {
    guint id;
    bool anywhere, has_unknown, has_escaped;
    GArray *stretches; // Stretch, by object
};

static void view_free(gpointer data)
{
    View *view = data;
    g_array_unref(view->stretches);
    g_free(view);
}

// Takes `targets`.
static TargetSet *set_new(guint id, GPtrArray *targets)
{
    TargetSet *set = g_new(TargetSet, 1);
    *set = (TargetSet){id, targets, g_hash_table_new_full(NULL, NULL, NULL, view_free)};
    return set;
}

static void set_free(gpointer data)
{
    TargetSet *set = data;
    g_ptr_array_unref(set->targets);
    g_hash_table_unref(set->views);
    g_free(set);
}

static void group_free(gpointer data)
{
    UseGroup *group = data;
    g_ptr_array_unref(group->uses);
    g_free(group);
}

// When an attempt spends its budget, a coarser one follows. Those give up on a tangled corner of the program,
// such as std::regex, and keep the rest.
static Builder *solve_within(LLVMModuleRef module, guint64 budget)
{
    const Effort efforts[] = {{budget, G_MAXUINT, G_MAXUINT}, {budget / 2, 256, 48}, {budget, 16, 8}};
    Builder *builder = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(efforts) && (!builder || graph_exhausted(builder->graph)); i++) {
        g_clear_pointer(&builder, builder_free);
        builder = builder_new(module, efforts[i]);
    }
    return builder;
}

PointsTo *pointsto_solve(LLVMModuleRef module, guint64 budget)
{
    PointsTo *pt = g_new0(PointsTo, 1);
    pt->builder = solve_within(module, budget ? budget : DEFAULT_BUDGET);
    pt->gave_up = graph_exhausted(pt->builder->graph);
    pt->sets = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, set_free);
    pt->by_value = g_hash_table_new(NULL, NULL);
    pt->overlaps = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    pt->owners = g_hash_table_new(NULL, NULL);
    pt->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    pt->anywhere = set_new(0, g_ptr_array_new());
    return pt;
}

PointsTo *pointsto_new(IrModule *module)
{
    return pointsto_solve(module->llvm, 0);
}

void pointsto_free(PointsTo *pt)
{
    if (!pt)
        return;
    GHashTable *tables[] = {pt->sets, pt->by_value, pt->overlaps, pt->owners, pt->names};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_clear_pointer(&pt->reads, g_ptr_array_unref);
    g_clear_pointer(&pt->writes, g_ptr_array_unref);
    set_free(pt->anywhere);
    builder_free(pt->builder);
    g_free(pt);
}

bool pointsto_gave_up(const PointsTo *pt)
{
    return pt->gave_up;
}

// For arrays whose elements start with a pointer to a Target.
static int compare_targets(gconstpointer left, gconstpointer right)
{
    const Target *a = *(Target *const *)left, *b = *(Target *const *)right;
    guint x = a->object == b->object ? a->id : a->object->id, y = a->object == b->object ? b->id : b->object->id;
    return (x > y) - (x < y);
}

static TargetSet *intern_set(PointsTo *pt, const GPtrArray *found)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_copy((GPtrArray *)found, NULL, NULL);
    g_ptr_array_sort(sorted, compare_targets);
    g_autoptr(GPtrArray) targets = g_ptr_array_sized_new(sorted->len);
    EACH (Target, target, sorted)
        if (target->object->kind != OBJECT_DISTANCE && (!target_index || target != sorted->pdata[target_index - 1]))
            g_ptr_array_add(targets, target);

    g_autoptr(GBytes) key = g_bytes_new(targets->pdata, targets->len * sizeof(Target *));
    TargetSet *set = g_hash_table_lookup(pt->sets, key);
    if (!set) {
        set = set_new(g_hash_table_size(pt->sets) + 1, g_steal_pointer(&targets));
        g_hash_table_insert(pt->sets, g_steal_pointer(&key), set);
    }
    return set;
}

// A constant that the program never uses is analysed now. That adds no flow between what was there before.
static TargetSet *find_constant_set(PointsTo *pt, LLVMValueRef constant)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    Node *node = builder_node(pt->builder, NULL, constant);
    builder_solve(pt->builder);
    return graph_exhausted(pt->builder->graph) ? pt->anywhere : intern_set(pt, node ? node->targets : none);
}

static TargetSet *find_set(PointsTo *pt, LLVMValueRef pointer)
{
    if (LLVMIsConstant(pointer))
        return find_constant_set(pt, pointer);
    LLVMBasicBlockRef block = LLVMIsAInstruction(pointer) ? LLVMGetInstructionParent(pointer) : NULL;
    LLVMValueRef function = LLVMIsAArgument(pointer) ? LLVMGetParamParent(pointer)
                            : block                  ? LLVMGetBasicBlockParent(block)
                                                     : NULL;
    GPtrArray *instances = g_hash_table_lookup(pt->builder->instances, function);
    if (!instances)
        return pt->anywhere;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    EACH (Instance, instance, instances) {
        Node *node = g_hash_table_lookup(instance->nodes, pointer);
        if (!node)
            return pt->anywhere;
        g_ptr_array_extend(found, node->targets, NULL, NULL);
    }
    return intern_set(pt, found);
}

TargetSet *query_set(PointsTo *pt, LLVMValueRef pointer)
{
    if (pt->gave_up)
        return pt->anywhere;
    TargetSet *set = g_hash_table_lookup(pt->by_value, pointer);
    if (!set) {
        set = find_set(pt, pointer);
        g_hash_table_insert(pt->by_value, pointer, set);
    }
    return set;
}

guint pointsto_class(PointsTo *pt, LLVMValueRef pointer)
{
    return query_set(pt, pointer)->id;
}

static Area stretch_area(const Stretch *stretch)
{
    return (Area){stretch->target->place, stretch->bytes};
}

// Adds a stretch of `bytes` bytes for every pointer that the stretches hold, and so on.
static void add_owned(GArray *stretches, gint64 bytes)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stretches->len; i++) {
        Stretch stretch = g_array_index(stretches, Stretch, i);
        Area area = stretch_area(&stretch);
        EACH (Cell, cell, stretch.target->object->cells) {
            if (!areas_overlap(&area, &cell->area))
                continue;
            EACH (Target, target, cell->held->targets) {
                Stretch owned = {target, bytes};
                if (target->object->kind != OBJECT_DISTANCE && g_hash_table_add(seen, target))
                    g_array_append_val(stretches, owned);
            }
        }
    }
}

const View *query_view(PointsTo *pt, TargetSet *set, guint64 bytes)
{
    View *view = g_hash_table_lookup(set->views, GSIZE_TO_POINTER(bytes));
    if (view)
        return view;
    view = g_new(View, 1);
    *view = (View){.id = pt->views++, .anywhere = !set->id, .stretches = g_array_new(false, false, sizeof(Stretch))};
    g_hash_table_insert(set->views, GSIZE_TO_POINTER(bytes), view);

    gint64 length = (gint64)MIN(bytes & ~(POINTSTO_OWNED | POINTSTO_LINKED), (guint64)PLACE_ENDLESS);
    EACH (Target, target, set->targets) {
        Stretch stretch = {target, length};
        g_array_append_val(view->stretches, stretch);
    }
    if (bytes & POINTSTO_OWNED) {
        add_owned(view->stretches, bytes & POINTSTO_LINKED ? length : 0);
        g_array_sort(view->stretches, compare_targets);
    }
    for (guint i = 0; i < view->stretches->len; i++) {
        const Object *object = g_array_index(view->stretches, Stretch, i).target->object;
        view->has_unknown |= object->kind == OBJECT_UNKNOWN;
        view->has_escaped |= object->escaped;
    }
    return view;
}

static bool stretches_meet(const GArray *left, const GArray *right, bool by_object)
{
    guint first = 0;
    for (guint i = 0; i < left->len; i++) {
        const Stretch *a = &g_array_index(left, Stretch, i);
        const Object *object = a->target->object;
        while (first < right->len && g_array_index(right, Stretch, first).target->object->id < object->id)
            first++;
        for (guint j = first; j < right->len && g_array_index(right, Stretch, j).target->object == object; j++) {
            Area x = stretch_area(a), y = stretch_area(&g_array_index(right, Stretch, j));
            if (by_object || areas_overlap(&x, &y))
                return true;
        }
    }
    return false;
}

static bool meet_out_of_sight(const View *a, const View *b)
{
    return a->anywhere || b->anywhere || (a->has_unknown && b->has_escaped) || (b->has_unknown && a->has_escaped);
}

bool query_views_overlap(PointsTo *pt, const View *a, const View *b)
{
    if (meet_out_of_sight(a, b))
        return true;
    if ((guint64)a->stretches->len * b->stretches->len <= CHEAP_COMPARISON)
        return stretches_meet(a->stretches, b->stretches, false);
    // Numbering the pairs along diagonals keeps the keys small and their hashes distinct.
    gint64 high = MAX(a->id, b->id), key = high * (high + 1) / 2 + MIN(a->id, b->id);
    gpointer known;
    if (!g_hash_table_lookup_extended(pt->overlaps, &key, NULL, &known)) {
        known = GINT_TO_POINTER(stretches_meet(a->stretches, b->stretches, false));
        g_hash_table_insert(pt->overlaps, g_memdup2(&key, sizeof key), known);
    }
    return known != NULL;
}

static const View *view_of(PointsTo *pt, LLVMValueRef pointer, guint64 bytes)
{
    return query_view(pt, query_set(pt, pointer), bytes);
}

bool pointsto_may_overlap(PointsTo *pt, LLVMValueRef a, guint64 a_bytes, LLVMValueRef b, guint64 b_bytes)
{
    const View *left = view_of(pt, a, a_bytes);
    return query_views_overlap(pt, left, view_of(pt, b, b_bytes));
}

bool pointsto_may_share_object(PointsTo *pt, LLVMValueRef a, LLVMValueRef b)
{
    const View *left = view_of(pt, a, 0), *right = view_of(pt, b, 0);
    return meet_out_of_sight(left, right) || stretches_meet(left->stretches, right->stretches, true);
}

static const GPtrArray *known_callees(const PointsTo *pt, GHashTable *table, LLVMValueRef call)
{
    const Callees *callees = pt->gave_up ? NULL : g_hash_table_lookup(table, call);
    return callees && !callees->unknown ? callees->functions : NULL;
}

const GPtrArray *pointsto_callees(PointsTo *pt, LLVMValueRef call)
{
    LLVMValueRef direct = ir_callee(call);
    if (!direct)
        return known_callees(pt, pt->builder->callees, call);
    Callees *callees = builder_callees(pt->builder->callees, call);
    if (!callees->functions->len)
        g_ptr_array_add(callees->functions, direct);
    return callees->functions;
}

const GPtrArray *pointsto_callbacks(PointsTo *pt, LLVMValueRef call)
{
    return known_callees(pt, pt->builder->callbacks, call);
}

static bool all_start(PointsTo *pt, LLVMValueRef pointer, bool on_heap)
{
    const TargetSet *set = query_set(pt, pointer);
    EACH (Target, target, set->targets)
        if (!place_is_start(&target->place) || (on_heap && !target->object->heap))
            return false;
    return set->id != 0;
}

bool pointsto_is_block_start(PointsTo *pt, LLVMValueRef pointer)
{
    return all_start(pt, pointer, true);
}

bool pointsto_is_object_start(PointsTo *pt, LLVMValueRef pointer)
{
    return all_start(pt, pointer, false);
}

GPtrArray *pointsto_objects(PointsTo *pt, LLVMValueRef pointer)
{
    const TargetSet *set = query_set(pt, pointer);
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    EACH (Target, target, set->targets) {
        LLVMValueRef value = target->object->value;
        if (!value || (target->object->kind == OBJECT_LIBRARY && !ir_is_call(value)))
            return NULL;
        list_add_once(values, value);
    }
    return set->id ? g_steal_pointer(&values) : NULL;
}

bool pointsto_escapes(PointsTo *pt, LLVMValueRef pointer)
{
    const View *view = view_of(pt, pointer, 0);
    return view->anywhere || view->has_escaped;
}

static GPtrArray *group_uses(PointsTo *pt, GArray *uses)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_view = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < uses->len; i++) {
        MemoryUse *use = &g_array_index(uses, MemoryUse, i);
        const View *view = query_view(pt, intern_set(pt, use->address->targets), use->bytes);
        UseGroup *group = g_hash_table_lookup(by_view, view);
        if (!group) {
            group = g_new(UseGroup, 1);
            *group = (UseGroup){view, g_ptr_array_new_with_free_func(g_free)};
            g_hash_table_insert(by_view, (gpointer)view, group);
            g_ptr_array_add(groups, group);
        }
        g_ptr_array_add(group->uses, g_memdup2(use, sizeof *use));
    }
    return groups;
}

const GPtrArray *query_writes(PointsTo *pt)
{
    if (!pt->writes)
        pt->writes = group_uses(pt, pt->builder->writes);
    return pt->writes;
}

static bool any_use(PointsTo *pt, const GPtrArray *groups, const View *view, PointsToFilter counts, void *data)
{
    EACH (UseGroup, group, groups) {
        if (!query_views_overlap(pt, view, group->view))
            continue;
        EACH (MemoryUse, use, group->uses)
            if (!counts || counts(use->instruction, data))
                return true;
    }
    return false;
}

bool pointsto_may_be_read(PointsTo *pt, LLVMValueRef pointer, guint64 bytes, PointsToFilter counts, void *data)
{
    if (!pointsto_class(pt, pointer))
        return true;
    if (!pt->reads)
        pt->reads = group_uses(pt, pt->builder->reads);
    return any_use(pt, pt->reads, view_of(pt, pointer, bytes), counts, data);
}

bool pointsto_may_be_written(PointsTo *pt, LLVMValueRef pointer, guint64 bytes, PointsToFilter counts, void *data)
{
    return !pointsto_class(pt, pointer) || any_use(pt, query_writes(pt), view_of(pt, pointer, bytes), counts, data);
}
