// One step of the search: try the chosen bids, alone and together, keep the set that does best, and learn from it.
// It builds nothing itself, so that a simulation can stand in for the compiler.
#pragma once

#include "adapt/ranking.h"

// Bids that are tried at once.
#define STEP_WIDTH 3

// What trials say of one set of bids, against the version that the step starts from.
typedef struct {
    const GPtrArray *bids; // Bid
    bool timed;            // asked for: the set is timed, not only checked
    const char *failure;   // interned: why it is unfit, or NULL
    double gain;
    bool faster;    // significantly
    bool disturbed; // it showed no gain, but on a machine so busy that this proves nothing
} Attempt;

typedef struct Trials Trials;
struct Trials {
    // Fills in the attempts. False only on Ctrl-C or a fault of the environment.
    bool (*run)(Trials *trials, Attempt *attempts, guint count, GError **error);
};

// Tries `chosen` (Bid). Fills in the step's `taken`, `estimate`, `outcome` and `note`, and its `measured` if trials
// could tell. Returns the bids to keep, borrowed: none if the step disappointed or failed, and otherwise it is
// pending.
GPtrArray *step_take(StoredStep *step, const GPtrArray *chosen, const Learner *learner, Trials *trials, GError **error);

// Ends a pending step. `measured` is the gain of its version in real runs, or 0; the estimators learn from it for the
// moves that trials could not measure.
void step_conclude(StoredStep *step, StepOutcome outcome, double measured, const char *note, const Learner *learner);
// Makes sure that none of the bids that the step kept is offered again.
void step_forbid(StoredStep *step);

// Counts the bids of `steps` (StoredStep) that a busy machine has cost, and that have not had their few further
// chances. If `renew`, they are on offer again from now on.
guint step_count_disturbed(const GPtrArray *steps, bool renew);
