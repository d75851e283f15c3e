#include "adapt/bidding.h"

#include "adapt/coverage.h"
#include "adapt/review.h"
#include "base/each.h"
#include "base/error.h"
#include "base/strings.h"
#include "model/loop_json.h"
#include "search/adviser.h"
#include "search/probing.h"
#include "search/search.h"
#include "search/tuning.h"

// No move is believed to save more of the time than this.
#define MOST_SAVED 0.95
// What distilling again is expected to save, once traps are frequent.
#define DISTIL_SAVES 0.2
// Workloads that are shorter say nothing of speed.
#define SHORTEST_TIMED_SECONDS 0.02

// A profile from the trials would mark as cold the code that only real runs reach, so the two claim the same thing.
enum { CLAIM_LOOPS = 1 << 0, CLAIM_TRAINING = 1 << 1, FIRST_MOVE_CLAIM = 2, MOVE_CLAIMS = 62 };

// What a bid does: adds a proposal, or replaces the loops' plans.
typedef struct {
    Proposal *proposal;
    Plan *loops; // NULL until the search has run
    bool races;
} Change;

static void change_free(void *data)
{
    Change *change = data;
    g_clear_pointer(&change->proposal, proposal_free);
    g_clear_pointer(&change->loops, plan_free);
    g_free(change);
}

static Bid *add_bid(Bidding *bidding, const char *move, const char *text, double saved)
{
    Bid *bid = g_new(Bid, 1);
    *bid = (Bid){.move = g_intern_string(move),
                 .key = g_intern_string(move),
                 .text = g_intern_string(text),
                 .estimate.gains[ESTIMATOR_OWN] = 1 / (1 - CLAMP(saved, 0, MOST_SAVED)),
                 .change = g_new0(Change, 1)};
    g_ptr_array_add(bidding->bids, bid);
    g_ptr_array_add(bidding->changes, bid->change);
    return bid;
}

static char *describe_move(const Plan *plan, const char *move)
{
    g_autofree char *words = sequential_describe(plan, move);
    return g_strconcat(move, *words ? " " : "", words, NULL);
}

json_t *bidding_describe(const Plan *plan)
{
    g_autoptr(GPtrArray) phrases = strings_new();
    EACH (const LoopPlan, loop, plan->loops)
        g_ptr_array_add(phrases,
                        g_strdup_printf("%s %s:%u", loop_plan_step(loop, 0).move, loop->where.file, loop->where.line));
    for (guint i = 0; i < plan->program->len; i++) {
        g_autofree char *text = describe_move(plan, plan_program_step(plan, i).step.move);
        if (!strings_contain(phrases, text))
            strings_add(phrases, text);
    }
    return texts_json(phrases);
}

// Code that no trial executed may ship only from a move that is proven or guarded.
static bool may_ship(const Session *session, const Proposal *proposal, const char *key)
{
    if (proposal->evidence >= EVIDENCE_GUARDED)
        return true;
    if (!g_hash_table_contains(session->gaps, key)) {
        char *gap = coverage_find_gap(session->survey, proposal);
        g_hash_table_insert(session->gaps, (gpointer)key, gap);
        if (gap && g_hash_table_add(session->gaps_told, (gpointer)proposal->move))
            life_tell(session->life, "untested", NULL, "%s is only tested, and cannot ship: %s", proposal->move, gap);
    }
    return !g_hash_table_lookup(session->gaps, key);
}

static bool has_placed_step(const GArray *steps)
{
    for (guint i = 0; i < steps->len; i++)
        if (g_array_index(steps, ProgramStep, i).where.file)
            return true;
    return false;
}

static bool is_trained(const GArray *steps)
{
    return plan_settings(&(Plan){.program = (GArray *)steps}).profile_guided;
}

static bool can_time(const Session *session)
{
    return session->replaying || session_budget(session).run_seconds >= SHORTEST_TIMED_SECONDS;
}

// Build settings that did nothing for the original code may do much for specialized code, so there they are a new bid.
static const char *key_of(const Bidding *bidding, const Proposal *proposal)
{
    g_autoptr(Plan) plan = plan_new();
    for (guint i = 0; !has_placed_step(proposal->steps) && i < bidding->plan->program->len; i++) {
        ProgramStep step = plan_program_step(bidding->plan, i);
        if (step.where.file)
            g_array_append_val(plan->program, step);
    }
    g_array_append_vals(plan->program, proposal->steps->data, proposal->steps->len);
    return review_plan_key(proposal->move, plan);
}

