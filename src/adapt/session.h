// One track's program, unpacked and built, for the length of one `improve`.
#pragma once

#include "adapt/life.h"
#include "adapt/snapshot.h"
#include "adapt/target.h"
#include "model/readings.h"
#include "moves/sequential.h"
#include "search/budget.h"
#include "search/workshop.h"

// A workload that stands for real use in timings.
typedef struct {
    int workload; // or CONTEST_ALL_WORKLOADS
    guint runs;   // its weight
} Sample;

typedef struct {
    double share;
    guint64 invocations, iterations;
} LoopProfile;

typedef struct {
    Life *life;
    Track *track;
    Unpacked *unpacked;
    Options *options;
    Survey *survey;
    SequentialMoves *moves, *forced;
    Target target;
    GArray *samples; // Sample, the weightiest first
    bool replaying;  // they are real runs

    // From session_study.
    guint executed;         // the survey's first so many loops ran in trials; the rest of the program's follow
    GArray *trial_profiles; // LoopProfile: what trials showed of each. The loops themselves tell of real use.
    Readings *readings;     // of real use
    GHashTable *gaps;       // a bid's key -> what coverage_find_gap said of it
    GHashTable *gaps_told;  // the moves of which that has been reported
    Workshop *workshop;
    GPtrArray *candidates; // Candidate, by number
    GHashTable *known;     // the key of a plan as it was asked for -> its Candidate, whose build may have revised it
} Session;

// The sequential moves of --with, which is "all" unless given, and of --force.
SequentialMoves *session_moves(const Options *options, GError **error);

// Builds the program, and runs its workloads if `target` is the track's machine type.
Session *session_open(Life *life, Track *track, const Options *overrides, GError **error);
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

// Finds the loops, and what real use says of them.
bool session_study(Session *session, GError **error);

// Exchanges the loops' figures from real use with `trial_profiles`.
void session_swap_profiles(Session *session);

// For a search that starts now.
Budget session_budget(const Session *session);

// The stored executable of a version, as a Build.
const Build *session_adopt(const Session *session, const StoredVersion *version, GError **error);

// The kinds of probe (ProbeKind) that the moves ask for.
unsigned session_probes(const Session *session);
