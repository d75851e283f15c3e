// A block that an iteration allocates is its own, so the accesses to it are no effects. That holds for whole
// iterations, but not for stages: once its address is in shared storage, a later iteration can reach it while this one
// still works.
#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/places.h"

static bool may_be_fresh(Walk *walk, Site value)
{
    const GArray *places = value_is_pointer(value.value) ? places_of(walk, value) : NULL;
    for (guint i = 0; places && i < places->len; i++)
        if (base_is_fresh_block(g_array_index(places, Place, i).base))
            return true;
    return false;
}

static bool may_hold_fresh(Walk *walk, const Group *group)
{
    EACH (CfgBlock, latch, walk->copy->loop->latches)
        if (group->phi && may_be_fresh(walk, (Site){walk->root, value_incoming(group->phi, latch->llvm)}))
            return true;
    const Type *type = group->name->type;
    bool holds_pointers = !type || (type->kind != TYPE_INTEGER && type->kind != TYPE_FLOAT && type->kind != TYPE_ENUM);
    EACH (Effect, effect, group->effects) {
        Site write = effect->touch.site;
        if (effect->writes && !effect->state && group->rivals->len &&
            (LLVMIsAStoreInst(write.value) ? may_be_fresh(walk, site_operand(write, 0)) : holds_pointers))
            return true;
    }
    return false;
}

// The effects of `effects` that may conflict with one of `others`. Effects that are alike share one answer.
static GPtrArray *meeting(const Walk *walk, const GPtrArray *effects, const GPtrArray *others)
{
    g_autoptr(GHashTable) answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *found = g_ptr_array_new();
    EACH (Effect, effect, effects) {
        if (effect->state)
            continue;
        g_autofree char *kind = touch_kind(walk, effect->touch);
        char *key = g_strdup_printf("%d %s", effect->writes, kind);
        gpointer meets = NULL;
        if (!g_hash_table_lookup_extended(answers, key, NULL, &meets))
            EACH (Effect, other, others)
                if (!meets && !other->state && (effect->writes || other->writes) &&
                    touch_may_overlap(walk, effect->touch, other->touch))
                    meets = other;
        g_hash_table_insert(answers, key, meets);
        if (meets)
            g_ptr_array_add(found, effect);
    }
    return found;
}

static void add_accesses(const Conclusion *conclusion, GPtrArray *accesses, const GPtrArray *effects)
{
    EACH (Effect, effect, effects)
        g_ptr_array_add(accesses, effect_access(conclusion, effect));
}

void handover_conclude(Conclusion *conclusion)
{
    const Footprint *footprint = conclusion->footprint;
    g_autoptr(GPtrArray) handed = NULL, takers = NULL;
    EACH (Group, group, conclusion->groups) {
        Storage *storage = g_hash_table_lookup(conclusion->storage, group);
        if (!storage || !footprint->fresh->len || !may_hold_fresh(conclusion->walk, group))
            continue;
        if (!handed) {
            handed = meeting(conclusion->walk, footprint->fresh, footprint->effects);
            takers = meeting(conclusion->walk, footprint->effects, handed);
        }
        add_accesses(conclusion, storage->handed, handed);
        add_accesses(conclusion, storage->takers, takers);
    }
}
