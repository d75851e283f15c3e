// The launcher's side of a program: the route that it reads, the executables that this names, and the launcher itself.
#pragma once

#include "adapt/life.h"

// The files that probes and speculation leave in a run's feedback.
#define FEEDBACK_READINGS "readings"
#define FEEDBACK_TRAPS "traps"

// A probe version takes this many runs on each machine, and then no more.
#define PROBE_TICKETS 6

// Makes the launcher serve the life's versions, in one step, and removes what it no longer needs.
bool route_publish(const Life *life, GError **error);
// When a launcher here saw the version crash, and stopped using it; 0 if none did.
double route_suspended(const Life *life, const StoredVersion *version);
// Removes the route and its executables.
void route_remove(const Store *store, const char *name);

// PREFIX/bin/NAME.
char *launcher_path(const char *prefix, const char *name);
// Fails if a launcher cannot go there, or would replace something else than a launcher.
bool launcher_check(const char *prefix, const char *name, GError **error);
// Puts the original and then the launcher in the prefix, each in one step.
bool launcher_place(const Life *life, const char *prefix, GError **error);
// Leaves alone a file that is not this store's launcher.
bool launcher_remove(const Store *store, const char *prefix, const char *name, GError **error);
