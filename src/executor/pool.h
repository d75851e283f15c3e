// The jobs that heddle has in Slurm, each a worker on a node of its own, and what is known of their health.
#pragma once

#include "executor/executor.h"

typedef struct {
    char *id; // Slurm's: "12_0"
    char *mailbox;
    char *node;      // NULL until Slurm has confirmed that it runs, alone
    Machine machine; // all zero until it has spoken
    guint requests;  // posted so far
    bool leaving;
    char *fate; // once it is gone for certain, how, as a predicate: "reached its time limit"
} Worker;

typedef struct Pool Pool;

// Submits nothing yet. Copies `settings`.
Pool *pool_new(const SlurmSettings *settings, const char *shared, GError **error);
void pool_free(Pool *pool);

// Submits one array, of as many jobs as it takes to have `wanted` waiting or running, within the settings' limit.
bool pool_grow(Pool *pool, guint wanted, GError **error);

// Brings the workers up to date. It is cheap: Slurm is asked only now and then. Fails on Ctrl-C, and on a fault that
// another job would meet too.
bool pool_watch(Pool *pool, GError **error);

// The Workers that can take a request, oldest first. Every Worker lives as long as the pool.
GPtrArray *pool_ready(const Pool *pool);

// The Worker that met its fate last, if none is left; otherwise NULL.
const Worker *pool_last_lost(const Pool *pool);

// Why the newest job is waiting, in Slurm's words.
const char *pool_wait_reason(const Pool *pool);

// Cancels every job. The pool can grow again afterwards.
void pool_cancel(Pool *pool);
