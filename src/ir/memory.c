// The roles of storage in memory, and the hazards that remain once the trace has spoken.
#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/conditions.h"
#include "ir/debug.h"
#include "ir/exits.h"
#include "ir/exposure.h"
#include "ir/settle.h"
#include "ir/untried.h"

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

static bool ran(const Conclusion *conclusion, const Effect *effect)
{
    return untried_ran(conclusion->trace, effect->touch.site);
}

static Access *access_of(const Conclusion *conclusion, const Effect *effect)
{
    return conclusion_access(conclusion, effect->touch.site, effect->writes);
}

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
            if (fits && ran(conclusion, from) && ran(conclusion, to) && (sole || group_meets(from->group, to->group)))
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
                                  (Dependence){seen->kind, storage, access_of(conclusion, sighting.from),
                                               access_of(conclusion, sighting.to), seen->count, seen->distance});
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

static Hazard *add_untried(Conclusion *conclusion, Storage *storage, const Effect *effect, const Effect *other)
{
    char *message =
        effect->state    ? g_strdup_printf("this call never ran, and would use %s, which keeps order", storage->name)
        : effect->writes ? g_strdup("this write to `{0}` never ran, and could touch what other iterations use")
                         : g_strdup("this read of `{0}` never ran, and could see what other iterations write");
    return conclusion_hazard(conclusion, HAZARD_UNTRIED, storage, access_of(conclusion, effect),
                             other ? access_of(conclusion, other) : NULL, message, g_strdup(ADVICE_UNTRIED));
}

static bool guard_untried(Conclusion *conclusion, Hazard *hazard, const Effect *effect)
{
    return conclusion_guard_untried(conclusion, hazard, effect->touch.site.context, NULL,
                                    site_block(effect->touch.site));
}

static void add_conflict_hazard(Conclusion *conclusion, Storage *storage, Settlement *settlement, const Effect *write,
                                const Effect *other)
{
    g_autoptr(GPtrArray) guards = settlement_guards(settlement);
    bool trusted = conclusion->trace && conclusion->trace->complete;
    if (settlement->rests_on_trace)
        storage->evidence = MIN(storage->evidence, EVIDENCE_TESTED);
    bool open = settlement->open || (settlement->rests_on_trace && !trusted);
    if (!open && !guards->len)
        return;
    HazardKind kind = write->group->name->packed && open ? HAZARD_PACKED : settlement->kind;
    const char *message =
        kind == HAZARD_PACKED
            ? "neighbouring elements of `{0}` share a word, so two threads could undo each other's writes"
        : kind == HAZARD_INDEX
            ? "which element `{0}` writes depends on data, so on another input a different iteration could reach it as "
              "`{1}`"
            : "`{0}` is written here, and on another input could overlap `{1}` in a different iteration";
    const char *advice = kind == HAZARD_PACKED  ? "store one flag in each char"
                         : kind == HAZARD_INDEX ? "compute the index or pointer from the loop's counter and data that "
                                                  "the loop leaves alone, so that it can be checked"
                                                : "give the two their own storage";
    Hazard *hazard = conclusion_hazard(conclusion, kind, storage, access_of(conclusion, write),
                                       access_of(conclusion, other), g_strdup(message), g_strdup(advice));
    if (!open)
        conclusion_guard(conclusion, hazard, guards);
}

// Pairs of accesses that both ran, or that the cold one's own guard did not keep apart.
typedef struct {
    Settlement *settlement;
    const Effect *write, *other; // the first pair that needed something, or the one that left it open
    GHashTable *cut_off;         // set of the never-run effects that a guard keeps out of reach
    GHashTable *reachable;       // and of those that none does
} Pairing;

static bool is_cut_off(Conclusion *conclusion, Storage *storage, Pairing *pairing, Effect *effect, const Effect *other)
{
    if (ran(conclusion, effect) || g_hash_table_contains(pairing->reachable, effect))
        return false;
    if (g_hash_table_contains(pairing->cut_off, effect))
        return true;
    Hazard *hazard = add_untried(conclusion, storage, effect, other);
    bool guarded = guard_untried(conclusion, hazard, effect);
    if (!guarded)
        g_ptr_array_remove(conclusion->loop->hazards, hazard);
    g_hash_table_add(guarded ? pairing->cut_off : pairing->reachable, effect);
    return guarded;
}

