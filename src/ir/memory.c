// The roles of storage in memory, and the hazards that remain once the trace has spoken.
#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/conditions.h"
#include "ir/exposure.h"

// What the trace saw of one group.
typedef struct {
    bool any;     // two iterations touched the same byte, and one wrote it
    bool ordered; // a value passed between them, or was read before another iteration replaced it
    bool foreign; // through another path, and not both as the same reduction
    bool shared;  // through another path in any way
} Seen;

typedef struct {
    const TraceDependence *dependence;
    Effect *from, *to;
} Sighting;

static void match_effects(const Conclusion *conclusion, const TraceDependence *dependence, GHashTable *effects,
                          GArray *sightings)
{
    const GPtrArray *sources = g_hash_table_lookup(effects, dependence->source),
                    *sinks = g_hash_table_lookup(effects, dependence->sink);
    if (!sources || !sinks)
        return;
    EACH (Effect, from, sources) {
        EACH (Effect, to, sinks) {
            bool fits = from->writes == (dependence->kind != DEPENDENCE_ANTI) &&
                        to->writes == (dependence->kind != DEPENDENCE_FLOW);
            bool sole = sources->len == 1 && sinks->len == 1 && conclusion->detector == DETECTOR_DYNAMIC;
            Sighting sighting = {dependence, from, to};
            if (fits && effect_ran(conclusion, from) && effect_ran(conclusion, to) &&
                (sole || group_meets(from->group, to->group)))
                g_array_append_val(sightings, sighting);
        }
    }
}

static GArray *find_sightings(const Conclusion *conclusion)
{
    GArray *sightings = g_array_new(FALSE, FALSE, sizeof(Sighting));
    if (!conclusion->trace)
        return sightings;
    g_autoptr(GHashTable) effects = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    EACH (Effect, effect, conclusion->footprint->effects) {
        if (!g_hash_table_contains(effects, effect->touch.site.value))
            g_hash_table_insert(effects, effect->touch.site.value, g_ptr_array_new());
        if (!effect->state)
            g_ptr_array_add(g_hash_table_lookup(effects, effect->touch.site.value), effect);
    }
    EACH (TraceDependence, dependence, conclusion->trace->dependences)
        match_effects(conclusion, dependence, effects, sightings);
    return sightings;
}

static bool concerns(Sighting sighting, const Group *group)
{
    return (sighting.from->group == group && sighting.from->writes) ||
           (sighting.to->group == group && sighting.to->writes);
}

static Seen seen_of(const Conclusion *conclusion, const GArray *sightings, const Group *group)
{
    Seen seen = {0};
    for (guint i = 0; i < sightings->len; i++) {
        Sighting sighting = g_array_index(sightings, Sighting, i);
        if (!concerns(sighting, group))
            continue;
        const Group *other = sighting.from->group == group ? sighting.to->group : sighting.from->group;
        const TraceAccess *source = trace_access(conclusion->trace, sighting.dependence->source);
        DependenceKind kind = sighting.dependence->kind;
        seen.any = true;
        seen.ordered |= kind == DEPENDENCE_FLOW || (kind == DEPENDENCE_ANTI && source && source->exposed);
        seen.shared |= other != group;
        seen.foreign |= other != group && (!group->op || other->op != group->op || group->op == REDUCE_SET);
    }
    return seen;
}

static void add_dependences(Conclusion *conclusion, const GArray *sightings, const Group *group, Storage *storage)
{
    enum { MOST_DEPENDENCES = 24 }; // of one kind, for one storage
    guint counts[DEPENDENCE_OUTPUT + 1] = {0};
    for (guint i = 0; i < sightings->len; i++) {
        Sighting sighting = g_array_index(sightings, Sighting, i);
        const TraceDependence *seen = sighting.dependence;
        bool foreign = sighting.from->group != sighting.to->group;
        if (concerns(sighting, group) && (counts[seen->kind]++ < MOST_DEPENDENCES || foreign))
            conclusion_dependence(conclusion,
                                  (Dependence){seen->kind, storage, effect_access(conclusion, sighting.from),
                                               effect_access(conclusion, sighting.to), seen->count, seen->distance});
    }
}

// The group's first write and first read, for a dependence that no trace shows.
static void add_certain_dependence(Conclusion *conclusion, Storage *storage)
{
    Access *write = NULL, *read = NULL;
    EACH (Access, access, storage->accesses) {
        Access **first = access->writes ? &write : &read;
        *first = *first || !access->ran ? *first : access;
    }
    DependenceKind kind = read || storage->path->kind == ROOT_LIBRARY ? DEPENDENCE_FLOW : DEPENDENCE_OUTPUT;
    if (write)
        conclusion_dependence(conclusion, (Dependence){.kind = kind,
                                                       .storage = storage,
                                                       .from = access_copy(write),
                                                       .to = access_copy(read ? read : write)});
}

