// What a move can be expected to gain. Three estimators speak: the move itself, this program's history, and the history
// of all programs. Their weights start equal, and shift toward whichever has been more accurate for that move.
#pragma once

#include "store/records.h"

typedef enum { ESTIMATOR_OWN, ESTIMATOR_LOCAL, ESTIMATOR_GLOBAL, ESTIMATOR_COUNT } Estimator;

typedef struct {
    GPtrArray *lessons; // Lesson, of all programs, oldest first
    const char *program;
    bool fixed_weights; // only to measure what learning them is worth
} Learner;

typedef struct {
    double gains[ESTIMATOR_COUNT];   // 0 where there is no history to speak from
    double weights[ESTIMATOR_COUNT]; // add up to 1
    double gain;                     // the weighted geometric mean of those that speak
} Estimate;

Estimate estimate_move(const Learner *learner, const char *move, double own);
// "gain", and "own", "local" and "global", each with its "gain" and "weight".
json_t *estimate_json(Estimate estimate);
Estimate estimate_from_json(const json_t *json);

// Adds a lesson: the move, for which `estimate` was made, was measured to gain so much.
void learner_add(const Learner *learner, const char *move, Estimate estimate, double measured);

// Adds a sighting, if two moves together gained `factor` times the product of their gains, and that is not about 1.
void learner_add_interaction(const Learner *learner, const char *first, const char *second, double factor);
// The pair's mean factor once it has been sighted three times in one direction, in any programs; until then 1.
double learner_interaction(const Learner *learner, const char *first, const char *second);
