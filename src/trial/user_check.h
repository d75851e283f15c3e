// The user's own accuracy test, --check CMD.
#pragma once

#include "trial/compare.h"

// Saves both outputs and runs the command on them. Sets `failure` if it rejects `actual`. Returns false if it could
// not be run, or gave no answer.
bool user_check_run(const Accuracy *accuracy, const Output *expected, const Output *actual, char **failure,
                    GError **error);
