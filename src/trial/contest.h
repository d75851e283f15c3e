// A timing contest among builds: interleaved in random order, every run checked, losers dropped early.
#pragma once

#include "model/timing.h"
#include "stats/speed.h"
#include "trial/trial.h"

typedef struct {
    const Build *build;
    GArray *seconds;      // double, one for each round it ran
    Trial failed;         // outcome is TRIAL_PASSED unless one of its runs failed, which puts it out
    bool dropped;         // stopped early, as slower than another
    SpeedVerdict verdict; // against the baseline
    Speedup speedup;      // over the baseline; valid once `seconds` is not empty
} Entrant;

typedef struct {
    int workload;          // the one to time, or CONTEST_ALL_WORKLOADS for their sum
    unsigned least_rounds; // run even past the deadline; 0 means 1
    unsigned most_rounds;  // 0 means 15
    gint64 deadline;       // progress_now in microseconds; no round starts that would end after it; 0 for none
} ContestRules;

enum { CONTEST_ALL_WORKLOADS = -1 };

// Times `builds` at the project's thread count. builds[0] is the baseline (the original, or the best plan so far) and
// is never dropped; if it fails, the contest ends. Stops at the deadline, or once the leader is known to beat the
// baseline and no rival could be more than a few percent ahead of it, or once no challenger is left. "Faster" takes
// three rounds at least; an entrant that is far behind is dropped after one or two. Returns an Entrant for each build,
// in order; NULL only on Ctrl-C or a fault of the environment. All the times come from one allocation: if that is
// lost, the contest starts again.
GPtrArray *contest_run(const Reference *reference, const Build *const *builds, guint count, const ContestRules *rules,
                       GError **error);

// The index of the quickest entrant that never failed and was not dropped; 0 if there is none. It has beaten the
// baseline significantly only if its verdict is SPEED_FASTER.
guint contest_leader(const GPtrArray *entrants);
