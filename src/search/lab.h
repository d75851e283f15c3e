// All that the search asks of the outside world: offers, builds, trials and the clock. search/workshop.h does the real
// work, and tests script the answers.
#pragma once

#include "model/result.h"
#include "moves/sequential.h"
#include "trial/certify.h"
#include "trial/contest.h"
#include "trial/race_check.h"

typedef enum {
    LAB_SCREEN,   // a few quick runs
    LAB_THOROUGH, // every workload at several thread counts, and built without OpenMP too
} LabCheck;

// The sequential moves that the user asked for.
typedef struct Adviser Adviser;
struct Adviser {
    const GPtrArray *names; // interned, in the order of trying
    Need (*need)(Adviser *adviser, const char *name);
    // As sequential_propose, for `plan`. NULL only on Ctrl-C.
    GPtrArray *(*propose)(Adviser *adviser, const char *name, const Plan *plan, char **why, GError **error);
};

// A function that returns false or NULL has set `error`: Ctrl-C, or a fault of the environment. A candidate's own
// failure is recorded with candidate_fail. Deadlines in rules and requests are `now` in microseconds.
typedef struct Lab Lab;
struct Lab {
    double (*now)(Lab *lab);
    GPtrArray *(*offer)(Lab *lab, Loop *loop);
    // Candidates are built before anything else is asked about them. The original needs no building.
    bool (*build)(Lab *lab, const GPtrArray *candidates, GError **error);
    bool (*check)(Lab *lab, Candidate *candidate, LabCheck check, GError **error);
    // Times each candidate against the first, and returns an Entrant for each.
    GPtrArray *(*contest)(Lab *lab, const GPtrArray *candidates, const ContestRules *rules, GError **error);
    // After a race, `culprit` is the place of the plan's loop that it lies in, if that can be told.
    bool (*race_check)(Lab *lab, const Candidate *candidate, double seconds, RaceCheck *check, Location *culprit,
                       GError **error);
    Guarantee *(*certify)(Lab *lab, const Candidate *candidate, const CertifyRequest *request, GError **error);
    Adviser *adviser; // may be NULL
};
