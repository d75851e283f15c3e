// Queue conversion: a loop with a sequential part becomes sequential and parallel loops that pass values through a
// queue. This file chooses the premises under which the most work runs in parallel, and makes the offers.
#include "base/each.h"
#include "moves/queue_code.h"
#include "moves/queue_invariant.h"
#include "moves/queue_reasons.h"

// The least share of the loop's work that must be parallel, and that a premise must add to be worth its complexity.
#define LEAST_SHARE 0.15
#define LEAST_GAIN 0.005
// A strip this long makes starting the threads and waiting for the last of them cost nothing.
#define STRIP_SECONDS 0.1
// What passing an iteration through the queue costs, and handing on the turn in an ordered loop.
#define SLOT_SECONDS 4e-9
#define TURN_SECONDS 1e-6

enum { SHORTEST_STRIP = 16, LONGEST_STRIP = 16384, MOST_STRIP_BYTES = 2 << 20, MOST_FLAGS = 4 };

// The versions of one offer. Both borrow `headless`.
typedef struct {
    Site headless; // stages are loops over slots, whatever the original header is
    Flow *first, *second;
} Split;

static void split_free(Split *split)
{
    g_clear_pointer(&split->first, flow_free);
    g_clear_pointer(&split->second, flow_free);
    g_free(split);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Split, split_free)

static Flow *flow_for(const Split *split, const Site *site, Premises premises)
{
    Flow *flow = flow_new(&split->headless, premises);
    flow->counted = site;
    return flow;
}

// Takes `candidate`.
static void keep_if_better(Flow **best, Flow *candidate)
{
    bool better =
        flow_parallel_share(candidate) >= flow_parallel_share(*best) + LEAST_GAIN && queue_can_check(candidate);
    flow_free(better ? *best : candidate);
    if (better)
        *best = candidate;
}

static Flow *best_flow(const Split *split, const Site *site, Premises premises)
{
    Flow *best = flow_for(split, site, premises);
    // Each bit is one more means; they are tried in combination, since each may remove only one of two obstacles.
    for (guint means = 1;
         means < (premises.overlapped ? 8U : 4U) && !best->refusal && flow_parallel_share(best) < 1 - LEAST_GAIN;
         means++) {
        premises.reduces = means & 1;
        premises.thorough = means & 2;
        premises.shares = means & 4;
        keep_if_better(&best, flow_for(split, site, premises));
    }
    return best;
}

// Replaces the first version if `premises` make it better.
static void try_premises(Split *split, Premises premises)
{
    keep_if_better(&split->first, best_flow(split, split->first->counted, premises));
}

static bool has_guards(const Loop *loop)
{
    EACH (Hazard, hazard, loop->hazards)
        if (hazard->guard)
            return true;
    return false;
}

// Of the accesses in the loop's own text, how often the most frequent one in `node` ran while tracing.
static guint64 runs_of(const Site *site, const Node *node)
{
    guint64 runs = 0;
    EACH (Storage, storage, site->loop->storage)
        EACH (Access, access, storage->accesses)
            if (access->stack->len == 1 && node_leads_to(node, access->stack))
                runs = MAX(runs, access->count);
    return runs;
}

static bool ever_ran(const Site *site, const Node *node)
{
    EACH (Storage, storage, site->loop->storage)
        EACH (Access, access, storage->accesses)
            if (access->ran && node_leads_to(node, access->stack))
                return true;
    return false;
}

// The text does not show a write by another name.
static bool reads_written_data(const Flow *flow, const Piece *test)
{
    EACH (Datum, datum, flow->data)
        EACH (Touch, touch, datum->touches)
            if (span_holds(test->span, touch->offset) && datum_is_written(datum))
                return true;
    return false;
}

// Tries leaving out each branch on an invariant condition, unless the workloads always take it.
static void try_flags(Split *split, const Flow *general)
{
    const Site *site = general->site;
    const Premises base = split->first->premises;
    guint tried = 0;
    EACH (Piece, test, general->pieces) {
        g_autofree char *setting = test->kind == PIECE_TEST ? invariant_spell(general, test->node, NULL) : NULL;
        if (!setting || test->node->has_value || test->statement->parent != site->body ||
            reads_written_data(general, test) || tried++ >= MOST_FLAGS)
            continue;
        for (guint i = 1; i <= 2; i++) {
            Premises premises = {.guarded = base.guarded, .overlapped = base.overlapped, .streams = base.streams};
            premises.flag = test->statement;
            premises.skipped = node_child(test->statement, i);
            guint64 runs = runs_of(site, premises.skipped);
            if (premises.skipped->kind != NODE_EMPTY && (!runs || runs < runs_of(site, site->body)))
                try_premises(split, premises);
        }
    }
}

