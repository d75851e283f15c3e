// Joins a loop of few iterations with the loops directly inside it, so that there is work for every thread.
#include "base/each.h"
#include "moves/counter.h"

#define ENOUGH_TRIPS_PER_THREAD 8
#define DEEPEST 3

// Whether what the inner loop writes is safe once the outer loop's steps have been made.
static bool storage_agrees(const Site *outer, const Site *inner)
{
    EACH (Storage, storage, inner->loop->storage) {
        const Storage *same = loop_find_storage(outer->loop, storage->name);
        bool answered = same && same->role == storage->role &&
                        (storage->role == ROLE_REDUCTION || (storage->role == ROLE_SCRATCH && !storage->live_out));
        if (!answered && storage->role != ROLE_DISJOINT && !site_header_advances(inner, storage))
            return false;
    }
    EACH (Storage, storage, outer->loop->storage)
        if (storage->role == ROLE_SCRATCH    ? storage->live_out
            : storage->role == ROLE_DISJOINT ? false
                                             : storage->role != ROLE_REDUCTION && !site_header_advances(outer, storage))
            return false;
    return true;
}

static bool is_rectangular(const Site *outer, const LoopHeader *inner)
{
    const Node *amount = inner->counter.amount;
    return inner->canonical && inner->kind == HEADER_INTEGER && node_invariant(inner->start, outer->statement) &&
           node_invariant(inner->bound, outer->statement) && (!amount || node_invariant(amount, outer->statement));
}

// The loop that is all of `body`, if it is independent and its header is the same in every iteration of `outer`.
static Site *joinable(const Site *outer, const Node *body)
{
    if (body->kind == NODE_BLOCK && body->children->len == 1)
        body = node_child(body, 0);
    Loop *loop = body->kind == NODE_FOR ? loops_find(outer->context->loops, body->where) : NULL;
    if (!loop || site_skips(outer, loop->where) || !loop->analysed || !loop->counted ||
        loop->evidence < MAX(outer->loop->evidence, EVIDENCE_TESTED) || loop->hazards->len > 0 || loop->exits->len > 0)
        return NULL;
    g_autoptr(Site) inner = site_new(outer->context, loop, NULL);
    bool fits = inner && inner->header && is_rectangular(outer, inner->header) && storage_agrees(outer, inner);
    return fits ? g_steal_pointer(&inner) : NULL;
}

// Site, from the outside in.
static GPtrArray *inner_loops(const Site *site)
{
    GPtrArray *loops = g_ptr_array_new_with_free_func((GDestroyNotify)site_free);
    bool fits = site->header && site->header->canonical && site->header->kind == HEADER_INTEGER;
    const Node *body = site->body;
    for (Site *inner; fits && loops->len + 1 < DEEPEST && (inner = joinable(site, body)); body = inner->body)
        g_ptr_array_add(loops, inner);
    return loops;
}

static void propose_collapse(const Site *site, const Storage *storage G_GNUC_UNUSED, Choice *choice)
{
    double trips = site_trips(site), threads = site->context->threads;
    if (trips >= ENOUGH_TRIPS_PER_THREAD * threads || site->context->reproducible)
        return;
    g_autoptr(GPtrArray) loops = inner_loops(site);
    EACH (Site, inner, loops) {
        g_autofree char *depth = g_strdup_printf("%u", inner_index + 2);
        choice_add_tuning(choice, "collapse", depth, trips < 2 * threads ? 0 : 0.02);
        trips *= site_trips(inner);
        if (trips >= ENOUGH_TRIPS_PER_THREAD * threads)
            break;
    }
    if (loops->len > 0)
        choice_add_tuning(choice, NULL, NULL, 0.01);
}

static bool accepts_collapse(const char *argument)
{
    return !argument || g_str_equal(argument, "2") || g_str_equal(argument, "3");
}

// OpenMP evaluates all the headers first, even those that the original never gets to.
static void require_reached(Region *region, const GPtrArray *loops, guint index)
{
    g_autofree char *entered = counter_entered(region);
    region_require(region, entered);
    for (guint i = 0; i < index; i++) {
        g_autofree char *between = header_entered(((const Site *)loops->pdata[i])->header, NULL);
        region_require(region, between);
    }
}

static void emit_collapse(Region *region, const Storage *storage G_GNUC_UNUSED, const char *argument)
{
    // A swap puts another loop directly inside, which may be ordered.
    if (loop_plan_find(region->plan, "swap"))
        return;
    const Site *site = region->site;
    g_autoptr(GPtrArray) loops = inner_loops(site);
    region->collapse = argument ? (unsigned)g_ascii_strtoull(argument, NULL, 10) : 2;
    if (region->collapse > loops->len + 1) {
        rewrite_fail(region->rewrite, "the loop at %s:%u is not a rectangular nest of %u independent loops",
                     site->file->name, site->statement->where.line, region->collapse);
        return;
    }
    g_ptr_array_set_size(loops, (gint)region->collapse - 1);
    EACH (Site, inner, loops) {
        if (counter_header_may_fail(inner->header))
            require_reached(region, loops, inner_index);
        // A counter of the nest may be private, but not firstprivate.
        if (!inner->header->declares) {
            region_drop_clauses(region, inner->header->counter.variable->name);
            region_clause(region, "private", inner->header->counter.variable->name);
        }
    }
}

static char *describe_collapse(Step step)
{
    return g_strdup_printf("%s loops joined", step.argument ? step.argument : "2");
}

const Move move_collapse = {
    .name = "collapse",
    .kind = MOVE_TUNE,
    .describe = describe_collapse,
    .propose = propose_collapse,
    .emit = emit_collapse,
    .accepts = accepts_collapse,
    .shapes = (const char *const[]){"parallel", NULL},
};
