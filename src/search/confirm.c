// The last checks of a plan: thorough trials, the race check, a fresh timing against the original, and the guarantee.
#include "search/state.h"

#include "base/each.h"
#include "base/interrupt.h"
#include "base/progress.h"

#include <math.h>

// The final timing goes on after its verdict is clear, as far as time allows, since its figure is reported.
#define FINAL_LEAST_ROUNDS 4
#define FINAL_WANTED_ROUNDS 10
#define FINAL_MOST_ROUNDS 25
// Times that the final timing is tried before a plan is given up as no faster.
#define FINAL_ATTEMPTS 3
// After Ctrl-C, checks are made only if the workloads take less than this in all.
#define SALVAGE_RUN_SECONDS 1.0
// The last checks may blame a loop this often before its offer is given up.
#define MOST_STRIKES 2

static gint64 microseconds(double seconds)
{
    return (gint64)(seconds * G_USEC_PER_SEC);
}

static bool passes_trials(Search *search, Candidate *candidate)
{
    if (!search_screen_one(search, candidate))
        return false;
    progress_status("checking candidate %u on every workload", candidate->number);
    return search->lab->check(search->lab, candidate, LAB_THOROUGH, &search->error) && candidate_is_fit(candidate);
}

static bool passes_race_check(Search *search, Candidate *candidate, Location *culprit)
{
    if (!candidate->plan->loops->len) {
        g_clear_pointer(&search->result->race_check, json_decref);
        return true;
    }
    progress_status("looking for races in candidate %u", candidate->number);
    g_auto(RaceCheck) check = {0};
    if (!search->lab->race_check(search->lab, candidate, budget_for_race_check(&search->budget), &check, culprit,
                                 &search->error))
        return false;
    if (check.outcome == RACE_CHECK_RACE) {
        candidate_fail(candidate, FATE_RACE, check.detail, NULL);
        return false;
    }
    json_decref(search->result->race_check);
    search->result->race_check = race_check_json(&check);
    search->race_checked = candidate;
    return true;
}

static bool passes_guarantee(Search *search, Candidate *candidate, double deadline)
{
    progress_status("running the statistical test");
    CertifyRequest request = {
        .has_races = candidate->races, .plan = search->plans_tested + 1, .deadline = microseconds(deadline)};
    g_autoptr(Guarantee) guarantee = search->lab->certify(search->lab, candidate, &request, &search->error);
    if (!guarantee)
        return false;
    search->plans_tested++;
    if (guarantee->rejected) {
        candidate_fail(candidate, FATE_REJECTED, guarantee->failure ? guarantee->failure : "too many misses", NULL);
        return false;
    }
    search->result->guarantee = g_steal_pointer(&guarantee);
    return true;
}

// The test may take what is left, less the two runs that measure the time breakdown.
static double guarantee_deadline(const Search *search)
{
    return budget_end(&search->budget) - 2 * search->budget.all_seconds;
}

static bool beats_original(Search *search, Candidate *candidate, guint least_rounds, double seconds)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    g_ptr_array_add(candidates, candidate);
    ContestRules rules = {.least_rounds = least_rounds,
                          .most_rounds = FINAL_MOST_ROUNDS,
                          .deadline = microseconds(search_now(search) + seconds)};
    return search_time(search, search_original(search), candidates, rules, PROOF_SIGNIFICANT) != NULL;
}

// The runs that chose the plan flatter it, so its speedup comes from new ones. A busy machine can keep a large gain
// from being significant in any one attempt: it also counts if it is so in all together, or shows in each.
static bool is_faster(Search *search, Candidate *candidate)
{
    double seconds = budget_for_contest(&search->budget), least = INFINITY;
    double affordable = seconds / (search->budget.run_seconds * (1 + search->time));
    guint rounds = (guint)CLAMP(affordable, FINAL_LEAST_ROUNDS, FINAL_WANTED_ROUNDS);
    Speedup timings[FINAL_ATTEMPTS];
    for (guint attempt = 0; attempt < FINAL_ATTEMPTS; attempt++) {
        if (beats_original(search, candidate, rounds, seconds))
            return true;
        bool hopeful = MAX(candidate->timing.ratio, 1 / search->time) >= 1 + GAIN_CLEAR;
        if (search->error || !candidate_is_fit(candidate) || !hopeful)
            return false;
        timings[attempt] = candidate->timing;
        least = MIN(least, candidate->timing.ratio);
    }
    candidate->timing = speedup_pool(timings, FINAL_ATTEMPTS);
    return least >= 1 + GAIN_LARGE || (candidate->timing.low > 1 && candidate->timing.ratio >= 1 + GAIN_CLEAR);
}

static bool crown(Search *search, Candidate *candidate, Speedup speedup)
{
    candidate->fate = FATE_DELIVERED;
    search->result->winner = candidate;
    search->result->speedup = speedup;
    return true;
}

static int compare_evidence(gconstpointer a, gconstpointer b)
{
    const Version *first = (*(Prospect *const *)a)->version, *second = (*(Prospect *const *)b)->version;
    return (int)offer_evidence(version_offer(second), second->picks) -
           (int)offer_evidence(version_offer(first), first->picks);
}

// Whether the first `count` of `suspects`, by themselves, fail as the whole plan did.
static bool fail_alone(Search *search, const GPtrArray *suspects, guint count, Fate fate)
{
    Plan *plan = plan_new();
    for (guint i = 0; i < count; i++) {
        const Prospect *prospect = suspects->pdata[i];
        plan_set(plan, loop_plan_copy(plan_find(search->best->plan, prospect->loop->where)));
    }
    Candidate *part = search_candidate(search, plan);
    Location culprit = {0};
    if (fate == FATE_RACE)
        return !search_screen_one(search, part) || !passes_race_check(search, part, &culprit);
    return !passes_trials(search, part);
}

