#include "ir/groups.h"

#include "base/each.h"
#include "ir/numbers.h"

static void group_free(Group *group)
{
    name_free(group->name);
    g_ptr_array_unref(group->effects);
    g_ptr_array_unref(group->rivals);
    g_ptr_array_unref(group->neighbours);
    g_ptr_array_unref(group->leads);
    if (group->chain)
        chain_free(group->chain);
    g_free(group);
}

static Group *add_group(GPtrArray *groups, Name *name)
{
    Group *group = g_new0(Group, 1);
    *group = (Group){.name = name,
                     .effects = g_ptr_array_new(),
                     .neighbours = g_ptr_array_new(),
                     .rivals = g_ptr_array_new(),
                     .leads = g_ptr_array_new()};
    g_ptr_array_add(groups, group);
    return group;
}

// `*p` and `p[i]` are the same storage, and so is a struct with any member of it.
static bool leads_to(const Path *outer, const Path *inner)
{
    for (guint i = outer->steps->len; i < inner->steps->len; i++)
        if (path_step(inner, i)->kind != PATH_FIELD && path_step(inner, i)->kind != PATH_ARRAY)
            return false;
    return path_starts_with(inner, outer);
}

static void absorb_name(Name *name, const Name *other)
{
    for (guint i = 0; i < name->path->steps->len; i++) {
        path_step(name->path, i)->indexed |= path_step(other->path, i)->indexed;
        path_step(name->path, i)->whole_block &= path_step(other->path, i)->whole_block;
    }
    name->exact &= other->exact;
    name->packed |= other->packed;
}

static void add_effect(Walk *walk, GPtrArray *groups, guint first, Effect *effect)
{
    Name *name =
        effect->state ? naming_state(effect->state) : naming_place(walk, effect->place, (guint64)effect->size, false);
    for (guint i = first; !effect->group && i < groups->len; i++) {
        Group *group = groups->pdata[i];
        if (group->name->path->steps->len == name->path->steps->len && leads_to(group->name->path, name->path))
            effect->group = group;
    }
    if (effect->group) {
        absorb_name(effect->group->name, name);
        name_free(name);
    } else {
        effect->group = add_group(groups, name);
    }
    g_ptr_array_add(effect->group->effects, effect);
    effect->group->written |= effect->writes;
}

static bool is_written_by_members(const GPtrArray *groups, const Group *group)
{
    const Type *type = group->name->type;
    if (!type || type->kind != TYPE_RECORD)
        return false;
    guint written = 0;
    EACH (Group, other, groups)
        written += other->written && other->name->path->steps->len == group->name->path->steps->len + 1 &&
                   leads_to(group->name->path, other->name->path);
    return written && written == type->members->len;
}

// A struct that is written whole, at once or member by member, takes in its members. One that is only read whole
// stays apart from them.
static void merge_members(GPtrArray *groups, guint first)
{
    for (guint i = first; i < groups->len; i++)
        ((Group *)groups->pdata[i])->written |= is_written_by_members(groups, groups->pdata[i]);
    for (guint i = groups->len; i-- > first;) {
        Group *inner = groups->pdata[i];
        for (guint k = first; k < groups->len; k++) {
            Group *outer = groups->pdata[k];
            bool local = path_in_place(outer->name->path) && outer->name->path->kind == ROOT_LOCAL;
            if (outer == inner || !(outer->written || (local && inner->written)) ||
                !leads_to(outer->name->path, inner->name->path))
                continue;
            absorb_name(outer->name, inner->name);
            outer->written |= inner->written;
            EACH (Effect, effect, inner->effects) {
                effect->group = outer;
                g_ptr_array_add(outer->effects, effect);
            }
            g_ptr_array_remove_index(groups, i);
            break;
        }
    }
}

static void add_registers(Walk *walk, GPtrArray *groups)
{
    const LoopCopy *copy = walk->copy;
    EACH_INSTRUCTION (phi, copy->loop->header->llvm) {
        if (!LLVMIsAPHINode(phi))
            break;
        const Cell *cell = g_hash_table_lookup(copy->cells, phi);
        Group *group = add_group(groups, cell ? naming_cell(walk, cell) : naming_temporary());
        group->phi = phi;
        group->written = true;
        group->chain = chain_follow(walk, (Site){walk->root, phi});
    }
    EACH (const Cell, cell, copy->restored) {
        Group *group = add_group(groups, naming_cell(walk, cell));
        group->written = group->is_restored = true;
    }
}

