// The estimators, the ranking and the steps, with a simulated program in place of the compiler.
#include "adapt/step.h"
#include "base/each.h"

#include <math.h>

enum { MOVES = 18, PROGRAMS = 15, SEARCHES = 2, SEEDS = 20 };

// A timing is off by about this much, and a gain is significant from the second figure on.
#define NOISE 0.005
#define SIGNIFICANT 1.02
// The share of the moves whose effect on a program changes when its use drifts.
#define DRIFT 0.3

typedef struct {
    Trials trials;
    GRand *random; // NULL: timings are exact
    guint count;
    double own[MOVES], gain[MOVES];
    double synergy; // of moves 0 and 1 together, if not 0
    guint32 plan;   // a bit for each move that it has
    bool busy;
    GPtrArray *steps;
} Program;

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static double gain_of(const Program *program, guint32 plan)
{
    double gain = program->synergy > 0 && (plan & 3) == 3 ? program->synergy : 1;
    for (guint i = 0; i < program->count; i++)
        gain *= plan >> i & 1 ? program->gain[i] : 1;
    return gain;
}

static guint32 plan_with(const Program *program, const GPtrArray *bids)
{
    guint32 plan = program->plan;
    EACH (const Bid, bid, bids)
        plan |= (guint32)bid->claims;
    return plan;
}

static bool simulate_trials(Trials *trials, Attempt *attempts, guint count, GError **error G_GNUC_UNUSED)
{
    const Program *program = (const Program *)trials;
    for (guint i = 0; i < count; i++) {
        attempts[i].gain = gain_of(program, plan_with(program, attempts[i].bids)) / gain_of(program, program->plan) *
                           exp(program->random ? NOISE * normal(program->random) : 0);
        attempts[i].faster = attempts[i].gain >= SIGNIFICANT;
        attempts[i].disturbed = program->busy && !attempts[i].faster;
    }
    return true;
}

static void program_clear(Program *program)
{
    g_clear_pointer(&program->steps, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Program, program_clear)

// The step that was taken, as `improve` takes it; NULL if none is left.
static StoredStep *take_step(Program *program, const Learner *learner, guint width)
{
    program->trials.run = simulate_trials;
    program->steps = program->steps ? program->steps : records_new(&steps_table);
    g_autoptr(GPtrArray) bids = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < program->count; i++) {
        const char *name = g_intern_string((char[]){(char)('a' + i), 0});
        Bid bid = {name, name, name, .estimate.gains[ESTIMATOR_OWN] = program->own[i], .claims = 1U << i};
        if (!(program->plan >> i & 1))
            g_ptr_array_add(bids, g_memdup2(&bid, sizeof bid));
    }
    g_autoptr(GPtrArray) ranking = ranking_make(bids, learner, program->steps, program->plan);
    g_autoptr(GPtrArray) chosen = ranking_choose(ranking, learner, width);
    if (chosen->len == 0)
        return NULL;
    StoredStep *step = record_new(&steps_table);
    step->base = program->plan;
    g_ptr_array_add(program->steps, step);
    g_autoptr(GPtrArray) kept = step_take(step, chosen, learner, &program->trials, NULL);
    program->plan = plan_with(program, kept);
    if (kept->len)
        step_conclude(step, STEP_KEPT, 0, NULL, learner);
    return step;
}

static const char *taken_move(const StoredStep *step)
{
    return json_string_value(json_object_get(json_array_get(step->taken, 0), "move"));
}

