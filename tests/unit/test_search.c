// The search against a scripted lab: each step of a plan has a known effect, and the clock is simulated.
#include "base/each.h"
#include "base/error.h"
#include "search/culprit.h"
#include "search/search.h"

typedef enum { FLAW_NONE, FLAW_UNBUILT, FLAW_WRONG, FLAW_WRONG_WHEN_THOROUGH, FLAW_RACE, FLAW_REJECTED } Flaw;

// What really happens when a plan has the move `move` on the loop at `line`; for line 0, as a sequential move.
typedef struct {
    unsigned line;
    const char *move;
    double saves; // share of the original's time
    Flaw flaw;
} Effect;

typedef struct {
    Lab lab;
    GPtrArray *loops, *offers;
    GArray *effects;
    double clock;
    guint contests, largest_build;
    guint disturbed_contests; // in this many of the first, threads gain nothing
    guint interrupt_at;       // the number of the contest that Ctrl-C stops; 0 for none
    double noise;             // widens the interval of every timing
    bool names_culprit;
    Result *result;
} Script;

#define RUN_SECONDS 0.2

static bool has_effect(const Plan *plan, const Effect *effect)
{
    if (effect->line == 0)
        return plan_uses(plan, effect->move);
    EACH (const LoopPlan, loop, plan->loops)
        if (loop->where.line == effect->line && loop_plan_find(loop, effect->move))
            return true;
    return false;
}

static const Effect *find_flaw(const Lab *lab, const Candidate *candidate, Flaw flaw)
{
    const GArray *effects = ((const Script *)lab)->effects;
    for (guint i = 0; i < effects->len; i++) {
        const Effect *effect = &g_array_index(effects, Effect, i);
        if (effect->flaw == flaw && has_effect(candidate->plan, effect))
            return effect;
    }
    return NULL;
}

static double time_of(const Script *script, const Candidate *candidate)
{
    double time = 1;
    for (guint i = 0; i < script->effects->len; i++) {
        const Effect *effect = &g_array_index(script->effects, Effect, i);
        time -= has_effect(candidate->plan, effect) ? effect->saves : 0;
    }
    return script->contests <= script->disturbed_contests ? MAX(time, 1) : time;
}

static double now(Lab *lab)
{
    return ((Script *)lab)->clock;
}

static GPtrArray *offer(Lab *lab, Loop *loop)
{
    GPtrArray *offers = g_ptr_array_new();
    EACH (Offer, one, ((Script *)lab)->offers)
        if (one->loop == loop)
            g_ptr_array_add(offers, one);
    return offers;
}

static void assert_unnested(const Script *script, const Plan *plan)
{
    EACH (const LoopPlan, outer, plan->loops)
        EACH (const LoopPlan, inner, plan->loops)
            g_assert_false(
                loop_inside(loops_find(script->loops, inner->where), loops_find(script->loops, outer->where)));
}

static bool build(Lab *lab, const GPtrArray *candidates, G_GNUC_UNUSED GError **error)
{
    Script *script = (Script *)lab;
    script->clock += 0.3;
    script->largest_build = MAX(script->largest_build, candidates->len);
    EACH (Candidate, candidate, candidates) {
        assert_unnested(script, candidate->plan);
        if (find_flaw(lab, candidate, FLAW_UNBUILT))
            candidate_fail(candidate, FATE_UNBUILT, "error: no", NULL);
    }
    return true;
}

static bool check(Lab *lab, Candidate *candidate, LabCheck kind, G_GNUC_UNUSED GError **error)
{
    ((Script *)lab)->clock += RUN_SECONDS;
    if (find_flaw(lab, candidate, FLAW_WRONG) ||
        (kind == LAB_THOROUGH && find_flaw(lab, candidate, FLAW_WRONG_WHEN_THOROUGH)))
        candidate_fail(candidate, FATE_WRONG, "line 1 differs", "--tolerance 1e-6");
    return true;
}

