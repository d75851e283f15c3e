#include "search/state.h"

#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"

// Once the budget is spent, this many plans may fail their last checks before the search gives up.
#define LATE_FAILURES 3

// Hottest first, but each after the loops around it: a loop in a callee can be hotter than any of its callers.
static void add_in_order(Search *search, Prospect *prospect, GHashTable *placed)
{
    if (!g_hash_table_add(placed, prospect))
        return;
    EACH (Prospect, outer, prospect->around)
        add_in_order(search, outer, placed);
    g_ptr_array_add(search->prospects, prospect);
}

static void gather_prospects(Search *search, const GPtrArray *loops)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    EACH (Loop, loop, loops)
        g_ptr_array_add(all, prospect_new(loop, search->lab->offer(search->lab, loop)));
    EACH (Prospect, outer, all)
        EACH (Prospect, inner, all)
            if (outer->offers->len && inner != outer && loop_inside(inner->loop, outer->loop))
                g_ptr_array_add(inner->around, outer);
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    EACH (Prospect, prospect, all)
        add_in_order(search, prospect, placed);
}

static void explore(Search *search)
{
    for (guint late = 0; late < LATE_FAILURES; late += search_now(search) >= budget_end(&search->budget)) {
        search_grow(search);
        search_reconsider(search);
        search_refine(search);
        search_sequence(search);
        if (search->error || search->best->number == 0 || search_confirm(search) || search->error)
            return;
    }
}

static Candidate *forced_candidate(Search *search, const GArray *forced)
{
    Plan *plan = plan_new();
    bool races = false;
    for (guint i = 0; i < forced->len; i++) {
        const ForcedLoop *loop = &g_array_index(forced, ForcedLoop, i);
        plan_set(plan, loop_plan_copy(loop->plan));
        races |= loop->evidence == EVIDENCE_STATISTICAL;
    }
    if (!search_force_sequence(search, plan)) {
        plan_free(plan);
        return NULL;
    }
    Candidate *candidate = search_candidate(search, plan);
    candidate->races = races;
    return candidate;
}

static void check_forced(Search *search, const GArray *forced)
{
    Candidate *candidate = forced_candidate(search, forced);
    if (!candidate || search_confirm_forced(search, candidate))
        return;
    search_undo_moves(search, NULL, candidate);
    EACH (Prospect, prospect, search->prospects) {
        if (plan_find(candidate->plan, prospect->loop->where)) {
            prospect->outcome = OUTCOME_FAILED;
            prospect->lost = candidate;
        }
    }
}

static Evidence evidence_of(const Prospect *prospect, const GArray *forced)
{
    for (guint i = 0; forced && i < forced->len; i++)
        if (location_equal(g_array_index(forced, ForcedLoop, i).plan->where, prospect->loop->where))
            return g_array_index(forced, ForcedLoop, i).evidence;
    return offer_evidence(version_offer(prospect->version), prospect->version->picks);
}

static Outcome sequential_outcome(const Search *search, const Prospect *prospect)
{
    Outcome outcome = prospect->outcome;
    EACH (const Prospect, other, search->prospects) {
        if (!plan_find(search->result->winner->plan, other->loop->where))
            continue;
        if (loop_inside(prospect->loop, other->loop))
            return OUTCOME_INSIDE;
        if (outcome == OUTCOME_UNTRIED && prospect_inside(other, prospect))
            outcome = OUTCOME_AROUND;
    }
    return outcome;
}

static Verdict *judge(const Search *search, const Prospect *prospect, const GArray *forced)
{
    const LoopPlan *plan = plan_find(search->result->winner->plan, prospect->loop->where);
    Verdict *verdict = verdict_new(prospect->loop, plan ? OUTCOME_PARALLEL : sequential_outcome(search, prospect));
    if (plan) {
        verdict->plan = loop_plan_copy(plan);
        verdict->evidence = evidence_of(prospect, forced);
    } else if (prospect->lost && verdict->outcome != OUTCOME_INSIDE) {
        verdict->detail = candidate_story(prospect->lost);
        verdict->advice = g_strdup(prospect->lost->advice);
        verdict->unsound = prospect->lost->fate == FATE_UNBUILT || prospect->lost->fate == FATE_RACE;
    }
    if (prospect->offers->len)
        verdict->shape = ((const Offer *)prospect->offers->pdata[0])->shape.move;
    return verdict;
}

static int compare_shares(gconstpointer a, gconstpointer b)
{
    double first = (*(Verdict *const *)a)->loop->share, second = (*(Verdict *const *)b)->loop->share;
    return (first < second) - (first > second);
}

static void conclude_after_interrupt(Search *search)
{
    search->result->interrupted = true;
    if (search_salvage(search))
        g_clear_error(&search->error);
    else if (!search->error)
        g_set_error_literal(&search->error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED,
                            "interrupted before any plan passed its checks");
}

bool search_run(Lab *lab, const Budget *budget, const GPtrArray *loops, const GArray *forced, Result *result,
                GError **error)
{
    g_autoptr(GPtrArray) prospects = g_ptr_array_new_with_free_func((GDestroyNotify)prospect_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) screened = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) program = g_array_new(FALSE, FALSE, sizeof(ProgramStep));
    Search search = {.lab = lab,
                     .budget = *budget,
                     .result = result,
                     .prospects = prospects,
                     .known = known,
                     .screened = screened,
                     .program = program,
                     .time = 1};
    search.best = search_original(&search);
    result->forced = forced != NULL;

    progress_status("looking for moves");
    gather_prospects(&search, loops);
    if (forced)
        check_forced(&search, forced);
    else
        explore(&search);
    if (g_error_matches(search.error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED))
        conclude_after_interrupt(&search);
    if (search.error) {
        g_propagate_error(error, search.error);
        return false;
    }

    search_split_gain(&search);
    if (!result_changed(result))
        g_clear_pointer(&result->race_check, json_decref);
    EACH (const Prospect, prospect, prospects)
        g_ptr_array_add(result->verdicts, judge(&search, prospect, forced));
    g_ptr_array_sort(result->verdicts, compare_shares);
    return true;
}
