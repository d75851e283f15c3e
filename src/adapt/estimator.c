#include "adapt/estimator.h"

#include "base/each.h"

#include <math.h>

// Gains multiply, so means and errors are of their logarithms.

// Each older lesson counts this much less. A program's use changes sooner than the nature of a move.
#define LOCAL_DECAY 0.6
#define GLOBAL_DECAY 0.95
#define ERROR_DECAY 0.95
// Every estimator starts as if it had once been 10% off, which keeps one lucky hit from taking all the weight.
#define PRIOR_ERROR 0.1
// Timings cannot tell a smaller interaction from none.
#define LEAST_INTERACTION 1.08

enum { SIGHTINGS_NEEDED = 3 };

static const char *const estimator_names[ESTIMATOR_COUNT] = {"own", "local", "global"};

typedef struct {
    double sum, weight;
} Mean;

static void mean_add(Mean *mean, double value, double decay)
{
    mean->sum = mean->sum * decay + value;
    mean->weight = mean->weight * decay + 1;
}

static double mean_gain(Mean mean)
{
    return mean.weight > 0 ? exp(mean.sum / mean.weight) : 0;
}

static void blend(Estimate *estimate, const Mean errors[ESTIMATOR_COUNT])
{
    double total = 0;
    for (int i = 0; i < ESTIMATOR_COUNT; i++)
        total += estimate->weights[i] = (errors[i].weight + 1) / (errors[i].sum + PRIOR_ERROR * PRIOR_ERROR);
    Mean mean = {0};
    for (int i = 0; i < ESTIMATOR_COUNT; i++) {
        estimate->weights[i] /= total;
        if (estimate->gains[i] > 0) {
            mean.sum += estimate->weights[i] * log(estimate->gains[i]);
            mean.weight += estimate->weights[i];
        }
    }
    estimate->gain = mean_gain(mean);
}

Estimate estimate_move(const Learner *learner, const char *move, double own)
{
    Mean local = {0}, global = {0}, errors[ESTIMATOR_COUNT] = {0};
    EACH (const Lesson, lesson, learner->lessons) {
        if (lesson->partner || lesson->measured <= 0 || !g_str_equal(lesson->move, move))
            continue;
        mean_add(&global, log(lesson->measured), GLOBAL_DECAY);
        if (g_str_equal(lesson->program, learner->program))
            mean_add(&local, log(lesson->measured), LOCAL_DECAY);
        const double said[ESTIMATOR_COUNT] = {lesson->own, lesson->local, lesson->global};
        for (int i = 0; i < ESTIMATOR_COUNT && !learner->fixed_weights; i++)
            if (said[i] > 0)
                mean_add(&errors[i], pow(log(said[i] / lesson->measured), 2), ERROR_DECAY);
    }
    Estimate estimate = {.gains = {own, mean_gain(local), mean_gain(global)}};
    blend(&estimate, errors);
    return estimate;
}

json_t *estimate_json(Estimate estimate)
{
    json_t *json = json_pack("{sf}", "gain", estimate.gain);
    for (int i = 0; i < ESTIMATOR_COUNT; i++)
        json_object_set_new(json, estimator_names[i],
                            json_pack("{so sf}", "gain",
                                      estimate.gains[i] > 0 ? json_real(estimate.gains[i]) : json_null(), "weight",
                                      estimate.weights[i]));
    return json;
}

Estimate estimate_from_json(const json_t *json)
{
    Estimate estimate = {.gain = json_number_value(json_object_get(json, "gain"))};
    for (int i = 0; i < ESTIMATOR_COUNT; i++) {
        const json_t *voice = json_object_get(json, estimator_names[i]);
        estimate.gains[i] = fmax(0, json_number_value(json_object_get(voice, "gain")));
        estimate.weights[i] = json_number_value(json_object_get(voice, "weight"));
    }
    return estimate;
}

static Lesson *add_lesson(const Learner *learner, const char *move, double measured)
{
    Lesson *lesson = record_new(&lessons_table);
    *lesson = (Lesson){.id = store_new_id(),
                       .program = g_strdup(learner->program),
                       .time = store_now(),
                       .move = g_strdup(move),
                       .measured = measured};
    g_ptr_array_add(learner->lessons, lesson);
    return lesson;
}

void learner_add(const Learner *learner, const char *move, Estimate estimate, double measured)
{
    Lesson *lesson = add_lesson(learner, move, measured);
    lesson->own = estimate.gains[ESTIMATOR_OWN];
    lesson->local = estimate.gains[ESTIMATOR_LOCAL];
    lesson->global = estimate.gains[ESTIMATOR_GLOBAL];
}

void learner_add_interaction(const Learner *learner, const char *first, const char *second, double factor)
{
    if (fabs(log(factor)) >= log(LEAST_INTERACTION))
        add_lesson(learner, first, factor)->partner = g_strdup(second);
}

static bool is_about(const Lesson *lesson, const char *first, const char *second)
{
    return lesson->partner && g_str_equal(lesson->move, first) && g_str_equal(lesson->partner, second);
}

double learner_interaction(const Learner *learner, const char *first, const char *second)
{
    Mean mean = {0};
    int balance = 0; // sightings in opposite directions are noise, and cancel
    EACH (const Lesson, lesson, learner->lessons) {
        if (lesson->measured > 0 && (is_about(lesson, first, second) || is_about(lesson, second, first))) {
            mean_add(&mean, log(lesson->measured), 1);
            balance += lesson->measured > 1 ? 1 : -1;
        }
    }
    return abs(balance) >= SIGHTINGS_NEEDED ? mean_gain(mean) : 1;
}
