// `heddle site agent`: reports to the site, uploads feedback, fetches versions, and works while the machine is idle.
#pragma once

#include "site/client.h"
#include "site/hours.h"

typedef struct {
    const char *home;
    const char *name;            // the machine's
    const char *prefix;          // for launchers; absolute
    const char *const *programs; // those to serve; NULL: all
    Hours upload_hours;
    double interval; // seconds between rounds
    bool once;       // one round, and the job that it brings; any failure is an error
    bool work;
    double idle_load;    // CPUs
    double idle_seconds; // before it takes work
    const char *proc;
} AgentSettings;

// Runs until it is interrupted. It warns of failures, and tries again in the next round.
bool agent_run(Client *client, const AgentSettings *settings, GError **error);
