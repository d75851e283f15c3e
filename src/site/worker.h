// The part of an agent that takes compilations from the site, one at a time, and keeps their leases.
#pragma once

#include "site/client.h"
#include "site/job.h"

// Set the first four; the rest starts as zero.
typedef struct {
    Client *client;
    const char *machine;   // its name
    const char *directory; // for jobs
    double interval;       // the most seconds between calls about a job
    Job *job;              // NULL while it has none
    json_t *outcome;       // of a job that has ended: its result, or the "reason" why it failed
    double next_contact;   // on the clock of progress_now
} Worker;

// Asks for a compilation, and starts it if there is one.
bool worker_take(Worker *worker, GError **error);

// Renews the lease, or reports on the job once that has ended. A job outlasts an absence of the server, and is dropped
// when the site says that its lease has ended.
bool worker_tend(Worker *worker, GError **error);

// Ends the job, if there is one, and hands it back.
void worker_give_up(Worker *worker, const char *why);
