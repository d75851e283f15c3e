// The user's program, in a scratch copy: how it is built, and what it is made of. The user's tree is only read.
// project/build.h makes other versions of the program, and project/workload.h runs them.
#pragma once

#include "executor/executor.h"
#include "project/options.h"

typedef struct Project Project;

typedef enum { LANGUAGE_C, LANGUAGE_CXX } Language;

// A translation unit of the program that the workloads run.
typedef struct {
    char *file;      // relative to the root; absolute if it lies outside
    char *path;      // absolute, in the scratch copy
    char *directory; // absolute, in the scratch copy: where the compiler ran
    Language language;
    char *compiler;
    char *spelling;   // the file as the command line named it
    GPtrArray *flags; // the user's, without inputs, outputs and dependency options
} Unit;

// Copies the project and builds the original. Borrows `options`, which must outlive the project.
Project *project_open(const Options *options, GError **error);

// The same program at its size for tracing: built by --trace-build, with --trace-run as its workloads. Each falls
// back on --build or --run. Worth opening only if project_has_trace_size.
Project *project_open_for_tracing(const Options *options, GError **error);
bool project_has_trace_size(const Options *options);

// Removes the scratch copy, with every Build.
void project_free(Project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)

const Options *project_options(const Project *project);

// The executor that the options ask for. `shared` is their project_scratch_parent.
Executor *project_open_executor(const Options *options, const char *shared, GError **error);

// Where its compilers and workloads run.
Executor *project_executor(const Project *project);

// --threads, or else the CPUs of the machine where they run.
unsigned project_threads(const Project *project);

// The user's directory that project-relative paths, and so the patch, start from. Absolute.
const char *project_root(const Project *project);

// The root's counterpart in the scratch copy. Absolute and canonical, with no final slash. A file named by debug
// information or libclang belongs to the project if its canonical path lies below this.
const char *project_source_root(const Project *project);

// The directory in which a project with these options makes its scratch copy.
char *project_scratch_parent(const Options *options);

// A directory for heddle's own temporary files, which goes with the project.
const char *project_scratch(const Project *project);

// The Units, in link order.
const GPtrArray *project_units(const Project *project);

// The flags and libraries of the link, without the units' objects.
const GPtrArray *project_link_flags(const Project *project);

// The project-relative paths of the files that `unit` reads: itself, then its headers.
const GPtrArray *project_unit_files(const Project *project, const Unit *unit);

// Whether a project-relative file is the user's own, and so can be patched. False for one that the build generated.
bool project_can_edit(const Project *project, const char *file);

// The arguments for libclang to parse `unit->path`, without the program name and the file, from any directory.
GStrv project_parse_arguments(const Unit *unit);

// The paths of the units' bitcode, in their order: unoptimized but ready for -O2, with debug information and without
// OpenMP. Compiled on the first call, and owned by the project.
const GPtrArray *project_bitcode(Project *project, GError **error);

// Whether the user's own build has -fopenmp.
bool project_uses_openmp(const Project *project);

// One line on what the user must add to their build for the patch to run in parallel. NULL if it has OpenMP already.
char *project_build_advice(const Project *project);

// The first line that the user's compiler prints for --version.
char *project_compiler_version(const Project *project);
