// Shell commands with which the user can repeat what heddle did, in their own tree and from the directory that heddle
// was started in.
#pragma once

#include "project/workload.h"

// Commands (char *) that build a variant, whose files must be in place, where the workloads expect the program.
// Objects go below `directory`, which is absolute.
GPtrArray *project_build_commands(const Project *project, const Variant *variant, const char *directory);

char *workload_command(const Project *project, const Workload *workload);