// An accumulator whose elements no two iterations shared is better left in place, if that can be checked. Counts are
// likely to collide on another input, and are exact in any order, so they stay reductions.
static bool stays_in_place(Conclusion *conclusion, const Group *group, Storage *storage)
{
    GPtrArray *hazards = conclusion->loop->hazards;
    guint before = hazards->len;
    bool by_index = pairs_settle(conclusion, storage, group, group);
    bool closed = !by_index || storage->value == VALUE_FLOAT;
    for (guint i = before; i < hazards->len; i++)
        closed &= ((Hazard *)hazards->pdata[i])->guard != NULL;
    if (!closed) {
        for (guint i = before; i < hazards->len; i++)
            g_hash_table_remove(conclusion->rests_on, hazards->pdata[i]);
        g_ptr_array_set_size(hazards, (gint)before);
        storage->evidence = EVIDENCE_PROVEN;
    }
    return closed;
}

static bool reads_back(const Conclusion *conclusion, const Group *group)
{
    EACH (Effect, effect, group->effects)
        if (!effect->writes && effect_ran(conclusion, effect))
            return true;
    return false;
}

// Several iterations wrote one byte, and code after the loop read what one of them, not the last, had left.
static bool leaves_early_values(const Conclusion *conclusion, const Group *group)
{
    EACH (Effect, effect, group->effects) {
        const TraceAccess *access = effect->writes ? trace_access(conclusion->trace, effect->touch.site.value) : NULL;
        if (access && access->live_out_early)
            return true;
    }
    return false;
}

// The elements of a container that each iteration empties first go with it.
static bool belongs_to_scratch(const Conclusion *conclusion, const Group *group)
{
    const Path *path = group->name->path;
    EACH (Group, other, conclusion->groups)
        if (other != group && other->written && type_is_container(other->name->type) &&
            path_starts_with(path, other->name->path) && exposure_of(conclusion->walk, other).written_first)
            return true;
    return false;
}

static Role role_from_trace(Conclusion *conclusion, const Group *group, Storage *storage, Seen seen)
{
    if (!seen.any)
        return ROLE_DISJOINT;
    bool scratch = group_is_fixed(group) ||
                   (reads_back(conclusion, group) && !leaves_early_values(conclusion, group)) ||
                   (seen.shared && !group_moves(conclusion->walk, group) && !leaves_early_values(conclusion, group));
    if (seen.ordered || !scratch)
        return ROLE_CARRIED;
    storage->evidence = EVIDENCE_TESTED;
    storage->always_written = !leaves_early_values(conclusion, group);
    EACH (Effect, effect, group->effects) {
        Atom summary = walk_summary(conclusion->walk, effect->place.offset);
        if (effect->writes && (summary.irregular || group_moves(conclusion->walk, group) ||
                               !conditions_always_runs(conclusion->walk, effect->touch.site)))
            storage->always_written = false;
    }
    if (conclusion->detector == DETECTOR_BOTH)
        scratch_check(conclusion, group, storage);
    return ROLE_SCRATCH;
}

static Role find_role(Conclusion *conclusion, const Group *group, Storage *storage, Seen seen)
{
    bool proves = conclusion->detector != DETECTOR_DYNAMIC, traced = conclusion->trace != NULL;
    if (!group_meets(group, group) || (traced && !proves && !seen.any))
        return role_from_trace(conclusion, group, storage, seen);
    if (group->leader && !seen.foreign && (seen.any || !traced || group_is_fixed(group)))
        return ROLE_FOLLOWER;
    Exposure exposure = proves ? exposure_of(conclusion->walk, group) : (Exposure){0};
    storage->always_written = exposure.always_written;
    if (group->op && !seen.foreign && !(group->op == REDUCE_SET && exposure.always_written)) {
        if (!seen.any && !group_is_fixed(group) && !(!traced && group->certain) &&
            stays_in_place(conclusion, group, storage))
            return ROLE_DISJOINT;
        conclusion->reduces |= traced && !group_is_fixed(group) ? seen.any : storage->ran;
        return ROLE_REDUCTION;
    }
    if ((exposure.written_first && !(seen.shared && seen.ordered)) || (proves && belongs_to_scratch(conclusion, group)))
        return ROLE_SCRATCH;
    if (!traced && group->certain && (group_is_fixed(group) || group_moves(conclusion->walk, group)))
        return ROLE_CARRIED;
    Role role = role_from_trace(conclusion, group, storage, seen);
    if (role == ROLE_DISJOINT && proves)
        pairs_settle(conclusion, storage, group, group);
    return role;
}

static void conclude_state(Conclusion *conclusion, const Group *group, Storage *storage)
{
    storage->role = storage->ran ? ROLE_CARRIED : ROLE_DISJOINT;
    if (storage->ran)
        add_certain_dependence(conclusion, storage);
    EACH (Effect, effect, group->effects)
        if (!storage->ran && effect->writes)
            conclusion_guard_effect(conclusion, conclusion_untried(conclusion, storage, effect, NULL), effect);
}

