// The one place where a job becomes a process, on the project's executor. All that judges runs sees only Job and
// Execution.
#pragma once

#include "project/workload.h"
#include "trial/output.h"

// Exit statuses that are a shell's own.
enum { SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127, SHELL_SIGNAL_BASE = 128 };

typedef struct {
    const Build *build;
    const Workload *workload;
    unsigned threads;
    const char *const *environment; // further "NAME=value" settings; may be NULL
    double timeout;                 // seconds
    size_t output_limit;            // bytes, files included; 0 for the most that heddle compares
} Job;

typedef struct {
    ProcessEnd end; // PROCESS_SIGNALLED also when a shell reports that its command crashed
    char *ending;   // as a predicate: "was killed by signal 11 (Segmentation fault)"
    double seconds, cpu_seconds;
    Output *output; // has files only if the run exited
} Execution;

void execution_free(Execution *execution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Execution, execution_free)

// Runs a job in a clean copy of the project, without the user's own OpenMP settings. Fails only if it cannot start,
// or on Ctrl-C.
Execution *execute(Project *project, const Job *job, GError **error);

// Runs jobs side by side, no more than executor_width, in the scratch copies numbered from `first_copy` on. Returns
// their Executions in order.
GPtrArray *execute_all(Project *project, const Job *jobs, guint count, guint first_copy, GError **error);

// Returns `environment` (may be NULL) with `library`, an absolute path, preloaded too.
GStrv execute_preload(const char *const *environment, const char *library);
