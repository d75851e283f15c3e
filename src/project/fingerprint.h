// What the results for a project rest on: its files, the system's headers and libraries, the compilers, the environment
// and the machine. A fingerprint is checked without building anything. docs/steering.md lists what it cannot see.
#pragma once

#include "project/project.h"

// `start` is the real time, in microseconds, at which the project was opened. A file that has been written since then
// never matches, because the scratch copy may hold other contents. Fails only on Ctrl-C or a fault of the environment.
json_t *fingerprint_take(Project *project, gint64 start, GError **error);

// NULL if all is as `earlier` found it. Otherwise the first difference, such as "solver.c has changed".
// Options are not compared.
char *fingerprint_difference(const json_t *earlier, const Options *options);
