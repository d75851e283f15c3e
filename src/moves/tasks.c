// Independent calls run side by side: those of a fork, or those that a loop makes of the function that it stands in.
// Recursion makes tasks down to a depth, which the tuning move `cutoff` sets.
#include "moves/tasks.h"

#include "base/each.h"
#include "moves/updates.h"

#include <math.h>

#define TASKS_PER_THREAD 128.0
#define REGION_SECONDS 2e-4 // for starting the threads and the tasks of one outermost call
#define RECURSIVE_FRACTION 0.9
#define PLAIN_FRACTION 0.7 // calls of different functions are seldom equally long

static GPtrArray *site_fork(const Site *site)
{
    return site->loop->calls ? fork_at(site->context->sources, site->loop->calls) : NULL;
}

static bool needs_atomic(const Site *site, const Storage *storage)
{
    return storage->role == ROLE_REDUCTION &&
           (site->loop->calls ? storage->accesses->len > 0 : !spawning_answers(site, storage));
}

static bool can_be_atomic(const Site *site, const Storage *storage)
{
    g_autoptr(GPtrArray) updates = updates_may_interleave(site, storage) ? updates_find(site, storage) : NULL;
    if (updates && updates_are_simple(updates) && storage->value == VALUE_INTEGER)
        return true;
    site_refuse(site, storage->name, "return each call's part, and combine the results",
                "the calls all update `%s`, and not by integer operations that can be atomic", storage->name);
    return false;
}

// A loop's own reasons speak of an order that the tasks may well keep, so only a fork's are enough.
static Evidence find_evidence(const Site *site)
{
    const Loop *loop = site->loop;
    Evidence evidence = loop->calls ? loop->evidence : loop->hazards->len ? EVIDENCE_NONE : EVIDENCE_PROVEN;
    if (evidence >= MAX(site->context->evidence, EVIDENCE_TESTED))
        return evidence;
    if (site->assumed && (!loop->calls || loop->pattern != PATTERN_ORDERED))
        return EVIDENCE_ASSUMED;
    if (evidence != EVIDENCE_NONE)
        site_refuse(site, NULL, "lower --evidence", "the calls' independence is %s, and --evidence asks for %s",
                    evidence_name(evidence), evidence_name(site->context->evidence));
    else if (!loop->calls)
        site_refuse(site, NULL, "vouch for the loop with --assume",
                    "its recursive calls can be tasks only if they are proven independent");
    return EVIDENCE_NONE;
}

static double recursive_gain(const Site *site)
{
    const Loop *loop = site->loop;
    double calls = 1;
    EACH (Loop, parent, loop->parents)
        calls += loop_inside(parent, loop) ? 0 : (double)parent->iterations;
    double spent = REGION_SECONDS * MIN(calls, (double)loop->invocations);
    double saved = loop->seconds * RECURSIVE_FRACTION * (1 - 1.0 / MAX(site->context->threads, 1));
    return loop->seconds > 0 ? loop->share * (saved - spent) / loop->seconds : 0;
}

// The first levels, which become the tasks, tend to have the most calls.
static void add_cutoffs(Offer *offer, const Site *site)
{
    double branches = MAX(2, (double)site->loop->most_trips);
    double best = ceil(log(TASKS_PER_THREAD * MAX(site->context->threads, 1)) / log(branches));
    static const double factors[] = {1, 1.5, 0.5, 2};
    Choice *choice = choice_new(MOVE_TUNE, "cutoff");
    int last = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(factors); i++) {
        int depth = CLAMP((int)ceil(best * factors[i]), 2, FORK_MOST_DEPTH);
        g_autofree char *text = g_strdup_printf("%d", depth);
        if (depth > last || depth < best)
            choice_add_tuning(choice, "cutoff", text, (double)i);
        last = MAX(last, depth);
    }
    g_ptr_array_add(offer->choices, choice);
}

static void offer_tasks(const Site *site, GPtrArray *offers)
{
    g_autoptr(GPtrArray) fork = site_fork(site);
    bool recursive = fork ? fork_is_recursive(fork) : node_recursion(site->body) != NULL;
    if (!fork && (!recursive || !spawning_is_possible(site)))
        return;
    Evidence evidence = find_evidence(site);
    if (evidence == EVIDENCE_NONE ||
        (recursive && !recursion_is_possible(site, node_enclosing(site->statement, NODE_FUNCTION))))
        return;
    EACH (Storage, storage, site->loop->storage)
        if (needs_atomic(site, storage) && !can_be_atomic(site, storage))
            return;
    Offer *offer = offer_new(site, "tasks", NULL);
    offer->evidence = evidence;
    offer->gain = recursive ? recursive_gain(site) : site_gain(site, PLAIN_FRACTION, 1);
    if (recursive)
        add_cutoffs(offer, site);
    g_ptr_array_add(offers, offer);
}

// `recursion` may be NULL.
static void make_updates_atomic(Region *region, Span replaced, const Recursion *recursion)
{
    EACH (Storage, storage, region->site->loop->storage) {
        g_autoptr(GPtrArray) updates = needs_atomic(region->site, storage) ? updates_find(region->site, storage) : NULL;
        for (guint i = 0; updates && i < updates->len; i++) {
            const Update *update = updates->pdata[i];
            const Node *statement = update->statement;
            bool own = !recursion && statement->file == region->site->file && span_contains(replaced, statement->span);
            if (updates_claim(region, "atomic", statement))
                edits_before(own ? region->body : region->rewrite->edits, statement, update_atomic_directive(update));
            if (recursion && node_inside(statement, recursion->function))
                recursion_guard(recursion, replaced, statement, update_atomic_directive(update));
        }
    }
}

static void render_tasks(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    g_autoptr(GPtrArray) fork = site_fork(site);
    g_autoptr(Region) region = region_new(site, rewrite);
    const Step *cutoff = loop_plan_find(plan, "cutoff");
    if (!cutoff != (fork && !fork_is_recursive(fork))) {
        rewrite_fail(rewrite, "the tasks at %s:%u need a cut-off exactly if they are recursive", plan->where.file,
                     plan->where.line);
        return;
    }
    Span replaced = fork ? fork_span(fork) : site->statement->span;
    Recursion *recursion = cutoff ? recursion_new(region, replaced) : NULL;
    make_updates_atomic(region, replaced, recursion);
    if (fork)
        fork_render(region, fork, recursion);
    else
        spawning_render(recursion);
    if (recursion)
        recursion_finish(recursion, cutoff->argument);
}

const Move move_tasks = {
    .name = "tasks",
    .kind = MOVE_SHAPE,
    .summary = "calls as parallel tasks",
    .offer = offer_tasks,
    .render = render_tasks,
    .takes_calls = true,
};

static bool accepts_depth(const char *argument)
{
    return argument && *argument != '0' && g_ascii_string_to_unsigned(argument, 10, 1, FORK_MOST_DEPTH, NULL, NULL);
}

const Move move_cutoff = {
    .name = "cutoff",
    .kind = MOVE_TUNE,
    .summary = "down to depth ${argument}",
    .accepts = accepts_depth,
    .shapes = (const char *const[]){"tasks", NULL},
};
