// The user's workloads, and the place where one runs. Every run sees the same directory, in the same state, with the
// executable at the same path, so nothing in a program's output tells one build from another.
#pragma once

#include "base/process.h"
#include "project/build.h"

typedef struct {
    char *name;  // for messages, never empty: the arguments or the command as the user wrote them, and --stdin
    GStrv argv;  // the program and its arguments, or a shell and the --run command
    char *input; // the absolute path of the file on standard input, or NULL
    bool shell;  // other programs may run too, and they inherit the environment
} Workload;

// The Workloads, in the user's order; at least one.
const GPtrArray *project_workloads(const Project *project);

// The scratch copy, set up for one run. A project has one Stage at a time, and builds nothing while it does.
typedef struct Stage Stage;

// Puts `build` in the place of the program.
Stage *stage_new(Project *project, const Build *build, const Workload *workload, GError **error);

// Undoes whatever the run did to the scratch copy.
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

// What to run, with argv, directory and input set. Add the environment and limits, and pass it to process_run.
Process stage_process(const Stage *stage);

// The regular files that the run created or wrote, sorted, as paths relative to the process's directory.
GPtrArray *stage_written_files(const Stage *stage);