static guint effect_hash(gconstpointer key)
{
    const Effect *effect = key;
    return g_direct_hash(effect->place.offset) * 31 + g_direct_hash(effect->facts) + effect->writes;
}

static gboolean effect_equal(gconstpointer first, gconstpointer second)
{
    const Effect *a = first, *b = second;
    return a->place.base == b->place.base && a->place.offset == b->place.offset && a->size == b->size &&
           a->writes == b->writes && a->facts == b->facts && site_block(a->touch.site) == site_block(b->touch.site) &&
           a->touch.site.context == b->touch.site.context && a->place.base->kind != BASE_OPAQUE;
}

GPtrArray *group_distinct_effects(Walk *walk, const Group *group)
{
    GPtrArray *distinct = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(effect_hash, effect_equal);
    EACH (Effect, effect, group->effects) {
        effect_facts(walk, effect);
        if (effect->state || g_hash_table_add(seen, effect))
            g_ptr_array_add(distinct, effect);
    }
    return distinct;
}

// One pointer for each answer that points-to analysis can give, so that most pairs of groups are cleared at once.
static GArray *distinct_touches(const Walk *walk, const Group *group)
{
    GArray *touches = g_array_new(FALSE, FALSE, sizeof(Touch));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH (Effect, effect, group->effects)
        if (!effect->state && g_hash_table_add(seen, touch_kind(walk, effect->touch)))
            g_array_append_val(touches, effect->touch);
    return touches;
}

static bool may_overlap(const Walk *walk, const GArray *first, const GArray *second)
{
    for (guint i = 0; i < first->len; i++) {
        for (guint k = 0; k < second->len; k++) {
            Touch a = g_array_index(first, Touch, i), b = g_array_index(second, Touch, k);
            if (touch_may_overlap(walk, a, b))
                return true;
        }
    }
    return false;
}

static Conflict find_conflict(Walk *walk, const Group *first, const Group *second)
{
    // After the first possible conflict, a few more pairs may still show a certain one.
    enum { MORE_PAIRS = 40 };
    g_autoptr(GPtrArray) own = group_distinct_effects(walk, first), others = group_distinct_effects(walk, second);
    Conflict worst = CONFLICT_NONE;
    int left = MORE_PAIRS;
    EACH (Effect, a, own) {
        EACH (Effect, b, others) {
            if ((!a->writes && !b->writes) || (first == second && b_index < a_index))
                continue;
            Conflict conflict = conflict_between(walk, side_of(walk, a), side_of(walk, b));
            worst = MAX(worst, conflict);
            if (worst == CONFLICT_CERTAIN || (worst && (first != second || !left--)))
                return worst;
        }
    }
    return worst;
}

static void find_rivals(Walk *walk, GPtrArray *groups)
{
    g_autoptr(GPtrArray) touches = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    EACH (Group, group, groups)
        g_ptr_array_add(touches, distinct_touches(walk, group));
    EACH (Group, first, groups) {
        for (guint k = first_index; k < groups->len; k++) {
            Group *second = groups->pdata[k];
            if ((!first->written && !second->written) ||
                !may_overlap(walk, touches->pdata[first_index], touches->pdata[k]))
                continue;
            Conflict conflict = find_conflict(walk, first, second);
            if (conflict)
                g_ptr_array_add(first->rivals, second);
            else if (second != first)
                g_ptr_array_add(first->neighbours, second);
            if (second != first)
                g_ptr_array_add(conflict ? second->rivals : second->neighbours, first);
            first->certain |= conflict == CONFLICT_CERTAIN && second == first;
        }
    }
}

