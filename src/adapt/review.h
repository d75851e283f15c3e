// Judges a program's versions by its real runs. It needs the store, and no compiler.
#pragma once

#include "adapt/life.h"
#include "adapt/usage.h"
#include "model/readings.h"

// On every machine type that has runs: opens tracks, withdraws versions that crashed, promotes or drops canaries,
// retires probes, and notices drift and traps. The caller commits.
bool review_life(Life *life, GError **error);

// Whether the compiler has something to do for the track.
bool review_has_work(const Life *life, const Track *track);

// The few runs (StoredRun, borrowed) that show how the track was being used at `time`.
GPtrArray *review_use(const Life *life, const Track *track, double time);

// What real runs say of a canary so far.
RealGain review_canary(const Life *life, const Track *track, const StoredVersion *canary);

// The probe that the track has had since it was opened, in whatever state; or NULL.
StoredVersion *review_probe(const Life *life, const Track *track);
// What that probe has read.
Readings *review_readings(const Life *life, const Track *track);

// The serving version's plan, distilled again after the traps in its real runs. NULL if they change nothing.
Plan *review_traps(const Life *life, const Track *track);
// The key of the bid that leads to `plan`. Interned.
const char *review_plan_key(const char *move, const Plan *plan);
