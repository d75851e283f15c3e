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

// The scratch copy, set up for one run. A project builds nothing while it has a Stage.
typedef struct Stage Stage;

// Puts `build` in the place of the program.
Stage *stage_new(Project *project, const Build *build, const Workload *workload, GError **error);

// The same in a numbered copy of the scratch copy, so that runs on several machines can go on at once. Number 0 is the
// scratch copy itself, and each number has one Stage at a time. The others lie elsewhere, which a program may notice.
Stage *stage_new_in_copy(Project *project, guint copy, const Build *build, const Workload *workload, GError **error);

// Undoes whatever the run did to the scratch copy.
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

// What to run, with argv, directory and input set. Add the environment and limits, and pass it to stage_run.
Process stage_process(const Stage *stage);

// Runs it with the project's executor, alone on its machine.
ProcessResult *stage_run(Stage *stage, const Process *process, GError **error);

// Runs a process for each of the Stages, at most executor_width of them, side by side. Returns their ProcessResults.
GPtrArray *stages_run(const GPtrArray *stages, const Process *processes, GError **error);

// The regular files that the run created or wrote, sorted, as paths relative to the process's directory.
GPtrArray *stage_written_files(const Stage *stage);