static void settle_pair(Conclusion *conclusion, Storage *storage, Pairing *pairing, Effect *write, Effect *other)
{
    Walk *walk = conclusion->walk;
    Side a = side_of(walk, write), b = side_of(walk, other);
    if (conflict_between(walk, a, b) == CONFLICT_NONE || is_cut_off(conclusion, storage, pairing, write, other) ||
        is_cut_off(conclusion, storage, pairing, other, write))
        return;
    if (!ran(conclusion, write) || !ran(conclusion, other)) {
        // No trace speaks for this pair, so only a full guard will do.
        g_autoptr(Settlement) alone = settlement_new(conclusion->footprint);
        settlement_add(alone, a, b);
        Effect *cold = ran(conclusion, write) ? other : write;
        if (alone->open || alone->rests_on_trace) {
            add_untried(conclusion, storage, cold, cold == write ? other : write);
            g_hash_table_remove(pairing->reachable, cold);
            g_hash_table_add(pairing->cut_off, cold);
            return;
        }
    }
    settlement_add(pairing->settlement, a, b);
    if (!pairing->write || pairing->settlement->open) {
        pairing->write = write;
        pairing->other = other;
    }
}

// Returns whether integer keys had to be checked.
static bool settle_groups(Conclusion *conclusion, Storage *storage, const Group *group, const Group *rival)
{
    g_autoptr(GPtrArray) own = group_distinct_effects(conclusion->walk, group),
                         others = group_distinct_effects(conclusion->walk, rival);
    g_autoptr(Settlement) settlement = settlement_new(conclusion->footprint);
    g_autoptr(GHashTable) cut_off = g_hash_table_new(NULL, NULL), reachable = g_hash_table_new(NULL, NULL);
    Pairing pairing = {.settlement = settlement, .cut_off = cut_off, .reachable = reachable};
    EACH (Effect, write, own)
        EACH (Effect, other, others)
            if (write->writes && !settlement->open && (group != rival || !other->writes || other_index >= write_index))
                settle_pair(conclusion, storage, &pairing, write, other);
    if (pairing.write)
        add_conflict_hazard(conclusion, storage, settlement, pairing.write, pairing.other);
    return settlement->by_index;
}

// An accumulator whose elements no two iterations shared is better left in place, if that can be checked. Counts are
// likely to collide on another input, and are exact in any order, so they stay reductions.
static bool stays_in_place(Conclusion *conclusion, const Group *group, Storage *storage)
{
    GPtrArray *hazards = conclusion->loop->hazards;
    guint before = hazards->len;
    bool by_index = settle_groups(conclusion, storage, group, group);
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

static bool is_below(Site site, const Context *context, const CfgBlock *block)
{
    while (site.context && site.context != context)
        site = (Site){site.context->parent, site.context->call};
    return site.context && cfg_dominates(block, site_block(site));
}

// Whether control can go from the block to the site, without starting a new round of a loop around the site.
static bool may_follow(Site site, const Context *context, CfgBlock *from)
{
    while (site.context && site.context != context)
        site = (Site){site.context->parent, site.context->call};
    if (!site.context)
        return true;
    const CfgBlock *goal = site_block(site);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) todo = g_ptr_array_new();
    g_ptr_array_add(todo, from);
    EACH (CfgBlock, block, todo) {
        if (block == goal)
            return true;
        EACH (CfgBlock, next, block->successors)
            if (!(cfg_dominates(next, block) && cfg_loop_contains(next->loop, goal)) && g_hash_table_add(seen, next))
                g_ptr_array_add(todo, next);
    }
    return false;
}

