#include "adapt/proving.h"

#include "adapt/review.h"
#include "base/cpus.h"
#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"

#include <errno.h>

enum { LEAST_ROUNDS = 3 };

// A plan that was seen before gives the same candidate. A new one joins `fresh`. Takes the outlook's plan.
static Candidate *candidate_for(Session *session, Outlook outlook, GPtrArray *fresh)
{
    g_autoptr(Plan) plan = outlook.plan;
    const char *key = review_plan_key("", plan);
    Candidate *candidate = g_hash_table_lookup(session->known, key);
    if (candidate)
        return candidate;
    candidate = candidate_new(session->candidates->len, g_steal_pointer(&plan));
    candidate->races = outlook.races;
    g_ptr_array_add(session->candidates, candidate);
    g_hash_table_insert(session->known, (gpointer)key, candidate);
    g_ptr_array_add(fresh, candidate);
    return candidate;
}

bool proving_check_disk(const char *failure, GError **error)
{
    if (!failure || (!strstr(failure, g_strerror(ENOSPC)) && !strstr(failure, g_strerror(EDQUOT))))
        return true;
    g_set_error(error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "%s; free some space and try again", failure);
    return false;
}

static bool screen(const Session *session, const GPtrArray *fresh, GError **error)
{
    Lab *lab = workshop_lab(session->workshop);
    if (fresh->len && !lab->build(lab, fresh, error))
        return false;
    EACH (Candidate, candidate, fresh)
        if ((candidate_is_fit(candidate) && !lab->check(lab, candidate, LAB_SCREEN, error)) ||
            !proving_check_disk(candidate->failure, error))
            return false;
    return true;
}

// An attempt in a contest, with its time and the base's over the samples so far.
typedef struct {
    Attempt *attempt;
    Candidate *candidate;
    double seconds, base_seconds;
} Runner;

static void add_timing(Runner *runner, const Entrant *entrant, guint weight)
{
    if (entrant->failed.outcome != TRIAL_PASSED)
        candidate_fail(runner->candidate, FATE_WRONG, entrant->failed.failure, entrant->failed.advice);
    if (entrant->seconds->len == 0)
        return;
    runner->base_seconds += weight * entrant->speedup.baseline_seconds;
    runner->seconds += weight * entrant->speedup.baseline_seconds / entrant->speedup.ratio;
    runner->attempt->gain = runner->base_seconds / runner->seconds;
    runner->attempt->faster |= entrant->verdict == SPEED_FASTER;
}

// Each meets the base by itself, since a contest drops those that trail the leader, and every gain is a lesson.
static bool time_attempt(const Bidding *bidding, Attempt *attempt, Candidate *candidate, GError **error)
{
    const Session *session = bidding->session;
    const Build *builds[] = {session_adopt(session, bidding->base, error),
                             workshop_build(session->workshop, candidate)};
    Runner runner = {.attempt = attempt, .candidate = candidate};
    for (guint i = 0; builds[0] && i < session->samples->len && candidate_is_fit(candidate); i++) {
        Sample sample = g_array_index(session->samples, Sample, i);
        Budget budget = session_budget(session);
        ContestRules rules = {.workload = sample.workload,
                              .least_rounds = LEAST_ROUNDS,
                              .deadline = (gint64)((progress_now() + budget_for_contest(&budget)) * G_USEC_PER_SEC)};
        g_autoptr(GPtrArray) entrants = contest_run(session->survey->reference, builds, 2, &rules, error);
        if (!entrants)
            return false;
        add_timing(&runner, entrants->pdata[1], sample.runs);
    }
    return builds[0] != NULL;
}

static bool is_busy(const Session *session)
{
    return g_str_equal(session->options->executor, "local") && cpus_overload() > 0;
}

static bool run_attempts(Trials *trials, Attempt *attempts, guint count, GError **error)
{
    const Bidding *bidding = ((const Proving *)trials)->bidding;
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    Candidate *candidates[STEP_WIDTH] = {0};
    for (guint i = 0; i < count; i++) {
        Outlook outlook = {0};
        if (!bidding_apply(bidding, attempts[i].bids, &outlook, error))
            return false;
        attempts[i].failure = outlook.failure;
        candidates[i] = outlook.plan ? candidate_for(bidding->session, outlook, fresh) : NULL;
    }
    progress_status("building and timing %u candidates", count);
    if (!screen(bidding->session, fresh, error))
        return false;
    for (guint i = 0; i < count; i++) {
        attempts[i].disturbed = !candidates[i] && is_busy(bidding->session);
        if (!candidates[i])
            continue;
        if (attempts[i].timed && candidate_is_fit(candidates[i]) &&
            !time_attempt(bidding, &attempts[i], candidates[i], error))
            return false;
        attempts[i].failure = candidate_is_fit(candidates[i]) ? NULL : g_intern_string(candidates[i]->failure);
        attempts[i].disturbed =
            attempts[i].timed && !attempts[i].failure && !attempts[i].faster && is_busy(bidding->session);
    }
    return true;
}

Proving proving_make(const Bidding *bidding)
{
    return (Proving){{run_attempts}, bidding};
}

static bool check_for_races(const Session *session, Candidate *candidate, GError **error)
{
    Lab *lab = workshop_lab(session->workshop);
    Budget budget = session_budget(session);
    g_auto(RaceCheck) check = {0};
    Location culprit = {0};
    if (!lab->race_check(lab, candidate, budget_for_race_check(&budget), &check, &culprit, error))
        return false;
    if (check.outcome == RACE_CHECK_RACE)
        candidate_fail(candidate, FATE_RACE, check.detail, NULL);
    return true;
}

Candidate *proving_confirm(const Proving *proving, const GPtrArray *bids, GError **error)
{
    Session *session = proving->bidding->session;
    Lab *lab = workshop_lab(session->workshop);
    Outlook outlook = {0};
    if (!bidding_apply(proving->bidding, bids, &outlook, error))
        return NULL;
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    Candidate *candidate = candidate_for(session, outlook, fresh);
    g_assert(fresh->len == 0);
    progress_status("checking the new version on every workload");
    bool ok = lab->check(lab, candidate, LAB_THOROUGH, error) &&
              (!candidate_is_fit(candidate) || candidate->plan->loops->len == 0 ||
               check_for_races(session, candidate, error));
    return ok && proving_check_disk(candidate->failure, error) ? candidate : NULL;
}

Guarantee *proving_certify(const Session *session, const Build *build, bool races, GError **error)
{
    CertifyRequest request = {.has_races = races, .complete = true, .plan = 1};
    Guarantee *guarantee = certify_run(session->survey->reference, build, &request, error);
    if (guarantee && !guarantee->accepted && !guarantee->failure)
        guarantee->failure = g_strdup("the statistical test did not accept it");
    return guarantee;
}
