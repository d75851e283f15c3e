// Running a build that carries the profiler or the tracer.
#pragma once

#include "project/workload.h"
#include "trial/reference.h"

// A new directory in the project's scratch space, for an instrumented module and its records.
char *instrumented_directory(const Project *project, GError **error);

// Runs one workload as the reference was run, for at most `timeout` seconds. Fails only if it cannot start.
ProcessResult *instrumented_run(Project *project, const Reference *reference, const Build *build, guint workload,
                                double timeout, GError **error);
