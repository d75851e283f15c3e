// A site: a store with further tables, for tokens, machines, users, queues and leases. All of its state is in the
// database, so a server can be killed at any moment. docs/site.md describes it.
#pragma once

#include "site/exchange.h"
#include "store/sql.h"

#define DAY_SECONDS (24 * 3600.0)

typedef struct {
    Store *store;
    double lease_seconds;      // that a worker may stay silent
    const char *slurm_machine; // the machine type whose compilations go to Slurm, or NULL
} Site;

// Opens the store in `home`, and makes it a site's if it is not yet.
Site *site_open(const char *home, GError **error);
void site_close(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_close)

// Whether the store is a site's.
bool site_owns(Store *store);
// The right to be the one `role` ("server", "agent") of a store. It ends with the process.
StoreLock *site_claim(const Store *store, const char *role, GError **error);

// One admitted request. A handler returns the answer, an object, or NULL with an error. The caller of one that changes
// anything holds a transaction, and undoes it after an error.
typedef struct {
    Site *site;
    double now;
    const char *token;  // its name
    unsigned rights;    // Right
    const char *name;   // the variable part of the path: a name, as store_is_name has it
    const json_t *body; // an object, if the route takes JSON
    const char *file;   // the body, if the route takes a file
} Call;

typedef json_t *Handler(const Call *call, GError **error);

// The first row of a query. If there is none, refuses with `status` and the message.
json_t *site_row(Site *site, const char *sql, json_t *parameters, GError **error, HttpStatus status, const char *format,
                 ...) G_GNUC_PRINTF(6, 7);
// Sets a member of `answer` to the rows of a query.
bool site_add_rows(Site *site, json_t *answer, const char *key, const char *sql, json_t *parameters, GError **error);

// Adds a line to the log that the dashboard shows.
bool site_tell(Site *site, double now, const char *program, const char *kind, const char *text, GError **error);
Handler site_events;

// Forgets old events, idle time and silent machines, and removes files that nothing names.
bool site_tidy(Site *site, double now, GError **error);
