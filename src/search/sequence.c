// Adds sequential moves to the best plan, one move at a time, and tells their gain from that of the threads.
#include "search/state.h"

#include "base/each.h"
#include "base/error.h"
#include "base/progress.h"

// Proposals of one move that are timed together.
#define MOST_PROPOSALS 3
// The part of the budget that the parallel phases leave.
#define RESERVED_PART 0.35
#define SPLIT_ROUNDS 4

static const GPtrArray *move_names(const Search *search)
{
    const Adviser *adviser = search->lab->adviser;
    return adviser && adviser->names->len ? adviser->names : NULL;
}

double search_reserve(const Search *search)
{
    const GPtrArray *names = move_names(search);
    return names && !search->result->sequential->len ? MIN(RESERVED_PART, 0.12 * names->len) * search->budget.seconds
                                                     : 0;
}

static MoveVerdict *add_verdict(Search *search, const char *name)
{
    Need need = search->lab->adviser->need(search->lab->adviser, name);
    MoveVerdict *verdict = g_new(MoveVerdict, 1);
    *verdict = (MoveVerdict){.move = name, .probes = need.probes, .cost = need.cost};
    g_ptr_array_add(search->result->sequential, verdict);
    return verdict;
}

// Takes `detail`.
static void explain(MoveVerdict *verdict, char *detail)
{
    g_free(verdict->detail);
    verdict->detail = detail;
}

static void note_proposal(MoveVerdict *verdict, const Proposal *proposal)
{
    verdict->estimate = proposal->gain > 0 ? 1 / (1 - MIN(proposal->gain, 0.99)) : 0;
    verdict->evidence = proposal->evidence;
}

static void keep(Search *search, MoveVerdict *verdict, const Proposal *proposal)
{
    g_array_append_vals(search->program, proposal->steps->data, proposal->steps->len);
    note_proposal(verdict, proposal);
    verdict->kept = true;
    explain(verdict, sequential_describe(&(Plan){.program = proposal->steps}, verdict->move));
}

static GPtrArray *ask(Search *search, MoveVerdict *verdict, const Plan *plan)
{
    Adviser *adviser = search->lab->adviser;
    progress_status("looking for %s moves", verdict->move);
    return adviser->propose(adviser, verdict->move, plan, &verdict->detail, &search->error);
}

static void note_loss(MoveVerdict *verdict, const GPtrArray *proposals, const GPtrArray *candidates)
{
    const Candidate *closest = candidates->pdata[0];
    note_proposal(verdict, proposals->pdata[0]);
    EACH (const Candidate, candidate, candidates) {
        if (candidate_is_fit(candidate) &&
            (!candidate_is_fit(closest) || candidate->timing.ratio > closest->timing.ratio)) {
            closest = candidate;
            note_proposal(verdict, proposals->pdata[candidate_index]);
        }
    }
    verdict->measured = candidate_is_fit(closest) && closest->timing.rounds ? closest->timing.ratio : 0;
    explain(verdict, candidate_story(closest));
}

// Other work on the machine can hide a gain for the length of a contest. One that was large, or expected and not ruled
// out, gets a second.
static Candidate *time_again(Search *search, Candidate *candidate, const Proposal *proposal)
{
    bool large = candidate->timing.ratio >= 1 + GAIN_LARGE;
    bool open = proposal->gain >= GAIN_CLEAR && candidate->timing.high >= 1 + GAIN_LARGE &&
                (search->best->number == 0 || search_has_time(search));
    bool worthwhile = candidate->fate == FATE_NO_GAIN && (large || open);
    return worthwhile && search_contest_one(search, candidate, large ? PROOF_MEASURED : PROOF_SIGNIFICANT) ? candidate
                                                                                                           : NULL;
}

static void try_move(Search *search, MoveVerdict *verdict)
{
    g_autoptr(GPtrArray) proposals = ask(search, verdict, search->best->plan);
    if (!proposals || !proposals->len)
        return;
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    guint room = search_contests_left(search) < move_names(search)->len ? 1 : MOST_PROPOSALS;
    for (guint i = 0; i < MIN(proposals->len, room); i++) {
        Candidate *candidate = search_candidate(search, proposal_apply(proposals->pdata[i], search->best->plan));
        candidate->races = search->best->races;
        g_ptr_array_add(candidates, candidate);
    }
    search_screen(search, candidates);
    Candidate *winner = search_contest(search, candidates, PROOF_SIGNIFICANT);
    for (guint i = 0; !winner && i < candidates->len; i++)
        winner = time_again(search, candidates->pdata[i], proposals->pdata[i]);
    guint index;
    if (!winner || !g_ptr_array_find(candidates, winner, &index)) {
        note_loss(verdict, proposals, candidates);
        return;
    }
    keep(search, verdict, proposals->pdata[index]);
    verdict->measured = winner->timing.ratio;
    winner->fate = FATE_SUPERSEDED;
    search->best = winner;
    search->time /= winner->timing.ratio;
    progress_step("candidate %u: about %.2fx with %s", winner->number, 1 / search->time, verdict->move);
}