// Takes `proposal`.
static void add_proposal(Bidding *bidding, Proposal *proposal, Need need, guint64 claim)
{
    const Session *session = bidding->session;
    g_autoptr(Plan) plan = proposal_apply(proposal, bidding->plan);
    bool trained = is_trained(proposal->steps), placed = has_placed_step(proposal->steps);
    // Code that was specialized to real runs is not what the trials execute.
    bool unseen = !session->replaying && has_placed_step(bidding->plan->program);
    const char *key = key_of(bidding, proposal);
    if (review_plan_key("", plan) == review_plan_key("", bidding->plan) || (trained && unseen) ||
        !may_ship(session, proposal, key)) {
        proposal_free(proposal);
        return;
    }
    g_autofree char *text = describe_move(plan, proposal->move);
    Bid *bid = add_bid(bidding, proposal->move, text, proposal->gain);
    ((Change *)bid->change)->proposal = proposal;
    bid->key = key;
    bid->forced =
        strings_contain(sequential_names(session->forced), proposal->move) && !plan_uses(bidding->plan, proposal->move);
    bid->evidence = proposal->evidence;
    bid->probes = need.probes;
    bid->cost = need.cost;
    bid->claims = claim | ((trained || placed) && !session->replaying ? CLAIM_TRAINING : 0);
    bid->blind = !can_time(session) || unseen || (need.probes && !session->replaying);
}

static bool awaits_feedback(const Session *session, Need need)
{
    const StoredVersion *probe = review_probe(session->life, session->track);
    return need.probes && !session->replaying && (!probe || probe->state == VERSION_PROBE);
}

static void add_sequential_bids(Bidding *bidding)
{
    const Session *session = bidding->session;
    BuildFacts facts = probing_build_facts(session->survey);
    Situation situation = {&session->survey->moves, &facts, session->readings, bidding->plan};
    EACH (const char, name, sequential_names(session->moves)) {
        Need need = sequential_need(session->moves, name);
        guint64 claim = (guint64)1 << (FIRST_MOVE_CLAIM + name_index % MOVE_CLAIMS);
        if (awaits_feedback(session, need)) {
            Bid *bid = add_bid(bidding, name, name, need.hope);
            bid->waiting = true;
            bid->probes = need.probes;
            bid->cost = need.cost;
            continue;
        }
        g_autoptr(GPtrArray) proposals = sequential_propose(session->moves, name, &situation, NULL);
        while (proposals->len)
            add_proposal(bidding, g_ptr_array_steal_index(proposals, 0), need, claim);
    }
}

static bool nests_with_any(const Loop *loop, const GPtrArray *others)
{
    EACH (const Loop, other, others)
        if (loop_inside(loop, other) || loop_inside(other, loop))
            return true;
    return false;
}

// One bid for all the loops, since the search of `tune` chooses among them.
static void add_parallel_bid(Bidding *bidding)
{
    Session *session = bidding->session;
    bool forced = false;
    EACH (const char, text, session->options->force)
        forced |= !adviser_is_forced(text);
    if (bidding->plan->loops->len && (forced || !session->replaying))
        return;
    g_autoptr(GPtrArray) counted = g_ptr_array_new();
    double saved = 0;
    Evidence evidence = EVIDENCE_PROVEN;
    session_swap_profiles(session);
    EACH (Loop, loop, session->survey->moves.loops) {
        g_autoptr(GPtrArray) offers = survey_offer(session->survey, loop);
        const Offer *offer = offers->len ? offers->pdata[0] : NULL;
        if (!offer || offer->gain <= 0 || nests_with_any(loop, counted))
            continue;
        g_ptr_array_add(counted, loop);
        saved += offer->gain;
        evidence = MIN(evidence, offer_evidence(offer, NULL));
    }
    session_swap_profiles(session);
    if (!forced && (counted->len == 0 || !can_time(session)))
        return;
    Bid *bid = add_bid(bidding, "parallel", "parallel loops", saved);
    bid->evidence = evidence;
    bid->claims = CLAIM_LOOPS;
    bid->forced = forced;
}

static void add_distil_bid(Bidding *bidding)
{
    Plan *revised = review_traps(bidding->session->life, bidding->session->track);
    if (!revised)
        return;
    Bid *bid = add_bid(bidding, "distil", "distil the speculative loops again", DISTIL_SAVES);
    *(Change *)bid->change = (Change){.loops = revised, .races = recipe_has_races(bidding->base->recipe)};
    bid->key = review_plan_key(bid->move, revised);
    bid->evidence = EVIDENCE_GUARDED;
    bid->claims = CLAIM_LOOPS;
    bid->blind = !bidding->session->replaying;
}

