#include "search/state.h"

#include "base/each.h"
#include "base/progress.h"

// A significant gain must also be large enough to be worth a less obvious patch.
#define LEAST_RATIO 1.02
// A gain that is only measured needs this many rounds.
#define MEASURED_ROUNDS 3
#define USUAL_ROUNDS 3
#define MOST_ROUNDS 15

Candidate *search_original(const Search *search)
{
    return g_ptr_array_index(search->result->candidates, 0);
}

double search_now(const Search *search)
{
    return search->lab->now(search->lab);
}

double search_contests_left(const Search *search)
{
    const Budget *budget = &search->budget;
    double contest = budget->build_seconds + (2 * USUAL_ROUNDS + 1) * budget->run_seconds * search->time;
    return (budget_search_end(budget, search->time) - search_reserve(search) - search_now(search)) / MAX(contest, 0.01);
}

bool search_has_time(const Search *search)
{
    return !search->error && search_contests_left(search) >= 0.5;
}

Candidate *search_candidate(Search *search, Plan *plan)
{
    g_autofree char *key = plan_key(plan);
    Candidate *candidate = plan_is_empty(plan) ? search_original(search) : g_hash_table_lookup(search->known, key);
    if (candidate) {
        plan_free(plan);
        return candidate;
    }
    candidate = candidate_new(search->result->candidates->len, plan);
    g_ptr_array_add(search->result->candidates, candidate);
    g_hash_table_insert(search->known, g_steal_pointer(&key), candidate);
    return candidate;
}

static bool displaces(const GPtrArray *versions, const Prospect *prospect)
{
    EACH (const Version, version, versions)
        if (version->prospect == prospect || prospects_nest(version->prospect, prospect))
            return true;
    return false;
}

Candidate *search_propose(Search *search, const GPtrArray *versions)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, (GPtrArray *)versions, NULL, NULL);
    EACH (const Prospect, prospect, search->prospects)
        if (prospect->chosen && !displaces(versions, prospect))
            g_ptr_array_add(all, prospect->version);

    Plan *plan = plan_new();
    g_array_append_vals(plan->program, search->program->data, search->program->len);
    bool races = false;
    EACH (const Version, version, all) {
        plan_set(plan, offer_plan(version_offer(version), version->picks));
        races |= version_races(version);
    }
    Candidate *candidate = search_candidate(search, plan);
    candidate->races = races;
    return candidate;
}

static GPtrArray *list_of_one(const void *item)
{
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(list, (gpointer)item);
    return list;
}

Candidate *search_propose_one(Search *search, const Version *version)
{
    g_autoptr(GPtrArray) versions = list_of_one(version);
    return search_propose(search, versions);
}

void search_screen(Search *search, const GPtrArray *candidates)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    EACH (Candidate, candidate, candidates)
        if (candidate->number && !g_hash_table_contains(search->screened, candidate) &&
            !g_ptr_array_find(fresh, candidate, NULL))
            g_ptr_array_add(fresh, candidate);
    if (search->error || !fresh->len)
        return;

    progress_status("building candidate %u", ((Candidate *)fresh->pdata[0])->number);
    double start = search_now(search);
    if (!search->lab->build(search->lab, fresh, &search->error))
        return;
    search->budget.build_seconds = (search->budget.build_seconds + search_now(search) - start) / 2;
    EACH (Candidate, candidate, fresh) {
        progress_status("checking candidate %u", candidate->number);
        if (candidate_is_fit(candidate) && !search->lab->check(search->lab, candidate, LAB_SCREEN, &search->error))
            return;
        g_hash_table_add(search->screened, candidate);
        if (!candidate_is_fit(candidate))
            progress_step("candidate %u is out: %s", candidate->number, candidate->failure);
    }
}

bool search_screen_one(Search *search, Candidate *candidate)
{
    g_autoptr(GPtrArray) candidates = list_of_one(candidate);
    search_screen(search, candidates);
    return !search->error && candidate_is_fit(candidate);
}

static bool has_won(const Entrant *entrant, Proof proof)
{
    if (entrant->failed.outcome != TRIAL_PASSED || entrant->dropped)
        return false;
    if (proof == PROOF_SIGNIFICANT)
        return entrant->verdict == SPEED_FASTER && entrant->speedup.ratio >= LEAST_RATIO;
    return entrant->verdict == SPEED_FASTER ||
           (entrant->speedup.ratio > 1 && entrant->speedup.rounds >= MEASURED_ROUNDS);
}

static void record_timing(Candidate *candidate, const Candidate *rival, const Entrant *entrant)
{
    if (entrant->failed.outcome != TRIAL_PASSED) {
        candidate_fail(candidate, FATE_WRONG, entrant->failed.failure, entrant->failed.advice);
        return;
    }
    candidate->rival = rival->number;
    candidate->timing = entrant->speedup;
    bool slower = entrant->speedup.ratio < 1 && (entrant->dropped || entrant->verdict == SPEED_SLOWER);
    candidate->fate = slower ? FATE_SLOWER : FATE_NO_GAIN;
}

