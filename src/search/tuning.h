// One whole tuning, from the user's options to a verified result. It writes nothing outside the scratch copy.
#pragma once

#include "search/budget.h"
#include "search/workshop.h"

typedef struct {
    Survey *survey;
    Workshop *workshop;
    Result *result;
    Journal *journal;  // borrowed; may be NULL
    const Plan *given; // borrowed; NULL unless it is all that is checked
    bool disturbed;    // a busy machine may have hidden a gain
} Tuning;

// Borrows `options`, and reuses what `journal` recalls.
Tuning *tuning_resume(const Options *options, Journal *journal, GError **error);
// Searches nothing, and puts `plan`, from an earlier tuning, through the checks as a forced plan.
Tuning *tuning_check(const Options *options, const Plan *plan, GError **error);
void tuning_free(Tuning *tuning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tuning, tuning_free)

// The executables of the winner and of the original, which last as long as the tuning.
const char *tuning_program(const Tuning *tuning);
const char *tuning_original(const Tuning *tuning);

// For a search of `survey`, which has its reference, that starts at `start`.
Budget tuning_budget(const Survey *survey, double start);
// Sets `forced` to the ForcedLoops that --force gives, or to NULL if it gives none.
bool tuning_forced_loops(const Survey *survey, GArray **forced, GError **error);