static bool is_private(const Datum *datum)
{
    return datum->kind == DATUM_PRIVATE && datum_touched_in_parallel(datum);
}

static bool has_private(const Flow *flow, const Storage *storage)
{
    EACH (Datum, datum, flow->data)
        if (datum->storage == storage && is_private(datum))
            return true;
    return false;
}

// A second version uses the first one's storage moves.
static bool can_follow(const Flow *second, const Flow *first)
{
    EACH (Datum, datum, second->data)
        if (is_private(datum) && !has_private(first, datum->storage))
            return false;
    return flow_parallel_share(second) >= LEAST_SHARE && queue_can_check(second);
}

static Split *split_new(const Site *site, const char *argument)
{
    Split *split = g_new0(Split, 1);
    split->headless = *site;
    split->headless.header = NULL;
    split->headless.staged = true;
    Premises premises = {.overlapped = name_among(argument, "overlapped"), .streams = name_among(argument, "streams")};
    split->first = best_flow(split, site, premises);
    bool may_guard = site->context->evidence <= EVIDENCE_GUARDED;
    premises.guarded = true;
    if (may_guard && has_guards(site->loop))
        try_premises(split, premises);
    g_autoptr(Flow) general = flow_for(split, site, split->first->premises);
    if (may_guard && !general->refusal)
        try_flags(split, general);
    const Premises *taken = &split->first->premises;
    if (taken->flag && ever_ran(site, taken->skipped) && can_follow(general, split->first))
        split->second = g_steal_pointer(&general);
    return split;
}

static unsigned strip_length(const Flow *flow)
{
    const Site *site = flow->site;
    unsigned strip = SHORTEST_STRIP;
    while (strip < 4 * site->context->threads)
        strip *= 2;
    // Real runs may be longer than the workloads, but a loop that is entered often should not allocate much.
    while (strip < LONGEST_STRIP && queue_slot_bytes(flow) * 2 * strip <= MOST_STRIP_BYTES &&
           strip < 8 * site->loop->most_trips &&
           (strip * site_iteration_seconds(site) < STRIP_SECONDS || strip < 32 * site->context->threads))
        strip *= 2;
    return strip;
}

static void offer_strips(Offer *offer, unsigned strip)
{
    Choice *choice = choice_new(MOVE_TUNE, "strip");
    const unsigned lengths[] = {strip, strip / 8, strip * 4};
    for (guint i = 0; i < G_N_ELEMENTS(lengths); i++) {
        g_autofree char *length = g_strdup_printf("%u", lengths[i]);
        if (lengths[i] >= SHORTEST_STRIP)
            choice_add_tuning(choice, "strip", length, i * 0.01);
    }
    g_ptr_array_add(offer->choices, choice);
}

static double estimate_gain(const Flow *flow, unsigned strip)
{
    const Site *site = flow->site;
    guint parallel_stages = flow->stages / 2;
    double forks = parallel_stages * (1 + site_trips(site) / strip);
    double each = flow->premises.overlapped ? TURN_SECONDS : SLOT_SECONDS;
    double overhead = site->loop->seconds > 0 ? each / site_iteration_seconds(site) * site->loop->share : 0;
    double gain = site_gain(site, flow_parallel_share(flow), forks) - overhead;
    // Threads wait for each other in an ordered loop, so plain strips are the first guess.
    return flow->premises.overlapped ? gain - 0.1 * ABS(gain) : gain;
}

// Streams are no race, but like one they stand only on the statistical test.
static void offer_streams(Offer *offer)
{
    Choice *choice = choice_new(MOVE_TUNE, "streams");
    choice_add(choice, (Alternative){.step = step_make("streams", NULL, NULL),
                                     .evidence = EVIDENCE_STATISTICAL,
                                     .reorders = true,
                                     .races = true});
    g_ptr_array_add(offer->choices, choice);
}

static bool is_worth_offering(const Flow *flow)
{
    if (flow_parallel_share(flow) < LEAST_SHARE || !queue_can_check(flow))
        return false;
    bool overlaps = false;
    for (guint stage = 1; stage < flow->stages; stage += 2)
        overlaps |= queue_overlaps(flow, stage);
    if (flow->premises.streams)
        return flow->evidence == EVIDENCE_STATISTICAL;
    return overlaps == flow->premises.overlapped &&
           (flow->site->assumed || flow->evidence >= flow->site->context->evidence);
}