static GPtrArray *contest(Lab *lab, const GPtrArray *candidates, G_GNUC_UNUSED const ContestRules *rules,
                          GError **error)
{
    Script *script = (Script *)lab;
    if (++script->contests == script->interrupt_at) {
        g_set_error_literal(error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED, "interrupted");
        return NULL;
    }
    GPtrArray *entrants = g_ptr_array_new_with_free_func(g_free);
    EACH (const Candidate, candidate, candidates) {
        g_assert_true(candidate_is_fit(candidate));
        double ratio = time_of(script, candidates->pdata[0]) / time_of(script, candidate);
        Entrant *entrant = g_new0(Entrant, 1);
        double low = ratio - 0.05 - script->noise, high = ratio + 0.05 + script->noise;
        entrant->speedup = (Speedup){.ratio = ratio, .low = low, .high = high, .rounds = 3};
        entrant->verdict = low > 1 ? SPEED_FASTER : high < 1 ? SPEED_SLOWER : SPEED_UNKNOWN;
        g_ptr_array_add(entrants, entrant);
        script->clock += 3 * RUN_SECONDS * time_of(script, candidate);
    }
    return entrants;
}

static bool race_check(Lab *lab, const Candidate *candidate, G_GNUC_UNUSED double seconds, RaceCheck *found,
                       Location *culprit, G_GNUC_UNUSED GError **error)
{
    const Effect *race = find_flaw(lab, candidate, FLAW_RACE);
    *found = (RaceCheck){.outcome = race ? RACE_CHECK_RACE : RACE_CHECK_CLEAN, .detail = g_strdup("scripted")};
    if (race && ((Script *)lab)->names_culprit)
        *culprit = (Location){g_intern_string("a.c"), race->line, 1};
    return true;
}

static Guarantee *certify(Lab *lab, const Candidate *candidate, const CertifyRequest *request,
                          G_GNUC_UNUSED GError **error)
{
    g_assert_true(request->has_races == candidate->races);
    Guarantee *guarantee = guarantee_new();
    guarantee->plans_tested = request->plan;
    guarantee->rejected = find_flaw(lab, candidate, FLAW_REJECTED) != NULL;
    return guarantee;
}

static void free_choice(Choice *choice)
{
    g_array_unref(choice->alternatives);
    g_free(choice);
}

static void free_offer(Offer *one)
{
    g_ptr_array_unref(one->choices);
    g_free(one);
}

static void set_up(Script *script, G_GNUC_UNUSED gconstpointer data)
{
    *script = (Script){.lab = {now, offer, build, check, contest, race_check, certify, NULL},
                       .loops = g_ptr_array_new_with_free_func((GDestroyNotify)loop_free),
                       .offers = g_ptr_array_new_with_free_func((GDestroyNotify)free_offer),
                       .effects = g_array_new(FALSE, FALSE, sizeof(Effect)),
                       .result = result_new()};
    script->result->threads = 2;
}

static void tear_down(Script *script, G_GNUC_UNUSED gconstpointer data)
{
    result_free(script->result);
    g_array_unref(script->effects);
    g_ptr_array_unref(script->offers);
    g_ptr_array_unref(script->loops);
}

// Lines count from 1 in the order of adding.
static Loop *add_loop(Script *script, double share, Loop *parent)
{
    Loop *loop = loop_new((Location){g_intern_string("a.c"), script->loops->len + 1, 1}, "f");
    loop->share = share;
    loop->analysed = true;
    if (parent)
        g_ptr_array_add(loop->parents, parent);
    g_ptr_array_add(script->loops, loop);
    return loop;
}

static Offer *add_offer(Script *script, const Loop *loop, const char *shape, double saves, Flaw flaw)
{
    Offer *one = g_new(Offer, 1);
    *one = (Offer){.loop = loop,
                   .shape = step_make(shape, NULL, NULL),
                   .gain = loop->share / 2,
                   .evidence = EVIDENCE_PROVEN,
                   .choices = g_ptr_array_new_with_free_func((GDestroyNotify)free_choice)};
    g_ptr_array_add(script->offers, one);
    Effect effect = {loop->where.line, shape, saves, flaw};
    g_array_append_val(script->effects, effect);
    return one;
}