static bool was_seen_with(const GArray *sightings, const Group *group, const Group *rival)
{
    for (guint i = 0; i < sightings->len; i++) {
        Sighting sighting = g_array_index(sightings, Sighting, i);
        if ((sighting.from->group == group && sighting.to->group == rival) ||
            (sighting.from->group == rival && sighting.to->group == group))
            return true;
    }
    return false;
}

// Whether an inner loop around the site can end other than by its own test.
static bool may_be_cut_short(const Walk *walk, Site site)
{
    for (; site.context; site = site_caller(site)) {
        const CfgLoop *top = site.context->parent ? NULL : walk->copy->loop;
        for (const CfgLoop *loop = site_block(site)->loop; loop != top; loop = loop->parent) {
            guint exits = 0;
            EACH (CfgBlock, block, loop->blocks)
                EACH (CfgBlock, next, block->successors)
                    exits += !cfg_loop_contains(loop, next);
            if (exits > 1)
                return true;
        }
    }
    return false;
}

static bool is_overwritten(const Conclusion *conclusion, const Group *group)
{
    enum { MOST_PAIRS = 20000 };
    const Walk *walk = conclusion->walk;
    const GPtrArray *all = conclusion->footprint->effects;
    if (conclusion->footprint->uneven || (guint64)group->effects->len * all->len > MOST_PAIRS)
        return false;
    EACH (Effect, write, group->effects) {
        if (!write->writes || write->partial || !conditions_always_runs(walk, write->touch.site) ||
            may_be_cut_short(walk, write->touch.site))
            return false;
        for (Place place = write->place; place.base; place = place.base->from) {
            Atom summary = walk_summary(walk, place.offset);
            if (summary.irregular || summary.loaded || place.base->clobbered || place.base->kind == BASE_OPAQUE ||
                place.base->kind == BASE_CURSOR)
                return false;
        }
        EACH (Effect, read, all)
            if (!read->writes && !read->state && touch_may_overlap(walk, write->touch, read->touch))
                return false;
    }
    return true;
}

// Whether the hazards from number `first` on have guards, all of which forbid any overlap.
static bool keep_apart(const GPtrArray *hazards, guint first)
{
    for (guint i = first; i < hazards->len; i++) {
        const Guard *guard = ((const Hazard *)hazards->pdata[i])->guard;
        if (!guard || guard->kind != GUARD_APART || guard->or_same)
            return false;
    }
    return first < hazards->len;
}

// A loop that is cut into stages must know which of its statements another group's accesses lie in; one each is enough.
static void note_accesses(Conclusion *conclusion, GPtrArray *accesses, const Group *other)
{
    g_autoptr(GHashTable) noted = g_hash_table_new(NULL, NULL);
    EACH (Effect, effect, other->effects) {
        Site outermost = site_in(effect->touch.site, conclusion->walk->root);
        if (g_hash_table_add(noted, (char *)outermost.value + effect->writes))
            g_ptr_array_add(accesses, effect_access(conclusion, effect));
    }
}

static void conclude_group(Conclusion *conclusion, const Group *group, const GArray *sightings)
{
    Storage *storage = conclusion_storage(conclusion, group);
    if (storage->path->kind == ROOT_LIBRARY) {
        conclude_state(conclusion, group, storage);
        return;
    }
    Seen seen = seen_of(conclusion, sightings, group);
    storage->role = find_role(conclusion, group, storage, seen);
    storage->aliased |= seen.shared;
    storage->overwritten = storage->role == ROLE_DISJOINT && is_overwritten(conclusion, group);
    add_dependences(conclusion, sightings, group, storage);
    if (storage->role == ROLE_CARRIED && !seen.any)
        add_certain_dependence(conclusion, storage);
    EACH (Group, rival, group->rivals) {
        bool same_reduction = storage->role == ROLE_REDUCTION && rival->op == group->op && group->op != REDUCE_SET;
        storage->aliased |= rival != group && same_reduction;
        guint hazards = conclusion->loop->hazards->len;
        if (rival != group && !same_reduction && conclusion->detector != DETECTOR_DYNAMIC &&
            !was_seen_with(sightings, group, rival))
            pairs_settle(conclusion, storage, group, rival);
        if (rival == group || same_reduction)
            continue;
        note_accesses(conclusion, storage->rivals, rival);
        if (!keep_apart(conclusion->loop->hazards, hazards))
            note_accesses(conclusion, storage->overlaps, rival);
    }
    EACH (Group, neighbour, group->neighbours)
        note_accesses(conclusion, storage->overlaps, neighbour);
    if (storage->role != ROLE_DISJOINT && storage->role != ROLE_CARRIED)
        uses_describe(conclusion, group, storage);
}

void memory_conclude(Conclusion *conclusion)
{
    g_autoptr(GArray) sightings = find_sightings(conclusion);
    EACH (Group, group, conclusion->groups)
        if (group->written && group->effects->len)
            conclude_group(conclusion, group, sightings);
}
