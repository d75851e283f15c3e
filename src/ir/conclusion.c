#include "ir/conclusion.h"

#include "base/each.h"
#include "ir/untried.h"

Access *conclusion_access(const Conclusion *conclusion, Site site, bool writes)
{
    Access *access = access_new(writes, site_stack(conclusion->walk, site));
    const TraceAccess *seen = conclusion->trace ? trace_access(conclusion->trace, site.value) : NULL;
    access->ran = untried_ran(conclusion->trace, site);
    access->count = seen ? seen->count : 0;
    access->density = seen && writes ? seen->density : 0;
    return access;
}

static ValueKind value_kind(const Type *type)
{
    switch (type ? type->kind : TYPE_OTHER) {
    case TYPE_INTEGER:
    case TYPE_ENUM: return VALUE_INTEGER;
    case TYPE_FLOAT: return VALUE_FLOAT;
    case TYPE_POINTER: return VALUE_POINTER;
    default: return VALUE_OTHER;
    }
}

Storage *conclusion_storage(Conclusion *conclusion, const Group *group)
{
    Storage *storage = g_hash_table_lookup(conclusion->storage, group);
    if (storage)
        return storage;
    storage = storage_new(path_copy(group->name->path));
    g_autofree char *plain = g_strdup(storage->name);
    for (int number = 2; loop_find_storage(conclusion->loop, storage->name); number++) {
        g_free(storage->name);
        storage->name = g_strdup_printf("%s (%d)", plain, number);
    }
    storage->evidence = EVIDENCE_PROVEN;
    storage->value = value_kind(group->name->type);
    storage->size = group->name->type ? (unsigned)group->name->type->size : 0;
    storage->aliased = !group->name->exact && storage->path->kind != ROOT_LIBRARY;
    storage->ran = storage->in_register = !group->effects->len;
    EACH (Effect, effect, group->effects) {
        Access *access = conclusion_access(conclusion, effect->touch.site, effect->writes);
        storage->ran |= access->writes && access->ran;
        if (storage_lists(storage, access))
            access_free(access);
        else
            g_ptr_array_add(storage->accesses, access);
    }
    g_hash_table_insert(conclusion->storage, (void *)group, storage);
    g_ptr_array_add(conclusion->loop->storage, storage);
    return storage;
}

Hazard *conclusion_hazard(Conclusion *conclusion, HazardKind kind, Storage *storage, Access *first, Access *second,
                          char *message, char *advice)
{
    Hazard *hazard = g_new(Hazard, 1);
    *hazard = (Hazard){kind, storage, first, second, message, advice, NULL};
    g_ptr_array_add(conclusion->loop->hazards, hazard);
    return hazard;
}

void conclusion_guard(Conclusion *conclusion, Hazard *hazard, const GPtrArray *guards)
{
    GArray *rests_on = g_hash_table_lookup(conclusion->rests_on, hazard);
    EACH (Guard, guard, guards) {
        Hazard *own = guard_index ? hazard_copy(hazard, hazard->storage) : hazard;
        guard_free(own->guard);
        own->guard = guard_copy(guard);
        if (guard_index)
            g_ptr_array_add(conclusion->loop->hazards, own);
        if (guard_index && rests_on)
            g_hash_table_insert(conclusion->rests_on, own, g_array_ref(rests_on));
    }
    if (!guards->len) // nothing can lead there
        g_ptr_array_remove(conclusion->loop->hazards, hazard);
}

bool conclusion_guard_untried(Conclusion *conclusion, Hazard *hazard, Context *context, CfgBlock *from, CfgBlock *to)
{
    if (!conclusion->trace)
        return false;
    g_autoptr(GArray) rests_on = g_array_new(FALSE, FALSE, sizeof(Site));
    Speller speller = {.footprint = conclusion->footprint, .trace = conclusion->trace, .rests_on = rests_on};
    g_autoptr(GPtrArray) conditions = untried_conditions(&speller, context, from, to);
    if (!conditions)
        return false;
    g_autoptr(GPtrArray) guards = g_ptr_array_new_with_free_func((GDestroyNotify)guard_free);
    EACH (char, condition, conditions) {
        g_ptr_array_add(guards, guard_of_condition(g_strdup(condition)));
    }
    if (guards->len)
        g_hash_table_insert(conclusion->rests_on, hazard, g_array_ref(rests_on));
    conclusion_guard(conclusion, hazard, guards);
    return true;
}

static bool may_happen(const Conclusion *conclusion, Site write)
{
    EACH (Effect, effect, conclusion->footprint->effects) {
        if (effect->touch.site.value != write.value || !effect->writes)
            continue;
        const Storage *storage = g_hash_table_lookup(conclusion->storage, effect->group);
        if (storage && storage->role != ROLE_DISJOINT)
            return true;
        EACH (Hazard, hazard, conclusion->loop->hazards)
            if (hazard->storage == storage && !hazard->guard)
                return true;
    }
    return false;
}

void conclusion_check_guards(Conclusion *conclusion)
{
    for (bool opened = true; opened;) {
        opened = false;
        EACH (Hazard, hazard, conclusion->loop->hazards) {
            const GArray *writes = g_hash_table_lookup(conclusion->rests_on, hazard);
            for (guint i = 0; writes && hazard->guard && i < writes->len; i++) {
                if (may_happen(conclusion, g_array_index(writes, Site, i))) {
                    g_clear_pointer(&hazard->guard, guard_free);
                    opened = true;
                }
            }
        }
    }
}

void conclusion_dependence(Conclusion *conclusion, Dependence dependence)
{
    loop_add_dependence(conclusion->loop, g_memdup2(&dependence, sizeof dependence));
}

bool effect_ran(const Conclusion *conclusion, const Effect *effect)
{
    return untried_ran(conclusion->trace, effect->touch.site);
}

Access *effect_access(const Conclusion *conclusion, const Effect *effect)
{
    return conclusion_access(conclusion, effect->touch.site, effect->writes);
}

Hazard *conclusion_untried(Conclusion *conclusion, Storage *storage, const Effect *effect, const Effect *other)
{
    char *message =
        effect->state    ? g_strdup_printf("this call never ran, and would use %s, which keeps order", storage->name)
        : effect->writes ? g_strdup("this write to `{0}` never ran, and could touch what other iterations use")
                         : g_strdup("this read of `{0}` never ran, and could see what other iterations write");
    return conclusion_hazard(conclusion, HAZARD_UNTRIED, storage, effect_access(conclusion, effect),
                             other ? effect_access(conclusion, other) : NULL, message, g_strdup(ADVICE_UNTRIED));
}

bool conclusion_guard_effect(Conclusion *conclusion, Hazard *hazard, const Effect *effect)
{
    return conclusion_guard_untried(conclusion, hazard, effect->touch.site.context, NULL,
                                    site_block(effect->touch.site));
}