static void test_weights_shift(void)
{
    g_autoptr(GPtrArray) lessons = records_new(&lessons_table);
    Learner learner = {lessons, "prog", false};
    Estimate first = estimate_move(&learner, "boaster", 2);
    for (int i = 0; i < ESTIMATOR_COUNT; i++)
        g_assert_cmpfloat_with_epsilon(first.weights[i], 1.0 / 3, 1e-12);
    g_assert_cmpfloat_with_epsilon(first.gain, 2, 1e-12);

    for (int i = 0; i < 6; i++) {
        learner_add(&learner, "boaster", estimate_move(&learner, "boaster", 2), 1.1);
        learner_add(&learner, "honest", estimate_move(&learner, "honest", 1 + i % 2), 1 + i % 2);
    }
    g_assert_cmpfloat_with_epsilon(estimate_move(&learner, "boaster", 2).gain, 1.1, 0.01);
    g_assert_cmpfloat(estimate_move(&learner, "honest", 2).weights[ESTIMATOR_OWN], >, 0.9);

    // Another program has only the history of all.
    learner.program = "other";
    Estimate elsewhere = estimate_move(&learner, "boaster", 2);
    g_assert_cmpfloat(elsewhere.gains[ESTIMATOR_LOCAL], ==, 0);
    g_assert_cmpfloat_with_epsilon(elsewhere.gains[ESTIMATOR_GLOBAL], 1.1, 1e-9);
}

static void test_backtracking(void)
{
    g_autoptr(GPtrArray) lessons = records_new(&lessons_table);
    Learner learner = {lessons, "prog", false};
    g_auto(Program) program = {.count = 3, .own = {1.2, 3, 1.5}, .gain = {1, 0.9, 1.4}};
    const StoredStep *step = take_step(&program, &learner, 1);
    g_assert_cmpstr(taken_move(step), ==, "b");
    g_assert_cmpint(step->outcome, ==, STEP_DISAPPOINTED);
    g_assert_cmpstr(taken_move(take_step(&program, &learner, 1)), ==, "c");
    g_assert_cmpstr(taken_move(take_step(&program, &learner, 1)), ==, "a");
    g_assert_null(take_step(&program, &learner, 1));
    g_assert_cmpuint(program.plan, ==, 1 << 2);
}

static void test_several_at_once(void)
{
    g_autoptr(GPtrArray) lessons = records_new(&lessons_table);
    Learner learner = {lessons, "prog", false};
    g_auto(Program) program = {.count = 3, .own = {1.2, 3, 1.5}, .gain = {1.3, 0.9, 1.4}};
    StoredStep *step = take_step(&program, &learner, STEP_WIDTH);
    g_assert_cmpuint(program.plan, ==, 1 << 0 | 1 << 2);
    g_assert_cmpfloat_with_epsilon(step->measured, 1.3 * 1.4, 1e-9);

    // Real runs then say no. Each of the two gets a step to itself.
    step_conclude(step, STEP_DISAPPOINTED, 0.8, NULL, &learner);
    program.plan = 0;
    g_assert_cmpuint(json_array_size(take_step(&program, &learner, STEP_WIDTH)->taken), ==, 1);
}

static void test_busy_machine(void)
{
    g_autoptr(GPtrArray) lessons = records_new(&lessons_table);
    Learner learner = {lessons, "prog", false};
    g_auto(Program) program = {.count = 1, .own = {2}, .gain = {1}, .busy = true};
    for (int try = 1; try <= 3; try++) {
        g_assert_nonnull(take_step(&program, &learner, 1));
        g_assert_null(take_step(&program, &learner, 1));
        g_assert_cmpuint(step_count_disturbed(program.steps, true), ==, try < 3);
    }
    g_assert_null(take_step(&program, &learner, 1));
    g_assert_cmpuint(lessons->len, ==, 0);
}

static void test_combined_move(void)
{
    g_autoptr(GPtrArray) lessons = records_new(&lessons_table);
    for (int sightings = 0; sightings <= 3; sightings++) {
        Learner learner = {lessons, (const char *[]){"p", "q", "r", "s"}[sightings], false};
        g_auto(Program) program = {.count = 2, .own = {1.1, 1.05}, .gain = {1.1, 1.05}, .synergy = 1.5};
        const StoredStep *step = take_step(&program, &learner, STEP_WIDTH);
        g_assert_cmpstr(taken_move(step), ==, sightings < 3 ? "a" : "a+b");
        g_assert_cmpfloat_with_epsilon(step->estimate, 1.1 * 1.05 * (sightings < 3 ? 1 : 1.5), 1e-9);
        g_assert_cmpuint(program.plan, ==, 3);
    }
}

