// The hazards between two groups that proof could not keep apart and no trace saw meet.
#include "base/each.h"
#include "ir/conclusion.h"
#include "ir/settle.h"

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
    Hazard *hazard = conclusion_hazard(conclusion, kind, storage, effect_access(conclusion, write),
                                       effect_access(conclusion, other), g_strdup(message), g_strdup(advice));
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
    if (effect_ran(conclusion, effect) || g_hash_table_contains(pairing->reachable, effect))
        return false;
    if (g_hash_table_contains(pairing->cut_off, effect))
        return true;
    Hazard *hazard = conclusion_untried(conclusion, storage, effect, other);
    bool guarded = conclusion_guard_effect(conclusion, hazard, effect);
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
    if (!effect_ran(conclusion, write) || !effect_ran(conclusion, other)) {
        // No trace speaks for this pair, so only a full guard will do.
        g_autoptr(Settlement) alone = settlement_new(conclusion->footprint);
        settlement_add(alone, a, b);
        Effect *cold = effect_ran(conclusion, write) ? other : write;
        if (alone->open || alone->rests_on_trace) {
            conclusion_untried(conclusion, storage, cold, cold == write ? other : write);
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

bool pairs_settle(Conclusion *conclusion, Storage *storage, const Group *group, const Group *rival)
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