// A loop with one offer that does what it promises, but for its flaw.
static Offer *add_parallel(Script *script, double share, Loop *parent, Flaw flaw)
{
    return add_offer(script, add_loop(script, share, parent), "threads", share / 2, flaw);
}

static void add_choice(Offer *one, MoveKind kind, const char *subject)
{
    Choice *choice = g_new(Choice, 1);
    *choice =
        (Choice){.kind = kind, .subject = subject, .alternatives = g_array_new(FALSE, FALSE, sizeof(Alternative))};
    g_ptr_array_add(one->choices, choice);
}

// Adds to the offer's last choice.
static Alternative *add_alternative(Script *script, Offer *one, const char *move, double saves, Flaw flaw)
{
    Choice *choice = one->choices->pdata[one->choices->len - 1];
    Alternative alternative = {
        .step = step_make(move, choice->subject, NULL), .evidence = EVIDENCE_PROVEN, .cost = 0.01};
    g_array_append_val(choice->alternatives, alternative);
    Effect effect = {one->loop->where.line, alternative.step.move, saves, flaw};
    g_array_append_val(script->effects, effect);
    return choice_alternative(choice, choice->alternatives->len - 1);
}

static bool try_search(Script *script, double seconds, const GArray *forced, GError **error)
{
    Budget budget = budget_make(0, seconds, (const double[]){RUN_SECONDS}, 1, 0.3);
    return search_run(&script->lab, &budget, script->loops, forced, script->result, error);
}

