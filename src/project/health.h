// Whether a machine has what heddle needs. Each tool is tried on a small program, where the builds would run.
#pragma once

#include "project/options.h"

typedef enum {
    HEALTH_OK,
    HEALTH_WARNING, // heddle works, with less to offer
    HEALTH_PROBLEM,
} HealthState;

typedef struct {
    const char *name;
    HealthState state;
    char *detail;       // one line
    const char *advice; // NULL if there is nothing to mend
} Finding;

// The Findings, in the order in which they are best mended. Fails only on Ctrl-C.
GPtrArray *health_check(const Options *options, GError **error);

// Adds those about processors. `quota` is in CPUs, and 0 for none; `load` is the number of runnable tasks.
void health_judge_cpus(GPtrArray *findings, unsigned cpus, double quota, double load);
GPtrArray *health_findings_new(void);
