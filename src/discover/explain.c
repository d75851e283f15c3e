#include "discover/explain.h"

#include "base/each.h"

enum { MOST_REASONS = 8 };

static Evidence find_evidence(const Loop *loop)
{
    if (!pattern_is_parallel(loop->pattern) || loop_has_open_hazard(loop))
        return EVIDENCE_NONE;
    Evidence evidence = loop->hazards->len ? EVIDENCE_GUARDED : EVIDENCE_PROVEN;
    EACH (Storage, storage, loop->storage)
        evidence = storage->role == ROLE_CARRIED ? EVIDENCE_NONE : MIN(evidence, storage->evidence);
    return evidence == EVIDENCE_TESTED && !loop->traced ? EVIDENCE_NONE : evidence;
}

// A value that passes between iterations says most; the nearest pair says it best.
static const Dependence *clearest_dependence(const Loop *loop, const Storage *storage)
{
    const Dependence *best = NULL;
    EACH (Dependence, dependence, loop->dependences)
        if (dependence->storage == storage &&
            (!best || dependence->kind < best->kind ||
             (dependence->kind == best->kind && dependence->distance < best->distance)))
            best = dependence;
    return best;
}

static Reason *explain_state(const Storage *storage, const Dependence *dependence)
{
    bool generator = storage_looks_like_generator(storage);
    Reason *reason =
        generator ? reason_new(dependence->from->where, storage->name,
                               "every iteration draws from the one random generator `%s`, which is the bottleneck",
                               storage->name)
                  : reason_new(dependence->from->where, storage->name,
                               "this call uses %s, and such calls do not commute", storage->name);
    reason->advice =
        g_strdup(generator ? "give each iteration a generator of its own, seeded from its index"
                           : "read the input before the loop, or collect the results and write them after it");
    return reason;
}

static Reason *explain_dependence(const Storage *storage, const Dependence *dependence)
{
    if (storage->path->kind == ROOT_LIBRARY ||
        (storage->path->steps->len < 3 && dependence->kind == DEPENDENCE_FLOW && storage_looks_like_generator(storage)))
        return explain_state(storage, dependence);
    // A variable in a register has no access of its own to point at, only the operation that uses it.
    bool in_memory = dependence->count || !dependence->distance;
    g_autofree char *named = g_strdup_printf("`%s`", storage->name);
    const char *here = in_memory ? "`{0}`" : named, *there = in_memory ? "`{1}`" : "it";
    g_autofree char *when = dependence->distance > 1
                                ? g_strdup_printf("%" G_GUINT64_FORMAT " iterations earlier", dependence->distance)
                                : g_strdup("in an earlier iteration");
    static const char *const sinks[] = {"reads", "overwrites", "overwrites"};
    static const char *const sources[] = {"wrote", "read", "wrote"};
    Reason *reason =
        reason_new(dependence->to->where, storage->name, "this %s %s, and line %u %s %s %s", sinks[dependence->kind],
                   here, dependence->from->where.line, sources[dependence->kind], there, when);
    reason->other = dependence->from->where;
    if (dependence->kind == DEPENDENCE_FLOW)
        reason->advice = g_strdup_printf("compute %s without the result of an earlier iteration", named);
    else if (dependence->kind == DEPENDENCE_ANTI)
        reason->advice = g_strdup_printf("read from a copy of %s, or write to a second array", named);
    else
        reason->advice = g_strdup_printf("let only one iteration write each element of %s", named);
    return reason;
}

Reason *explain_hazard(const Hazard *hazard)
{
    Reason *reason =
        reason_new(hazard->first->where, hazard->storage ? hazard->storage->name : NULL, "%s", hazard->message);
    reason->other = hazard->second ? hazard->second->where : (Location){0};
    reason->advice = g_strdup(hazard->advice);
    return reason;
}

static void add_reason(Loop *loop, Reason *reason, const char *advice)
{
    if (advice)
        reason->advice = g_strdup(advice);
    if (loop->reasons->len < MOST_REASONS)
        loop_add_reason(loop, reason);
    else
        reason_free(reason);
}

static void explain_order(Loop *loop)
{
    EACH (Access, exit, loop->exits)
        if (exit->ran)
            add_reason(
                loop,
                reason_new(exit->where, NULL,
                           "the loop can end early here, so an iteration may only run once those before it have"),
                "find where the loop ends first, then run up to there");
    EACH (Storage, storage, loop->storage) {
        const Dependence *dependence = storage->role == ROLE_CARRIED ? clearest_dependence(loop, storage) : NULL;
        if (dependence)
            add_reason(loop, explain_dependence(storage, dependence), NULL);
        else if (storage->role == ROLE_CARRIED)
            add_reason(loop,
                       reason_new(loop->where, storage->name,
                                  "`%s` is used in different ways by different callers of this loop", storage->name),
                       "give each use a loop of its own");
    }
    if (!loop->counted && !loop->reasons->len)
        add_reason(loop, reason_new(loop->where, NULL, "the number of iterations is not known when the loop starts"),
                   "count them first, and loop with a counter up to that number");
}

void explain_loop(Loop *loop)
{
    loop->evidence = find_evidence(loop);
    explain_order(loop);
    bool ordered = loop->reasons->len;
    EACH (Hazard, hazard, loop->hazards) {
        if (hazard->guard || (ordered && hazard->kind != HAZARD_PACKED))
            continue;
        add_reason(loop, explain_hazard(hazard), NULL);
    }
    if (loop->evidence == EVIDENCE_NONE && !loop->reasons->len)
        add_reason(
            loop,
            reason_new(loop->where, NULL, "nothing proves its iterations independent, and no trace of it was complete"),
            "add a small workload that reaches this loop");
}
