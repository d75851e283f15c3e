// Picks, among the executables that a build linked, the one that the workloads run.
#pragma once

#include "project/recorder.h"

// Returns the Record of its link, and fills the project's places. May run the workloads, and leaves the mirror as
// it was saved.
const Record *program_choose(Project *project, const GPtrArray *records, GError **error);
