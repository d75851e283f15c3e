// Where the user's compiler and program run: on this machine, or on nodes that Slurm lends. Callers give it Processes
// and get ProcessResults back, and never see a job that was lost.
#pragma once

#include "base/process.h"
#include "executor/slurm.h"

typedef struct Executor Executor;

typedef struct {
    char *cpu;     // its model
    unsigned cpus; // that a process there can use
} Machine;

Executor *executor_local(void);

// Waits for a first node. Messages go through a new directory in `shared`, which the nodes must see. While one such
// executor lives, further calls share it, since a second could wait for ever on the node that the first one holds.
Executor *executor_slurm(const SlurmSettings *settings, const char *shared, GError **error);

// The last release cancels the jobs.
void executor_release(Executor *executor);

// Where runs are timed.
const Machine *executor_machine(const Executor *executor);

typedef struct {
    const Process *processes;
    size_t count;
    const char *scratch; // the directory whose files they read and write
    bool alone;          // each has a machine to itself, and a single one has the machine where runs are timed
    bool once;           // they cannot start again after a job is lost, so that is an error
    bool (*reset)(void *data, GError **error); // undoes what a lost attempt left behind; may be NULL
    void *data;
} Batch;

// Returns a ProcessResult for each process, in order. If a job is lost, the whole batch starts again and nothing of
// that attempt is kept. After a few losses in a row this fails, and so does every later call.
GPtrArray *executor_run(Executor *executor, const Batch *batch, GError **error);

// The same for a batch of one.
ProcessResult *executor_run_one(Executor *executor, const Batch *batch, GError **error);

// How many processes could each have a machine to itself right now: from 1 to `wanted`. Asks for more, without waiting.
guint executor_width(Executor *executor, guint wanted);

// Waits until there is a machine to time runs on. Runs share an allocation for as long as executor_allocation stays
// the same.
bool executor_hold(Executor *executor, GError **error);
guint executor_allocation(const Executor *executor);
