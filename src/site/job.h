// One leased compilation: `heddle improve`, in the background, on a store of its own that holds only that program.
#pragma once

#include "site/background.h"
#include "site/exchange.h"
#include "store/store.h"

#define RENEWALS_PER_LEASE 4.0

typedef struct Job Job;

typedef struct {
    const char *directory;      // each job makes one of its own in it
    const char *const *wrapper; // the arguments of a heddle command that runs another elsewhere; NULL: run here
    bool (*fetch)(const Store *store, const char *sha256, void *data, GError **error); // adds an object to `store`
    void *data;
} JobSettings;

// `lease` is as the site grants it.
Job *job_start(const json_t *lease, const JobSettings *settings, GError **error);
// Ends its processes, and removes its files.
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

const json_t *job_lease(const Job *job);
const Store *job_store(const Job *job);
GPid job_session(const Job *job);
bool job_is_running(const Job *job);

// For a job that has ended: the records that it added or changed, and its "events", as the site takes them. Their
// executables are in job_store. If it failed, the error says how. Call it once.
json_t *job_result(Job *job, GError **error);

// The body of a request that tells the site why a job failed.
json_t *job_failure(const GError *failure);

// The objects (char *) that a machine of that type needs to serve the program in `document`. Borrowed.
GPtrArray *job_executables(const json_t *document, const char *machine);

// Refuses to run jobs as root, unless that is `allowed`.
bool job_check_user(bool allowed, GError **error);
