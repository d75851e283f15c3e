// Runs whose only use is the record that they leave, and profile-guided builds, which need such runs.
#pragma once

#include "search/survey.h"

// `settings` are "NAME=value", for the environment. The run may take `slowdown` times the original's time.
ProcessResult *training_run_workload(const Survey *survey, const Build *build, guint index, const char *const *settings,
                                     double slowdown, GError **error);

// Runs each workload once on one thread, with one more "NAME=value" in the environment if `setting` is not NULL.
// Fails if a run crashes or hangs.
bool training_run(const Survey *survey, const Build *build, const char *setting, GError **error);

// Builds `variant` with the compiler's instrumentation, runs the workloads, and builds it again with their profile.
const Build *training_build(const Survey *survey, const Variant *variant, GError **error);

// Shell commands (char *) that build `variant` in the user's own tree, starting from the directory that
// heddle was started in. If `guided`, they run the workloads too. Objects and profiles go below `directory`.
GPtrArray *training_commands(const Survey *survey, const Variant *variant, bool guided, const char *directory);
