// The real Adviser: the sequential moves of --with and --force, with readings from the workloads.
#pragma once

#include "search/lab.h"
#include "search/survey.h"

// Fails if an option names no move, or an outside move does not describe itself.
Adviser *adviser_new(const Options *options, GError **error);
// One that proposes the program steps of `plan` again, and nothing else. Borrows the plan.
Adviser *adviser_repeat(const Plan *plan);
void adviser_free(Adviser *adviser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Adviser, adviser_free)

// Gives it the program, which it borrows. The probes run when the first move that needs them is asked.
void adviser_attach(Adviser *adviser, const Survey *survey);
// Whether the value of a --force names a sequential move, and not a loop.
bool adviser_is_forced(const char *text);
