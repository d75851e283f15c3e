// The last check of a patch: a run under ThreadSanitizer, with Archer to tell it how OpenMP synchronizes.
#pragma once

#include "model/location.h"
#include "trial/reference.h"

typedef enum { RACE_CHECK_CLEAN, RACE_CHECK_RACE, RACE_CHECK_NOT_RUN, RACE_CHECK_NOT_NEEDED } RaceCheckOutcome;

// Declare as `g_auto(RaceCheck) check = {0};`.
typedef struct {
    RaceCheckOutcome outcome;
    Location first, second; // for a race: the two accesses, as lines of the patched source
    Location region;        // for a race: the line of the parallel region that led to `first`
    char *detail;           // one line for the user: what was checked, the race, or why the check could not run
} RaceCheck;

void race_check_clear(RaceCheck *check);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RaceCheck, race_check_clear)

// Builds `candidate` with clang's sanitizer, and runs the smallest workload that starts threads, for at most about
// `seconds`. A run cut short there with no race so far is clean, and `detail` says that it was partial. Returns false
// only on Ctrl-C.
bool race_check_run(const Reference *reference, const Variant *candidate, double seconds, RaceCheck *check,
                    GError **error);

// The "race_check" member of a result.
json_t *race_check_json(const RaceCheck *check);