// Another write of the group between a load and its store could be to the same element, and would be lost.
static bool is_interrupted(const Walk *walk, const Group *group, guint load, const Chain *chain)
{
    bool extreme = chain->op == REDUCE_MIN || chain->op == REDUCE_MAX;
    guint stores = 0;
    for (guint i = load + 1; i < group->effects->len && stores < chain->stores->len; i++) {
        const Effect *effect = group->effects->pdata[i], *own = group->effects->pdata[load];
        const Poly *gap = poly_subtract(walk->algebra, effect->place.offset, own->place.offset);
        bool beside = effect->place.base == own->place.base && poly_is_constant(gap) && ABS(gap->constant) >= own->size;
        if (list_has(chain->stores, effect->touch.site.value))
            stores++;
        else if (effect->writes && !beside && effect->touch.site.value != own->touch.site.value &&
                 (extreme || site_block(effect->touch.site) == site_block(own->touch.site)))
            return true;
    }
    return false;
}

// In `if (strlen(s) > longest)`, a thread's copy of an int starts at INT_MIN, which no length exceeds once converted.
// Copies of arrays, and of a maximum with followers, start from the original's value instead.
static bool misreads_identity(const Group *group, const Chain *chain)
{
    const Type *type = group->name->type;
    return chain->op == REDUCE_MAX && chain->compares_unsigned && !chain->followers->len && type &&
           type->kind == TYPE_INTEGER && !naming_is_unsigned(type) && group_is_fixed(group);
}

static void find_memory_reduction(Walk *walk, Group *group)
{
    g_autoptr(GHashTable) stores = g_hash_table_new(NULL, NULL);
    ReduceOp op = REDUCE_NONE;
    EACH (Effect, effect, group->effects) {
        if (effect->writes)
            continue;
        g_autoptr(Chain) chain =
            LLVMIsALoadInst(effect->touch.site.value) ? chain_follow(walk, effect->touch.site) : NULL;
        if (!chain || !chain->valid || !chain->op || chain->op == REDUCE_SET || !chain->stores->len ||
            (op && op != chain->op) || misreads_identity(group, chain) ||
            is_interrupted(walk, group, effect_index, chain))
            return;
        op = chain->op;
        group->last_tie_wins = chain->last_tie_wins;
        g_ptr_array_extend(group->leads, chain->followers, NULL, NULL);
        EACH (Value, store, chain->stores)
            g_hash_table_add(stores, store);
    }
    LLVMValueRef constant = NULL;
    EACH (Effect, effect, group->effects) {
        LLVMValueRef instruction = effect->touch.site.value;
        LLVMValueRef value = LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 0) : NULL;
        if (!effect->writes)
            continue;
        if (op ? !g_hash_table_contains(stores, instruction)
               : !value || !LLVMIsAConstantInt(value) || (constant && constant != value))
            return;
        constant = value;
    }
    group->op = op ? op : REDUCE_SET;
    group->assigned_constant = op ? NULL : constant;
}

static bool carries_itself(const Walk *walk, const Group *group)
{
    EACH (CfgBlock, latch, walk->copy->loop->latches)
        if (!list_has(group->chain->members, value_incoming(group->phi, latch->llvm)))
            return false;
    return true;
}

// The one constant that the variable is ever assigned, or NULL.
static LLVMValueRef sole_constant(const Chain *chain)
{
    LLVMValueRef constant = NULL;
    EACH (Value, merge, chain->assignments) {
        for (unsigned i = LLVMIsASelectInst(merge) != NULL; i < (unsigned)LLVMGetNumOperands(merge); i++) {
            LLVMValueRef value = LLVMGetOperand(merge, i);
            if (list_has(chain->members, value))
                continue;
            if (!LLVMIsAConstantInt(value) || (constant && constant != value))
                return NULL;
            constant = value;
        }
    }
    return constant;
}

static void find_register_reduction(const Walk *walk, Group *group)
{
    const Chain *chain = group->chain;
    if (!chain->valid || !carries_itself(walk, group) || value_is_pointer(group->phi) ||
        misreads_identity(group, chain))
        return;
    group->assigned_constant = chain->op ? chain->constant : sole_constant(chain);
    group->op = group->assigned_constant ? REDUCE_SET : chain->op;
    group->last_tie_wins = chain->last_tie_wins;
    g_ptr_array_extend(group->leads, chain->followers, NULL, NULL);
}

