// The inside of a Project, shared by the files of this folder.
#pragma once

#include "project/compiler.h"
#include "project/tree.h"
#include "project/workload.h"

struct Project {
    const Options *options;
    const char *build_command; // NULL when the user named the sources
    const GPtrArray *runs;
    Tree *tree;
    Executor *executor;
    char *root;
    char *source_root;
    char *directory;        // the counterpart of the directory where heddle started
    GPtrArray *environment; // for every compiler

    GPtrArray *units;
    GHashTable *unit_files; // Unit -> its files: absolute at first, and project-relative once there is a root
    Invocation *link;       // its flags lack the units' objects
    GPtrArray *places;      // where the workloads find the executable
    GPtrArray *workloads;

    const Build *original;
    double build_seconds;
    GHashTable *builds;   // an executable's path -> its Build
    GHashTable *products; // the paths of the objects and executables made so far
    GPtrArray *bitcode;
    GPtrArray *twins; // for each twin of the scratch copy, the paths that its last variant replaced

    guint stages; // that exist now
    bool dirty;   // the mirror may differ from its saved state
};

// The two ways to open a project. Each fills the mirror, and sets the root, the units, their files, the link and
// the places. Only the second leaves an executable in those places.
bool project_learn_sources(Project *project, GError **error);
bool project_learn_build(Project *project, GError **error);

// Asks each unit's compiler, with -M or -MM, for the files that it reads. Returns a list of their spellings a unit.
GPtrArray *project_list_dependencies(const Project *project, const GPtrArray *units, const char *flag, GError **error);

// Rewrites an error's paths in the scratch directory as the user's own. Returns false.
bool project_translate_error(const Project *project, GError **error);

GPtrArray *workloads_new(const Project *project, GError **error);

// Both lack the output. The first ends in "-c" and the source.
GPtrArray *build_compile_command(const Project *project, const Unit *unit, const Variant *variant);
GPtrArray *build_link_command(const Project *project, const Variant *variant, const char *const *inputs);
void build_free(Build *build);