// Searches, and checks the delivered plan: "LINE:MOVE,MOVE" for each loop.
static void expect_plan(Script *script, double seconds, const char *expected)
{
    g_assert_true(try_search(script, seconds, NULL, NULL));
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const LoopPlan, loop, script->result->winner->plan->loops) {
        g_string_append_printf(text, "%s%u", loop_index ? " " : "", loop->where.line);
        for (guint i = 0; i < loop->steps->len; i++)
            g_string_append_printf(text, "%c%s", i ? ',' : ':', loop_plan_step(loop, i).move);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static const Verdict *verdict_at(const Script *script, unsigned line)
{
    EACH (const Verdict, verdict, script->result->verdicts)
        if (verdict->loop->where.line == line)
            return verdict;
    g_assert_not_reached();
}

#define SCRIPTED(name) static void name(Script *script, G_GNUC_UNUSED gconstpointer data)

SCRIPTED(outer_goes_first_and_search_stops_early)
{
    Offer *outer = add_parallel(script, 0.98, NULL, FLAW_NONE);
    add_parallel(script, 0.97, script->loops->pdata[0], FLAW_NONE);
    add_choice(outer, MOVE_TUNE, "schedule");
    add_alternative(script, outer, "block", 0, FLAW_NONE);
    add_alternative(script, outer, "dynamic", 0, FLAW_NONE);
    expect_plan(script, 100, "1:threads,block");
    g_assert_cmpuint(script->contests, ==, 2);
    g_assert_cmpfloat_with_epsilon(script->result->speedup.ratio, 1 / 0.51, 1e-9);
    g_assert_cmpint(verdict_at(script, 2)->outcome, ==, OUTCOME_INSIDE);
}

SCRIPTED(inner_loops_follow_a_refused_or_slow_outer)
{
    Loop *refused = add_loop(script, 1, NULL), *slow = add_loop(script, 0.9, refused);
    add_offer(script, slow, "threads", -0.2, FLAW_NONE);
    add_parallel(script, 0.8, slow, FLAW_NONE);
    expect_plan(script, 100, "3:threads");
    g_assert_cmpint(verdict_at(script, 1)->outcome, ==, OUTCOME_REFUSED);
    g_assert_cmpint(verdict_at(script, 2)->outcome, ==, OUTCOME_NO_GAIN);
}

SCRIPTED(inner_loops_replace_a_disappointing_outer)
{
    Loop *outer = add_loop(script, 0.95, NULL);
    add_offer(script, outer, "threads", 0.1, FLAW_NONE);
    add_parallel(script, 0.5, outer, FLAW_NONE);
    add_parallel(script, 0.4, outer, FLAW_NONE);
    expect_plan(script, 100, "2:threads 3:threads");
    g_assert_cmpint(verdict_at(script, 1)->outcome, ==, OUTCOME_AROUND);
}

SCRIPTED(a_last_resort_waits_for_the_loops_inside)
{
    Offer *outer = add_parallel(script, 0.98, NULL, FLAW_NONE);
    outer->last_resort = true;
    add_parallel(script, 0.6, script->loops->pdata[0], FLAW_NONE);
    expect_plan(script, 100, "2:threads");
}

SCRIPTED(a_last_resort_follows_inner_loops_that_fail)
{
    Offer *outer = add_parallel(script, 0.98, NULL, FLAW_NONE);
    outer->last_resort = true;
    add_parallel(script, 0.6, script->loops->pdata[0], FLAW_WRONG);
    expect_plan(script, 100, "1:threads");
}

SCRIPTED(callers_go_before_a_hotter_callee)
{
    Loop *callee = add_loop(script, 0.9, NULL);
    add_offer(script, callee, "threads", 0.4, FLAW_NONE);
    for (int i = 0; i < 2; i++)
        g_ptr_array_add(callee->parents, (gpointer)add_parallel(script, 0.48, NULL, FLAW_NONE)->loop);
    expect_plan(script, 100, "2:threads 3:threads");
}

SCRIPTED(warm_loops_go_in_groups_and_bisection_finds_the_bad)
{
    for (unsigned line = 1; line <= 40; line++)
        add_offer(script, add_loop(script, 0.02, NULL), "threads", line == 30 ? -0.2 : 0.01,
                  line == 3    ? FLAW_WRONG
                  : line == 17 ? FLAW_UNBUILT
                               : FLAW_NONE);
    g_assert_true(try_search(script, 100, NULL, NULL));
    g_assert_cmpint(verdict_at(script, 3)->outcome, ==, OUTCOME_FAILED);
    g_assert_cmpstr(verdict_at(script, 3)->advice, ==, "--tolerance 1e-6");
    g_assert_cmpint(verdict_at(script, 17)->outcome, ==, OUTCOME_FAILED);
    g_assert_cmpint(verdict_at(script, 30)->outcome, ==, OUTCOME_NO_GAIN);
    g_assert_cmpuint(script->result->winner->plan->loops->len, >=, 35);
    g_assert_cmpuint(script->contests, <, 20);
    g_assert_cmpuint(script->largest_build, ==, 2);
}

SCRIPTED(many_loops_that_keep_their_promise_need_one_contest)
{
    for (int i = 0; i < 5; i++)
        add_parallel(script, 0.19, NULL, FLAW_NONE);
    expect_plan(script, 100, "1:threads 2:threads 3:threads 4:threads 5:threads");
    g_assert_cmpuint(script->contests, ==, 2); // and the final timing
}

SCRIPTED(accuracy_comes_first_then_speed_object_by_object)
{
    Offer *one = add_offer(script, add_loop(script, 0.9, NULL), "threads", 0.2, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "a");
    add_alternative(script, one, "rough", 0.2, FLAW_WRONG)->reorders = true;
    add_alternative(script, one, "exact", 0, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "b");
    add_alternative(script, one, "copies", 0.2, FLAW_NONE)->reorders = true;
    add_alternative(script, one, "lock", 0, FLAW_NONE);
    expect_plan(script, 100, "1:threads,exact,copies");
}

SCRIPTED(two_bottlenecks_are_removed_together)
{
    Offer *one = add_parallel(script, 0.9, NULL, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "a");
    add_alternative(script, one, "lock-a", -1, FLAW_NONE);
    add_alternative(script, one, "copy-a", 0, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "b");
    add_alternative(script, one, "lock-b", -1, FLAW_NONE);
    add_alternative(script, one, "copy-b", 0, FLAW_NONE);
    expect_plan(script, 100, "1:threads,copy-a,copy-b");
}

SCRIPTED(an_alternative_must_be_significantly_better)
{
    Offer *one = add_offer(script, add_loop(script, 0.9, NULL), "threads", 0.2, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "a");
    add_alternative(script, one, "racy", 0.01, FLAW_NONE)->races = true;
    add_alternative(script, one, "copies", 0, FLAW_NONE);
    add_choice(one, MOVE_TUNE, "schedule");
    add_alternative(script, one, "block", 0, FLAW_NONE);
    add_alternative(script, one, "cyclic", 0.01, FLAW_NONE);
    add_alternative(script, one, "dynamic", 0.2, FLAW_NONE);
    expect_plan(script, 100, "1:threads,copies,dynamic");
}

SCRIPTED(refining_skips_answers_that_cannot_be_faster)
{
    Offer *one = add_offer(script, add_loop(script, 0.9, NULL), "threads", 0.2, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "a");
    add_alternative(script, one, "free", 0, FLAW_NONE)->cost = 0;
    add_alternative(script, one, "cheap", 0, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "b");
    add_alternative(script, one, "copies", 0, FLAW_NONE);
    add_alternative(script, one, "lock", 0, FLAW_NONE)->cost = 3;
    expect_plan(script, 100, "1:threads,free,copies");
    g_assert_cmpuint(script->result->candidates->len, ==, 2);
}

SCRIPTED(a_later_shape_can_win)
{
    Loop *loop = add_loop(script, 0.9, NULL);
    add_offer(script, loop, "wrong", 0.45, FLAW_WRONG);
    add_offer(script, loop, "strips", 0.25, FLAW_NONE);
    add_offer(script, loop, "overlap", 0.4, FLAW_NONE);
    expect_plan(script, 100, "1:overlap");
}

SCRIPTED(a_gain_that_cannot_be_shown_is_not_delivered)
{
    add_offer(script, add_loop(script, 0.9, NULL), "threads", 0.02, FLAW_NONE);
    expect_plan(script, 100, "");
    g_assert_cmpfloat(script->result->speedup.ratio, ==, 1);
    g_assert_null(script->result->race_check);
    g_assert_cmpint(verdict_at(script, 1)->outcome, ==, OUTCOME_NO_GAIN);
}

SCRIPTED(final_timings_are_pooled)
{
    add_offer(script, add_loop(script, 0.9, NULL), "threads", 0.11, FLAW_NONE);
    script->noise = 0.1;
    expect_plan(script, 100, "1:threads");
    g_assert_cmpuint(script->result->speedup.rounds, ==, 9);
    g_assert_cmpfloat_with_epsilon(script->result->speedup.low, 1.034, 0.001);
}

SCRIPTED(pooled_timings_must_be_significant)
{
    add_offer(script, add_loop(script, 0.9, NULL), "threads", 0.11, FLAW_NONE);
    script->noise = 0.3;
    expect_plan(script, 100, "");
}

SCRIPTED(a_large_gain_survives_a_disturbed_contest)
{
    add_parallel(script, 0.7, NULL, FLAW_NONE);
    script->disturbed_contests = 1;
    expect_plan(script, 100, "1:threads");
}

static void expect_blame(Script *script, Flaw flaw)
{
    add_parallel(script, 0.4, NULL, FLAW_NONE);
    Loop *flawed = add_loop(script, 0.3, NULL);
    add_offer(script, flawed, "threads", 0.15, flaw)->evidence = EVIDENCE_TESTED;
    add_parallel(script, 0.28, flawed, FLAW_NONE);
    add_parallel(script, 0.25, NULL, FLAW_NONE);
    expect_plan(script, 100, "1:threads 3:threads 4:threads");
    g_assert_cmpint(verdict_at(script, 2)->outcome, ==, OUTCOME_FAILED);
}

SCRIPTED(a_race_rejects_the_loop_it_names)
{
    script->names_culprit = true;
    expect_blame(script, FLAW_RACE);
}

SCRIPTED(an_unnamed_race_is_found_by_bisection)
{
    expect_blame(script, FLAW_RACE);
}

SCRIPTED(a_late_wrong_answer_is_found_by_bisection)
{
    expect_blame(script, FLAW_WRONG_WHEN_THOROUGH);
}

SCRIPTED(a_rejected_plan_gives_way_to_the_next_best)
{
    Offer *one = add_offer(script, add_loop(script, 0.9, NULL), "threads", 0.2, FLAW_NONE);
    add_choice(one, MOVE_STORAGE, "a");
    add_alternative(script, one, "lock", 0, FLAW_NONE);
    add_alternative(script, one, "racy", 0.2, FLAW_REJECTED)->races = true;
    expect_plan(script, 100, "1:threads,lock");
    g_assert_cmpuint(script->result->guarantee->plans_tested, ==, 2);
}

SCRIPTED(a_short_budget_is_kept_and_still_covers_every_loop)
{
    for (int i = 0; i < 5; i++) {
        Offer *one = add_offer(script, add_loop(script, 0.2, NULL), "threads", 0.07, FLAW_NONE);
        add_choice(one, MOVE_TUNE, "schedule");
        for (int j = 0; j < 20; j++)
            add_alternative(script, one, (char[]){(char)('a' + j), 0}, 0, FLAW_NONE);
    }
    expect_plan(script, 10, "1:threads,a 2:threads,a 3:threads,a 4:threads,a 5:threads,a");
    g_assert_cmpfloat(script->clock, <=, 10);
}

SCRIPTED(faint_loops_do_not_ride_on_a_hot_one)
{
    add_parallel(script, 0.98, NULL, FLAW_NONE);
    add_parallel(script, 0.005, NULL, FLAW_NONE);
    expect_plan(script, 3, "1:threads");
}

SCRIPTED(bisection_keeps_to_the_budget)
{
    for (int i = 0; i < 64; i++)
        add_parallel(script, 0.015, NULL, FLAW_WRONG);
    expect_plan(script, 4, "");
    g_assert_cmpfloat(script->clock, <=, 5);
}

SCRIPTED(ctrl_c_keeps_the_best_so_far)
{
    add_parallel(script, 0.5, NULL, FLAW_NONE);
    add_parallel(script, 0.4, NULL, FLAW_NONE);
    script->interrupt_at = 2;
    expect_plan(script, 100, "1:threads");
    g_assert_true(script->result->interrupted);
    g_assert_cmpint(verdict_at(script, 2)->outcome, ==, OUTCOME_UNTRIED);
}

SCRIPTED(ctrl_c_delivers_no_wrong_plan)
{
    add_parallel(script, 0.5, NULL, FLAW_WRONG_WHEN_THOROUGH);
    add_parallel(script, 0.4, NULL, FLAW_NONE);
    script->interrupt_at = 2;
    g_autoptr(GError) error = NULL;
    g_assert_false(try_search(script, 100, NULL, &error));
    g_assert_error(error, HEDDLE_ERROR, HEDDLE_ERROR_INTERRUPTED);
}

static bool force_slow_loop(Script *script, Flaw flaw)
{
    g_autoptr(LoopPlan) plan = offer_plan(add_offer(script, add_loop(script, 0.5, NULL), "threads", -1, flaw), NULL);
    g_autoptr(GArray) forced = g_array_new(FALSE, FALSE, sizeof(ForcedLoop));
    ForcedLoop loop = {plan, EVIDENCE_TESTED};
    g_array_append_val(forced, loop);
    g_assert_true(try_search(script, 1, forced, NULL));
    return result_changed(script->result);
}

SCRIPTED(force_skips_the_timing_verdict)
{
    g_assert_true(force_slow_loop(script, FLAW_NONE));
    g_assert_cmpfloat(script->result->speedup.ratio, ==, 0.5);
    g_assert_cmpint(verdict_at(script, 1)->evidence, ==, EVIDENCE_TESTED);
}

SCRIPTED(force_never_skips_the_checks)
{
    g_assert_false(force_slow_loop(script, FLAW_RACE));
    g_assert_cmpint(verdict_at(script, 1)->outcome, ==, OUTCOME_FAILED);
}

static void budget_times_the_largest_affordable_workload(void)
{
    Budget quick = budget_make(0, 0, (const double[]){0.05, 0.45}, 2, 1);
    g_assert_cmpint(quick.workload, ==, 1);
    g_assert_cmpfloat(quick.seconds, <, 45);
    g_assert_cmpint(budget_make(0, 0, (const double[]){0.4, 0.45}, 2, 1).workload, ==, CONTEST_ALL_WORKLOADS);
    g_assert_cmpint(budget_make(0, 0, (const double[]){60, 0.1, 1}, 3, 1).workload, ==, 0);
    g_assert_cmpint(budget_make(0, 60, (const double[]){60, 0.1, 1}, 3, 1).workload, ==, 2);
    g_assert_cmpint(budget_make(0, 1, (const double[]){60, 0.1, 1}, 3, 1).workload, ==, 1);
}

static double budget_with_loops(double seconds, guint loops)
{
    Budget budget = budget_make(0, seconds, (const double[]){RUN_SECONDS}, 1, 1);
    budget_allow_for_loops(&budget, loops);
    return budget.seconds;
}

static void only_a_default_budget_grows_with_the_loops(void)
{
    g_assert_cmpfloat(budget_with_loops(0, 10), ==, 40);
    g_assert_cmpfloat(budget_with_loops(0, 26), ==, 100);
    g_assert_cmpfloat(budget_with_loops(0, 1000), ==, 150);
    g_assert_cmpfloat(budget_with_loops(20, 26), ==, 20);
}

static void patched_lines_map_to_the_original(void)
{
    const char *diff = "--- a/a.c\n+++ b/a.c\n@@ -3,2 +3,4 @@\n three\n+new\n+new\n four\n"
                       "@@ -20,3 +22,2 @@\n twenty\n-gone\n twenty-two\n";
    const unsigned pairs[][2] = {{1, 1}, {3, 3}, {4, 4}, {5, 4}, {6, 4}, {12, 10}, {22, 20}, {23, 22}, {30, 29}};
    for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++)
        g_assert_cmpuint(culprit_original_line(diff, pairs[i][0]), ==, pairs[i][1]);
}