// The plan's program steps without its loops, but with the compiler that those need.
static Candidate *sequential_part(Search *search, const Plan *plan)
{
    Plan *part = plan_copy(plan);
    g_ptr_array_set_size(part->loops, 0);
    if (moves_settings(plan).toolchain != TOOLCHAIN_USER && plan_settings(plan).toolchain == TOOLCHAIN_USER) {
        ProgramStep step = {.step = step_make("compiler", NULL, NULL), .settings.toolchain = TOOLCHAIN_CLANG};
        g_array_append_val(part->program, step);
    }
    return search_candidate(search, part);
}

// Both sides have the same compiler and flags, so the ratio is the threads' alone. 0 if it cannot be measured.
static double time_threads(Search *search, Candidate *whole)
{
    Candidate *part = sequential_part(search, whole->plan);
    if (!search_screen_one(search, part))
        return 0;
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    g_ptr_array_add(candidates, part);
    double deadline = search_now(search) + budget_for_contest(&search->budget) / 2;
    ContestRules rules = {.least_rounds = SPLIT_ROUNDS, .deadline = (gint64)(deadline * G_USEC_PER_SEC)};
    if (part->rival != whole->number || !part->timing.rounds)
        search_time(search, whole, candidates, rules, PROOF_SIGNIFICANT);
    return !search->error && candidate_is_fit(part) && part->timing.rounds ? 1 / part->timing.ratio : 0;
}

// Faster loops may no longer pay for their threads.
static void drop_idle_threads(Search *search)
{
    Candidate *best = search->best;
    double gain = best->plan->loops->len && best->plan->program->len ? time_threads(search, best) : 0;
    if (gain <= 0 || gain > 1)
        return;
    EACH (Prospect, prospect, search->prospects)
        if (prospect->chosen)
            prospect_retire(prospect, OUTCOME_NO_GAIN, best);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    search->best = search_propose(search, none);
    search->time *= gain;
    search_screen_one(search, search->best);
}

// Without a plan there are no last checks to save time for.
static bool has_time(const Search *search)
{
    return search_has_time(search) || (search->best->number == 0 && search_now(search) < budget_end(&search->budget));
}

void search_sequence(Search *search)
{
    if (!move_names(search) || search->result->sequential->len || search->error || !candidate_is_fit(search->best))
        return;
    EACH (const char, name, move_names(search))
        add_verdict(search, name);
    // The user asked for these moves, so even a spent budget allows one contest.
    guint contests = search->contests;
    EACH (MoveVerdict, verdict, search->result->sequential) {
        if (!search->error && candidate_is_fit(search->best) && (search->contests == contests || has_time(search)))
            try_move(search, verdict);
        else
            explain(verdict, g_strdup("not tried, as the time ran out; raise --budget"));
    }
    if (!search->error && candidate_is_fit(search->best))
        drop_idle_threads(search);
}

bool search_force_sequence(Search *search, Plan *plan)
{
    for (guint i = 0; move_names(search) && i < move_names(search)->len; i++) {
        MoveVerdict *verdict = add_verdict(search, move_names(search)->pdata[i]);
        g_autoptr(GPtrArray) proposals = ask(search, verdict, plan);
        if (proposals && !proposals->len)
            g_set_error(&search->error, HEDDLE_ERROR, HEDDLE_ERROR_FAILED, "--force %s: %s", verdict->move,
                        verdict->detail);
        if (search->error)
            return false;
        const Proposal *proposal = proposals->pdata[0];
        keep(search, verdict, proposal);
        g_array_append_vals(plan->program, proposal->steps->data, proposal->steps->len);
    }
    return true;
}

void search_undo_moves(Search *search, const char *move, const Candidate *lost)
{
    EACH (MoveVerdict, verdict, search->result->sequential) {
        if (!verdict->kept || (move && !g_str_equal(verdict->move, move)))
            continue;
        plan_drop_move(&(Plan){.program = search->program}, verdict->move);
        search->time = MIN(1, search->time * MAX(verdict->measured, 1));
        verdict->kept = false;
        explain(verdict, candidate_story(lost));
    }
}

void search_split_gain(Search *search)
{
    Result *result = search->result;
    Candidate *winner = result->candidates->pdata[result->winner->number];
    double total = result->speedup.ratio;
    if (!winner->plan->program->len && moves_settings(winner->plan).toolchain == TOOLCHAIN_USER)
        result->parallel_gain = total;
    else if (!winner->plan->loops->len)
        result->parallel_gain = 1;
    else if (!result->interrupted)
        result->parallel_gain = time_threads(search, winner);
    result->sequential_gain = result->parallel_gain > 0 ? total / result->parallel_gain : 0;
    // The plan is verified, and a Ctrl-C now costs only this figure.
    g_clear_error(&search->error);
}