static void offer_split(const Split *split, const char *argument, double weight, GPtrArray *offers)
{
    const Flow *flow = split->first;
    if (!is_worth_offering(flow))
        return;
    Offer *offer = offer_new(flow->site, "queue", argument);
    offer->evidence = split->second ? MIN(flow->evidence, split->second->evidence) : flow->evidence;
    EACH (Datum, datum, flow->data)
        if (is_private(datum))
            offer_answer(offer, flow->site, datum->storage);
    unsigned strip = strip_length(flow);
    offer_strips(offer, strip);
    if (flow->premises.streams)
        offer_streams(offer);
    offer->gain = weight * estimate_gain(flow, strip);
    g_ptr_array_add(offers, offer);
}

static bool sums_floats(const Loop *loop)
{
    EACH (Storage, storage, loop->storage)
        if (storage->role == ROLE_REDUCTION && storage->value == VALUE_FLOAT &&
            (storage->op == REDUCE_ADD || storage->op == REDUCE_MULTIPLY))
            return true;
    return false;
}

// A time-step loop this large is left to the loops inside it. Searching its stages would take many seconds.
static bool is_untraced_driver(const Loop *loop)
{
    enum { MOST_ACCESSES = 2000 };
    guint accesses = 0;
    EACH (Storage, storage, loop->storage)
        accesses += storage->accesses->len;
    return !loop->traced && accesses > MOST_ACCESSES;
}

static void offer_queue(const Site *site, GPtrArray *offers)
{
    const guint before = offers->len;
    // Beside a plain parallel loop, a queue is only the way out if reordering a sum changes the output too much.
    bool others = false;
    EACH (Offer, offer, offers)
        others |= g_str_equal(offer->shape.move, "parallel");
    if ((others && !sums_floats(site->loop)) || is_untraced_driver(site->loop))
        return;
    g_autoptr(Split) strips = split_new(site, NULL);
    offer_split(strips, NULL, others ? 0.5 : 1, offers);
    if (others)
        return;
    g_autoptr(Split) overlapped = split_new(site, "overlapped");
    offer_split(overlapped, "overlapped", 1, offers);
    const MoveContext *context = site->context;
    if (context->allow_races && !context->exact && context->evidence <= EVIDENCE_TESTED && strips->first->hint) {
        g_autoptr(Split) streams = split_new(site, "streams");
        offer_split(streams, "streams", 1, offers);
    }
    if (offers->len == before)
        queue_explain(strips->first);
}

static bool parse_strip(const char *argument, guint64 *length)
{
    return argument && g_ascii_string_to_unsigned(argument, 10, 1, 1 << 24, length, NULL);
}

static void render_queue(const Site *site, const LoopPlan *plan, Rewrite *rewrite)
{
    g_autoptr(Split) split = split_new(site, loop_plan_step(plan, 0).argument);
    if (!is_worth_offering(split->first)) {
        rewrite_fail(rewrite, "the loop at %s:%u cannot be split into stages", plan->where.file, plan->where.line);
        return;
    }
    const Step *step = loop_plan_find(plan, "strip");
    guint64 strip = strip_length(split->first);
    parse_strip(step ? step->argument : NULL, &strip);
    queue_write(split->first, split->second, plan, (unsigned)strip, rewrite);
}

static char *describe_queue(Step step)
{
    return g_strdup(name_among(step.argument, "overlapped") ? "parallel and sequential stages that overlap"
                                                            : "parallel and sequential stages, joined by a queue");
}

const Move move_queue = {
    .name = "queue",
    .kind = MOVE_SHAPE,
    .describe = describe_queue,
    .offer = offer_queue,
    .render = render_queue,
};

static bool accepts_strip(const char *argument)
{
    return parse_strip(argument, NULL);
}

// `strip` and `streams` belong to the queue, which proposes them and reads them from the plan.
const Move move_strip = {
    .name = "strip",
    .kind = MOVE_TUNE,
    .summary = "strips of ${argument}",
    .accepts = accepts_strip,
    .shapes = (const char *const[]){"queue", NULL},
};

const Move move_streams = {
    .name = "streams",
    .kind = MOVE_TUNE,
    .summary = "a random stream for each iteration, which changes the results",
};