static Need need(G_GNUC_UNUSED Adviser *adviser, G_GNUC_UNUSED const char *name)
{
    return (Need){0};
}

static GPtrArray *propose(G_GNUC_UNUSED Adviser *adviser, const char *name, G_GNUC_UNUSED const Plan *plan,
                          G_GNUC_UNUSED char **why, G_GNUC_UNUSED GError **error)
{
    ProgramStep step = {.step = step_make(name, "scripted", NULL)};
    Proposal proposal = {name, g_array_new(FALSE, FALSE, sizeof step), 0.1, EVIDENCE_PROVEN};
    g_array_append_val(proposal.steps, step);
    GPtrArray *proposals = g_ptr_array_new_with_free_func((GDestroyNotify)proposal_free);
    g_ptr_array_add(proposals, g_memdup2(&proposal, sizeof proposal));
    return proposals;
}

// Searches with a sequential move for each of `effects`.
static const Plan *search_with(Script *script, const Effect *effects, guint count)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(names, (gpointer)effects[i].move);
    g_array_append_vals(script->effects, effects, count);
    Adviser adviser = {names, need, propose};
    script->lab.adviser = &adviser;
    Budget budget = budget_make(0, 60, &(double){RUN_SECONDS}, 1, 0.3);
    g_assert_true(search_run(&script->lab, &budget, script->loops, NULL, script->result, NULL));
    script->lab.adviser = NULL;
    return script->result->winner->plan;
}

