// Executables of the program: the original, variants with edited files, and instrumented ones.
#pragma once

#include "project/project.h"

// Owned by the project. Asking twice for the same contents and settings gives the same Build.
typedef struct {
    char *executable; // absolute
} Build;

typedef enum { OPENMP_AS_ORIGINAL, OPENMP_ON, OPENMP_OFF } OpenMpUse;

// How a variant differs from the original. All zero means not at all.
typedef struct {
    GHashTable *files; // project-relative path -> GBytes of its new contents; may be NULL
    OpenMpUse openmp;
    bool clang;                   // clang 19 in place of the user's compiler
    bool driver;                  // `heddle cc` and `heddle c++` in its place; they take clang's flags
    const char *const *flags;     // added when compiling and linking; may be NULL
    const char *const *libraries; // added last when linking; may be NULL
    const char *auxiliary;        // for gcc: the directory of each unit's profile, whatever its object is called
} Variant;

// What the user's own build made.
const Build *project_original(const Project *project);

// How long it took to make.
double project_build_seconds(const Project *project);

// Builds a variant, compiling only the units that no earlier build had with the same files and settings.
// If it does not compile or link, fails with HEDDLE_ERROR_FAILED and the compiler's message.
const Build *project_build(Project *project, const Variant *variant, GError **error);

// Builds several variants side by side, and returns their Builds in order. One that does not compile or link is NULL
// there, with its message in `failures`, which has `count` slots that start as NULL.
GPtrArray *project_build_all(Project *project, const Variant *variants, guint count, GError **failures, GError **error);

// Links with clang 19 and the program's own link flags and libraries. `inputs` stand in for all of the program's
// units: absolute paths of objects, bitcode (compiled at -O2) and archives, and any further flags.
const Build *project_link(Project *project, const char *const *inputs, GError **error);

// Takes a copy of an executable made earlier, such as the delivered program.
const Build *project_adopt(Project *project, const char *executable, GError **error);
