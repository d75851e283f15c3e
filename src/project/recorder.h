// Runs the user's build command with a wrapper in front of every compiler, and tells what the compilers did.
#pragma once

#include "project/internal.h"

// One compiler command that succeeded and made code.
typedef struct {
    Invocation *invocation;
    char *product; // a copy of its output as it was then, or NULL
} Record;

// Builds in the mirror. Returns the Records, in the order in which they ended.
GPtrArray *recorder_run_build(const Project *project, GError **error);