// With other workloads, a loop may not run at all, or may have shown a conflict. It is not carried forward.
static void drop_unsupported_loops(Bidding *bidding)
{
    const Survey *survey = bidding->session->survey;
    for (guint i = bidding->plan->loops->len; i-- > 0;) {
        Location where = ((const LoopPlan *)bidding->plan->loops->pdata[i])->where;
        Loop *loop = loops_find(survey->moves.loops, where);
        g_autoptr(GPtrArray) offers = loop ? survey_offer(survey, loop) : NULL;
        if (!offers || offers->len == 0)
            plan_remove(bidding->plan, where);
    }
}

Bidding *bidding_new(Session *session, const StoredVersion *base, GError **error)
{
    Plan *plan = version_plan(base, error);
    if (!plan)
        return NULL;
    Bidding *bidding = g_new(Bidding, 1);
    *bidding = (Bidding){session, base, plan, g_ptr_array_new_with_free_func(g_free),
                         g_ptr_array_new_with_free_func(change_free)};
    drop_unsupported_loops(bidding);
    add_parallel_bid(bidding);
    add_distil_bid(bidding);
    add_sequential_bids(bidding);
    return bidding;
}

void bidding_free(Bidding *bidding)
{
    plan_free(bidding->plan);
    g_ptr_array_unref(bidding->bids);
    g_ptr_array_unref(bidding->changes);
    g_free(bidding);
}

static bool search_loops(Session *session, Change *change, GError **error)
{
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    for (guint i = 0; i < session->executed; i++)
        g_ptr_array_add(loops, session->survey->moves.loops->pdata[i]);
    g_autoptr(Workshop) workshop = workshop_new(session->survey);
    g_autoptr(Result) result = result_new();
    g_autoptr(GArray) forced = NULL;
    Budget budget = session_budget(session);
    session_swap_profiles(session);
    bool done = tuning_forced_loops(session->survey, &forced, error) &&
                search_run(workshop_lab(workshop), &budget, loops, forced, result, error);
    session_swap_profiles(session);
    if (done && result->interrupted)
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED, "interrupted");
    if (!done || result->interrupted)
        return false;
    change->loops = plan_copy(result->winner->plan);
    change->races = result->winner->races;
    return true;
}

static void drop_trained_moves(Plan *plan)
{
    while (is_trained(plan->program)) {
        guint i = 0;
        while (!plan_program_step(plan, i).settings.profile_guided)
            i++;
        plan_drop_move(plan, plan_program_step(plan, i).step.move);
    }
}

static bool apply(const Bidding *bidding, const Bid *bid, Outlook *outlook, GError **error)
{
    if (bid->parts[0])
        return apply(bidding, bid->parts[0], outlook, error) && apply(bidding, bid->parts[1], outlook, error);
    Change *change = bid->change;
    if (change->proposal) {
        g_autoptr(Plan) before = outlook->plan;
        if (bid->claims & CLAIM_TRAINING)
            drop_trained_moves(before);
        outlook->plan = proposal_apply(change->proposal, before);
        return true;
    }
    if (!change->loops && !search_loops(bidding->session, change, error))
        return false;
    if (change->loops->loops->len == 0 && g_str_equal(bid->move, "parallel"))
        outlook->failure = g_intern_static_string("no loop was right and faster in parallel");
    g_ptr_array_set_size(outlook->plan->loops, 0);
    EACH (const LoopPlan, loop, change->loops->loops)
        plan_set(outlook->plan, loop_plan_copy(loop));
    outlook->races = change->races;
    return true;
}

bool bidding_apply(const Bidding *bidding, const GPtrArray *bids, Outlook *outlook, GError **error)
{
    *outlook = (Outlook){.plan = plan_copy(bidding->plan), .races = recipe_has_races(bidding->base->recipe)};
    bool ok = true;
    EACH (const Bid, bid, bids)
        ok = ok && apply(bidding, bid, outlook, error);
    if (ok && !outlook->failure && review_plan_key("", outlook->plan) == review_plan_key("", bidding->plan))
        outlook->failure = g_intern_static_string("it changes nothing");
    if (!ok || outlook->failure)
        g_clear_pointer(&outlook->plan, plan_free);
    return ok;
}