static void sequential_gain_is_told_from_parallel(Script *script, G_GNUC_UNUSED gconstpointer data)
{
    add_parallel(script, 0.6, NULL, FLAW_NONE);
    const Plan *plan = search_with(script, (Effect[]){{0, "good", 0.2, FLAW_NONE}, {0, "idle", 0, FLAW_NONE}}, 2);
    g_assert_true(plan->loops->len == 1 && plan_uses(plan, "good") && !plan_uses(plan, "idle"));
    g_assert_cmpfloat_with_epsilon(script->result->parallel_gain, 0.8 / 0.5, 1e-9);
    g_assert_cmpfloat_with_epsilon(script->result->sequential_gain, 1 / 0.8, 1e-9);
}

static void a_sequential_move_that_fails_late_is_taken_out(Script *script, G_GNUC_UNUSED gconstpointer data)
{
    add_parallel(script, 0.6, NULL, FLAW_NONE);
    const Plan *plan =
        search_with(script, (Effect[]){{0, "bad", 0.2, FLAW_WRONG_WHEN_THOROUGH}, {0, "good", 0.2, FLAW_NONE}}, 2);
    g_assert_true(plan->loops->len == 1 && plan_uses(plan, "good") && !plan_uses(plan, "bad"));
    g_assert_false(((MoveVerdict *)script->result->sequential->pdata[0])->kept);
}

