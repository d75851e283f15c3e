// The real trials of a step: builds, checks and timings in a session, and the last checks of a new version.
#pragma once

#include "adapt/bidding.h"
#include "adapt/step.h"

typedef struct {
    Trials trials; // first, so that its function finds the rest
    const Bidding *bidding;
} Proving;

Proving proving_make(const Bidding *bidding);

// The candidate that `bids` make, which a step has kept, after thorough trials and the race check. It may be unfit.
Candidate *proving_confirm(const Proving *proving, const GPtrArray *bids, GError **error);

// Fails if `failure`, which may be NULL, comes from a full disk: that must not be held against a move.
bool proving_check_disk(const char *failure, GError **error);

// Completes the statistical test on the session's workloads. Its `failure` is set unless it is `accepted`.
Guarantee *proving_certify(const Session *session, const Build *build, bool races, GError **error);