// How a move behaves in all programs.
typedef struct {
    double chance;  // that it helps one
    double size;    // of its gain then, as a logarithm
    double insight; // how far its own estimate follows the truth, from 0 to 1
    double boast;   // what it adds to that
} Nature;

// Opens a search, with new effects for that share of the moves.
static void draw_use(Program *program, const Nature *natures, double share, GRand *random)
{
    program_clear(program);
    program->plan = 0;
    program->count = MOVES;
    for (int i = 0; i < MOVES; i++) {
        if (g_rand_double(random) >= share)
            continue;
        Nature nature = natures[i];
        double gain =
            g_rand_double(random) < nature.chance ? nature.size * g_rand_double_range(random, 0.5, 1.5) : -0.01;
        program->gain[i] = exp(gain);
        program->own[i] = exp(fmax(0.015, nature.insight * gain + nature.boast + 0.02 * normal(random)));
    }
}

static guint steps_to_best_plan(Program *program, const Learner *learner)
{
    guint32 best = 0;
    for (int i = 0; i < MOVES; i++)
        best |= (guint32)(program->gain[i] > 1) << i;
    guint steps = 0;
    while (program->plan != best && take_step(program, learner, STEP_WIDTH))
        steps++;
    g_assert_cmphex(program->plan, ==, best);
    // As in real use, the search cannot know that it is done, and learns from the rest.
    while (take_step(program, learner, STEP_WIDTH))
        continue;
    return steps;
}

// The same seed gives the same moves and programs, whatever the weights.
static guint simulate(guint32 seed, bool fixed_weights)
{
    g_autoptr(GRand) world = g_rand_new_with_seed(seed), noise = g_rand_new_with_seed(seed + 1000);
    Nature natures[MOVES];
    for (int i = 0; i < MOVES; i++) {
        natures[i].chance = g_rand_double_range(world, 0, 0.4);
        natures[i].size = g_rand_double_range(world, 0.1, 0.4);
        natures[i].insight = g_rand_boolean(world) ? 1 : g_rand_double(world);
        natures[i].boast = natures[i].insight == 1 ? 0 : g_rand_double_range(world, 0, 0.8);
    }
    g_autoptr(GPtrArray) lessons = records_new(&lessons_table);
    guint steps = 0;
    for (int i = 0; i < PROGRAMS; i++) {
        g_autofree char *name = g_strdup_printf("program%d", i);
        g_auto(Program) program = {.random = noise};
        for (int search = 0; search < SEARCHES; search++) {
            draw_use(&program, natures, search ? DRIFT : 1, world);
            steps += steps_to_best_plan(&program, &(Learner){lessons, name, fixed_weights});
        }
    }
    return steps;
}

static void test_simulation(void)
{
    double learned = 0, fixed = 0;
    guint wins = 0;
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        guint one = simulate(seed, false), other = simulate(seed, true);
        g_test_message("seed %u: %u steps with learned weights, %u with fixed ones", seed, one, other);
        wins += one < other;
        learned += one;
        fixed += other;
    }
    double searches = SEEDS * PROGRAMS * SEARCHES;
    g_test_message("steps a search: %.2f learned, %.2f fixed; fewer with %u of %d seeds", learned / searches,
                   fixed / searches, wins, SEEDS);
    g_assert_cmpfloat(learned, <, fixed);
    g_assert_cmpuint(wins, >=, 15); // by chance, one time in 48
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/learning/weights-shift", test_weights_shift);
    g_test_add_func("/learning/backtracking", test_backtracking);
    g_test_add_func("/learning/several-at-once", test_several_at_once);
    g_test_add_func("/learning/busy-machine", test_busy_machine);
    g_test_add_func("/learning/combined-move", test_combined_move);
    g_test_add_func("/learning/simulation", test_simulation);
    return g_test_run();
}