// The index of each indexed step on the way to what `effect` touches; NULL if one is unknown, or the array varies.
static GPtrArray *indices_of(Walk *walk, const Effect *effect)
{
    if (!effect->place.base || effect->place.base->span != SPAN_LOOP)
        return NULL;
    g_autoptr(Name) name = naming_place(walk, effect->place, (guint64)effect->size, false);
    g_autoptr(GPtrArray) indices = g_ptr_array_new();
    for (guint i = 0; i < name->path->steps->len; i++) {
        if (!path_step(name->path, i)->indexed)
            continue;
        if (i >= name->indices->len || !name->indices->pdata[i])
            return NULL;
        g_ptr_array_add(indices, name->indices->pdata[i]);
    }
    return name->rest == poly_constant(walk->algebra, 0) ? g_steal_pointer(&indices) : NULL;
}

// Whether all of the group's accesses pick the same element as the leader's first: `who[k]` beside `depth[k]`.
static bool runs_beside(Walk *walk, const Group *group, const Group *leader)
{
    g_autoptr(GPtrArray) wanted = leader->effects->len ? indices_of(walk, leader->effects->pdata[0]) : NULL;
    EACH (Effect, effect, group->effects) {
        g_autoptr(GPtrArray) own = indices_of(walk, effect);
        if (!wanted || !own || !own->len || own->len != wanted->len ||
            memcmp(own->pdata, wanted->pdata, own->len * sizeof *own->pdata) != 0)
            return false;
    }
    return group->effects->len > 0;
}

// Whether all that happens to the group is among the leader's `leads`; those instructions are added to `covered`.
static bool follows(Walk *walk, const Group *group, const Group *leader, GPtrArray *covered)
{
    bool scalar = leader->phi || group_is_fixed(leader);
    if (!scalar && !runs_beside(walk, group, leader))
        return false;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    if (group->phi && group->chain->valid && !group->chain->op && carries_itself(walk, group))
        g_ptr_array_extend(own, group->chain->assignments, NULL, NULL);
    EACH (Effect, effect, group->effects) {
        if (!effect->writes || (scalar && !group_is_fixed(group)))
            return false;
        g_ptr_array_add(own, effect->touch.site.value);
    }
    EACH (Value, instruction, own)
        if (!list_has(leader->leads, instruction))
            return false;
    g_ptr_array_extend(covered, own, NULL, NULL);
    return own->len > 0;
}

// A minimum or maximum is a reduction only if all that depends on it follows it.
static void find_followers(Walk *walk, GPtrArray *groups, Group *leader)
{
    g_autoptr(GPtrArray) covered = g_ptr_array_new(), followers = g_ptr_array_new();
    EACH (Group, group, groups)
        if (group != leader && follows(walk, group, leader, covered))
            g_ptr_array_add(followers, group);
    bool complete = leader->phi || group_is_fixed(leader) || runs_beside(walk, leader, leader);
    EACH (Value, instruction, leader->leads)
        complete &= list_has(covered, instruction);
    if (!complete)
        leader->op = REDUCE_NONE;
    for (guint i = 0; complete && i < followers->len; i++) {
        Group *follower = followers->pdata[i];
        follower->leader = leader;
        follower->op = REDUCE_NONE;
    }
}

GPtrArray *groups_new(Footprint *footprint)
{
    Walk *walk = footprint->walk;
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
    add_registers(walk, groups);
    guint first = groups->len;
    EACH (Effect, effect, footprint->effects)
        add_effect(walk, groups, first, effect);
    merge_members(groups, first);
    find_rivals(walk, groups);
    EACH (Group, group, groups) {
        if (group->phi)
            find_register_reduction(walk, group);
        else if (group_meets(group, group))
            find_memory_reduction(walk, group);
    }
    EACH (Group, group, groups)
        if (group->op && group->leads->len)
            find_followers(walk, groups, group);
    return groups;
}

bool group_meets(const Group *group, const Group *other)
{
    return list_has(group->rivals, other);
}

bool group_is_fixed(const Group *group)
{
    EACH (Effect, effect, group->effects) {
        const Base *base = effect->place.base;
        if (!base || base != ((Effect *)group->effects->pdata[0])->place.base || base->span != SPAN_LOOP ||
            !poly_is_constant(effect->place.offset))
            return false;
    }
    return true;
}

bool group_moves(const Walk *walk, const Group *group)
{
    EACH (Effect, effect, group->effects)
        for (Place place = effect->place; place.base; place = place.base->from)
            if (poly_mentions(place.offset, walk->iteration))
                return true;
    return false;
}