// A branch that always went towards a write could, the other way, leave an old value for a read that follows.
static void check_skipped_write(Conclusion *conclusion, const Group *group, Storage *storage, Context *context,
                                CfgBlock *block)
{
    CfgBlock *branch = block->dominator;
    EACH (CfgBlock, other, branch->successors) {
        if (other == block || trace_took_edge(conclusion->trace, branch->llvm, other->llvm) ||
            exits_is_dead_end(conclusion->footprint, context, branch, other) ||
            (!context->parent && !cfg_loop_contains(conclusion->walk->copy->loop, other)))
            continue;
        const Effect *read = NULL;
        EACH (Effect, effect, group->effects)
            if (!read && !effect->writes && ran(conclusion, effect) && !is_below(effect->touch.site, context, block) &&
                may_follow(effect->touch.site, context, other))
                read = effect;
        if (!read)
            continue;
        Site site = {context, LLVMGetBasicBlockTerminator(branch->llvm)};
        char *message =
            g_strdup("this branch always went one way; the other could leave an earlier iteration's value in `{1}`");
        Hazard *hazard =
            conclusion_hazard(conclusion, HAZARD_UNTRIED, storage, conclusion_access(conclusion, site, false),
                              access_of(conclusion, read), message, g_strdup(ADVICE_UNTRIED));
        conclusion_guard_untried(conclusion, hazard, context, branch, other);
    }
}

// The same bytes are written on the branch's other side, as in `if (c) t[j] = x; else t[j] = y;`.
static bool is_written_either_way(const Group *group, const Effect *write, const Context *context,
                                  const CfgBlock *block)
{
    EACH (Effect, other, group->effects)
        if (other->writes && other->place.offset == write->place.offset && other->place.base == write->place.base &&
            !is_below(other->touch.site, context, block))
            return true;
    return false;
}

// A read that ran covers the same bytes, so the trace speaks for this one too.
static bool is_read_like(const Conclusion *conclusion, const Group *group, const Effect *read)
{
    EACH (Effect, other, group->effects)
        if (other->place.base == read->place.base && other->place.offset == read->place.offset &&
            other->size >= read->size && ran(conclusion, other) &&
            is_below(read->touch.site, other->touch.site.context, site_block(other->touch.site)))
            return true;
    return false;
}

// Scratch that only the trace has shown to be written first.
static void check_traced_scratch(Conclusion *conclusion, const Group *group, Storage *storage)
{
    g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
    EACH (Effect, effect, group->effects) {
        if (!effect->writes && !ran(conclusion, effect) &&
            location_in_project(debug_location(conclusion->walk->program->module, effect->touch.site.value)) &&
            g_hash_table_add(checked, site_block(effect->touch.site)) && !is_read_like(conclusion, group, effect))
            guard_untried(conclusion, add_untried(conclusion, storage, effect, NULL), effect);
        if (!effect->writes || !ran(conclusion, effect))
            continue;
        for (Site site = effect->touch.site; site.context; site = (Site){site.context->parent, site.context->call}) {
            const CfgBlock *top = site.context->parent ? NULL : conclusion->walk->copy->loop->header;
            for (CfgBlock *block = site_block(site); block != top && block->dominator; block = block->dominator) {
                LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->dominator->llvm);
                if (block->predecessors->len == 1 &&
                    location_in_project(debug_location(conclusion->walk->program->module, branch)) &&
                    !is_written_either_way(group, effect, site.context, block) && g_hash_table_add(checked, block))
                    check_skipped_write(conclusion, group, storage, site.context, block);
            }
        }
    }
}

static bool reads_back(const Conclusion *conclusion, const Group *group)
{
    EACH (Effect, effect, group->effects)
        if (!effect->writes && ran(conclusion, effect))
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
        check_traced_scratch(conclusion, group, storage);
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
        settle_groups(conclusion, storage, group, group);
    return role;
}

static void conclude_state(Conclusion *conclusion, const Group *group, Storage *storage)
{
    storage->role = storage->ran ? ROLE_CARRIED : ROLE_DISJOINT;
    if (storage->ran)
        add_certain_dependence(conclusion, storage);
    EACH (Effect, effect, group->effects)
        if (!storage->ran && effect->writes)
            guard_untried(conclusion, add_untried(conclusion, storage, effect, NULL), effect);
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
    add_dependences(conclusion, sightings, group, storage);
    if (storage->role == ROLE_CARRIED && !seen.any)
        add_certain_dependence(conclusion, storage);
    EACH (Group, rival, group->rivals) {
        bool same_reduction = storage->role == ROLE_REDUCTION && rival->op == group->op && group->op != REDUCE_SET;
        storage->aliased |= rival != group && same_reduction;
        if (rival != group && !same_reduction && conclusion->detector != DETECTOR_DYNAMIC &&
            !was_seen_with(sightings, group, rival))
            settle_groups(conclusion, storage, group, rival);
    }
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
