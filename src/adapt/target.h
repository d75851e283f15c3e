// What an executable needs of the machine that runs it.
#pragma once

#include "project/build.h"
#include "runtime/machine.h"

typedef struct {
    char type[MACHINE_TYPE_SIZE];
    gint64 features;
} Target;

// The machine on which the project builds and runs its trials: this one, or a cluster's node.
bool target_find(Project *project, Target *target, GError **error);

// The optional instruction sets that the user's own compiler flags allow.
bool target_features_of(const Project *project, gint64 *features, GError **error);

// Fails if the build needs a shared library that will be gone with the scratch directories in `temporary`.
bool target_check_libraries(const Build *build, const char *const *temporary, GError **error);