Candidate *search_time(Search *search, Candidate *rival, const GPtrArray *candidates, ContestRules rules, Proof proof)
{
    g_autoptr(GPtrArray) field = list_of_one(rival);
    EACH (Candidate, candidate, candidates)
        if (candidate_is_fit(candidate) && !g_ptr_array_find(field, candidate, NULL))
            g_ptr_array_add(field, candidate);
    if (search->error || field->len < 2)
        return NULL;

    progress_status("timing candidate %u", ((Candidate *)field->pdata[1])->number);
    rules.workload = search->budget.workload;
    g_autoptr(GPtrArray) entrants = search->lab->contest(search->lab, field, &rules, &search->error);
    if (!entrants)
        return NULL;
    search->contests++;

    // The best plan can fail here too, on a larger workload than it was screened on, or only now and then.
    const Trial *failed = &((Entrant *)entrants->pdata[0])->failed;
    if (failed->outcome != TRIAL_PASSED && rival->number && candidate_is_fit(rival))
        candidate_fail(rival, FATE_WRONG, failed->failure, failed->advice);

    Candidate *winner = NULL;
    for (guint i = 1; i < field->len; i++) {
        Candidate *candidate = field->pdata[i];
        record_timing(candidate, rival, entrants->pdata[i]);
        if (has_won(entrants->pdata[i], proof) && (!winner || candidate->timing.ratio > winner->timing.ratio))
            winner = candidate;
    }
    return candidate_is_fit(rival) ? winner : NULL;
}

Candidate *search_contest(Search *search, const GPtrArray *candidates, Proof proof)
{
    double deadline = search_now(search) + budget_for_contest(&search->budget);
    ContestRules rules = {.most_rounds = MOST_ROUNDS, .deadline = (gint64)(deadline * G_USEC_PER_SEC)};
    rules.least_rounds = USUAL_ROUNDS;
    return search_time(search, search->best, candidates, rules, proof);
}

bool search_contest_one(Search *search, Candidate *candidate, Proof proof)
{
    g_autoptr(GPtrArray) candidates = list_of_one(candidate);
    return search_contest(search, candidates, proof) != NULL;
}

void search_adopt(Search *search, Candidate *winner, const GPtrArray *versions)
{
    double time = search->time / winner->timing.ratio;
    double saved = search->time - time, expected = 0;
    EACH (Prospect, prospect, search->prospects) {
        if (prospect->chosen && displaces(versions, prospect)) {
            version_free(prospect->previous);
            prospect->previous = version_copy(prospect->version);
            prospect->chosen = false;
            prospect->outcome = OUTCOME_UNTRIED;
            prospect->lost = NULL;
            saved += prospect->saved;
        }
    }
    EACH (const Version, version, versions)
        expected += version_offer(version)->gain;

    // The winner's loops share what it saved as their estimates do. Taking a version may free the one in the list.
    EACH (const Version, version, versions) {
        Prospect *prospect = version->prospect;
        prospect->saved = expected > 0 ? saved * version_offer(version)->gain / expected : 0;
        prospect->chosen = true;
        prospect_take(prospect, version);
    }
    winner->fate = FATE_SUPERSEDED;
    search->best = winner;
    search->time = time;
    progress_step("candidate %u: about %.2fx with %u parallel loop%s", winner->number, 1 / time,
                  winner->plan->loops->len, winner->plan->loops->len == 1 ? "" : "s");
}

Candidate *search_screen_each(Search *search, const GPtrArray *versions, GPtrArray *candidates)
{
    EACH (const Version, version, versions)
        g_ptr_array_add(candidates, search_propose_one(search, version));
    search_screen(search, candidates);
    EACH (Candidate, candidate, candidates)
        if (!search->error && candidate_is_fit(candidate))
            return candidate;
    return NULL;
}

bool search_try_each(Search *search, const GPtrArray *versions, GPtrArray *candidates)
{
    search_screen_each(search, versions, candidates);
    Candidate *winner = search_contest(search, candidates, PROOF_SIGNIFICANT);
    guint index;
    if (!winner || !g_ptr_array_find(candidates, winner, &index))
        return false;
    g_autoptr(GPtrArray) winning = list_of_one(versions->pdata[index]);
    search_adopt(search, winner, winning);
    return true;
}

bool search_try(Search *search, const Version *version)
{
    g_autoptr(GPtrArray) versions = list_of_one(version);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    return search_try_each(search, versions, candidates);
}

void search_drop(Search *search, Prospect *prospect)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    prospect->chosen = false;
    search->best = search_propose(search, none);
    search->time = search->best->number ? CLAMP(search->time + prospect->saved, search->time, 1) : 1;
    search_screen_one(search, search->best);
}
