// Real runs as workloads, for a program that was installed with --replay.
#pragma once

#include "adapt/snapshot.h"
#include "store/runs.h"

typedef struct {
    char *arguments;    // as for --args
    guint runs;         // that had this input
    double cpu_seconds; // the least that the original took on it; 0 if only other versions had it
    double seconds;     // of all those runs
} Replay;

// The few inputs among `runs` (StoredRun) that took most of the time, as Replays. The files that they name are copied
// into the snapshot and the arguments name the copies, so that no trial writes to the user's.
GArray *replay_prepare(const Unpacked *unpacked, const GPtrArray *runs);

// The snapshot's options with `replays` as further workloads, after the others. `program` is the executable's path
// for a --run command.
json_t *replay_options(const Unpacked *unpacked, const GArray *replays, const char *program);