// The loop that the race check named, or else one found by bisection. A failure that does not repeat falls on the loop
// with the weakest evidence.
static Prospect *find_culprit(Search *search, Location named)
{
    g_autoptr(GPtrArray) suspects = g_ptr_array_new();
    EACH (Prospect, prospect, search->prospects) {
        if (prospect->chosen && location_equal(prospect->loop->where, named))
            return prospect;
        if (prospect->chosen)
            g_ptr_array_add(suspects, prospect);
    }
    g_ptr_array_sort(suspects, compare_evidence);
    guint passing = 0, failing = suspects->len;
    while (failing - passing > 1 && !search->error) {
        guint middle = (passing + failing) / 2;
        if (fail_alone(search, suspects, middle, search->best->fate))
            failing = middle;
        else
            passing = middle;
    }
    return suspects->pdata[failing - 1];
}

// The sequential move to blame: going back from the latest, the one without which the plan passes. NULL if the loops
// fail by themselves.
static const char *find_failing_move(Search *search)
{
    const Candidate *failed = search->best;
    g_autoptr(Plan) plan = plan_copy(failed->plan);
    while (plan->program->len && failed->fate != FATE_RACE && !search->error) {
        const char *move = plan_program_step(plan, plan->program->len - 1).step.move;
        plan_drop_move(plan, move);
        Candidate *part = search_candidate(search, plan_copy(plan));
        part->races = part->number && failed->races;
        if (!part->number || passes_trials(search, part))
            return move;
    }
    return NULL;
}

static bool blame_move(Search *search)
{
    const Candidate *failed = search->best;
    const char *move = find_failing_move(search);
    if (!move)
        return false;
    g_autofree char *story = candidate_story(failed);
    progress_step("candidate %u %s; going on without %s", failed->number, story, move);
    search_undo_moves(search, move, failed);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    search->best = search_propose(search, none);
    search_screen_one(search, search->best);
    return true;
}

static void blame(Search *search, Location named)
{
    const Candidate *failed = search->best;
    if (blame_move(search))
        return;
    Prospect *culprit = find_culprit(search, named);
    if (search->error)
        return;
    g_autofree char *story = candidate_story(failed);
    progress_step("candidate %u %s; going on without its version of %s:%u", failed->number, story,
                  culprit->loop->where.file, culprit->loop->where.line);
    search_drop(search, culprit);

    g_autoptr(Version) next_best =
        culprit->previous ? g_steal_pointer(&culprit->previous) : version_safest(culprit->version);
    if (next_best && ++culprit->strikes < MOST_STRIKES) {
        prospect_take(culprit, next_best);
        culprit->outcome = OUTCOME_FAILED;
        culprit->lost = failed;
    } else {
        prospect_retire(culprit, OUTCOME_FAILED, failed);
    }
}

static void give_up(Search *search)
{
    EACH (Prospect, prospect, search->prospects) {
        if (prospect->chosen) {
            prospect_retire(prospect, OUTCOME_NO_GAIN, search->best);
            g_clear_pointer(&prospect->runner_up, version_free);
        }
    }
    search_undo_moves(search, NULL, search->best);
    search->best = search_original(search);
    search->time = 1;
}

bool search_confirm(Search *search)
{
    Candidate *best = search->best;
    Location named = {0};
    progress_step("verifying candidate %u", best->number);
    if (passes_trials(search, best) && passes_race_check(search, best, &named) && is_faster(search, best)) {
        search->time = 1 / best->timing.ratio;
        if (passes_guarantee(search, best, guarantee_deadline(search)))
            return crown(search, best, best->timing);
    }
    if (!search->error && candidate_is_fit(best))
        give_up(search);
    else if (!search->error)
        blame(search, named);
    return false;
}

bool search_confirm_forced(Search *search, Candidate *candidate)
{
    Location named = {0};
    if (!passes_trials(search, candidate) || !passes_race_check(search, candidate, &named))
        return false;
    double left = budget_end(&search->budget) - search_now(search);
    beats_original(search, candidate, 1, CLAMP(left / 2, 0, budget_for_contest(&search->budget)));
    return !search->error && candidate_is_fit(candidate) &&
           passes_guarantee(search, candidate, guarantee_deadline(search)) &&
           crown(search, candidate, candidate->timing);
}

bool search_salvage(Search *search)
{
    Candidate *best = search->best;
    // Races are covered only by a completed test, and a faint gain only by the final timing.
    if (!g_hash_table_contains(search->screened, best) || !candidate_is_fit(best) || best->races ||
        search->time > 1 - GAIN_CLEAR)
        return false;
    Speedup speedup = best->timing;
    if (best->rival != 0 || !speedup.rounds)
        speedup = (Speedup){.ratio = 1 / search->time, .high = INFINITY};
    if (search->race_checked != best)
        g_clear_pointer(&search->result->race_check, json_decref);
    if (search->budget.all_seconds > SALVAGE_RUN_SECONDS)
        return crown(search, best, speedup);

    progress_step("interrupted: checking the best plan so far; Ctrl-C again delivers nothing");
    interrupt_clear();
    g_clear_error(&search->error);
    return passes_trials(search, best) && passes_guarantee(search, best, search_now(search)) &&
           crown(search, best, speedup);
}