static void sequential_moves_outlive_a_loop_that_fails(Script *script, G_GNUC_UNUSED gconstpointer data)
{
    add_parallel(script, 0.6, NULL, FLAW_WRONG_WHEN_THOROUGH);
    const Plan *plan = search_with(script, &(Effect){0, "good", 0.2, FLAW_NONE}, 1);
    g_assert_true(plan_is_sequential(plan));
    g_assert_cmpfloat(script->result->parallel_gain, ==, 1);
}

#define ADD(name) g_test_add("/search/" #name, Script, NULL, set_up, name, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(outer_goes_first_and_search_stops_early);
    ADD(inner_loops_follow_a_refused_or_slow_outer);
    ADD(inner_loops_replace_a_disappointing_outer);
    ADD(a_last_resort_waits_for_the_loops_inside);
    ADD(a_last_resort_follows_inner_loops_that_fail);
    ADD(callers_go_before_a_hotter_callee);
    ADD(warm_loops_go_in_groups_and_bisection_finds_the_bad);
    ADD(many_loops_that_keep_their_promise_need_one_contest);
    ADD(accuracy_comes_first_then_speed_object_by_object);
    ADD(two_bottlenecks_are_removed_together);
    ADD(an_alternative_must_be_significantly_better);
    ADD(refining_skips_answers_that_cannot_be_faster);
    ADD(a_later_shape_can_win);
    ADD(a_gain_that_cannot_be_shown_is_not_delivered);
    ADD(final_timings_are_pooled);
    ADD(pooled_timings_must_be_significant);
    ADD(a_large_gain_survives_a_disturbed_contest);
    ADD(a_race_rejects_the_loop_it_names);
    ADD(an_unnamed_race_is_found_by_bisection);
    ADD(a_late_wrong_answer_is_found_by_bisection);
    ADD(a_rejected_plan_gives_way_to_the_next_best);
    ADD(a_short_budget_is_kept_and_still_covers_every_loop);
    ADD(faint_loops_do_not_ride_on_a_hot_one);
    ADD(bisection_keeps_to_the_budget);
    ADD(ctrl_c_keeps_the_best_so_far);
    ADD(ctrl_c_delivers_no_wrong_plan);
    ADD(sequential_gain_is_told_from_parallel);
    ADD(a_sequential_move_that_fails_late_is_taken_out);
    ADD(sequential_moves_outlive_a_loop_that_fails);
    ADD(force_skips_the_timing_verdict);
    ADD(force_never_skips_the_checks);
    g_test_add_func("/search/budget", budget_times_the_largest_affordable_workload);
    g_test_add_func("/search/budget-for-loops", only_a_default_budget_grows_with_the_loops);
    g_test_add_func("/search/patched-lines", patched_lines_map_to_the_original);
    return g_test_run();
}
